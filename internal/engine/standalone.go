package engine

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/apply"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// Standalone syncs a set without a management cluster, for the CLI. The workload cluster has the only record.
type Standalone struct {
	// Record is the last record that was read or stored.
	Record addonsv1.Record

	state   SyncState
	peers   []plan.Peer
	changes changeNotifier
}

// NewStandalone reads the records of set and of its peers from the cluster.
func NewStandalone(ctx context.Context, conn *remote.Connection, set addonsv1.SetReference) (*Standalone, error) {
	s := &Standalone{changes: newChangeNotifier()}
	var group errgroup.Group
	group.Go(func() (err error) {
		s.Record, err = s.state.LoadRecord(ctx, conn, set, "", addonsv1.Record{})
		return err
	})
	group.Go(func() (err error) {
		s.peers, err = readPeers(ctx, conn, set)
		return err
	})
	return s, group.Wait()
}

// bundleSource is the only source of a bundle. No ConfigMap can have this name, so a set that adopts the objects
// compares them one by one.
var bundleSource = render.Ref{Kind: addonsv1.ConfigMapKind, Name: "(command line)"}

// NewBundleContent returns objects as the content of a set.
func NewBundleContent(objects []*manifest.Object) render.Result {
	return render.NewResult(bundleSource, objects)
}

// WrittenBySet reports whether the record names a source that only a set in a management cluster can have.
func (s *Standalone) WrittenBySet() bool {
	return slices.ContainsFunc(s.Record.Sources, func(source addonsv1.AppliedSource) bool { return source.Name != bundleSource.Name }) ||
		slices.ContainsFunc(s.Record.Objects, func(entry addonsv1.AppliedObject) bool { return entry.Source != bundleSource.String() })
}

// Sync runs one sync.
func (s *Standalone) Sync(ctx context.Context, desired plan.DesiredState, observer apply.Observer) (SyncResult, error) {
	request := SyncRequest{Desired: desired, Record: s.Record, Peers: s.peers, OnChange: s.changes.notify, Observer: observer}
	store := remoteStore{state: &s.state, request: request}
	request.Store = store
	result, err := s.state.Sync(ctx, request)
	s.Record = result.Record
	if err == nil && desired.Uninstall {
		// A record that was already empty has not changed, so Sync has not deleted its ConfigMap.
		err = store.SaveRecord(ctx, s.Record)
	}
	return result, err
}

// WaitForChange blocks until the sync that follows result is due.
func (s *Standalone) WaitForChange(ctx context.Context, result SyncResult) error {
	return s.changes.wait(ctx, result.RequeueAfter)
}

// remoteStore stores a record only in the workload cluster.
type remoteStore struct {
	state   *SyncState
	request SyncRequest
}

func (r remoteStore) SaveRecord(ctx context.Context, record addonsv1.Record) error {
	return r.state.SaveRemoteRecord(ctx, r.request, record)
}

// IsFinished reports whether a command can stop waiting: everything has succeeded, or all that remains has failed.
func IsFinished(result SyncResult, waitForHealth bool) bool {
	isFailure := func(issue plan.Issue) bool { return issue.Failed }
	isIndependentWait := func(issue plan.Issue) bool { return !issue.Failed && !issue.Secondary }
	switch {
	case result.DriftCheckPending:
		return false
	case len(result.Issues) > 0:
		return slices.ContainsFunc(result.Issues, isFailure) && !slices.ContainsFunc(result.Issues, isIndependentWait)
	}
	return !waitForHealth || slices.ContainsFunc(result.HealthIssues, isFailure) || (len(result.HealthIssues) == 0 && !result.HealthCheckPending)
}

// changeNotifier coalesces watch events for a caller that has no work queue.
type changeNotifier chan struct{}

func newChangeNotifier() changeNotifier { return make(changeNotifier, 1) }

func (n changeNotifier) notify() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// wait blocks until notify has been called, or for timeout if that is not zero.
func (n changeNotifier) wait(ctx context.Context, timeout time.Duration) error {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case <-n:
	case <-expired:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
