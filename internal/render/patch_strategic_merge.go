package render

import (
	"github.com/pkg/errors"
	"sigs.k8s.io/kustomize/api/filters/patchstrategicmerge"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// compileStrategicMerge returns a function that applies patch as Kustomize does: lists are merged by key in built-in
// kinds and replaced in other kinds. It never changes an object's type, name or namespace.
func compileStrategicMerge(patch manifest.Tree) func(manifest.Tree) (manifest.Tree, error) {
	return func(content manifest.Tree) (manifest.Tree, error) {
		identity := extractIdentity(content)
		targetedPatch := withIdentity(patch, identity)
		converter := nodeConverter{patchKeys: collectKeys(targetedPatch, map[string]bool{})}
		filter := patchstrategicmerge.Filter{Patch: kyaml.NewRNode(converter.encodeNode(targetedPatch))}
		object := kyaml.NewRNode(converter.encodeNode(content))
		if converter.oversizedListKey != "" && manifest.IsBuiltInGroup(resid.GvkFromNode(object).Group) {
			return nil, errors.Errorf("a list of more than %d items, %.100q, cannot be merged: use a JSON 6902 patch", maxMergedListLength, converter.oversizedListKey)
		}
		merged, err := filter.Filter([]*kyaml.RNode{object})
		if mismatch := new(kyaml.InvalidNodeKindError); errors.As(err, &mismatch) {
			return nil, errors.New("a list or map cannot be merged with a value of another type, or with a variable: use a JSON 6902 patch")
		}
		if err != nil || len(merged) == 0 || merged[0].IsNilOrEmpty() {
			return nil, err
		}
		patched, _ := converter.decodeNode(merged[0].YNode()).(manifest.Tree)
		return withIdentity(patched, identity), nil
	}
}
