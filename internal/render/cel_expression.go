package render

import (
	"reflect"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/pkg/errors"
)

const (
	clusterVariable = "cluster"
	versionVariable = "kubernetesVersion"

	maxLoopDepth    = 4
	maxNestingDepth = 64
)

// getCELEnvironment builds the environment on first use, because most sets have no expressions.
var getCELEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return newCELEnvironment(
		ext.NativeTypes(reflect.TypeFor[version](), ext.ParseStructTag("json")),
		cel.Variable(clusterVariable, cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable(versionVariable, cel.ObjectType("render.version")),
	)
})

// newCELEnvironment returns an environment with declarations, and the functions and limits of every expression.
func newCELEnvironment(declarations ...cel.EnvOption) (*cel.Env, error) {
	return cel.NewEnv(append([]cel.EnvOption{
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		ext.Strings(), ext.Encoders(), ext.Sets(),
		// Exclude the optMap macro, because compile time is exponential in the length of a chain of optMap calls.
		cel.ClearMacros(), cel.Macros(cel.StandardMacros...),
		cel.ParserRecursionLimit(maxNestingDepth),
		cel.ASTValidators(cel.ValidateComprehensionNestingLimit(maxLoopDepth), cel.ValidateRegexLiterals()),
	}, declarations...)...)
}

// expression is a compiled CEL expression. path is the field of the set that contains it.
type expression struct {
	path         string
	program      cel.Program
	outputType   *cel.Type
	readsCluster bool
	readsVersion bool
	readsStatus  bool
}

// newExpression compiles text, the value of the field at path, and also returns its syntax tree.
func newExpression(getEnvironment func() (*cel.Env, error), path, text string) (*expression, *cel.Ast, error) {
	env, err := getEnvironment()
	if err != nil {
		return nil, nil, errors.Wrap(err, "failed to set up CEL")
	}
	ast, issues := env.Compile(text)
	if issues.Err() != nil {
		firstIssue := issues.Errors()[0]
		return nil, nil, errors.Errorf("%s: line %d, column %d: %.300s",
			path, max(firstIssue.Location.Line(), 1), max(firstIssue.Location.Column(), 0)+1, strings.TrimSuffix(firstIssue.Message, " (in container '')"))
	}
	program, err := env.Program(ast, cel.CustomDecoratorV2(addCostTracking))
	if err != nil {
		return nil, nil, errors.Wrap(err, path)
	}
	return &expression{path: path, program: program, outputType: ast.OutputType()}, ast, nil
}

// compileExpression compiles text, the value of the field at path. It returns nil if text is empty.
func (t *Template) compileExpression(path, text string) (*expression, error) {
	if text == "" {
		return nil, nil // The field is optional.
	}
	e, ast, err := newExpression(getCELEnvironment, path, text)
	if err != nil {
		return nil, err
	}
	e.readsStatus = readsClusterStatus(ast.NativeRep())
	for _, reference := range ast.NativeRep().ReferenceMap() {
		name := strings.TrimPrefix(reference.Name, ".")
		e.readsCluster = e.readsCluster || name == clusterVariable
		e.readsVersion = e.readsVersion || name == versionVariable
	}
	t.expressions = append(t.expressions, e)
	return e, nil
}

func (e *expression) requireBool() error {
	if !e.outputType.IsAssignableType(cel.BoolType) {
		return errors.Errorf("%s: the expression must be true or false, but is of type %s", e.path, e.outputType)
	}
	return nil
}

func (e *expression) evaluate(bindings *celBindings) (ref.Val, error) {
	variables, err := bindings.bindVariables(e)
	if err != nil {
		return nil, err
	}
	variables[costTrackerVariable] = &costTracker{}
	result, _, err := e.program.Eval(variables)
	if err != nil {
		return nil, errors.Errorf("%.300s", err)
	}
	return result, nil
}

// evaluateCondition evaluates e as a boolean. A nil expression is true.
func (e *expression) evaluateCondition(bindings *celBindings) (bool, error) {
	if e == nil {
		return true, nil
	}
	result, err := e.evaluate(bindings)
	if err != nil {
		return false, errors.Wrap(err, e.path)
	}
	isTrue, ok := result.Value().(bool)
	if !ok {
		return false, errors.Errorf("%s: the expression must be true or false, but is of type %s", e.path, result.Type().TypeName())
	}
	return isTrue, nil
}

// evaluateValue evaluates e as the value of a variable.
func (e *expression) evaluateValue(bindings *celBindings) (variableValue, error) {
	result, err := e.evaluate(bindings)
	if err != nil {
		return variableValue{}, err
	}
	if computeValueCost(result, MaxCost) > MaxCost {
		return variableValue{}, errors.New("the value is too large")
	}
	typed, err := convertCELValue(result)
	if err != nil {
		return variableValue{}, err
	}
	if typed == nil {
		return variableValue{}, errors.New("the value is null")
	}
	text, err := formatValue(typed)
	return variableValue{typed: typed, text: text}, err
}
