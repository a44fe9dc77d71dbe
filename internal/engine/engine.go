package engine

import (
	"context"
	"time"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/apply"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// SyncRequest is the input of one sync.
type SyncRequest struct {
	Desired plan.DesiredState
	// Record is the result of LoadRecord.
	Record addonsv1.Record
	// Cluster is the argument of LoadRecord.
	Cluster string
	// Peers are the other sets on the cluster.
	Peers []plan.Peer
	// WaitForKubeadm is true if kubeadm may still be initializing the cluster.
	WaitForKubeadm bool
	// DryRun reports the operations to Observer, and changes nothing.
	DryRun bool
	// OnChange is called, from any goroutine, when an object that the set watches changes. It is required.
	OnChange func()

	// OnSlowWrites is optional. It is called at most once, while Sync waits for writes that take long.
	OnSlowWrites func(ctx context.Context, issues []plan.Issue)

	// Store is required unless DryRun is set.
	Store RecordStore
	// PeerResolver is required if the Desired of any peer is nil.
	PeerResolver PeerResolver
	// Coordinator, Guard and Observer are optional.
	Coordinator Coordinator
	Guard       Guard
	Observer    apply.Observer
}

// RecordStore persists a set's record for a cluster.
type RecordStore interface {
	// SaveRecord returns once record is durable. It is called only with a record that has changed.
	SaveRecord(ctx context.Context, record addonsv1.Record) error
}

// PeerResolver renders peers. The engine calls it between calls of the planner, and only for the peers that a plan needs.
type PeerResolver interface {
	ResolvePeer(peer plan.Peer) plan.DesiredObjects
}

// Coordinator coordinates a sync with the others that run in the same process.
type Coordinator interface {
	// TryLockObjects locks objects until the caller of Sync is done, in place of those that it locked before.
	// It returns false if another sync may have changed one of them since SyncRequest.Peers was read.
	TryLockObjects(objects plan.AffectedObjects) bool
	// ReleaseWorker is called after the writes, if there were any. The rest of the sync has a lower priority.
	ReleaseWorker()
}

// Guard stops a sync whose inputs have changed.
type Guard interface {
	apply.Guard
	// IsSuperseded is polled while writes are slow. If it returns true they are cancelled and the sync is Deferred.
	IsSuperseded(ctx context.Context) bool
}

// SyncResult is the result of one sync.
type SyncResult struct {
	// Record is the last record that was stored.
	Record addonsv1.Record
	// Issues describe why the desired state is not applied.
	Issues []plan.Issue
	// HealthIssues describe why applied objects are not healthy.
	HealthIssues []plan.Issue
	// DroppedFields lists the unknown fields that were omitted from writes.
	DroppedFields []string
	// Warnings describe manifests that are not applied as their author may expect.
	Warnings []string
	// OutdatedSources lists the ApplyOnce sources that have changed since they were applied.
	OutdatedSources []string
	// DifferingObjects, AwaitsAdmission and WorkloadDigest are those of plan.Summary.
	DifferingObjects []string
	AwaitsAdmission  bool
	WorkloadDigest   string
	// RemoteRecordRejected is true if Warnings reports that the workload cluster rejects its copy of the record.
	RemoteRecordRejected bool
	// ChangedCount is the number of objects that were written or removed because the content changed.
	ChangedCount int
	// RepairedCount is the number of objects that were written because they had drifted.
	RepairedCount int
	// Deferred is true if the objects were locked or the request was superseded. There is then nothing to report.
	Deferred bool
	// DriftCheckPending is true if a watch has not synced, so that Issues may be incomplete.
	DriftCheckPending bool
	// HealthCheckPending is true if a watch has not synced, so that HealthIssues may be incomplete.
	HealthCheckPending bool
	// WatchFailed is true if a watch cannot sync. HealthIssues has the cause.
	WatchFailed bool
	// RequeueAfter, if not zero, is the delay until the next sync.
	RequeueAfter time.Duration
	// Idle is true if there is nothing to do or to watch until the desired state changes.
	Idle bool
}
