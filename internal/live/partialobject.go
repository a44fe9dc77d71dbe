package live

import (
	"crypto/sha256"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// partialObject is the decoded part of an object. It omits the pod template, which is most of a workload's size and
// does not affect its health.
type partialObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     partialSpec       `json:"spec"`
	Status   jsontext.Value    `json:"status"`
	// APIVersion and Kind keep these fields, which the items of a list lack, out of OtherFields.
	APIVersion  string         `json:"apiVersion"`
	Kind        string         `json:"kind"`
	OtherFields jsontext.Value `json:",embed"`
}

// digestContent returns a digest of everything but metadata and status.
func (o *partialObject) digestContent() []byte {
	digest := sha256.Sum256(slices.Concat(o.Spec.digest[:], o.Spec.fields, o.OtherFields))
	return digest[:]
}

// partialSpec is a spec without its template field.
type partialSpec struct {
	fields jsontext.Value
	// digest covers the template or, if the spec is not a map, all of it.
	digest valueDigest
}

// UnmarshalJSONFrom accepts a spec of any type, as a custom resource may have.
func (s *partialSpec) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != jsontext.KindBeginObject {
		return s.digest.UnmarshalJSONFrom(decoder)
	}
	var spec struct {
		Template    valueDigest    `json:"template"`
		OtherFields jsontext.Value `json:",embed"`
	}
	err := json.UnmarshalDecode(decoder, &spec)
	s.fields, s.digest = spec.OtherFields, spec.Template
	return errors.WithStack(err)
}

// valueDigest decodes a JSON value as the hash of its text.
type valueDigest [sha256.Size]byte

func (d *valueDigest) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	text, err := decoder.ReadValue()
	*d = sha256.Sum256(text)
	return errors.WithStack(err)
}
