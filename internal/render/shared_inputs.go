package render

import (
	"cmp"
	"slices"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// SharedInput is an input whose name is the same for all clusters.
type SharedInput struct {
	Ref Ref
	// Keys lists the keys that variables read. It is nil if the input is also a source.
	Keys []string
}

// SharedInputs returns the inputs whose names reference only literal variables, sorted by kind and name.
// Callers must not modify the result.
func (t *Template) SharedInputs() []SharedInput { return t.sharedInputs }

func (t *Template) computeSharedInputs() []SharedInput {
	keys := map[Ref][]string{}
	for _, v := range t.variables {
		if ref, ok := t.resolveSharedRef(v.input); ok && v.key != "" {
			keys[ref] = append(keys[ref], v.key)
		}
	}
	for _, s := range t.sources {
		if ref, ok := t.resolveSharedRef(s.ref()); ok {
			keys[ref] = nil
		}
	}
	var inputs []SharedInput
	for ref, usedKeys := range keys {
		slices.Sort(usedKeys)
		inputs = append(inputs, SharedInput{Ref: ref, Keys: slices.Compact(usedKeys)})
	}
	slices.SortFunc(inputs, func(a, b SharedInput) int { return cmp.Compare(a.Ref.String(), b.Ref.String()) })
	return inputs
}

// resolveSharedRef returns ref with its variables substituted, and whether the resulting name is valid and the same
// for all clusters.
func (t *Template) resolveSharedRef(ref Ref) (Ref, bool) {
	names := manifest.ListReferences(ref.Name)
	if len(names) == 0 {
		return ref, true
	}
	if slices.ContainsFunc(names, func(name string) bool { return t.findVariable(name).literal == nil }) {
		return ref, false
	}
	ref, err := t.newRenderer(Target{}, nil).expandRefName(ref)
	return ref, err == nil
}

// readsClusterInput reports whether a declared variable is read from an input whose name varies by cluster.
func (t *Template) readsClusterInput(variableName string) bool {
	v := t.findVariable(variableName)
	return v.key != "" && !t.isShared(v.input)
}

func (t *Template) isShared(ref Ref) bool {
	_, ok := t.resolveSharedRef(ref)
	return ok
}
