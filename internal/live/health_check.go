package live

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// assessHealth evaluates the check on object, of which partial is the decoded part.
func (c *HealthCheck) assessHealth(kind schema.GroupVersionKind, partial *partialObject, object []byte) Health {
	var status struct {
		ObservedGeneration observedGeneration `json:"observedGeneration"`
	}
	_ = decodeField(partial.Status, &status) // The status may have any type.
	if status.ObservedGeneration.isStale(&partial.Metadata) {
		return status.ObservedGeneration.describeStale(&partial.Metadata)
	}
	var tree manifest.Tree // Unlike other decoders, this one decodes an integer as int64.
	if utiljson.Unmarshal(object, &tree) != nil || tree == nil {
		return newProgressing("the object cannot be decoded for its health check")
	}
	// The items of a list lack these fields.
	tree["apiVersion"], tree["kind"] = kind.ToAPIVersionAndKind()
	return c.Evaluate(tree)
}
