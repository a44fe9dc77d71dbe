package changeset

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/merge"
)

// Write is an operation that creates or updates an object.
type Write struct {
	Target
	Object *manifest.Object
	// Policy determines which live fields the write may change or remove.
	Policy merge.Policy
	// UID and Created are the values in the inventory.
	UID     types.UID
	Created bool
	// WasAutoscaled is true if an autoscaler has set the replicas of the object.
	WasAutoscaled bool
	// CreateOnly leaves an existing object unchanged.
	CreateOnly bool
	// PruneProtected forbids deleting the object in order to recreate it.
	PruneProtected bool
	// Live is the object's current state, or nil if that is unknown.
	Live *live.State
	// NeedsLiveRead means that an earlier write may be missing from the inventory, so ReadLiveState must run first.
	NeedsLiveRead bool
	// Takeovers lists the fields to take over. The write removes those that Object does not have.
	Takeovers []FieldTakeover
	// Requires are the indexes of writes that must succeed first. After are those that must finish first,
	// with any result.
	Requires, After []int
	// SkipReason, if set, is the result, and nothing is sent. The write is listed so that it blocks those that require it.
	SkipReason *ApplyError
}

// FieldTakeover selects fields that Manager owns: those in Fields, a field set in FieldsV1 format, or all if it is empty.
type FieldTakeover struct {
	Manager, Fields string
}

// Removal is an operation that deletes an object or, if any delete guard fails, releases it.
type Removal struct {
	Target
	// UID is the value in the inventory.
	UID types.UID
	// Created is true if the set created or has adopted the object with UID.
	Created bool
	// NeverWritten is true for an adopted object that has no field of the set's manager.
	NeverWritten bool
	// Delete allows deleting the object.
	Delete bool
	// Children are the other removals that deleting this object, a Namespace or CRD, would cascade to.
	Children sets.Set[manifest.Key]
	// NextManager is the field manager of a set that shares the object, and receives the fields on release.
	// If it is the applier's own, the object stays as it is.
	NextManager string
	// Sensitive omits the details of the server's messages from errors. The manifest, whose values would be needed to
	// redact them selectively, is no longer available.
	Sensitive bool
}

// OwnerReferencePatch is an operation that adds the root owner reference to an object, or removes it if RootOwnerUID
// is empty.
type OwnerReferencePatch struct {
	Target
	// UID and Sensitive are as in Removal.
	UID          types.UID
	Sensitive    bool
	RootOwnerUID types.UID
}
