// Package live reduces an object in a workload cluster to the fields that drift detection, ownership and health checks
// need, so that memory use does not grow with the size of the objects.
package live

import (
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// State is the observed state of one object.
type State struct {
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	Generation      int64
	NotFound        bool
	Terminating     bool
	// PruneDisabled is true if an annotation forbids deleting the object.
	PruneDisabled bool
	Fingerprint   Fingerprint
	// TerminatingCause describes what a terminating object is waiting for. It may be empty.
	TerminatingCause string
	// WaitsForConsumer is true for a StorageClass with the volumeBindingMode WaitForFirstConsumer.
	WaitsForConsumer bool
	Ownership
	Health Health
}

// LenientJSONOptions returns options that accept duplicate names and invalid UTF-8, as Kubernetes does. They also
// make decoding faster.
func LenientJSONOptions() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func decodeJSON[T any](object []byte) (*T, error) {
	decoded := new(T)
	return decoded, errors.Wrap(json.Unmarshal(object, decoded, LenientJSONOptions()), "failed to decode the server's response")
}

// DecodeMetadata decodes the metadata of an object.
func DecodeMetadata(object []byte) (*metav1.PartialObjectMetadata, error) {
	return decodeJSON[metav1.PartialObjectMetadata](object)
}

// DecodeState returns the state of an object in JSON. Unless resource.NeedsContent, object needs only metadata.
func DecodeState(resource Resource, object []byte) (State, error) {
	kind := resource.GroupKind()
	partial, err := decodeJSON[partialObject](object)
	if err != nil {
		return State{}, err
	}
	state, err := StateFromMetadata(&partial.Metadata)
	contentVersion := selectContentVersion(kind, partial)
	switch {
	case isStorageClass(kind):
		// Stored fingerprints of this kind cover the resource version, and it has no status that would change that.
		contentVersion, state.WaitsForConsumer = state.ResourceVersion, waitsForConsumer(partial)
	case state.Terminating && manifest.IsNamespace(kind):
		state.TerminatingCause = describeNamespaceTermination(partial)
	}
	state.Fingerprint = computeFingerprint(&partial.Metadata, state.Ownership, contentVersion)
	switch {
	case resource.HealthCheck != nil:
		state.Health = resource.HealthCheck.assessHealth(resource.GroupVersionKind(), partial, object)
	case HasHealth(kind):
		state.Health = assessHealth(kind, partial)
	}
	return state, err
}

// StateFromMetadata returns the state of an object, without its health and fingerprint.
func StateFromMetadata(meta *metav1.ObjectMeta) (State, error) {
	ownership, err := readOwnership(meta)
	return State{
		Namespace:        meta.Namespace,
		Name:             meta.Name,
		UID:              meta.UID,
		ResourceVersion:  meta.ResourceVersion,
		Generation:       meta.Generation,
		Terminating:      meta.DeletionTimestamp != nil,
		PruneDisabled:    HasPruneDisabled(meta.Annotations) || manifest.IsSkippedHook(meta.Annotations),
		TerminatingCause: describeFinalizers(meta),
		Ownership:        ownership,
	}, err
}

// EqualIgnoringVersion reports whether two states are equal except for their resource version.
func (s State) EqualIgnoringVersion(other State) bool {
	other.ResourceVersion = s.ResourceVersion
	return reflect.DeepEqual(s, other)
}

// IsNewerThan reports whether the state is known to be newer than resourceVersion, which must be from the same resource.
func (s State) IsNewerThan(resourceVersion string) bool {
	order, err := resourceversion.CompareResourceVersion(s.ResourceVersion, resourceVersion)
	return err == nil && order > 0
}
