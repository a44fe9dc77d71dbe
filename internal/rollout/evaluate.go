package rollout

import (
	"fmt"
	"maps"
	"slices"
	"time"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// evaluateAdmissions removes the admissions that have finished, and stops the rollout if an admitted cluster failed.
func (t *transition) evaluateAdmissions() {
	if t.state.Phase == addonsv1.RolloutProgressing {
		t.readmitRegressed()
	}
	for _, name := range slices.Sorted(maps.Keys(t.state.Admitted)) {
		member, exists := t.membersByName[name]
		admission := t.state.Admitted[name]
		switch {
		case admission.Uninstall:
			if !member.Uninstall && (exists || t.isPast(admission.Since.Add(t.minReadyDuration()))) {
				delete(t.state.Admitted, name)
			}
		case !exists || member.Uninstall:
			// A restore may create the Cluster after the state, so a missing member gets the status grace period.
			if exists || t.hasElapsed(time.Time{}, t.progressDeadline()) {
				delete(t.state.Admitted, name)
			}
		case !t.state.IsStopped():
			t.evaluateMember(member, admission)
		}
	}
}

// readmitRegressed admits each verified cluster that is no longer Ready again, so that it can fail the rollout.
func (t *transition) readmitRegressed() {
	t.state.Verified = slices.DeleteFunc(t.state.Verified, func(name string) bool {
		member := t.membersByName[name]
		regressed := member.Unhealthy && !member.Paused && !member.Uninstall
		if regressed {
			t.admitCluster(name, Admission{})
		}
		return regressed
	})
}

// evaluateMember verifies, skips or fails a member that is admitted for an update, or leaves it admitted.
func (t *transition) evaluateMember(member Member, admission Admission) {
	updated := member.Revision == t.state.Target
	if updated && member.Ready {
		t.verifyAfterMinReady(member, admission)
		return
	}
	t.trackReadiness(member, &admission, false)
	t.state.Admitted[member.Name] = admission
	pastDeadline := t.isPastDeadline(admission)
	timedOut := pastDeadline && !member.HealthUnknown
	failed := updated && member.Failed && !member.Unreachable
	switch {
	case member.isUnavailable() && !updated,
		member.Paused && pastDeadline,
		admission.WasUnhealthy && t.state.isTargetVerified() && (timedOut || failed):
		// None of these is evidence against the target, so skip the member and release its share of the budget.
		delete(t.state.Admitted, member.Name)
	case member.Paused:
		// A paused member stays admitted until the deadline.
	case failed:
		t.stopRollout(fmt.Sprintf("cluster %s failed: %s", member.Name, member.Message))
	case timedOut:
		t.stopRollout(fmt.Sprintf("cluster %s was not Ready within %s: %s", member.Name, t.progressDeadline(), member.Message))
	}
}

// verifyAfterMinReady moves member from Admitted to Verified once it has been continuously Ready for minReadySeconds.
func (t *transition) verifyAfterMinReady(member Member, admission Admission) {
	hasPassed := t.trackReadiness(member, &admission, true)
	t.state.Admitted[member.Name] = admission
	if hasPassed {
		t.state.CanaryPassed = t.state.CanaryPassed || member.First
		delete(t.state.Admitted, member.Name)
		if !slices.Contains(t.state.Verified, member.Name) {
			t.state.Verified = append(t.state.Verified, member.Name)
		}
	}
}

// trackReadiness updates admission.ReadySince, and reports whether member has been continuously Ready for minReadySeconds.
func (t *transition) trackReadiness(member Member, admission *Admission, isReady bool) bool {
	switch {
	case !isReady:
		admission.ReadySince = time.Time{}
	case admission.ReadySince.IsZero() || member.ReadySince.After(admission.ReadySince):
		admission.ReadySince = t.input.Now
	}
	return isReady && t.hasElapsed(admission.ReadySince, t.minReadyDuration())
}

// stopRollout halts the rollout, or rolls it back if the policy requests that and another revision is LastGood.
func (t *transition) stopRollout(cause string) {
	t.state.Phase, t.state.Cause = addonsv1.RolloutHalted, cause
	if t.input.Policy.OnFailure == addonsv1.FailureRollback && t.state.LastGood != "" && t.state.LastGood != t.state.Target {
		t.state.Phase = addonsv1.RolloutRolledBack
	}
}
