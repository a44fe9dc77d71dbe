// Package changeset defines the operations that package plan produces and package apply executes, and their results.
// It does no I/O.
package changeset

import (
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/merge"
)

// Target identifies an object and the API resource that serves it.
type Target struct {
	Key      manifest.Key
	Resource live.Resource
}

// Path returns the URL path of the object.
func (t Target) Path() string { return t.Resource.Path(t.Key.Namespace, t.Key.Name) }

// Action is the effect of a successful operation.
type Action string

// The values of Action. Released means that the object still exists, but the set no longer manages it.
const (
	Created    Action = "created"
	Configured Action = "configured"
	Recreated  Action = "recreated"
	Unchanged  Action = "unchanged"
	Released   Action = "released"
	Deleted    Action = "deleted"
)

// Result is the result of one operation. Either Action or Err is set.
type Result struct {
	Action Action
	Err    *ApplyError
	// State is the state of the object after a write.
	State live.State
	// CreatedByManager is true if the field manager is known to have created the object, in this write or an earlier one.
	CreatedByManager bool
	// DroppedFields lists the unknown fields that were omitted from the write.
	DroppedFields []string
	// Differs is true if a CreateOnly write found the object with other content.
	Differs bool
	// Warnings are the server's, redacted and of bounded size.
	Warnings []string
	// DryRunBody is the server's response to a dry run.
	DryRunBody []byte
}

// Comparison is the result of comparing a live object with its manifest. Either State or Err is set.
type Comparison struct {
	merge.Comparison

	State live.State
	Err   *ApplyError
}
