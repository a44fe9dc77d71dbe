package source

import (
	"path"
	"slices"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// MayRead reports whether a set could read an object, as a source or for a variable, for any values of its variables.
func MayRead(set addonsv1.Set, id ID) bool {
	matches := func(kind, name string) bool {
		matched, _ := path.Match(manifest.MaskReferences(name, "*"), id.Name) // No valid source name is a malformed pattern.
		return kind == id.Kind && matched && set.SourceNamespace() == id.Namespace
	}
	spec := set.SetSpec()
	return slices.ContainsFunc(spec.Resources, func(source addonsv1.Source) bool { return matches(source.Kind, source.Name) }) ||
		slices.ContainsFunc(spec.Variables, func(variable addonsv1.Variable) bool {
			return (variable.ConfigMapKeyRef != nil && matches(addonsv1.ConfigMapKind, variable.ConfigMapKeyRef.Name)) ||
				(variable.SecretKeyRef != nil && matches(addonsv1.SecretKind, variable.SecretKeyRef.Name))
		})
}
