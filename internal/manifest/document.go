package manifest

import (
	"regexp"
	"strings"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
)

// secretKindPattern finds a Secret in a document that cannot be parsed.
var secretKindPattern = regexp.MustCompile(`\bkind["']?\s*:\s*["']?Secret`)

// document is the text between two --- separators, and the result of parsing it.
type document struct {
	text       []byte
	origin     Origin
	sensitive  bool
	entryCount int64
	usage      *sourceUsage

	objectCount int
	objects     []*Object
	errs        Errors
}

func newDocument(text []byte, origin Origin, sensitive bool, usage *sourceUsage) *document {
	d := &document{text: text, origin: origin, sensitive: sensitive, entryCount: countEntries(text), usage: usage}
	usage.objects.Add(1)
	if d.entryCount > MaxDocumentEntries {
		d.addError(1, errors.Errorf("the document has more than %d map entries and list items: split it", MaxDocumentEntries))
	} else {
		usage.entries.Add(d.entryCount)
	}
	return d
}

func (d *document) parse() {
	for root, err := range parseRootNodes(d.text) {
		var value any
		if err == nil {
			value, err = convertRootNode(root, d.usage)
		}
		var lineErr *lineError
		if errors.As(err, &lineErr) {
			d.addError(lineErr.line, errors.New(lineErr.formatMessage(d.sensitive || secretKindPattern.Match(d.text))))
			return
		}
		d.collectObjects(value, root)
		if d.usage.checkLimits() != nil {
			return
		}
	}
}

// originAtLine converts line, which is relative to the document, to an Origin in the file.
func (d *document) originAtLine(line int) Origin {
	origin := d.origin
	origin.Line += line - 1
	return origin
}

func (d *document) addError(line int, err error) {
	d.errs = append(d.errs, &Error{Origin: d.originAtLine(line), Err: err})
}

// collectObjects adds the objects in value, which may be an object, an array or a List. node provides line numbers.
func (d *document) collectObjects(value any, node *yaml.Node) {
	content, isMap := value.(Tree)
	items, isArray := value.([]any)
	switch {
	case value == nil:
	case isArray:
		d.collectItems(items, node)
	case isMap && isList(content):
		d.collectItems(extractListItems(content), findValueNode(node, "items"))
	default:
		d.addObject(content, node.Line)
	}
}

func (d *document) collectItems(items []any, node *yaml.Node) {
	for i, item := range items {
		if d.usage.checkLimits() != nil {
			return
		}
		d.collectObjects(item, findItemNode(node, i))
	}
}

func (d *document) addObject(content Tree, line int) {
	// newDocument has already counted the first object.
	d.objectCount++
	if d.objectCount > 1 {
		d.usage.objects.Add(1)
	}
	if content == nil {
		d.addError(line, errors.New("this is not a manifest: expected a map with apiVersion, kind and metadata"))
		return
	}
	object, err := NewObject(content, d.originAtLine(line), d.sensitive)
	if err != nil {
		d.errs = append(d.errs, err)
		return
	}
	d.objects = append(d.objects, object)
}

// isList reports whether content is a List. It is false for a custom resource whose kind merely ends in List.
func isList(content Tree) bool {
	kind := nestedString(content, "kind")
	items, hasItems := content["items"]
	if items == nil {
		return kind == "List" || (hasItems && strings.HasSuffix(kind, "List"))
	}
	return strings.HasSuffix(kind, "List") && nestedList(items) != nil
}

// extractListItems returns the items of list. It sets apiVersion and kind on the items of a typed list, such as a
// ConfigMapList, because the API server omits them.
func extractListItems(list Tree) []any {
	items := nestedList(list, "items")
	for _, item := range items {
		if content := nestedMap(item); content != nil && content["kind"] == nil && content["apiVersion"] == nil {
			content["kind"], content["apiVersion"] = strings.TrimSuffix(nestedString(list, "kind"), "List"), list["apiVersion"]
		}
	}
	return items
}

// findValueNode returns the node of the value at key, or node itself if the value came from an alias.
func findValueNode(node *yaml.Node, key string) *yaml.Node {
	if i := findKeyIndex(node, key); i >= 0 {
		return node.Content[i+1]
	}
	return node
}

// findKeyIndex returns the index in node.Content of the last occurrence of key, or -1 if there is none.
func findKeyIndex(node *yaml.Node, key string) int {
	for i := len(node.Content) - 2; i >= 0 && node.Kind == yaml.MappingNode; i -= 2 {
		if node.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// findItemNode returns item i of a sequence node, or node itself if it has no such item.
func findItemNode(node *yaml.Node, i int) *yaml.Node {
	if node.Kind == yaml.SequenceNode && i < len(node.Content) {
		return node.Content[i]
	}
	return node
}
