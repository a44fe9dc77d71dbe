package manifest

import (
	"bytes"
	"io"
	"iter"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
)

// ParseValues returns the value of each non-null document in text. It is for short inputs that are not manifests,
// such as patches.
func ParseValues(text string) ([]any, error) {
	var values []any
	var usage sourceUsage
	for root, err := range parseRootNodes([]byte(text)) {
		if err != nil {
			return nil, err
		}
		value, err := convertRootNode(root, &usage)
		if err != nil {
			return nil, err
		}
		if err := usage.checkLimits(); err != nil {
			return nil, err
		}
		if value != nil {
			values = append(values, value)
		}
	}
	return values, nil
}

// parseRootNodes yields the top-level nodes of JSON or YAML text. Errors are of type *lineError.
func parseRootNodes(text []byte) iter.Seq2[*yaml.Node, error] {
	if isJSON(text) {
		return parseJSONRootNodes(text)
	}
	return func(yield func(*yaml.Node, error) bool) {
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		for {
			var node yaml.Node
			switch err := decoder.Decode(&node); {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(nil, newSyntaxError(err, text))
				return
			case !yield(node.Content[0], nil):
				return
			}
		}
	}
}
