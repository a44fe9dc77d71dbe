package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/apply"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// SyncState is the in-memory state that one sync leaves for the next. It is rebuilt after a restart.
// The zero value is ready to use.
type SyncState struct {
	conn *remote.Connection
	// remoteSequence is the sequence of the record in the workload cluster.
	remoteSequence int64
	// restoredFromCluster is true until a sync has used a record that only the workload cluster had.
	restoredFromCluster bool
	// olderRecord is the workload cluster's copy, if that is older than the binding's, until a sync has used it.
	olderRecord *addonsv1.Record
	// remoteRejection is the error of the last write of that record, if the server rejected it.
	remoteRejection error
	// digestKey is nil until it is needed.
	digestKey   plan.DigestKey
	watchScopes []live.WatchScope
	// statusDeadline, if not zero, is when new custom resources without a status start to count as healthy.
	statusDeadline time.Time
	verifications  plan.Verifications
	retries        map[manifest.Key]retryState
	repairLimiters repairLimiters
	// incompleteSyncCount counts the consecutive syncs that left work which no watch will trigger.
	incompleteSyncCount int
	kubeadmFinished     bool
	schemaCheck         schemaCheck
}

// Reset drops all state, including the reference to the connection.
func (state *SyncState) Reset() { *state = SyncState{} }

func (state *SyncState) newApplier(request SyncRequest) *apply.Applier {
	spec := request.Desired.Spec
	return &apply.Applier{
		Conn: state.conn, FieldManager: request.Desired.Set.FieldManager(), DryRun: request.DryRun,
		DropUnknown:     spec.UnknownFields == addonsv1.UnknownFieldsDrop,
		Recreate:        spec.OnImmutableChange == addonsv1.ImmutableRecreate,
		OwnsPreexisting: spec.Adoption == addonsv1.AdoptionOwn,
		Guard:           request.Guard, Observer: request.Observer,
	}
}

// withNextSequence increments the sequence if next differs from previous in what is installed. A change of the revision,
// of the Kubernetes version or of what was only observed does not cause a write to the workload cluster.
func withNextSequence(previous, next addonsv1.Record) addonsv1.Record {
	next.Sequence = previous.Sequence
	installed := next
	installed.Revision, installed.FromRollout, installed.KubernetesVersion = previous.Revision, previous.FromRollout, previous.KubernetesVersion
	installed.RevisionDigest = previous.RevisionDigest
	installed.ConfirmedSequence, installed.ReleasedAfter = previous.ConfirmedSequence, previous.ReleasedAfter
	if !areRecordsEqual(previous, installed, func(entry *addonsv1.AppliedObject) {
		entry.VerifiedState, entry.CededPaths, entry.Autoscaled, entry.AwaitsStatus = "", nil, false, false
	}) {
		next.Sequence++
	}
	return next
}

// needsStoring is false if only verified states differ. They save a read after a restart, which is not worth a write.
func needsStoring(previous, next addonsv1.Record) bool {
	return !areRecordsEqual(previous, next, func(entry *addonsv1.AppliedObject) { entry.VerifiedState = "" })
}

// areRecordsEqual compares two records without the fields of their entries that clearFields resets.
func areRecordsEqual(a, b addonsv1.Record, clearFields func(*addonsv1.AppliedObject)) bool {
	for _, record := range []*addonsv1.Record{&a, &b} {
		record.Objects = slices.Clone(record.Objects)
		for i := range record.Objects {
			clearFields(&record.Objects[i])
		}
	}
	return equality.Semantic.DeepEqual(a, b)
}
