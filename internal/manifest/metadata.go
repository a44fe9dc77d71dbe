package manifest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pkg/errors"
)

const maxNameLength = 253

var (
	apiVersionPattern = regexp.MustCompile(`^(?:[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?/)?[a-z0-9][-a-z0-9]*$`)
	kindPattern       = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)
)

// readIdentity sets o.Key and o.Version from content. These fields form the request path, so it rejects any value that
// could change the structure of that path.
func (o *Object) readIdentity(content Tree) error {
	if nestedValue(content, "metadata", "name") == nil && nestedValue(content, "metadata", "generateName") != nil {
		return errors.New("metadata.generateName alone would create a new object on every apply: set metadata.name")
	}
	var apiVersion string
	for _, field := range []struct {
		path    string
		target  *string
		isValid func(string) bool
	}{
		{"kind", &o.Key.Kind, kindPattern.MatchString},
		{"apiVersion", &apiVersion, apiVersionPattern.MatchString},
		{"metadata.name", &o.Key.Name, isPathSegment},
		{"metadata.namespace", &o.Key.Namespace, isPathSegment},
	} {
		value := nestedValue(content, strings.Split(field.path, ".")...)
		text, isString := AsString(value)
		switch {
		case value != nil && !isString:
			return errors.Errorf("%s %s", field.path, describeNonString(value))
		case text == "" && field.target != &o.Key.Namespace:
			return errors.Errorf("%s is missing", field.path)
		case len(text) > maxNameLength:
			return errors.Errorf("%s is longer than %d characters", field.path, maxNameLength)
		case !field.isValid(MaskReferences(text, "x")):
			return errors.Errorf("%s %s is not valid", field.path, o.quoteOrRedact(text))
		case o.mayBeSensitive() && strings.Contains(text, " ") && !strings.HasPrefix(apiVersion, rbacGroup+"/"):
			// YAML joins a line that is indented too far to the previous value, and status shows the identity.
			return errors.Errorf("%s contains a space: is the next line indented too far?", field.path)
		}
		*field.target = text
	}
	o.Version = apiVersion
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		o.Key.Group, o.Version = group, version
	}
	return nil
}

// isPathSegment reports whether name is safe as one segment of a URL path. It is permissive because RBAC names are;
// the API server does the full validation.
func isPathSegment(name string) bool {
	return name != "." && name != ".." && !strings.ContainsAny(name, `/\%?#`) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

func (o *Object) readLabelsAndAnnotations(content Tree) (err error) {
	if o.Labels, err = o.readStringMap(content, "metadata", "labels"); err != nil {
		return err
	}
	o.Annotations, err = o.readStringMap(content, "metadata", "annotations")
	return err
}

// readStringMap returns the map of strings at path. If a variable reference is at path instead, it returns an empty map
// and sets o.unsubstitutedErr.
func (o *Object) readStringMap(content Tree, path ...string) (map[string]string, error) {
	tree := nestedMap(content, path...)
	if _, isVariable := nestedValue(content, path...).(UnquotedReference); isVariable {
		o.unsubstitutedErr = &Error{Origin: o.Origin, Err: errors.Errorf("%s: %s must be a map, or a declared variable whose value is a map", o.Key, strings.Join(path, "."))}
	} else if tree == nil && nestedValue(content, path...) != nil {
		return nil, errors.Errorf("%s: %s must be a map", o.Key, strings.Join(path, "."))
	}
	values := make(map[string]string, len(tree))
	for _, key := range slices.Sorted(maps.Keys(tree)) {
		text, ok := AsString(tree[key])
		if !ok {
			return nil, errors.Errorf("%s: %s[%s] %s", o.Key, strings.Join(path, "."), o.quoteOrRedactKey(key, tree[key]), describeNonString(tree[key]))
		}
		values[key] = text
	}
	return values, nil
}

// describeNonString returns the end of an error message for a field whose value is not a string.
func describeNonString(value any) string {
	switch value.(type) {
	case bool:
		return "must be a string, but is parsed as a boolean: put it in quotes"
	case int64, float64:
		return "must be a string, but is parsed as a number: put it in quotes"
	default:
		return "must be a string"
	}
}

func (o *Object) quoteOrRedactKey(key string, value any) string {
	if o.mayHaveSecretKeys() && MayBeSecretKey(key, value) {
		return RedactedPlaceholder
	}
	return fmt.Sprintf("%.100q", key)
}

// mayBeSensitive is valid once the kind has been read, unlike o.Sensitive.
func (o *Object) mayBeSensitive() bool { return o.Sensitive || o.Key.Kind == "Secret" }

func (o *Object) quoteOrRedact(text string) string {
	if o.mayBeSensitive() {
		return RedactedPlaceholder
	}
	return strconv.Quote(text)
}
