package render

import (
	"cmp"
	"encoding/base64"
	"slices"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// newCopiedObject returns the input as an object with the name and namespace of target. Labels and annotations are not
// copied, because they belong to the management cluster.
func newCopiedObject(in *Input, target addonsv1.CopyTarget) (*manifest.Object, error) {
	content := manifest.Tree{
		"apiVersion": "v1",
		"kind":       in.Ref.Kind,
		"metadata":   manifest.Tree{"name": cmp.Or(target.Name, in.Ref.Name), "namespace": target.Namespace},
	}
	if in.Type != "" {
		content["type"] = string(in.Type)
	}
	for key, value := range in.Data {
		switch {
		case in.isSensitive():
			getOrCreateMap(content, "data")[key] = base64.StdEncoding.EncodeToString(value)
		case slices.Contains(in.Binary, key):
			getOrCreateMap(content, "binaryData")[key] = base64.StdEncoding.EncodeToString(value)
		default:
			getOrCreateMap(content, "data")[key] = string(value)
		}
	}
	return manifest.NewObject(content, manifest.Origin{Source: in.Ref.String()}, in.isSensitive())
}
