package migrate

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

const upstreamKind = "ClusterResourceSet"

// templateVariable matches a variable of a cluster template. Its default value need not be valid YAML.
var templateVariable = regexp.MustCompile(`\$\{[^}\n]*\}`)

// maskCharacter replaces each character of a template variable while a document is parsed, which preserves columns.
const maskCharacter = "¤"

// unsupportedLineBreak matches the line breaks that would make the parser's line numbers differ from the file's.
var unsupportedLineBreak = regexp.MustCompile(`\r[^\n]|[\x{85}\x{2028}\x{2029}]`)

// RewriteFile converts each ClusterResourceSet in file to an equivalent ResourceSet, and returns the new text and the
// number of converted sets. It edits the text without re-encoding it, so comments, layout and variables are preserved.
// It returns an error if a set cannot be converted completely.
func RewriteFile(file manifest.File) (string, int, error) {
	text, err := file.DecodeText()
	if err != nil {
		return "", 0, errors.Wrap(err, file.Name)
	}
	masked := templateVariable.ReplaceAllStringFunc(string(text), func(variable string) string {
		return strings.Repeat(maskCharacter, utf8.RuneCountInString(variable))
	})
	r := rewriter{lines: strings.SplitAfter(string(text), "\n"), maskedLines: strings.SplitAfter(masked, "\n")}
	for firstLine, document := range manifest.SplitDocuments(text) {
		if !bytes.Contains(document, []byte(upstreamKind)) {
			continue
		}
		r.lineOffset = firstLine - 2
		// Parse whole lines instead of document, so that columns count from the start of the line.
		maskedDocument := strings.Join(r.maskedLines[firstLine-1:][:bytes.Count(document, []byte("\n"))], "")
		if unsupportedLineBreak.MatchString(maskedDocument) {
			return "", 0, errors.Errorf("%s: the document that starts at line %d has line breaks other than LF and CRLF", file.Name, firstLine)
		}
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(maskedDocument), &root); err != nil {
			return "", 0, errors.Wrapf(err, "%s: in the document that starts at line %d", file.Name, firstLine)
		}
		if err := r.visitNode(&root); err != nil {
			return "", 0, errors.Wrap(err, file.Name)
		}
	}
	return r.applyEdits(), r.setCount, nil
}

type rewriter struct {
	lines, maskedLines []string
	// lineOffset is added to a node's line number to get its index in lines.
	lineOffset int
	edits      []edit
	setCount   int
}

// edit replaces length runes at a zero-based line and column with text.
type edit struct {
	line, column, length int
	text                 string
}

func (r *rewriter) visitNode(node *yaml.Node) error {
	children := node.Content
	if cmp.Or(node.Alias, node).Kind == yaml.MappingNode {
		// Decoding follows aliases and merge keys.
		var head struct {
			APIVersion string `yaml:"apiVersion"`
			Kind       string `yaml:"kind"`
		}
		err := node.Decode(&head)
		_, kind := findField(node, "kind")
		switch {
		case err != nil && kind.Value == upstreamKind:
			return r.newConversionError(node, "it has a repeated key, or a key or apiVersion that is not a string")
		case head.Kind == upstreamKind && (strings.HasPrefix(head.APIVersion, addonsv1.GroupVersion.Group+"/") || strings.HasPrefix(head.APIVersion, maskCharacter)):
			return r.convertSet(node)
		case !strings.HasSuffix(cmp.Or(head.Kind, kind.Value), "List"):
			return nil
		}
		_, items := findField(node, "items")
		children = items.Content
	}
	for _, child := range children {
		if err := r.visitNode(child); err != nil {
			return err
		}
	}
	return nil
}

func (r *rewriter) convertSet(set *yaml.Node) error {
	_, apiVersion := findField(set, "apiVersion")
	_, kind := findField(set, "kind")
	specKey, spec := findField(set, "spec")
	// With an anchor, alias or merge key, an edit would miss this set or change another node too.
	if merge, _ := findField(set, "<<"); merge.Value != "" || set.Alias != nil ||
		slices.ContainsFunc([]*yaml.Node{apiVersion, kind, spec}, func(n *yaml.Node) bool { return n.Alias != nil || n.Anchor != "" }) {
		return r.newConversionError(set, "write its apiVersion, kind and spec out, with no anchor, alias or merge key")
	}
	r.setCount++
	return cmp.Or(r.replaceText(apiVersion, apiVersion.Value, addonsv1.GroupVersion.String()),
		r.replaceText(kind, kind.Value, addonsv1.ResourceSetKind), r.addPolicies(specKey, spec))
}

func (r *rewriter) newConversionError(node *yaml.Node, cause string) error {
	return errors.Errorf("line %d: the %s cannot be converted: %s", node.Line+r.lineOffset+1, upstreamKind, cause)
}

// findField returns the key and value nodes of name in mapping, or empty nodes if it is missing.
func findField(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return &yaml.Node{}, &yaml.Node{}
}

// replaceText records an edit that replaces the first occurrence of oldText at or after node, on the same line.
func (r *rewriter) replaceText(node *yaml.Node, oldText, text string) error {
	line := []rune(r.maskedLines[node.Line+r.lineOffset])
	column := min(node.Column-1, len(line))
	before, _, found := strings.Cut(string(line[column:]), oldText)
	if !found {
		return r.newConversionError(node, "write this value on one line, with no escapes")
	}
	r.edits = append(r.edits, edit{
		line: node.Line + r.lineOffset, column: column + utf8.RuneCountInString(before), length: utf8.RuneCountInString(oldText), text: text,
	})
	return nil
}

// addPolicies inserts the fields of newCompatibleSpec into spec. It skips an empty spec, because such a set is a patch.
func (r *rewriter) addPolicies(key, spec *yaml.Node) error {
	if len(spec.Content) == 0 && (spec.Kind != yaml.ScalarNode || spec.Tag == "!!null") {
		return nil
	}
	if spec.Kind != yaml.MappingNode {
		return r.newConversionError(spec, "its spec is not a mapping")
	}
	policies := newCompatibleSpec()
	drift, unknownFields := string(policies.Drift), string(policies.UnknownFields)
	if spec.Style&yaml.FlowStyle != 0 {
		return r.replaceText(spec, "{", `{"drift": "`+drift+`", "unknownFields": "`+unknownFields+`", `)
	}
	line := r.lines[key.Line+r.lineOffset]
	lineEnding, indent := line[len(strings.TrimRight(line, "\r\n")):], strings.Repeat(" ", spec.Content[0].Column-1)
	return r.replaceText(key, lineEnding, lineEnding+indent+"drift: "+drift+lineEnding+indent+"unknownFields: "+unknownFields+lineEnding)
}

// applyEdits returns the edited text. It edits from right to left, so that no edit shifts the column of another.
func (r *rewriter) applyEdits() string {
	slices.SortFunc(r.edits, func(a, b edit) int { return cmp.Compare(b.column, a.column) })
	for _, e := range r.edits {
		line := []rune(r.lines[e.line])
		r.lines[e.line] = string(line[:e.column]) + e.text + string(line[e.column+e.length:])
	}
	return strings.Join(r.lines, "")
}
