package render

import (
	"encoding/json"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// variable is an entry of spec.variables. It has a literal, an expression, or a key of an input.
type variable struct {
	name       string
	literal    *string
	expression *expression
	input      Ref // Its name may contain variable references.
	key        string
	// readsStatus is true if the expression, or the name of the input, depends on the Cluster's status.
	readsStatus bool
}

func (v *variable) isFromSecret() bool { return v.input.Kind == addonsv1.SecretKind }

// variableValue is the value of a variable for one cluster.
type variableValue struct {
	typed      any // One of the value types of a manifest.Tree.
	text       string
	fromSecret bool
}

func (t *Template) findVariable(name string) *variable {
	for i := range t.variables {
		if t.variables[i].name == name {
			return &t.variables[i]
		}
	}
	return nil
}

func (t *Template) addVariable(path string, spec addonsv1.Variable) (err error) {
	v := variable{name: spec.Name, literal: spec.Value}
	switch {
	case t.findVariable(spec.Name) != nil:
		err = errors.Errorf("%s: variable %s is declared twice", path, spec.Name)
	case spec.Value != nil:
	case spec.Expression != "":
		v.expression, err = t.compileExpression(path+".expression", spec.Expression)
	case spec.ConfigMapKeyRef != nil:
		v.input, v.key = Ref{Kind: addonsv1.ConfigMapKind, Name: spec.ConfigMapKeyRef.Name}, spec.ConfigMapKeyRef.Key
		err = t.validateNameReferences(path+".configMapKeyRef.name", v.input.Name)
	case spec.SecretKeyRef != nil:
		v.input, v.key = Ref{Kind: addonsv1.SecretKind, Name: spec.SecretKeyRef.Name}, spec.SecretKeyRef.Key
		err = t.validateNameReferences(path+".secretKeyRef.name", v.input.Name)
	default:
		err = errors.Errorf("%s: set one of value, expression, configMapKeyRef and secretKeyRef", path)
	}
	v.readsStatus = (v.expression != nil && v.expression.readsStatus) || t.referencesStatus(v.input.Name)
	t.variables = append(t.variables, v)
	return err
}

// resolveVariables evaluates the variables in names and stores them in r.values. Each is evaluated at most once.
func (r *renderer) resolveVariables(names []string) error {
	var errs manifest.Errors
	for _, name := range names {
		if _, ok := r.values[name]; !ok && r.variableErrs[name] == nil {
			if resolved, err := r.evaluateVariable(r.template.findVariable(name)); err != nil {
				r.variableErrs[name] = errors.Wrapf(err, "variable %s", name)
			} else {
				r.values[name] = resolved
			}
		}
		if err := r.variableErrs[name]; err != nil {
			errs = append(errs, err)
		}
	}
	if len(errs) > 0 {
		return errs
	}
	return nil
}

func (r *renderer) evaluateVariable(v *variable) (variableValue, error) {
	switch {
	case v.literal != nil:
		return variableValue{typed: *v.literal, text: *v.literal}, nil
	case v.expression != nil:
		return v.expression.evaluateValue(&r.bindings)
	}
	ref, err := r.expandRefName(v.input)
	if err != nil {
		return variableValue{}, err
	}
	in, err := r.readInput(ref)
	if err != nil {
		return variableValue{}, err
	}
	data, ok := in.Data[v.key]
	if !ok {
		return variableValue{}, errors.Errorf("%s has no key %q", ref, v.key)
	}
	text := string(data)
	return variableValue{typed: text, text: text, fromSecret: v.isFromSecret()}, nil
}

// expandRefName returns ref with the variables in its name substituted. On error it returns ref unchanged.
func (r *renderer) expandRefName(ref Ref) (Ref, error) {
	names := manifest.ListReferences(ref.Name)
	if len(names) == 0 {
		return ref, nil
	}
	if err := r.resolveVariables(names); err != nil {
		return ref, err
	}
	name := manifest.ExpandReferences(ref.Name, func(name string) (string, bool) { return r.values[name].text, true })
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return ref, errors.Errorf("%s: the name expands to %.260q, which is not a valid %s name", ref, name, ref.Kind)
	}
	return Ref{Kind: ref.Kind, Name: name}, nil
}

// formatValue returns typed unchanged if it is a string, and otherwise as JSON.
func formatValue(typed any) (string, error) {
	if text, ok := typed.(string); ok {
		return text, nil
	}
	text, err := json.Marshal(typed)
	return string(text), errors.Wrap(err, "failed to encode the value as JSON")
}
