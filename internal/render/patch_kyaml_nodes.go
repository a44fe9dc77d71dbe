package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

const (
	// unquotedReferenceTag is the tag of a manifest.UnquotedReference. kyaml compares merge keys by value only, so
	// quoted and unquoted references match.
	unquotedReferenceTag = "!unquoted"
	// excludedEntriesKey is the placeholder for a map's excluded entries. It is not UTF-8, so no key of a Tree equals it.
	excludedEntriesKey = "\xff"
	// maxMergedMapSize exceeds the field count of every built-in type, so a larger map contains no merge key.
	maxMergedMapSize = 64
	// maxMergedListLength bounds the length of a list that is merged by key.
	maxMergedListLength = 500
)

// nodeConverter converts values to and from kyaml nodes for one merge. kyaml takes time quadratic in the size of a map
// or list, so long lists and the entries of large maps are excluded from the merge unless the patch has their key.
type nodeConverter struct {
	// patchKeys has every map key that occurs in the patch.
	patchKeys       map[string]bool
	excludedEntries []manifest.Tree
	// oversizedListKey is the key of a list that exceeds maxMergedListLength and could not be excluded.
	oversizedListKey string
}

// encodeNode converts value to a node. It tags every scalar, so that kyaml does not resolve it to another type.
func (n *nodeConverter) encodeNode(value any) *kyaml.Node {
	switch value := value.(type) {
	case manifest.Tree:
		node := &kyaml.Node{Kind: kyaml.MappingNode, Tag: kyaml.NodeTagMap}
		value = n.excludeUnpatchedEntries(value)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Content = append(node.Content, n.encodeNode(key), n.encodeNode(value[key]))
		}
		return node
	case []any:
		node := &kyaml.Node{Kind: kyaml.SequenceNode, Tag: kyaml.NodeTagSeq}
		for _, item := range value {
			node.Content = append(node.Content, n.encodeNode(item))
		}
		return node
	case nil:
		return &kyaml.Node{Kind: kyaml.ScalarNode, Tag: kyaml.NodeTagNull, Value: "null"}
	default:
		return &kyaml.Node{Kind: kyaml.ScalarNode, Tag: getScalarTag(value), Value: fmt.Sprint(value)}
	}
}

// excludeUnpatchedEntries returns a copy of tree in which the excluded entries are replaced by one excludedEntriesKey
// entry, whose value is their index in n.excludedEntries.
func (n *nodeConverter) excludeUnpatchedEntries(tree manifest.Tree) manifest.Tree {
	included, excluded := manifest.Tree{}, manifest.Tree{}
	for key, value := range tree {
		list, _ := value.([]any)
		isOversized := len(list) > maxMergedListLength
		if !n.patchKeys[key] && (isOversized || len(tree) > maxMergedMapSize) {
			excluded[key] = value
			continue
		}
		included[key] = value
		if isOversized {
			n.oversizedListKey = max(n.oversizedListKey, key)
		}
	}
	if len(excluded) > 0 {
		included[excludedEntriesKey], n.excludedEntries = int64(len(n.excludedEntries)), append(n.excludedEntries, excluded)
	}
	return included
}

// decodeNode is the inverse of encodeNode. A merge only moves nodes, so every scalar still matches its tag.
func (n *nodeConverter) decodeNode(node *kyaml.Node) any {
	switch node.Kind {
	case kyaml.MappingNode:
		tree := manifest.Tree{}
		for pair := range slices.Chunk(node.Content, 2) {
			tree[pair[0].Value] = n.decodeNode(pair[1])
		}
		if index, ok := tree[excludedEntriesKey].(int64); ok {
			delete(tree, excludedEntriesKey)
			maps.Copy(tree, n.excludedEntries[index])
		}
		return tree
	case kyaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = n.decodeNode(item)
		}
		return items
	default:
		return decodeScalar(node)
	}
}

func getScalarTag(scalar any) string {
	switch scalar.(type) {
	case bool:
		return kyaml.NodeTagBool
	case int64:
		return kyaml.NodeTagInt
	case float64:
		return kyaml.NodeTagFloat
	case manifest.UnquotedReference:
		return unquotedReferenceTag
	default:
		return kyaml.NodeTagString
	}
}

func decodeScalar(node *kyaml.Node) any {
	switch node.ShortTag() {
	case kyaml.NodeTagNull:
		return nil
	case kyaml.NodeTagBool:
		return node.Value == "true"
	case kyaml.NodeTagInt:
		number, _ := strconv.ParseInt(node.Value, 10, 64)
		return number
	case kyaml.NodeTagFloat:
		number, _ := strconv.ParseFloat(node.Value, 64)
		return number
	case unquotedReferenceTag:
		return manifest.UnquotedReference(node.Value)
	default:
		return node.Value
	}
}
