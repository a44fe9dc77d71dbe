package controllers

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/revision"
	"github.com/capi-resourceset/resourceset/internal/rollout"
	"github.com/capi-resourceset/resourceset/internal/scheduler"
	"github.com/capi-resourceset/resourceset/internal/status"
)

// restoreGracePeriod is how long after the creation of a set a restore may still create its history.
const restoreGracePeriod = 30 * time.Second

func (r *ResourceSetReconciler) newHistoryStore(s *setScope) revision.Store {
	return revision.Store{Client: r.client, Sources: r.shared.sources, Set: s.set}
}

// reconcileRollout advances the set's rollout and enqueues the bindings that it admits. For a set without a rollout it
// deletes the history.
func (r *ResourceSetReconciler) reconcileRollout(ctx context.Context, s *setScope) error {
	// While everything is paused, clusterctl may be moving the history, so it must not change.
	isPaused := s.isFullyPaused()
	if s.set.SetSpec().Rollout == nil {
		if isPaused {
			return nil
		}
		return r.deleteHistory(ctx, s)
	}
	s.state.historyDeletedFor = ""
	state, err := revision.ReadRolloutState(s.resolver.Sources, s.set)
	if err != nil {
		s.addFailure(addonsv1.HistoryMissingReason, err)
		return s.resolver.Sources.Err()
	}
	members := newRolloutMembers(s.set, state, s.members)
	if isPaused {
		s.state.rolloutResumeTime = time.Time{}
	} else if state, err = r.advanceRollout(ctx, s, state, members); err != nil {
		return err
	}
	for i, m := range s.members {
		mayUpdateInputs := members[i].AwaitsAdmission && state != nil && state.MayUpdateInputs(members[i].Name)
		if (mayUpdateInputs || !m.isStatusCurrent()) && !m.member.Target.IsPaused() {
			r.shared.bindingQueue.Add(scheduler.PriorityFanOut, m.member.Target.Key)
		}
	}
	s.summarizeRollout(state, members)
	return nil
}

// isFullyPaused reports whether the set is paused, or has members of which all are paused.
func (s *setScope) isFullyPaused() bool {
	isActive := func(m setMember) bool { return !m.member.Target.IsPaused() }
	return s.summary.PausedMessage != "" || (len(s.members) > 0 && !slices.ContainsFunc(s.members, isActive))
}

// advanceRollout computes and stores the next state. stored is nil if there is none. members corresponds to s.members.
func (r *ResourceSetReconciler) advanceRollout(ctx context.Context, s *setScope, stored *rollout.State, members []rollout.Member) (*rollout.State, error) {
	if isRenamed, err := r.saltRevisionNames(ctx, s, stored); isRenamed || err != nil {
		// The change of the stored state enqueues another reconcile.
		return stored, err
	}
	if err := r.removeObsoleteUndo(ctx, s, stored); err != nil {
		return nil, err
	}
	target, previous := s.getTargetRevision(stored), rollout.State{}
	switch reported := s.set.SetStatus(); {
	case target == "":
		return stored, nil
	case stored != nil:
		previous = *stored
	case reported.Rollout != nil && reported.Rollout.Target != target && reported.Revision != target && !s.mayHaveNewSalt():
		// The content has changed since the history was reported missing, so the user has requested this rollout.
		previous.ObservedContentChange = true
	default:
		if wait, timeout := s.shouldWaitForHistory(members, target); wait {
			s.requeueAfter(timeout)
			s.state.rolloutResumeTime = time.Time{}
			return nil, nil
		}
	}
	now := time.Now().UTC()
	s.state.rolloutResumeTime = cmp.Or(s.state.rolloutResumeTime, now)
	next, requeueAfter := rollout.Advance(previous, rollout.Input{
		Policy: *s.set.SetSpec().Rollout, Revision: target, Digest: s.getDigest(target), Members: members, Now: now, ResumeTime: s.state.rolloutResumeTime,
		Reapply: s.set.GetAnnotations()[addonsv1.ReapplyAnnotation],
	})
	s.requeueAfter(requeueAfter)
	if err := r.saveRollout(ctx, s, stored, next); err != nil {
		return nil, err
	}
	for i, member := range members {
		if hasAssignmentChanged(stored, &next, member) {
			// The expectation was computed from the previous state, so no status meets the new one.
			s.members[i].expected = status.Expectation{}
			r.shared.bindingQueue.Add(scheduler.PriorityHigh, s.members[i].member.Target.Key)
		}
	}
	// A restore creates the Secrets one by one and without their owner, so any reconcile may find one to update.
	return &next, r.newHistoryStore(s).GarbageCollect(ctx, &next)
}

// saltRevisionNames migrates the names in stored, once for each set.
func (r *ResourceSetReconciler) saltRevisionNames(ctx context.Context, s *setScope, stored *rollout.State) (isRenamed bool, err error) {
	if stored == nil || s.state.namesSaltedFor == s.set.GetUID() {
		return false, nil
	}
	sources := s.resolver.Sources
	salted := revision.SaltRevisionNames(sources, s.set, *stored)
	if err := sources.Err(); err != nil {
		return false, err
	}
	if !stored.Equal(&salted) {
		return true, r.newHistoryStore(s).SaveRolloutState(ctx, sources, salted)
	}
	s.state.namesSaltedFor = s.set.GetUID()
	return false, nil
}

// mayHaveNewSalt reports whether the current revision may have changed its name only because the history was lost.
func (s *setScope) mayHaveNewSalt() bool {
	isHistoryMissing := func(failure addonsv1.Failure) bool { return failure.Reason == addonsv1.HistoryMissingReason }
	return s.validSnapshot != nil && s.validSnapshot.HasSecret() && !slices.ContainsFunc(s.set.SetStatus().Failures, isHistoryMissing)
}

