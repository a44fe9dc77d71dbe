package engine

import (
	"fmt"
	"slices"
	"time"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/apply"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

const (
	// transientFailureThreshold is the attempt from which consecutive transient errors are a failure instead of a wait.
	transientFailureThreshold = 5
	// maxRetryAfter caps the delay that a server can request.
	maxRetryAfter = time.Minute
)

// retryState is an object's last error. The object is retried at nextAttemptTime, or when inputFingerprint changes.
type retryState struct {
	err              *changeset.ApplyError
	inputFingerprint string
	attemptCount     int
	nextAttemptTime  time.Time
}

// computeBackoff returns the delay after attemptCount consecutive errors of a class. It is long if a watch will report
// the fix, or if only another manifest can be one.
func computeBackoff(class changeset.ErrorClass, attemptCount int) time.Duration {
	delay, factor, maxDelay := 100*time.Millisecond, 2, 5*time.Second
	switch class {
	case changeset.Waiting:
		maxDelay = 2 * time.Second
	case changeset.Denied:
		delay = time.Second
	case changeset.SchemaMismatch, changeset.NamespaceMissing:
		delay, factor, maxDelay = 250*time.Millisecond, 4, time.Minute
	case changeset.Invalid:
		delay, maxDelay = 10*time.Second, time.Minute
	case changeset.Transient, changeset.Blocked:
	}
	for ; attemptCount > 1 && delay < maxDelay; attemptCount-- {
		delay *= time.Duration(factor)
	}
	return min(delay, maxDelay)
}

var (
	allCRDs       = live.WatchScope{All: true, Resource: apply.CRDResource}
	allNamespaces = live.WatchScope{All: true, Resource: live.Resource{Version: "v1", Kind: "Namespace", Plural: "namespaces"}}
	// retryWatchByClass has the watch whose events may resolve an error of each class.
	retryWatchByClass = map[changeset.ErrorClass]live.WatchScope{changeset.SchemaMismatch: allCRDs, changeset.NamespaceMissing: allNamespaces}
)

// computeInputFingerprint covers everything that could make another attempt succeed after an error of class.
func (s *syncScope) computeInputFingerprint(object *manifest.Object, class changeset.ErrorClass, liveID string) string {
	desired := s.request.Desired
	return fmt.Sprint(object.Hash, liveID, s.conn.WatchStatus(retryWatchByClass[class]).ChangeCount,
		desired.Spec.UnknownFields, desired.Spec.OnImmutableChange, desired.Spec.Adoption,
		desired.IgnoreRules.SelectFields(object, desired.Spec.DefaultNamespace), desired.Reapply, desired.KubernetesVersion)
}

// getRetryState returns the retry state of key, and whether its backoff is still running.
// The state is reset if the input fingerprint has changed since the last error.
func (s *syncScope) getRetryState(key manifest.Key, object *manifest.Object, liveID string) (state retryState, inBackoff bool) {
	state, found := s.previousRetries[key]
	if !found || state.inputFingerprint != s.computeInputFingerprint(object, state.err.Class, liveID) {
		return retryState{}, false
	}
	return state, time.Now().Before(state.nextAttemptTime)
}

// formatLiveID identifies the live object of write, so that its replacement or deletion resets the backoff.
func formatLiveID(write changeset.Write) string {
	if write.Live == nil {
		return ""
	}
	return fmt.Sprint(write.Live.UID, write.Live.Terminating)
}

// prepareWrite sets write.SkipReason if the write must wait for its backoff, for kubeadm or for the repair limit.
func (s *syncScope) prepareWrite(write *changeset.Write, repairs map[manifest.Key]plan.Drift) {
	previous, inBackoff := s.getRetryState(write.Key, write.Object, formatLiveID(*write))
	if previous.err != nil && previous.err.Class != changeset.Transient && !write.Object.Expires {
		// The server rejected the previous attempt, so it created nothing.
		write.NeedsLiveRead = false
	}
	drift, isRepair := repairs[write.Key]
	switch {
	case inBackoff:
		write.SkipReason = previous.err
	case s.waitsForKubeadm(write.Key):
		write.SkipReason = &changeset.ApplyError{Class: changeset.Blocked, Message: "the object is waiting for kubeadm to finish setting up the cluster"}
	case isRepair && previous.err == nil && (write.Live == nil || !write.Live.Terminating):
		write.SkipReason = s.limitRepair(write.Key, drift)
	}
}

// needsDiscoveryRefresh reports whether an object is due for an attempt and discovery may be why it cannot be applied.
func (s *syncScope) needsDiscoveryRefresh(phase *plan.ApplyPhase) bool {
	return slices.ContainsFunc(phase.Unserved, func(unserved plan.UnservedObject) bool {
		_, inBackoff := s.getRetryState(unserved.Object.Key, unserved.Object, "")
		return !inBackoff
	}) || slices.ContainsFunc(phase.Writes, func(write changeset.Write) bool {
		previous, inBackoff := s.getRetryState(write.Key, write.Object, formatLiveID(write))
		return !inBackoff && previous.err != nil && previous.err.NotFound
	})
}

func (s *syncScope) handleWriteError(write changeset.Write, applyErr *changeset.ApplyError) {
	if applyErr.Class == changeset.Blocked {
		// It was not attempted, so it has no backoff of its own.
		s.addIssue(addonsv1.ApplyFailedReason, write.Key, applyErr, 0)
		return
	}
	s.recordApplyError(write.Key, write.Object, formatLiveID(write), applyErr)
}

// recordApplyError reports an error, and schedules the next attempt for the object.
func (s *syncScope) recordApplyError(key manifest.Key, object *manifest.Object, liveID string, applyErr *changeset.ApplyError) {
	state, inBackoff := s.getRetryState(key, object, liveID)
	if !inBackoff {
		state.attemptCount++
		state.nextAttemptTime = time.Now().Add(max(computeBackoff(applyErr.Class, state.attemptCount), min(applyErr.RetryAfter, maxRetryAfter)))
	}
	state.err, state.inputFingerprint = applyErr, s.computeInputFingerprint(object, applyErr.Class, liveID)
	s.state.retries[key] = state
	if scope, found := retryWatchByClass[applyErr.Class]; found {
		s.addRetryWatch(scope)
	}
	s.requeueAfter(time.Until(state.nextAttemptTime))
	s.addIssue(addonsv1.ApplyFailedReason, key, applyErr, state.attemptCount)
}

// recordRetryableError reports the error of an operation that has no backoff of its own, and is repeated by the next sync.
func (s *syncScope) recordRetryableError(reason string, key manifest.Key, applyErr *changeset.ApplyError) {
	s.needsRequeue = true
	s.addIssue(reason, key, applyErr, s.state.incompleteSyncCount+1)
}

// addIssue reports applyErr as a failure with reason or, if it is expected to resolve by itself, as a wait.
func (s *syncScope) addIssue(reason string, key manifest.Key, applyErr *changeset.ApplyError, attemptCount int) {
	issue := plan.Issue{Reason: reason, Message: key.String() + ": " + applyErr.Message, Failed: true}
	class := applyErr.Class
	if class == changeset.Waiting || class == changeset.Blocked || (class == changeset.Transient && attemptCount < transientFailureThreshold) {
		issue.Reason, issue.Failed, issue.Secondary = addonsv1.WaitingForObjectReason, false, class == changeset.Blocked
	}
	issue.Transient = issue.Failed && class == changeset.Transient
	s.result.Issues = append(s.result.Issues, issue)
}
