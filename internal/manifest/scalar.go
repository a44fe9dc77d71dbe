package manifest

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// convertScalar resolves a scalar node by the rules of YAML 1.1, which kubectl follows.
func convertScalar(node *yaml.Node) (any, error) {
	tag := node.ShortTag()
	if node.Style == 0 || tag == "!!bool" {
		switch node.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return true, nil
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return false, nil
		}
	}
	switch tag {
	case "!!int", "!!float", "!!bool", "!!null", "!!binary":
		return convertTypedScalar(node)
	}
	if node.Style == 0 && IsReference(node.Value) {
		return UnquotedReference(node.Value), nil
	}
	return node.Value, nil
}

func convertTypedScalar(node *yaml.Node) (any, error) {
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, &lineError{line: node.Line, message: "a value does not match its tag " + node.ShortTag(), excerpt: node.Value}
	}
	if text, ok := value.(string); ok && !utf8.ValidString(text) {
		return nil, &lineError{line: node.Line, message: "a !!binary value is not UTF-8 text, so JSON cannot represent it: remove the tag to keep the base64 text"}
	}
	switch number := value.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) {
			return nil, &lineError{line: node.Line, message: "JSON cannot represent infinity or NaN: put the value in quotes", excerpt: node.Value}
		}
		if number == 0 {
			return 0.0, nil // Normalize -0, which would hash differently.
		}
	}
	return value, nil
}

// convertMapKey returns the JSON name of key and, if key is not a string, key itself as nonStringKey.
// ok is false if the type of key is not valid for a map key.
func convertMapKey(key any) (name string, nonStringKey any, ok bool) {
	switch key := key.(type) {
	case bool:
		return strconv.FormatBool(key), key, true
	case int64:
		return strconv.FormatInt(key, 10), key, true
	case float64:
		name = strconv.FormatFloat(key, 'g', -1, 32)
		return strings.NewReplacer("+Inf", ".inf", "-Inf", "-.inf").Replace(name), key, true
	default:
		name, ok = AsString(key)
		return name, nil, ok
	}
}
