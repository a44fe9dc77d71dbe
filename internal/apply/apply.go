// Package apply is the only writer to workload clusters. It executes the operations of package changeset and returns
// the result of each. It does not depend on sets or bindings, and makes only the decisions that need a request to the
// cluster; package plan makes the others.
package apply

import (
	"context"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// Applier writes to one cluster as one field manager.
type Applier struct {
	Conn         *remote.Connection
	FieldManager string
	// DropUnknown omits fields that the cluster's schema does not declare.
	DropUnknown bool
	// Recreate deletes and creates an object if an immutable field changes.
	Recreate bool
	// OwnsPreexisting allows recreating an object that the set did not create.
	OwnsPreexisting bool
	// DryRun makes the server validate each write without persisting it.
	DryRun bool
	// Guard is optional.
	Guard Guard
	// Observer is optional.
	Observer Observer
	// InFlight is optional.
	InFlight *InFlightWrites
}

// WithDryRun returns a copy of a that only validates its writes, and reports them to nobody.
func (a *Applier) WithDryRun() *Applier {
	return &Applier{Conn: a.Conn, FieldManager: a.FieldManager, DropUnknown: a.DropUnknown, OwnsPreexisting: a.OwnsPreexisting, DryRun: true}
}

// Guard rejects requests whose plan is no longer valid. Its methods are called concurrently.
type Guard interface {
	// CheckWrite is called before each mutating request. An error fails that operation.
	CheckWrite(ctx context.Context) error
	// CheckDelete is called before each delete, in addition to CheckWrite.
	CheckDelete(ctx context.Context) error
}

// Observer receives the result of each write and removal. It is called concurrently.
type Observer interface {
	ObserveResult(ctx context.Context, target changeset.Target, result changeset.Result)
}

// sendMutation sends a mutating request, subject to Guard and DryRun. If Guard rejects it, the error is a
// *changeset.ApplyError.
func (a *Applier) sendMutation(ctx context.Context, request remote.Request) (remote.Response, error) {
	if a.Guard != nil {
		if err := a.Guard.CheckWrite(ctx); err != nil {
			return remote.Response{}, newApplyError(changeset.Waiting, "%s", err)
		}
	}
	if request.Query == nil {
		request.Query = url.Values{}
	}
	if a.DryRun {
		request.Query.Set("dryRun", metav1.DryRunAll)
	}
	return a.Conn.Do(ctx, request)
}

// newApplyRequest returns a forced server-side apply request.
func newApplyRequest(target changeset.Target, manager string, body []byte) remote.Request {
	return remote.Request{
		Method: http.MethodPatch, Path: target.Path(), Body: body,
		ContentType: string(types.ApplyYAMLPatchType), Accept: remote.AcceptMetadataOnly,
		// An apply rejects undeclared fields anyway. Any other fieldValidation makes the server parse the body twice.
		Query: url.Values{"fieldManager": {manager}, "fieldValidation": {metav1.FieldValidationIgnore}, "force": {"true"}},
	}
}

func (a *Applier) notifyObserver(ctx context.Context, target changeset.Target, result changeset.Result) {
	if a.Observer != nil {
		a.Observer.ObserveResult(ctx, target, result)
	}
}
