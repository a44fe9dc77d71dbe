package engine

import (
	"context"
	"slices"
	"time"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/apply"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
	"github.com/capi-resourceset/resourceset/internal/retry"
)

// syncScope holds the variables of one Sync.
type syncScope struct {
	state   *SyncState
	request SyncRequest
	result  SyncResult
	conn    *remote.Connection
	applier *apply.Applier
	// previousRetries is the retry state that the previous sync left.
	previousRetries map[manifest.Key]retryState
	// verifications adds the comparisons of this sync to those of the previous one.
	verifications plan.Verifications
	// retryWatches are watched for an event that may resolve an error or end a wait.
	retryWatches []live.WatchScope
	// needsRequeue is true if the sync leaves work which no watch will trigger.
	needsRequeue bool
}

// Sync makes the cluster match request.Desired. Errors of single objects are in the result. An error means that the
// connection or the store failed, and that the sync was aborted.
func (state *SyncState) Sync(ctx context.Context, request SyncRequest) (SyncResult, error) {
	request.Desired.RestoredFromCluster, request.Desired.OlderRecord = state.restoredFromCluster, state.olderRecord
	request.Peers = slices.Clone(request.Peers)
	s := &syncScope{
		state: state, request: request, result: SyncResult{Record: request.Record},
		conn: state.conn, applier: state.newApplier(request), previousRetries: state.retries, verifications: state.verifications,
	}
	err := s.run(ctx)
	return s.result, err
}

func (s *syncScope) run(ctx context.Context) error {
	applyPhase, locked, err := s.planAndLock(ctx)
	if err != nil || !locked {
		s.result.Deferred = err == nil
		return err
	}
	s.state.retries, s.state.restoredFromCluster = map[manifest.Key]retryState{}, false

	ownerPhase, err := s.applyObjects(ctx, applyPhase)
	if err != nil {
		return err
	}
	prunePhase, err := s.setOwnerReferences(ctx, ownerPhase)
	if err != nil {
		return err
	}
	finalPhase, err := s.removeStaleObjects(ctx, prunePhase)
	if err != nil {
		return err
	}
	s.deleteRootOwner(ctx, finalPhase)
	s.retryDroppedFields(ctx, finalPhase)
	if err := s.checkHealth(ctx, finalPhase); err != nil {
		return err
	}
	return s.finalizeSync(ctx, finalPhase, applyPhase.Repairs)
}

// planAndLock builds the plan and locks its objects. It plans again after loading the digest key, after comparing the
// objects that may have drifted, and after refreshing discovery if a kind may have been added or moved.
func (s *syncScope) planAndLock(ctx context.Context) (phase *plan.ApplyPhase, locked bool, err error) {
	phase = s.buildPlan()
	if phase.NeedsDigestKey() {
		if err := s.state.loadDigestKey(ctx, s.applier, s.request.Record); err != nil {
			return nil, false, err
		}
		phase = s.buildPlan()
	}
	if len(phase.Comparisons) > 0 {
		s.compareObjects(ctx, phase)
		phase = s.buildPlan()
	}
	if !s.tryLockObjects(phase) {
		return nil, false, nil
	}
	if !s.needsDiscoveryRefresh(phase) {
		return phase, true, nil
	}
	if err := s.conn.RefreshDiscovery(ctx); err != nil {
		return nil, false, err
	}
	phase = s.buildPlan()
	return phase, s.tryLockObjects(phase), nil
}

func (s *syncScope) compareObjects(ctx context.Context, phase *plan.ApplyPhase) {
	results := s.applier.CompareObjects(ctx, phase.Comparisons)
	for i, result := range results {
		if applyErr := result.Err; applyErr != nil {
			applyErr.Message = "the object could not be compared with its manifest: " + applyErr.Message
			s.recordRetryableError(addonsv1.ApplyFailedReason, phase.Comparisons[i].Key, applyErr)
		}
	}
	s.verifications = phase.RecordComparisons(results)
}

// buildPlan plans until every peer that the plan depends on is resolved. Most plans depend on none.
func (s *syncScope) buildPlan() *plan.ApplyPhase {
	for {
		phase := plan.New(plan.Input{
			Desired: s.request.Desired, Record: s.request.Record, Peers: s.request.Peers, Cluster: s.conn,
			Verifications: s.verifications, DistrustsRecord: s.request.DryRun, DigestKey: s.state.digestKey,
		})
		unresolved := phase.UnresolvedPeers()
		if len(unresolved) == 0 {
			return phase
		}
		for _, i := range unresolved {
			s.resolvePeer(i)
		}
	}
}

