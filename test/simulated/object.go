package simulated

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// object is an API object. It must not be modified after it is stored.
type object struct {
	meta   metav1.ObjectMeta
	fields map[string]json.RawMessage
}

func decodeObject(data []byte) (*object, error) {
	o := &object{}
	if err := json.Unmarshal(data, &o.fields); err != nil {
		return nil, errors.WithStack(err)
	}
	err := json.Unmarshal(o.fields["metadata"], &o.meta)
	delete(o.fields, "metadata")
	return o, errors.WithStack(err)
}

func mustMarshal[T any](content T) json.RawMessage {
	data, err := json.Marshal(content)
	if err != nil {
		panic(err)
	}
	return data
}

func (o *object) key() string { return o.meta.Namespace + "/" + o.meta.Name }

func isMetadataOnly(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata")
}

var partialMetadataType = metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"}

func (o *object) toJSON(metadataOnly bool) json.RawMessage {
	if metadataOnly {
		return mustMarshal(metav1.PartialObjectMetadata{TypeMeta: partialMetadataType, ObjectMeta: o.meta})
	}
	allFields := maps.Clone(o.fields)
	allFields["metadata"] = mustMarshal(o.meta)
	return mustMarshal(allFields)
}

// newManagedFields returns managedFields in which manager owns every field of body. There is no schema, so the keys
// of lists are inferred.
func newManagedFields(manager string, operation metav1.ManagedFieldsOperationType, body []byte) ([]metav1.ManagedFieldsEntry, error) {
	parsed, err := value.FromJSONFast(body)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	owned, err := fieldpath.SetFromValue(parsed).ToJSON()
	return []metav1.ManagedFieldsEntry{{
		Manager: manager, Operation: operation, Time: new(metav1.Now()), FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(owned)),
	}}, errors.WithStack(err)
}

// objectFilter reports whether an object matches the namespace and selectors of a list or watch request.
type objectFilter func(*object) bool

func parseObjectFilter(r *http.Request, namespace string) (objectFilter, error) {
	byLabel, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	byField, err := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	return func(o *object) bool {
		return (namespace == "" || o.meta.Namespace == namespace) && byLabel.Matches(labels.Set(o.meta.Labels)) &&
			byField.Matches(fields.Set{"metadata.name": o.meta.Name})
	}, errors.WithStack(err)
}
