package manifest

import "go.yaml.in/yaml/v3"

// Locator finds the line numbers of fields. Objects do not store them, so it parses documents again on demand.
type Locator struct {
	documents map[int]*indexedDocument
}

// indexedDocument is a document of the Locator's file. roots is nil until the first lookup.
type indexedDocument struct {
	firstLine int
	text      []byte
	roots     []*yaml.Node
}

// NewLocator returns a Locator for the objects that were loaded from file.
func NewLocator(file File) *Locator {
	text, _ := file.DecodeText() // An unreadable file has no objects to locate.
	l := &Locator{documents: map[int]*indexedDocument{}}
	for line, part := range SplitDocuments(text) {
		l.documents[len(l.documents)+1] = &indexedDocument{firstLine: line, text: part}
	}
	return l
}

// LocateField returns the origin of the field of o at path, or of the longest prefix of path that is in the document.
// path has the syntax that WithoutField accepts.
func (l *Locator) LocateField(o *Object, path string) Origin {
	origin := o.Origin
	document := l.documents[origin.Document]
	steps, ok := resolvePath(o.RequestContent(), path)
	if document == nil || !ok {
		return origin
	}
	node := document.findObjectNode(origin.Line - document.firstLine + 1)
	for _, step := range steps {
		if node == nil {
			break
		}
		if i := findKeyIndex(node, step.field); i >= 0 {
			origin.Line, node = document.firstLine+node.Content[i].Line-1, node.Content[i+1]
		} else {
			node = findItemNode(node, max(step.index, 0))
		}
	}
	return origin
}

// findObjectNode returns the mapping node that starts at line, which is relative to the document.
func (d *indexedDocument) findObjectNode(line int) *yaml.Node {
	if d.roots == nil {
		for root := range parseRootNodes(d.text) {
			d.roots = append(d.roots, root)
		}
	}
	return findMappingAtLine(d.roots, line)
}

func findMappingAtLine(nodes []*yaml.Node, line int) *yaml.Node {
	for _, node := range nodes {
		if node == nil || node.Line > line {
			break
		}
		if node.Kind == yaml.MappingNode && node.Line == line {
			return node
		}
		if found := findMappingAtLine(node.Content, line); found != nil {
			return found
		}
	}
	return nil
}
