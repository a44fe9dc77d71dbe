package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// nodeOverheadBytes is the size counted for each node in an alias expansion, in addition to the length of its value.
const nodeOverheadBytes = 16

// converter converts YAML nodes to values as sigs.k8s.io/yaml does, and enforces MaxDepth and MaxAliasBytes.
type converter struct {
	depth           int
	alias           *yaml.Node // The outermost alias being expanded.
	expandedBytes   int64
	expandedEntries int64
}

// convertRootNode returns the value of root and adds its alias expansions to usage. Errors are of type *lineError.
func convertRootNode(root *yaml.Node, usage *sourceUsage) (any, error) {
	var c converter
	defer func() {
		usage.bytes.Add(c.expandedBytes)
		usage.aliasEntries.Add(c.expandedEntries)
	}()
	return c.convertNode(root)
}

func (c *converter) convertNode(node *yaml.Node) (any, error) {
	if c.alias != nil {
		c.expandedEntries += int64(len(node.Content))
		c.expandedBytes += nodeOverheadBytes + int64(len(node.Value))
		if c.expandedBytes > MaxAliasBytes {
			return nil, &lineError{line: c.alias.Line, message: fmt.Sprintf("aliases expand to more than %d MiB", MaxAliasBytes>>20)}
		}
	}
	switch node.Kind {
	case yaml.ScalarNode:
		return convertScalar(node)
	case yaml.AliasNode:
		if c.alias == nil {
			c.alias = node
			defer func() { c.alias = nil }()
		}
		return c.convertNode(node.Alias)
	default:
		return c.convertCollection(node)
	}
}

func (c *converter) convertCollection(node *yaml.Node) (any, error) {
	c.depth++
	defer func() { c.depth-- }()
	if c.depth > MaxDepth {
		return nil, &lineError{line: node.Line, message: fmt.Sprintf("maps and lists are nested more than %d deep", MaxDepth)}
	}
	if node.Kind == yaml.MappingNode {
		return c.convertMapping(node)
	}
	items := make([]any, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = c.convertNode(child); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (c *converter) convertMapping(node *yaml.Node) (Tree, error) {
	builder := mapBuilder{tree: make(Tree, len(node.Content)/2), isRoot: c.depth == 1}
	for pair := range slices.Chunk(node.Content, 2) {
		key, err := c.convertNode(pair[0])
		if err != nil {
			return nil, err
		}
		value, err := c.convertNode(pair[1])
		if err != nil {
			return nil, err
		}
		if pair[0].Tag == "!!merge" {
			err = builder.mergeEntries(value, pair[0].Line)
		} else {
			err = builder.setEntry(key, value, pair[0].Line)
		}
		if err != nil {
			return nil, err
		}
	}
	return builder.tree, nil
}

// mapBuilder builds a Tree from the entries of a mapping node. The last of two equal keys wins, as in kubectl.
type mapBuilder struct {
	tree          Tree
	isRoot        bool
	hasMergeKey   bool
	nonStringKeys map[string]any // The original value of each key that is not a string, by JSON name.
}

// setEntry sets key to value. It rejects a duplicate key if kubectl's result would be nondeterministic, or if
// overwriting it would drop a whole object.
func (m *mapBuilder) setEntry(key, value any, line int) error {
	name, nonStringKey, ok := convertMapKey(key)
	if !ok {
		return &lineError{line: line, message: "a map key must be a string, a number or a boolean: is this a template that was not rendered?"}
	}
	if previous, isDuplicate := m.tree[name]; isDuplicate && !m.hasMergeKey && !reflect.DeepEqual(previous, value) {
		if m.nonStringKeys[name] != nonStringKey {
			return &lineError{line: line, message: "two keys of different types convert to the same JSON key", excerpt: name}
		}
		if m.isRoot && (name == "kind" || name == "metadata") {
			return &lineError{line: line, message: name + " appears twice: is a --- missing between two objects?"}
		}
	}
	m.tree[name] = value
	if nonStringKey != nil {
		if m.nonStringKeys == nil {
			m.nonStringKeys = map[string]any{}
		}
		m.nonStringKeys[name] = nonStringKey
	}
	return nil
}

// mergeEntries applies the YAML merge key <<, whose value is a map or a list of maps.
func (m *mapBuilder) mergeEntries(value any, line int) error {
	m.hasMergeKey = true
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	for _, source := range slices.Backward(sources) {
		tree, ok := source.(Tree)
		if !ok {
			return &lineError{line: line, message: "<< needs a map or a list of maps"}
		}
		maps.Copy(m.tree, tree)
	}
	return nil
}
