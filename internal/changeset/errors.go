package changeset

import (
	"time"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// ErrorClass groups errors by the kind of change that can resolve them.
type ErrorClass int

// The values of ErrorClass.
const (
	// Transient means a lost response or an overloaded server. The write may have been persisted.
	Transient ErrorClass = iota
	// Waiting means that something else must finish first, such as the start of a webhook or the deletion of an object.
	Waiting
	// Blocked means that the operation was not attempted, for example because one that it depends on failed.
	Blocked
	// Denied means a rejection by a webhook, a policy or a quota, which may allow the same request at any time.
	Denied
	// SchemaMismatch means a kind, field or value that the cluster's schema lacks. A new or updated CRD may add it.
	SchemaMismatch
	// NamespaceMissing means that the object's Namespace does not exist.
	NamespaceMissing
	// Invalid means that the manifest must change.
	Invalid
)

// ApplyError is the error of one operation. Its message does not name the object.
type ApplyError struct {
	Class   ErrorClass
	Message string
	// NotFound is true if the server returned 404 for the request path, and the cause is not a missing Namespace.
	NotFound bool
	// Holders are the objects that have an address which the write needs. They are set only if nothing else prevents it.
	Holders []manifest.Key
	// MayBePersisted is true if a write was sent, and the server has not rejected it.
	MayBePersisted bool
	// RetryAfter is the minimum delay that the server requested.
	RetryAfter time.Duration
}

func (e *ApplyError) Error() string { return e.Message }