// getDigest returns the digest of revision if that is the current one.
func (s *setScope) getDigest(revision string) string {
	if s.validSnapshot == nil || s.validSnapshot.Name != revision {
		return ""
	}
	return s.validSnapshot.Digest
}

// hasAssignmentChanged reports whether next assigns member another revision than previous does, or admits its uninstall.
func hasAssignmentChanged(previous, next *rollout.State, member rollout.Member) bool {
	return previous == nil ||
		next.DesiredRevision(member.Name, member.Revision) != previous.DesiredRevision(member.Name, member.Revision) ||
		next.IsUninstallAdmitted(member.Name) != previous.IsUninstallAdmitted(member.Name)
}

// shouldWaitForHistory reports whether a restore may still create the rollout state, and for how long if that is
// limited. Only the records of the clusters can show that there is no state to wait for.
func (s *setScope) shouldWaitForHistory(members []rollout.Member, target string) (wait bool, timeout time.Duration) {
	var noState *rollout.State
	if slices.ContainsFunc(members, func(member rollout.Member) bool { return noState.HasUnknownRevision(member, target) }) ||
		!slices.ContainsFunc(s.members, func(m setMember) bool { return m.member.Record().WorkloadUID != "" }) {
		return true, 0
	}
	remaining := restoreGracePeriod - time.Since(s.set.GetCreationTimestamp().Time)
	return remaining > 0 && slices.ContainsFunc(s.members, func(m setMember) bool { return m.member.Record().FromRollout }), remaining
}

// getDesiredRevision returns the current revision, or the one with which an undo replaces it. It is empty for an
// invalid spec.
func (s *setScope) getDesiredRevision(state *rollout.State) string {
	return state.ResolveUndo(s.summary.Revision, s.set.GetAnnotations()[addonsv1.UndoAnnotation])
}

// getTargetRevision returns the revision to roll out. Invalid content does not change the target, unless it is undone.
func (s *setScope) getTargetRevision(state *rollout.State) string {
	switch desired := s.getDesiredRevision(state); {
	case s.validSnapshot != nil || desired != s.summary.Revision:
		return desired
	case state == nil:
		return ""
	}
	return state.Target
}

// removeObsoleteUndo removes the undo annotation once the content has changed, or it would take effect again if the
// undone content returned. Invalid content does not remove it, because a source may be missing only briefly.
func (r *ResourceSetReconciler) removeObsoleteUndo(ctx context.Context, s *setScope, state *rollout.State) error {
	undo, found := s.set.GetAnnotations()[addonsv1.UndoAnnotation]
	from, _, isPair := strings.Cut(undo, ":")
	// Without the history, the current revision may not have the name that it had.
	if !found || s.validSnapshot == nil || (isPair && state.ResolveName(from) == s.validSnapshot.Name) || (state == nil && s.validSnapshot.HasSecret()) {
		return nil
	}
	// The annotation may refer to an edit that the cache does not have yet.
	if err := s.resolver.Sources.VerifyUnchanged(ctx); err != nil {
		return err
	}
	updated := s.copySet()
	delete(updated.GetAnnotations(), addonsv1.UndoAnnotation)
	err := r.client.Patch(ctx, updated, client.MergeFromWithOptions(s.set, client.MergeFromWithOptimisticLock{}))
	return errors.Wrap(err, "failed to remove the undo annotation")
}

// saveRollout stores the target revision, and then the state if it has changed.
func (r *ResourceSetReconciler) saveRollout(ctx context.Context, s *setScope, stored *rollout.State, next rollout.State) error {
	store, sources := r.newHistoryStore(s), s.resolver.Sources
	if s.validSnapshot != nil && s.validSnapshot.Name == next.Target {
		if err := store.EnsureRevision(ctx, sources, s.validSnapshot); err != nil {
			return err
		}
	}
	if err := sources.Err(); err != nil || (stored != nil && stored.Equal(&next)) {
		return err
	}
	return store.SaveRolloutState(ctx, sources, next)
}

// deleteHistory deletes, once for each set, any history from a time when it had a rollout.
func (r *ResourceSetReconciler) deleteHistory(ctx context.Context, s *setScope) error {
	if s.state.historyDeletedFor == s.set.GetUID() {
		return nil
	}
	if err := r.newHistoryStore(s).GarbageCollect(ctx, nil); err != nil {
		return err
	}
	s.state.historyDeletedFor = s.set.GetUID()
	return nil
}

// summarizeRollout adds status.rollout to the summary. state may be nil.
func (s *setScope) summarizeRollout(state *rollout.State, members []rollout.Member) {
	target := s.getTargetRevision(state)
	if i := slices.IndexFunc(members, func(member rollout.Member) bool { return state.HasUnknownRevision(member, target) }); i >= 0 && target != "" {
		err := errors.Errorf("cluster %s is on revision %s, whose history is missing; restore the set's Secrets, or change its content to start a rollout",
			members[i].Name, members[i].Revision)
		s.addFailure(addonsv1.HistoryMissingReason, err)
		s.summary.Rollout = &addonsv1.RolloutStatus{Phase: addonsv1.RolloutHalted, Target: target, Message: err.Error()}
		return
	}
	if state == nil {
		return
	}
	var undoneRevision string
	if s.getDesiredRevision(state) != s.summary.Revision {
		undoneRevision = s.summary.Revision
	}
	rolloutStatus, failure := status.ComputeRolloutStatus(state, *s.set.SetSpec().Rollout, members, undoneRevision)
	s.summary.Rollout = rolloutStatus
	if failure != nil {
		s.summary.Issues = append(s.summary.Issues, *failure)
	}
}
