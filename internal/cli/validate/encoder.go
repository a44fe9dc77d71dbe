package validate

import (
	"encoding/json"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// encoder returns the JSON of an object that is validated.
type encoder func(*manifest.Object) []byte

func encodeUnchanged(o *manifest.Object) []byte { return o.Encode(manifest.EncodeOptions{}) }

// placeholderString is valid as a string, as a quantity and as base64.
const placeholderString = "0000"

// encodeWithPlaceholders replaces each value that contains a variable with a placeholder that decodes without an
// error, so that the other values can be validated.
func encodeWithPlaceholders(o *manifest.Object) []byte {
	if !o.ContainsText("${") {
		return encodeUnchanged(o)
	}
	body, _ := json.Marshal(manifest.MapScalars(o.Content(), replaceWithPlaceholder)) // The content was decoded from JSON.
	return body
}

func replaceWithPlaceholder(scalar any) any {
	switch text := scalar.(type) {
	case manifest.UnquotedReference:
		// The variable may expand to any type, and null decodes into all of them.
		return nil
	case string:
		if len(manifest.ListReferences(text)) > 0 {
			return placeholderString
		}
	}
	return scalar
}
