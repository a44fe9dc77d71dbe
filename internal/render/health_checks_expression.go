package render

import (
	"sync"

	"github.com/google/cel-go/cel"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

const selfVariable = "self"

// objectFields are the fields of an object that are variables of a health check.
var objectFields = [...]string{"apiVersion", "kind", "metadata", "spec", "status", "data"}

var getHealthEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{cel.Variable(selfVariable, cel.DynType)}
	for _, field := range objectFields {
		options = append(options, cel.Variable(field, cel.DynType))
	}
	return newCELEnvironment(options...)
})

// compileHealthExpression compiles text, the value of the field at path.
func compileHealthExpression(path, text string) (*expression, error) {
	e, _, err := newExpression(getHealthEnvironment, path, text)
	if err != nil {
		return nil, err
	}
	return e, e.requireBool()
}

// bindObject leaves a field that object lacks unbound, so that !has(status.error) is not true before there is a status.
func bindObject(object manifest.Tree) *celBindings {
	variables := map[string]any{selfVariable: object}
	for _, field := range objectFields {
		if value := object[field]; value != nil {
			variables[field] = value
		}
	}
	return &celBindings{variables: variables}
}