func (s *syncScope) resolvePeer(index int) {
	if peer := &s.request.Peers[index]; peer.Desired == nil {
		peer.Desired = new(s.request.PeerResolver.ResolvePeer(*peer))
	}
}

func (s *syncScope) resolveAllPeers() {
	for i := range s.request.Peers {
		s.resolvePeer(i)
	}
}

func (s *syncScope) tryLockObjects(phase *plan.ApplyPhase) bool {
	return s.request.Coordinator == nil || s.request.Coordinator.TryLockObjects(phase.ListAffectedObjects())
}

// saveRecord stores record if it differs from the last one stored.
func (s *syncScope) saveRecord(ctx context.Context, record addonsv1.Record) error {
	previous := s.result.Record
	record.ConfirmedSequence, record.ReleasedAfter = max(record.ConfirmedSequence, previous.ConfirmedSequence), max(record.ReleasedAfter, previous.ReleasedAfter)
	record = withNextSequence(previous, record)
	if s.request.DryRun || !needsStoring(previous, record) {
		return nil
	}
	if previous.Sequence == s.state.remoteSequence {
		record.ConfirmedSequence = max(record.ConfirmedSequence, previous.Sequence)
	}
	if previous.ConfirmedSequence == 0 {
		// A record without a confirmation has not tracked its releases either.
		record.ReleasedAfter = max(record.ReleasedAfter, record.ConfirmedSequence-1)
	}
	if err := s.request.Store.SaveRecord(ctx, record); err != nil {
		return err
	}
	s.result.Record = record
	return nil
}

// confirmRemoteRecord updates the workload cluster's copy before the binding if the set has an ApplyOnce source, so that
// the binding can confirm that copy without another write. If that fails, the caller's SaveRemoteRecord reports it.
func (s *syncScope) confirmRemoteRecord(ctx context.Context, record addonsv1.Record) addonsv1.Record {
	next := withNextSequence(s.result.Record, record)
	if s.request.DryRun || s.request.Desired.Uninstall || next.Sequence <= s.state.remoteSequence || !s.request.Desired.Spec.HasApplyOnceSource() {
		return record
	}
	if s.state.SaveRemoteRecord(ctx, s.request, next) == nil {
		record.ConfirmedSequence = next.Sequence
	}
	return record
}

// finalizeSync stores the record, updates the watches and completes the result.
func (s *syncScope) finalizeSync(ctx context.Context, phase *plan.FinalPhase, repairs map[manifest.Key]plan.Drift) error {
	summary, result := phase.Summarize(), &s.result
	if err := s.saveRecord(ctx, s.confirmRemoteRecord(ctx, summary.Record)); err != nil {
		return err
	}
	s.state.verifications, s.state.olderRecord, result.Warnings = summary.Verifications, nil, summary.Warnings
	result.DriftCheckPending, result.DroppedFields, result.OutdatedSources = summary.DriftCheckPending, summary.DroppedFields, summary.OutdatedSources
	result.DifferingObjects, result.AwaitsAdmission, result.WorkloadDigest = summary.DifferingObjects, summary.AwaitsAdmission, summary.WorkloadDigest
	if err := s.state.remoteRejection; err != nil {
		result.Warnings, result.RemoteRecordRejected = slices.Insert(result.Warnings, 0, err.Error()), true
	}
	s.reportRepeatedDrift(repairs)
	watchCount := s.updateWatches(phase)
	result.Issues = append(result.Issues, summary.Issues...)

	if s.needsRequeue {
		s.state.incompleteSyncCount++
		s.requeueAfter(computeBackoff(changeset.Transient, s.state.incompleteSyncCount))
	} else {
		s.state.incompleteSyncCount = 0
	}
	// Only a change of the source can resolve SourceFailed, so that needs no connection.
	needsConnection := func(issue plan.Issue) bool { return issue.Reason != addonsv1.SourceFailedReason }
	result.Idle = watchCount == 0 && result.RequeueAfter == 0 && !summary.HasStaleObjects && !slices.ContainsFunc(result.Issues, needsConnection)
	return s.conn.Err()
}

// requeueAfter requests the next sync after delay at the latest.
func (s *syncScope) requeueAfter(delay time.Duration) {
	s.result.RequeueAfter = retry.ShortestDelay(s.result.RequeueAfter, max(delay, time.Millisecond))
}
