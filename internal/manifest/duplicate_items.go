package manifest

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// DuplicateItem is a list item that has the key of an earlier one, such as a second env entry with the same name.
// kubectl apply stores both, and server-side apply rejects them.
type DuplicateItem struct {
	// Path is the path of the item, such as .spec.ports[1].
	Path string
	// Key is the repeated key, such as name=LEVEL.
	Key string
}

// findDuplicateItems returns the duplicates in content, if o has a built-in kind. The server rejects those in the
// keyed lists of a custom resource, whatever the client.
func (o *Object) findDuplicateItems(content Tree) []DuplicateItem {
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err != nil {
		return nil
	}
	meta, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return nil
	}
	return findDuplicatesInMap(content, meta, "")
}

func findDuplicatesInMap(tree Tree, meta strategicpatch.LookupPatchMeta, path string) (duplicates []DuplicateItem) {
	for _, field := range slices.Sorted(maps.Keys(tree)) {
		switch value := tree[field].(type) {
		case Tree:
			if fieldMeta, _, err := meta.LookupPatchMetadataForStruct(field); err == nil {
				duplicates = append(duplicates, findDuplicatesInMap(value, fieldMeta, path+"."+field)...)
			}
		case []any:
			if fieldMeta, list, err := meta.LookupPatchMetadataForSlice(field); err == nil {
				duplicates = append(duplicates, findDuplicatesInList(value, fieldMeta, list.GetPatchMergeKey(), path+"."+field)...)
			}
		}
	}
	return duplicates
}

func findDuplicatesInList(items []any, meta strategicpatch.LookupPatchMeta, mergeKey, path string) (duplicates []DuplicateItem) {
	seen := map[string]bool{}
	for i, value := range items {
		item, isMap := value.(Tree)
		if !isMap {
			continue
		}
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		if item[mergeKey] != nil {
			key := formatItemKey(item, mergeKey)
			if seen[key] {
				duplicates = append(duplicates, DuplicateItem{Path: itemPath, Key: key})
			}
			seen[key] = true
		}
		duplicates = append(duplicates, findDuplicatesInMap(item, meta, itemPath)...)
	}
	return duplicates
}

// formatItemKey returns the key of a list item. Ports and topology spread constraints have a secondary key, which the
// struct tags of their Go types do not declare.
func formatItemKey(item Tree, mergeKey string) string {
	key := fmt.Sprintf("%s=%v", mergeKey, item[mergeKey])
	for _, secondaryKey := range []string{"protocol", "whenUnsatisfiable"} {
		if value, _ := AsString(item[secondaryKey]); value != "" && value != "TCP" {
			key += "," + secondaryKey + "=" + value
		}
	}
	return key
}
