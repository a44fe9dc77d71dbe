package migrate

import (
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// encodeManifestFields returns, as managedFields JSON, the fields of manager that come from the manifest object, or ""
// if all of them do. Many controllers use the field manager name "manager", and the fields that those controllers
// added must not be taken over.
func encodeManifestFields(entries []metav1.ManagedFieldsEntry, manager string, object *manifest.Object) (string, error) {
	content, written, allFromManifest := object.RequestContent(), &fieldpath.Set{}, true
	for _, entry := range entries {
		if entry.Manager != manager || entry.Subresource != "" {
			continue
		}
		owned, err := live.DecodeFields(entry)
		if err != nil {
			return "", err
		}
		for path := range owned.All() {
			if manifest.HasField(content, path.String()) || isServerDefault(content, path) {
				written.Insert(path.Copy())
			} else {
				allFromManifest = false
			}
		}
	}
	if allFromManifest {
		return "", nil
	}
	encoded, err := written.ToJSON()
	return string(encoded), errors.WithStack(err)
}

// isServerDefault reports whether path is likely a default that the API server set inside a nested field of content,
// such as a probe's timeout. If the old field manager kept it, removing the probe from the manifest would leave a
// partial, invalid probe in the object.
func isServerDefault(content manifest.Tree, path fieldpath.Path) bool {
	const minDepth = 2 // Matches fields below .spec.strategy, for example, but not directly below .spec or .data.
	depth := len(path) - 1
	for depth >= minDepth && !manifest.HasField(content, path[:depth].String()) {
		depth--
	}
	return depth >= minDepth &&
		!slices.ContainsFunc(path[depth:], func(element fieldpath.PathElement) bool { return element.FieldName == nil }) &&
		!slices.ContainsFunc(path, func(element fieldpath.PathElement) bool {
			return element.FieldName != nil && (*element.FieldName == "metadata" || *element.FieldName == "caBundle")
		})
}
