package render

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Template is the compiled content of a set. It is safe for concurrent use.
type Template struct {
	sources          []compiledSource
	variables        []variable
	patches          []patch
	expressions      []*expression
	defaultNamespace string
	sharedInputs     []SharedInput
	cache            *preparedSourceCache
}

// compiledSource is an entry of spec.resources.
type compiledSource struct {
	spec  addonsv1.Source
	index int
	when  *expression
}

// Compile validates content and prepares it for rendering. The error lists every validation failure.
func Compile(content addonsv1.Content) (*Template, error) {
	content = *content.DeepCopy()
	t := &Template{defaultNamespace: content.DefaultNamespace, cache: &preparedSourceCache{}}
	var errs manifest.Errors
	for i, spec := range content.Variables {
		errs = append(errs, t.addVariable(fmt.Sprintf("spec.variables[%d]", i), spec))
	}
	for i, spec := range content.Resources {
		errs = append(errs, t.addSource(fmt.Sprintf("spec.resources[%d]", i), spec)...)
	}
	for i, spec := range content.Patches {
		patches, err := compilePatch(fmt.Sprintf("spec.patches[%d]", i), spec)
		t.patches, errs = append(t.patches, patches...), append(errs, err)
	}
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) > 0 {
		return nil, errs
	}
	t.sharedInputs = t.computeSharedInputs()
	return t, nil
}

func (t *Template) addSource(path string, spec addonsv1.Source) []error {
	when, err := t.compileExpression(path+".when", spec.When)
	if when != nil {
		err = when.requireBool()
	}
	t.sources = append(t.sources, compiledSource{spec: spec, index: len(t.sources), when: when})
	errs := []error{t.validateNameReferences(path+".name", spec.Name), err}
	if copyTo := spec.CopyTo; copyTo != nil {
		errs = append(errs, t.validateNameReferences(path+".copyTo.namespace", copyTo.Namespace), t.validateNameReferences(path+".copyTo.name", copyTo.Name))
	}
	return errs
}

// validateNameReferences checks that name, the value of the field at path, references only variables that are already
// declared and do not come from a Secret.
func (t *Template) validateNameReferences(path, name string) error {
	for _, variableName := range manifest.ListReferences(name) {
		switch v := t.findVariable(variableName); {
		case v == nil:
			return errors.Errorf("%s: variable %s is not declared, or is declared after its use", path, variableName)
		case v.isFromSecret():
			return errors.Errorf("%s: variable %s comes from a Secret, and a name would expose its value", path, variableName)
		}
	}
	return nil
}

// NeedsVersion reports whether any expression reads kubernetesVersion.
func (t *Template) NeedsVersion() bool {
	return slices.ContainsFunc(t.expressions, func(e *expression) bool { return e.readsVersion })
}

// ReadsCluster reports whether any expression reads cluster.
func (t *Template) ReadsCluster() bool {
	return slices.ContainsFunc(t.expressions, func(e *expression) bool { return e.readsCluster })
}

func (s *compiledSource) ref() Ref { return Ref{Kind: s.spec.Kind, Name: s.spec.Name} }
