package render

import (
	"maps"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// withIdentity returns a shallow copy of content with the apiVersion, kind, name and namespace of identity.
func withIdentity(content, identity manifest.Tree) manifest.Tree {
	metadata, _ := content["metadata"].(manifest.Tree)
	result := maps.Clone(content)
	maps.Copy(result, identity)
	result["metadata"] = manifest.Tree{}
	maps.Copy(getOrCreateMap(result, "metadata"), metadata)
	maps.Copy(getOrCreateMap(result, "metadata"), getOrCreateMap(identity, "metadata"))
	return result
}

// extractIdentity returns a Tree with only the apiVersion, kind, name and namespace of content.
func extractIdentity(content manifest.Tree) manifest.Tree {
	metadata, _ := content["metadata"].(manifest.Tree)
	return manifest.Tree{
		"apiVersion": content["apiVersion"],
		"kind":       content["kind"],
		"metadata":   manifest.Tree{"name": metadata["name"], "namespace": metadata["namespace"]},
	}
}

// isIdentityField reports whether path is apiVersion, kind, metadata.name or metadata.namespace.
func isIdentityField(path []string) bool {
	if len(path) == 1 {
		return path[0] == "apiVersion" || path[0] == "kind"
	}
	return len(path) == 2 && path[0] == "metadata" && (path[1] == "name" || path[1] == "namespace")
}
