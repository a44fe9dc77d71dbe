package status

import (
	"cmp"
	"fmt"
	"strings"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/rollout"
)

// ComputeRolloutStatus returns status.rollout, and a failure if the rollout will not deliver the current content.
// undoneRevision, if not empty, is the current revision, which an undo has replaced with an earlier one.
func ComputeRolloutStatus(state *rollout.State, policy addonsv1.Rollout, members []rollout.Member, undoneRevision string) (*addonsv1.RolloutStatus, *plan.Issue) {
	status := &addonsv1.RolloutStatus{Phase: state.ReportedPhase(), Target: state.Target, LastGood: state.LastGood}
	var keptBack []string
	for _, member := range members {
		switch {
		case member.Revision != state.Target:
		case len(member.OutdatedSources) > 0:
			keptBack = append(keptBack, withClusterPrefix(member.Name, strings.Join(member.OutdatedSources, ", ")))
		case member.HasAllObjects:
			status.Updated++
		}
	}
	failure := findRolloutFailure(state, undoneRevision)
	if failure != nil {
		failure.Message = TruncateMessage(failure.Message)
		status.Message = failure.Message
		return status, failure
	}
	notes := []string{describeRolloutWait(state, policy, members)}
	if len(keptBack) > 0 {
		notes = append(notes, "the ApplyOnce strategy does not apply the changes of these sources: "+joinMessages(keptBack, len(keptBack)))
	}
	status.Message = TruncateMessage(strings.TrimPrefix(strings.Join(notes, "; "), "; "))
	return status, nil
}

func findRolloutFailure(state *rollout.State, undoneRevision string) *plan.Issue {
	failure := &plan.Issue{Reason: addonsv1.RolledBackReason, Failed: true}
	switch {
	case state.Phase == addonsv1.RolloutHalted:
		failure.Reason, failure.Message = addonsv1.RolloutHaltedReason, fmt.Sprintf("the rollout of revision %s is halted: %s", state.Target, state.Cause)
	case state.Phase == addonsv1.RolloutRolledBack:
		failure.Message = fmt.Sprintf("revision %s is rolled back to %s: %s", state.Target, state.LastGood, state.Cause)
	case state.FindInputFailure() != "":
		failure.Reason, failure.Message = addonsv1.RolloutHaltedReason, "the rollout of sources whose names vary by cluster is halted: "+state.FindInputFailure()
	case undoneRevision != "":
		failure.Message = fmt.Sprintf("revision %s is undone, and %s is the target until the content changes", undoneRevision, state.Target)
	default:
		return nil
	}
	return failure
}

// describeRolloutWait returns what a rollout that has not stopped is waiting for, or an empty string.
func describeRolloutWait(state *rollout.State, policy addonsv1.Rollout, members []rollout.Member) string {
	var admitted, unavailable, canaries []string
	for _, member := range members {
		message := withClusterPrefix(member.Name, cmp.Or(member.Message, "the cluster must stay Ready for minReadySeconds"))
		if state.MayUpdateInputs(member.Name) || state.IsUninstallAdmitted(member.Name) {
			admitted = append(admitted, message)
		}
		if member.First {
			canaries = append(canaries, message)
		}
		if member.Revision != state.Target && (member.Paused || member.Unreachable) {
			unavailable = append(unavailable, member.Name)
		}
	}
	const canaryWait = "the rollout is waiting for a canary, which spec.rollout.first selects, to pass: "
	switch {
	case len(admitted) > 0:
		return "the rollout is waiting for " + joinMessages(admitted, len(admitted))
	case state.NeedsCanary(policy, members):
		return canaryWait + cmp.Or(joinMessages(canaries, len(canaries)), "the selector matches none of the set's clusters")
	case len(unavailable) > 0:
		return "these clusters are not updated, because they are paused or unreachable: " + joinMessages(unavailable, len(unavailable))
	}
	return ""
}
