package manifest

// Tree is the content of an object. Its values are Tree, []any, string, UnquotedReference, int64, float64, bool and nil.
type Tree = map[string]any

// AsString returns value as a string, and whether it is a string or an UnquotedReference.
func AsString(value any) (string, bool) {
	if reference, ok := value.(UnquotedReference); ok {
		return string(reference), true
	}
	text, ok := value.(string)
	return text, ok
}

// MapScalars returns a deep copy of value in which each scalar is replaced by the result of transform.
func MapScalars(value any, transform func(any) any) any {
	switch value := value.(type) {
	case Tree:
		mapped := make(Tree, len(value))
		for key, item := range value {
			mapped[key] = MapScalars(item, transform)
		}
		return mapped
	case []any:
		mapped := make([]any, len(value))
		for i, item := range value {
			mapped[i] = MapScalars(item, transform)
		}
		return mapped
	default:
		return transform(value)
	}
}

func cloneTree(tree Tree) Tree {
	return nestedMap(MapScalars(tree, func(scalar any) any { return scalar }))
}

// walkValues calls visit for value and for every value nested in it.
func walkValues(value any, visit func(any)) {
	visit(value)
	switch value := value.(type) {
	case Tree:
		for _, item := range value {
			walkValues(item, visit)
		}
	case []any:
		for _, item := range value {
			walkValues(item, visit)
		}
	}
}

// nestedValue returns the value at path, or nil if there is none. Like the typed accessors below, it does not copy.
func nestedValue(value any, path ...string) any {
	for _, key := range path {
		tree, _ := value.(Tree)
		value = tree[key]
	}
	return value
}

func nestedMap(value any, path ...string) Tree {
	tree, _ := nestedValue(value, path...).(Tree)
	return tree
}

func nestedList(value any, path ...string) []any {
	list, _ := nestedValue(value, path...).([]any)
	return list
}

func nestedString(value any, path ...string) string {
	text, _ := AsString(nestedValue(value, path...))
	return text
}

func deleteKeys(tree Tree, keys ...string) {
	for _, key := range keys {
		delete(tree, key)
	}
}
