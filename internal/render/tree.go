package render

import "github.com/capi-resourceset/resourceset/internal/manifest"

// getOrCreateMap returns the map at parent[key]. If there is none, it stores an empty map there.
func getOrCreateMap(parent manifest.Tree, key string) manifest.Tree {
	tree, ok := parent[key].(manifest.Tree)
	if !ok {
		tree = manifest.Tree{}
		parent[key] = tree
	}
	return tree
}

// collectKeys adds every map key nested in value to keys, and returns keys.
func collectKeys(value any, keys map[string]bool) map[string]bool {
	switch value := value.(type) {
	case manifest.Tree:
		for key, item := range value {
			keys[key] = true
			collectKeys(item, keys)
		}
	case []any:
		for _, item := range value {
			collectKeys(item, keys)
		}
	}
	return keys
}
