package render

import (
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// MaxSubstitutedBytes bounds the bytes that variables add to one cluster's objects.
const MaxSubstitutedBytes = 16 << 20

// substitution is the state of variable substitution in one object.
type substitution struct {
	template *objectTemplate
	values   map[string]variableValue
	// substitutedBytes is shared by all objects of one cluster.
	substitutedBytes *int

	sensitive bool
	err       error
}

func (s *substitution) buildObject() (*manifest.Object, error) {
	original := s.template.object
	content := s.substituteMap(s.template.content, nil)
	if s.err != nil {
		return nil, &manifest.Error{Origin: original.Origin, Err: errors.Wrap(s.err, original.Key.String())}
	}
	object, err := manifest.NewObject(content, original.Origin, original.Sensitive)
	if err == nil && s.sensitive {
		object = object.WithSensitiveValues()
	}
	return object, err
}

func (s *substitution) recordError(format string, args ...any) {
	err := errors.Errorf(format, args...)
	// Keep the lexically smallest message, so that the error does not depend on map iteration order.
	if s.err == nil || err.Error() < s.err.Error() {
		s.err = err
	}
}

func (s *substitution) recordDuplicateKey(key string) {
	if s.template.object.Sensitive && manifest.MayBeSecretKey(key, true) {
		key = manifest.RedactedPlaceholder
	}
	s.recordError("after variable substitution, a map has the key %.100q twice", key)
}

// substituteValue returns a copy of original with its variables substituted. path consists of the map keys that lead to
// original, without list indexes.
func (s *substitution) substituteValue(original any, path []string, field fieldType) any {
	switch original := original.(type) {
	case manifest.Tree:
		return s.substituteMap(original, path)
	case []any:
		items := make([]any, len(original))
		for i, item := range original {
			items[i] = s.substituteValue(item, path, field.itemType())
		}
		return items
	case manifest.UnquotedReference:
		return s.substituteUnquotedReference(original, path, field)
	case string:
		return s.substituteString(original, field)
	default:
		return original
	}
}

func (s *substitution) substituteMap(original manifest.Tree, path []string) manifest.Tree {
	substituted := make(manifest.Tree, len(original))
	path = append(path, "")
	for key, item := range original {
		name := s.substituteString(key, fieldIdentity)
		if _, exists := substituted[name]; exists {
			s.recordDuplicateKey(name)
		}
		path[len(path)-1] = key
		substituted[name] = s.substituteValue(item, path, s.template.getFieldType(path))
	}
	return substituted
}

func (s *substitution) substituteUnquotedReference(ref manifest.UnquotedReference, path []string, field fieldType) any {
	v, declared := s.values[ref.Name()]
	if !declared || !s.recordVariableUse(ref.Name(), field) {
		return string(ref)
	}
	return s.template.coerceValue(v.typed, path, field)
}

// coerceValue returns a copy of typed, a variable's value, with each nested value converted to the type of its field.
func (o *objectTemplate) coerceValue(typed any, path []string, field fieldType) any {
	tree, isMap := typed.(manifest.Tree)
	list, isList := typed.([]any)
	switch {
	case isMap && field.acceptsCollection():
		coerced := make(manifest.Tree, len(tree))
		path = append(path, "")
		for key, item := range tree {
			path[len(path)-1] = key
			coerced[key] = o.coerceValue(item, path, o.getFieldType(path))
		}
		return coerced
	case isList && field.acceptsCollection():
		coerced := make([]any, len(list))
		for i, item := range list {
			coerced[i] = o.coerceValue(item, path, field.itemType())
		}
		return coerced
	case field == fieldAny || typed == nil:
		return typed
	default:
		text, _ := formatValue(typed) // This cannot fail: the enclosing value was already formatted.
		return field.encodeString(text)
	}
}

func (s *substitution) substituteString(original string, field fieldType) string {
	if field == fieldVerbatim {
		return original
	}
	changed := false
	substituted := manifest.ExpandReferences(original, func(name string) (string, bool) {
		v, declared := s.values[name]
		changed = changed || declared
		return v.text, declared && s.recordVariableUse(name, field)
	})
	if changed {
		return field.encodeString(substituted)
	}
	return substituted
}

// recordVariableUse adds the size and sensitivity of the variable called name to s, and reports whether its value is
// allowed in a field of the given type. If it is not, it records an error.
func (s *substitution) recordVariableUse(name string, field fieldType) bool {
	v := s.values[name]
	s.sensitive = s.sensitive || v.fromSecret
	*s.substitutedBytes += len(v.text)
	switch {
	case *s.substitutedBytes > MaxSubstitutedBytes:
		s.recordError("variables add more than %d MiB to the cluster's objects", MaxSubstitutedBytes>>20)
	case v.fromSecret && field == fieldIdentity:
		s.recordError("variable %s comes from a Secret, and a name, namespace, kind or map key would expose its value", name)
	case field != fieldSecretStringData && field != fieldSecretData && !utf8.ValidString(v.text):
		s.recordError("variable %s is not UTF-8 text, so only a Secret's data can contain it", name)
	default:
		return true
	}
	return false
}

// collectReferences adds to names the variables that original references, except in fields of type fieldVerbatim.
func (o *objectTemplate) collectReferences(original any, path []string, names map[string]bool) {
	addReferences := func(text string) {
		for _, name := range manifest.ListReferences(text) {
			names[name] = true
		}
	}
	switch original := original.(type) {
	case manifest.Tree:
		for key, item := range original {
			addReferences(key)
			o.collectReferences(item, append(path, key), names)
		}
	case []any:
		for _, item := range original {
			o.collectReferences(item, path, names)
		}
	default:
		if text, ok := manifest.AsString(original); ok && o.getFieldType(path) != fieldVerbatim {
			addReferences(text)
		}
	}
}

func (t *Template) filterDeclaredVariables(names map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool { return t.findVariable(name) == nil })
}
