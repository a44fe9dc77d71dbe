package manifest

import (
	"regexp"
	"strings"
)

var referencePattern = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// UnquotedReference is a string that was written as one variable reference without quotes, such as ${REPLICAS}.
type UnquotedReference string

// Name returns the name of the variable.
func (r UnquotedReference) Name() string { return string(r[len("${") : len(r)-len("}")]) }

// IsReference reports whether text is exactly one variable reference.
func IsReference(text string) bool {
	return strings.HasPrefix(text, "${") && referencePattern.FindString(text) == text
}

// ListReferences returns the names of the variables that text references, whether or not they are declared.
func ListReferences(text string) []string {
	var names []string
	ExpandReferences(text, func(name string) (string, bool) {
		names = append(names, name)
		return "", true
	})
	return names
}

// ExpandReferences replaces each reference in text with the result of lookup, or leaves it unchanged if lookup returns
// false. Expansion is not recursive: references in a substituted value are not expanded.
func ExpandReferences(text string, lookup func(name string) (string, bool)) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return referencePattern.ReplaceAllStringFunc(text, func(ref string) string {
		if value, ok := lookup(UnquotedReference(ref).Name()); ok {
			return value
		}
		return ref
	})
}

// MaskReferences replaces every reference in text with replacement.
func MaskReferences(text, replacement string) string {
	return ExpandReferences(text, func(string) (string, bool) { return replacement, true })
}
