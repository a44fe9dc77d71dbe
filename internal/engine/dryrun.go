package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// Change is what a sync would do to one object.
type Change struct {
	Key    manifest.Key
	Action changeset.Action
	// Before and After are the object as JSON. A creation has no Before, and a removal has neither.
	Before, After []byte
	// Sensitive is true if Before or After may contain secret values.
	Sensitive bool
}

// Preview is what a sync would do.
type Preview struct {
	Changes []Change
	Issues  []plan.Issue
	// OutdatedSources lists the ApplyOnce sources whose changes would not be applied.
	OutdatedSources []string
	// Warnings describe manifests that are not applied as their author may expect.
	Warnings []string
}

// DryRun runs a sync as a server-side dry run. It uses the Desired, Cluster, Peers and PeerResolver of request, whose
// Record is the one in the binding.
func DryRun(ctx context.Context, conn *remote.Connection, request SyncRequest) (Preview, error) {
	stored, changes := request.Record, newChangeNotifier()
	request.DryRun, request.OnChange = true, changes.notify
	if spec := *request.Desired.Spec; spec.Drift == addonsv1.DriftIgnore {
		// The drift is then among the issues, although no sync would repair it.
		spec.Drift, request.Desired.Spec = addonsv1.DriftReport, &spec
	}
	for {
		// With a reused state, earlier dry runs would count as repairs after which the object drifted again.
		var state SyncState
		record, err := state.LoadRecord(ctx, conn, request.Desired.Set, request.Cluster, stored)
		if err != nil {
			return Preview{}, err
		}
		collector := &changeCollector{conn: conn, desired: request.Desired, record: record}
		request.Record, request.Observer = record, collector
		result, err := state.Sync(ctx, request)
		if err != nil {
			return Preview{}, err
		}
		// Drift is known once the watches have synced. A watch that cannot sync is among the issues.
		if !result.DriftCheckPending || result.WatchFailed {
			slices.SortFunc(collector.changes, func(a, b Change) int { return a.Key.Compare(b.Key) })
			return Preview{Changes: collector.changes, Issues: result.Issues, OutdatedSources: result.OutdatedSources, Warnings: result.Warnings}, collector.err
		}
		if err := changes.wait(ctx, result.RequeueAfter); err != nil {
			return Preview{}, err
		}
	}
}

// changeCollector turns the results of a dry run into Changes.
type changeCollector struct {
	conn    *remote.Connection
	desired plan.DesiredState
	record  addonsv1.Record

	mu      sync.Mutex
	changes []Change
	err     error
}

// ObserveResult implements apply.Observer. It ignores errors, which are among the issues of the sync.
func (c *changeCollector) ObserveResult(ctx context.Context, target changeset.Target, result changeset.Result) {
	if result.Err != nil || result.Action == changeset.Unchanged {
		return
	}
	change := Change{Key: target.Key, Action: result.Action, After: result.DryRunBody, Sensitive: c.isSensitive(target.Key)}
	var err error
	if result.Action == changeset.Configured || result.Action == changeset.Recreated {
		var response remote.Response
		response, err = c.conn.Do(ctx, remote.Request{Path: target.Path()})
		change.Before = response.Body
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changes = append(c.changes, change)
	if err != nil {
		c.err = errors.Wrapf(err, "failed to read %s", target.Key)
	}
}

// isSensitive matches manifests by kind and name only, so it can only err towards masking.
func (c *changeCollector) isSensitive(key manifest.Key) bool {
	for _, source := range c.desired.Content.Sources {
		if slices.ContainsFunc(source.Objects, func(object *manifest.Object) bool {
			return object.Sensitive && object.Key.Kind == key.Kind && object.Key.Name == key.Name
		}) {
			return true
		}
	}
	return slices.ContainsFunc(c.record.Objects, func(entry addonsv1.AppliedObject) bool { return entry.Sensitive && plan.KeyOf(&entry) == key })
}
