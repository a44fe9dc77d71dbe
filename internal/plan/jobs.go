package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
)

// A Job that expires leaves no trace in the cluster. Its absence therefore shows neither that it has succeeded nor that
// it has yet to run, and the inventory has to remember both.

// guardJobWrite skips the write of a Job that may have run already, and otherwise records the attempt. It must precede
// recordLiveState.
func (p *planner) guardJobWrite(write *changeset.Write, now time.Time) {
	entry := p.inventory[write.Key]
	switch {
	case entry.Attempt != nil && write.Live != nil && !write.Live.NotFound && write.Live.UID != entry.UID:
		entry.Attempt = &addonsv1.CreateAttempt{Time: entry.Attempt.Time, Hash: entry.Attempt.Hash, Persisted: true}
	case write.SkipReason != nil:
	case p.mayHaveRun(*write, entry, now):
		write.SkipReason = &changeset.ApplyError{
			Class:   changeset.Blocked,
			Message: "the Job may have run and expired, because the response to its creation was lost; reapply the set to run it",
		}
	case !p.isPersisted(entry.Attempt, *write):
		entry.Attempt = p.newAttempt(*write, now)
	}
}

// isPersisted reports whether attempt, which may be nil, is known to have created the Job of write.
func (p *planner) isPersisted(attempt *addonsv1.CreateAttempt, write changeset.Write) bool {
	return attempt != nil && attempt.Persisted && p.isSameHash(attempt.Hash, write.Object.Hash)
}

func (p *planner) newAttempt(write changeset.Write, now time.Time) *addonsv1.CreateAttempt {
	attempt := &addonsv1.CreateAttempt{Time: metav1.NewMicroTime(now.Truncate(time.Microsecond)), Hash: write.Object.Hash}
	if write.Object.Sensitive {
		attempt.Hash = p.digestKey.Protect(attempt.Hash)
	}
	return attempt
}

// mayHaveRun reports whether an earlier request may have created a Job that no longer exists.
func (p *planner) mayHaveRun(write changeset.Write, entry *addonsv1.AppliedObject, now time.Time) bool {
	attempt := entry.Attempt
	if attempt == nil || !p.isSameHash(attempt.Hash, write.Object.Hash) || (write.Live != nil && !write.Live.NotFound) {
		return false
	}
	scope := live.WatchScope{Resource: write.Resource}
	if deleted, _ := p.cluster.Lookup(scope, entry.Namespace, entry.Name); attempt.Persisted || (deleted.UID != "" && deleted.UID != entry.UID) {
		return true
	}
	watchedSince := p.cluster.WatchedSince(scope)
	return now.Sub(attempt.Time.Time) >= write.Object.TTL && (watchedSince.IsZero() || watchedSince.After(attempt.Time.Time))
}

// recordJobWriteError retains the attempt only if the request may have created the Job.
func (p *planner) recordJobWriteError(write changeset.Write, applyErr *changeset.ApplyError) {
	if entry := p.inventory[write.Key]; write.SkipReason == nil && !applyErr.MayBePersisted && !p.isPersisted(entry.Attempt, write) {
		entry.Attempt = nil
	}
}

func getJobOutcome(health live.Health) addonsv1.JobOutcome {
	switch {
	case health.Status == live.Failed:
		return addonsv1.JobFailed
	case health.Status == live.Healthy && !health.IsSuspended:
		return addonsv1.JobComplete
	}
	return addonsv1.JobRunning
}

// checkExpiringJob records the outcome that state shows. It returns the issue, if any, of a Job that is deleted.
func checkExpiringJob(entry *addonsv1.AppliedObject, state live.State) *Issue {
	// The watch has the last state of a Job that it saw deleted.
	if state.UID != "" {
		entry.Outcome = getJobOutcome(state.Health)
	}
	switch entry.Outcome {
	case addonsv1.JobFailed:
		return &Issue{Reason: addonsv1.UnhealthyReason, Failed: true, Message: "the Job failed, and has been deleted; reapply the set to run it again"}
	case addonsv1.JobRunning:
		return &Issue{Reason: addonsv1.OutcomeUnknownReason, Message: "the Job was deleted before its result was observed; reapply the set to run it again"}
	case addonsv1.JobComplete:
	}
	return nil
}
