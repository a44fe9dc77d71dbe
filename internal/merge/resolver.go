package merge

import (
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// pathResolver finds the values of managedFields paths in one object, in constant time for each path element.
type pathResolver struct {
	content manifest.Tree
	// indexes has, for each list that was searched, its items by the formatted value of one key.
	indexes map[listIndexID]map[string][]any
}

type listIndexID struct {
	firstItem *any
	keyName   string
}

func newPathResolver(content manifest.Tree) pathResolver {
	return pathResolver{content: content, indexes: map[listIndexID]map[string][]any{}}
}

// resolve follows path as far as the object has it, and returns the last value and the number of elements followed.
func (r pathResolver) resolve(path fieldpath.Path) (last any, depth int) {
	last = r.content
	for depth, element := range path {
		next, found := r.selectChild(last, element)
		if !found {
			return last, depth
		}
		last = next
	}
	return last, len(path)
}

// lookUp returns the value at path, and whether the object has one.
func (r pathResolver) lookUp(path fieldpath.Path) (any, bool) {
	if item, depth := r.resolve(path); depth == len(path) {
		return item, true
	}
	return nil, false
}

func (r pathResolver) selectChild(container any, element fieldpath.PathElement) (any, bool) {
	items := asList(container)
	switch {
	case element.FieldName != nil:
		child, found := asTree(container)[*element.FieldName]
		return child, found
	case len(items) == 0:
		return nil, false
	case element.Value != nil:
		items = r.indexItems(items, "")[fmt.Sprint((*element.Value).Unstructured())]
	case element.Key != nil && len(*element.Key) > 0:
		key := (*element.Key)[0]
		index := r.indexItems(items, key.Name)
		items = slices.Concat(index[fmt.Sprint(key.Value.Unstructured())], index[fmt.Sprint(nil)])
	}
	var partialMatch any
	for i, item := range items {
		if matchesItem(element, i, item) {
			return item, true
		}
		if partialMatch == nil && matchesWithDefaultKeys(element, item) {
			partialMatch = item
		}
	}
	return partialMatch, partialMatch != nil
}

// indexItems groups items by their field keyName or, if that is empty, by their own value.
func (r pathResolver) indexItems(items []any, keyName string) map[string][]any {
	id := listIndexID{&items[0], keyName}
	if r.indexes[id] == nil {
		r.indexes[id] = map[string][]any{}
		for _, item := range items {
			key := item
			if keyName != "" {
				key = asTree(item)[keyName]
			}
			r.indexes[id][fmt.Sprint(key)] = append(r.indexes[id][fmt.Sprint(key)], item)
		}
	}
	return r.indexes[id]
}

func matchesItem(element fieldpath.PathElement, index int, item any) bool {
	switch {
	case element.Index != nil:
		return *element.Index == index
	case element.Value != nil:
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	return !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		return !value.Equals(key.Value, value.NewValueInterface(asTree(item)[key.Name]))
	})
}

// matchesWithDefaultKeys reports whether item matches element if the keys that it omits have their defaults.
func matchesWithDefaultKeys(element fieldpath.PathElement, item any) bool {
	return element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		actual, found := asTree(item)[key.Name]
		if !found && key.Name != protocolKey {
			return false
		}
		if !found {
			actual = defaultProtocol
		}
		return !value.Equals(key.Value, value.NewValueInterface(actual))
	})
}
