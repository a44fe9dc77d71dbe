package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
)

// isJSON reports whether text is a stream of JSON objects and arrays. Such text needs the JSON parser, because YAML
// does not support surrogate pairs, long keys, or consecutive values without a separator.
func isJSON(text []byte) bool {
	if start := bytes.TrimSpace(text); len(start) == 0 || (start[0] != '{' && start[0] != '[') {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

// parseJSONRootNodes parses valid JSON into YAML nodes, so that the same conversion rules and limits apply to both.
func parseJSONRootNodes(text []byte) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		reader := jsonReader{decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
		reader.decoder.UseNumber()
		for reader.decoder.More() {
			node, err := reader.readNode()
			if err != nil {
				yield(nil, &lineError{line: reader.line, message: "this is not valid JSON"})
				return
			}
			if !yield(node, nil) {
				return
			}
		}
	}
}

// jsonReader builds YAML nodes from JSON tokens and tracks the current line.
type jsonReader struct {
	decoder *json.Decoder
	text    []byte
	offset  int64
	line    int
}

func (r *jsonReader) readNode() (*yaml.Node, error) {
	token, err := r.decoder.Token()
	if err != nil {
		return nil, err
	}
	r.line += bytes.Count(r.text[r.offset:r.decoder.InputOffset()], []byte("\n"))
	r.offset = r.decoder.InputOffset()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case json.Delim:
		return node, r.readChildren(node, token)
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case nil:
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, nil
}

func (r *jsonReader) readChildren(node *yaml.Node, delimiter json.Delim) error {
	node.Kind = yaml.SequenceNode
	if delimiter == '{' {
		node.Kind = yaml.MappingNode
	}
	for r.decoder.More() {
		child, err := r.readNode()
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	_, err := r.decoder.Token()
	return err
}
