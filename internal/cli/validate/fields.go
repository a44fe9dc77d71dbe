package validate

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

const unknownFieldMessage = "unknown field"

// validateBuiltInFields validates o against its Go type. If the kind is not built in, it validates only the metadata.
func validateBuiltInFields(o *manifest.Object, body []byte) []Finding {
	typed, err := builtInScheme().New(o.GroupVersionKind())
	if err != nil {
		return validateMetadata(o, body)
	}
	return decodeStrictly(o, body, typed)
}

func validateMetadata(o *manifest.Object, body []byte) []Finding {
	var metadataOnly struct {
		Metadata json.RawMessage `json:"metadata"`
	}
	_ = strictjson.UnmarshalCaseSensitivePreserveInts(body, &metadataOnly) // body is valid JSON, so neither call can fail.
	body, _ = json.Marshal(metadataOnly)
	return decodeStrictly(o, body, &metav1.PartialObjectMetadata{})
}

// decodeStrictly decodes body with the API server's strict decoder, and reports unknown fields and wrong types.
func decodeStrictly[T any](o *manifest.Object, body []byte, into T) []Finding {
	strictErrs, err := strictjson.UnmarshalStrict(body, into, strictjson.DisallowUnknownFields)
	if err != nil {
		return []Finding{newWrongTypeFinding(o, err)}
	}
	var findings []Finding
	for _, err := range strictErrs {
		if field := strictjson.FieldError(nil); errors.As(err, &field) {
			findings = append(findings, newFinding(UnknownField, o, "."+field.FieldPath(), unknownFieldMessage))
		}
	}
	return findings
}

func newWrongTypeFinding(o *manifest.Object, err error) Finding {
	mismatch := &json.UnmarshalTypeError{}
	if !errors.As(err, &mismatch) {
		return newFinding(WrongType, o, "", err.Error())
	}
	actualType, _, _ := strings.Cut(mismatch.Value, " ")
	return newFinding(WrongType, o, "."+mismatch.Field, fmt.Sprintf("expected %s, got %s", mismatch.Type, actualType))
}
