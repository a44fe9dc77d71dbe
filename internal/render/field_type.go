package render

import "encoding/base64"

// fieldType determines which variable values a field of a manifest accepts, and how they are converted.
type fieldType int

const (
	// fieldAny preserves the type of the value.
	fieldAny fieldType = iota
	// fieldStringOrCollection preserves lists and maps, and converts numbers and booleans to strings.
	fieldStringOrCollection
	// fieldString converts every value to a string, and lists and maps to JSON.
	fieldString
	// fieldIdentity appears in status and error messages, so it rejects values from Secrets.
	fieldIdentity
	// fieldSecretStringData is an entry of a Secret's stringData. It accepts arbitrary bytes.
	fieldSecretStringData
	// fieldSecretData is an entry of a Secret's data. It accepts arbitrary bytes and encodes them as base64.
	fieldSecretData
	// fieldVerbatim is the data of a copied ConfigMap, in which variables are not substituted.
	fieldVerbatim
)

func (f fieldType) acceptsCollection() bool { return f == fieldAny || f == fieldStringOrCollection }

// itemType returns the type of the items of a list in a field of type f.
func (f fieldType) itemType() fieldType {
	if f == fieldStringOrCollection {
		return fieldString
	}
	return f
}

func (f fieldType) encodeString(text string) string {
	if f == fieldSecretData {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	return text
}

// getFieldType returns the type of the field at path, which consists of map keys without list indexes.
func (o *objectTemplate) getFieldType(path []string) fieldType {
	var parent string
	field := path[len(path)-1]
	if len(path) > 1 {
		parent = path[len(path)-2]
	}
	switch key := o.object.Key; {
	case isIdentityField(path):
		return fieldIdentity
	case key.IsSecret() && path[0] == "stringData" && parent != "":
		return fieldSecretStringData
	case key.IsSecret() && path[0] == "data" && parent != "":
		return fieldSecretData
	case o.isCopy && path[0] == "data":
		return fieldVerbatim
	case field == "value" && (parent == "env" || parent == "tolerations"):
		return fieldString
	case key.IsStringCollectionField(parent) && parent != "args" && parent != "command":
		return getStringMapEntryType(parent)
	case field == "name", field == "namespace", field == "image", field == "args", field == "command",
		field == "values" && parent == "matchExpressions":
		return fieldStringOrCollection
	default:
		return fieldAny
	}
}

// getStringMapEntryType returns the type of an entry in the string map called parent. Labels and selectors do not convert
// collections to JSON, because JSON is not a valid label value and some selectors are not string maps.
func getStringMapEntryType(parent string) fieldType {
	switch parent {
	case "labels", "matchLabels", "nodeSelector", "selector":
		return fieldStringOrCollection
	default:
		return fieldString
	}
}
