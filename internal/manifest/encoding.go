package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// encodeJSON returns value as canonical JSON. It cannot fail, because a Tree contains only JSON values.
func encodeJSON(value any) []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return escapeForYAML(bytes.TrimSuffix(buffer.Bytes(), []byte("\n")))
}

// escapeForYAML escapes the characters that JSON allows but YAML rejects or folds, because the API server parses the
// body of an apply request as YAML.
func escapeForYAML(data []byte) []byte {
	needsEscape := func(r rune) bool { return r >= 0x7f && (r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff) }
	if !bytes.ContainsFunc(data, needsEscape) {
		return data
	}
	var escaped []byte
	for _, r := range string(data) {
		if needsEscape(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = append(escaped, string(r)...)
		}
	}
	return escaped
}

// decodeJSON is the inverse of encodeJSON.
func decodeJSON(data []byte) Tree {
	var tree Tree
	if err := utiljson.Unmarshal(data, &tree); err != nil {
		panic(err)
	}
	return tree
}
