package differential_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// tree is a decoded JSON object.
type tree = map[string]any

// node is a map entry or a list item in a tree. It is invalid after any other node has been removed.
type node struct {
	keys       []string
	value      any
	isListItem bool
	set        func(value any)
	remove     func()
}

func (n node) path() string { return strings.Join(n.keys, ".") }
func (n node) key() string  { return n.keys[len(n.keys)-1] }

func (n node) parentKey() string {
	if len(n.keys) < 2 {
		return ""
	}
	return n.keys[len(n.keys)-2]
}

// asTree returns nil if value is not a map. asList returns nil if it is not a list.
func asTree(value any) tree  { result, _ := value.(tree); return result }
func asList(value any) []any { result, _ := value.([]any); return result }

func isScalar(value any) bool { return asTree(value) == nil && asList(value) == nil }

// listNodes returns all nodes below root. They are sorted, so that a seed always selects the same one.
func listNodes(root tree) []node { return listChildren(node{value: root}) }

func listChildren(parent node) (nodes []node) {
	add := func(key string, child node) {
		child.keys = append(slices.Clone(parent.keys), key)
		nodes = append(append(nodes, child), listChildren(child)...)
	}
	entries, items := asTree(parent.value), asList(parent.value)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		add(key, node{value: entries[key], set: func(value any) { entries[key] = value }, remove: func() { delete(entries, key) }})
	}
	for i, item := range items {
		add(strconv.Itoa(i), node{
			value: item, isListItem: true,
			set:    func(value any) { items[i] = value },
			remove: func() { parent.set(slices.Delete(slices.Clone(items), i, i+1)) },
		})
	}
	return nodes
}

func findNode(root tree, path string) (node, bool) {
	for _, n := range listNodes(root) {
		if n.path() == path {
			return n, true
		}
	}
	return node{}, false
}

// getTree returns the map at keys, or nil. The result is not a copy.
func getTree(root tree, keys ...string) tree {
	for _, key := range keys {
		root = asTree(root[key])
	}
	return root
}

// mergeTree copies the entries of source into target, and merges the maps that both have.
func mergeTree(target, source tree) {
	for key, value := range source {
		if asTree(target[key]) != nil && asTree(value) != nil {
			mergeTree(asTree(target[key]), asTree(value))
		} else {
			target[key] = runtime.DeepCopyJSONValue(value)
		}
	}
}

// nestValue returns a tree that has only value, at keys.
func nestValue(value any, keys ...string) tree {
	if len(keys) == 1 {
		return tree{keys[0]: value}
	}
	return tree{keys[0]: nestValue(value, keys[1:]...)}
}

// omitNulls returns a copy of manifest without null fields, which a set is documented to omit.
func omitNulls(manifest *object) *object {
	result := manifest.DeepCopy()
	for _, n := range listNodes(result.Object) {
		if n.value == nil && !n.isListItem {
			n.remove()
		}
	}
	return result
}

func filter[T any](items []T, predicate func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !predicate(item) })
}

func pickItem[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }
