package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// ComputeBudget returns how many of clusterCount clusters may be admitted at once: policy.MaxUnavailable, at least 1.
func ComputeBudget(policy addonsv1.Rollout, clusterCount int) int {
	budget, _ := intstr.GetScaledValueFromIntOrPercent(policy.MaxUnavailable, clusterCount, false)
	return max(budget, 1)
}

// computeRemainingBudget returns the budget minus the input updates, and the admissions for which usesBudget is true.
func (t *transition) computeRemainingBudget(usesBudget func(Member, Admission) bool) int {
	remaining := ComputeBudget(t.input.Policy, len(t.input.Members))
	for _, name := range t.state.listInputUpdates() {
		// One that has failed must not keep out the revision that fixes it.
		if t.state.InputAdmitted[name].Failure == "" && !t.state.isUpdateAdmitted(name) {
			remaining--
		}
	}
	for name, admission := range t.state.Admitted {
		if usesBudget(t.membersByName[name], admission) {
			remaining--
		}
	}
	return max(remaining, 0)
}

// admitCluster records an admission that starts now, and requests a requeue at its progress deadline.
func (t *transition) admitCluster(name string, admission Admission) {
	admission.Since = t.input.Now
	t.state.Admitted[name] = admission
	t.requeueAt(t.input.Now.Add(t.progressDeadline()))
}

// admitUninstalls admits clusters for uninstall. An uninstall that is blocked on an available cluster keeps using the
// budget after its deadline, because the other uninstalls would be blocked as well.
func (t *transition) admitUninstalls() {
	remaining := t.computeRemainingBudget(func(member Member, admission Admission) bool {
		if admission.Uninstall {
			return !member.isUnavailable() || !t.isPastDeadline(admission)
		}
		return !t.state.IsStopped()
	})
	for _, member := range t.input.Members {
		if remaining > 0 && member.Uninstall && !member.isUnavailable() && !t.state.IsUninstallAdmitted(member.Name) {
			t.admitCluster(member.Name, Admission{Uninstall: true})
			remaining--
		}
	}
}

// admitUpdates admits outdated clusters until the budget is used. A cluster that becomes available again returns a
// Complete rollout to Progressing, and is evaluated like any other.
func (t *transition) admitUpdates() {
	candidates := t.listUpdateCandidates()
	if t.state.IsStopped() || len(candidates) == 0 {
		return
	}
	remaining := t.computeRemainingBudget(func(_ Member, admission Admission) bool {
		return !admission.Uninstall || !t.isPastDeadline(admission)
	})
	for _, member := range candidates[:min(len(candidates), remaining)] {
		t.state.Phase = addonsv1.RolloutProgressing
		t.admitCluster(member.Name, Admission{WasUnhealthy: member.Unhealthy})
	}
}

// listOutdatedMembers returns the members that have a revision other than the target and are not admitted.
func (t *transition) listOutdatedMembers() []Member {
	return slices.DeleteFunc(slices.Clone(t.input.Members), func(m Member) bool {
		_, admitted := t.state.Admitted[m.Name]
		return admitted || m.Uninstall || m.Revision == "" || m.Revision == t.state.Target
	})
}

// listUpdateCandidates returns the outdated members that may be admitted now. Unhealthy members go last and wait for
// the result of the healthy ones, because a failure on an unhealthy cluster may not be caused by the revision.
func (t *transition) listUpdateCandidates() []Member {
	candidates := t.listOutdatedMembers()
	if t.hasPendingCanaries(candidates) {
		candidates = slices.DeleteFunc(candidates, func(m Member) bool { return !m.First })
		candidates = append(candidates, t.listUntestedCanaries()...)
	}
	candidates = slices.DeleteFunc(candidates, func(m Member) bool {
		return m.isUnavailable() || t.state.HasUnknownRevision(m, t.state.Target)
	})
	deferUnhealthy := slices.ContainsFunc(candidates, func(m Member) bool { return !m.Unhealthy }) ||
		(!t.state.isTargetVerified() && len(t.state.listUpdatingClusters()) > 0)
	return slices.DeleteFunc(candidates, func(m Member) bool { return m.HealthUnknown || (m.Unhealthy && deferUnhealthy) })
}

// hasPendingCanaries reports whether the other members must still wait for those that spec.rollout.first selects.
// Once one has passed, they do not wait for those that are unavailable.
func (t *transition) hasPendingCanaries(outdated []Member) bool {
	if slices.ContainsFunc(t.state.listUpdatingClusters(), func(name string) bool { return t.membersByName[name].First }) {
		return true
	}
	return t.state.NeedsCanary(t.input.Policy, t.input.Members) || slices.ContainsFunc(outdated, func(m Member) bool { return m.First && !m.isUnavailable() })
}

// NeedsCanary reports whether a member is outdated, and must wait because no canary has passed on the target.
func (s *State) NeedsCanary(policy addonsv1.Rollout, members []Member) bool {
	if policy.First == nil || s.CanaryPassed || s.LastGood == s.Target {
		return false
	}
	return slices.ContainsFunc(members, func(m Member) bool { return !m.Uninstall && m.Revision != "" && m.Revision != s.Target }) &&
		!slices.ContainsFunc(members, func(m Member) bool { return m.First && slices.Contains(s.Verified, m.Name) })
}

// listUntestedCanaries returns the canaries that have the target without an admission, if one has to pass.
func (t *transition) listUntestedCanaries() []Member {
	if !t.state.NeedsCanary(t.input.Policy, t.input.Members) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.input.Members), func(m Member) bool {
		_, admitted := t.state.Admitted[m.Name]
		return admitted || !m.First || m.Revision != t.state.Target || !m.Ready
	})
}
