package merge

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// The protocol of a port is the only list key with a default in built-in kinds.
const protocolKey, defaultProtocol = "protocol", "TCP"

func asTree(item any) manifest.Tree {
	tree, _ := item.(manifest.Tree)
	return tree
}

func asList(item any) []any {
	list, _ := item.([]any)
	return list
}

// areEqual compares decoded JSON values, in which 1 equals 1.0.
func areEqual(a, b any) bool {
	return value.Equals(value.NewValueInterface(a), value.NewValueInterface(b))
}

func isEmptyContainer(item any) bool {
	tree, isMap := item.(manifest.Tree)
	list, isList := item.([]any)
	return (isMap || isList) && len(tree)+len(list) == 0
}

// isZero reports whether a built-in kind may omit item when it is encoded.
func isZero(item any) bool {
	return isEmptyContainer(item) || slices.Contains([]any{nil, "", false, int64(0)}, item)
}

// withField returns a copy of tree that has item at subpath in the field name. It copies only the maps on the way.
func withField(tree manifest.Tree, item any, name string, subpath ...string) manifest.Tree {
	result := manifest.Tree{}
	maps.Copy(result, tree)
	if len(subpath) > 0 {
		item = withField(asTree(tree[name]), item, subpath[0], subpath[1:]...)
	}
	result[name] = item
	return result
}
