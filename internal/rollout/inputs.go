package rollout

import (
	"fmt"
	"maps"
	"slices"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// An input whose name varies by cluster is in no revision. A change of one is an input update: it keeps to the budget
// and halts on a failure, but it is never rolled back, and goes on while the rollout of a revision is stopped.

// InputAdmission permits one cluster to get the current version of its own inputs.
type InputAdmission struct {
	Admission

	// Failure describes why the update failed. It stays until the cluster has been Ready for minReadySeconds.
	Failure string `json:"failure,omitempty"`
}

// isTolerated reports whether the cluster has failed, but was unhealthy before. It then holds up no other.
func (a InputAdmission) isTolerated() bool { return a.WasUnhealthy && a.Failure != "" }

// MayUpdateInputs reports whether cluster may get a change of the inputs whose names vary by cluster.
func (s *State) MayUpdateInputs(cluster string) bool {
	_, admitted := s.InputAdmitted[cluster]
	return admitted || s.isUpdateAdmitted(cluster)
}

// FindInputFailure returns the failure that halts input updates, or an empty string.
func (s *State) FindInputFailure() string {
	for _, name := range s.listInputUpdates() {
		if failure := s.InputAdmitted[name].Failure; failure != "" {
			return failure
		}
	}
	return ""
}

// ReportedPhase is Phase, with input updates taken into account.
func (s *State) ReportedPhase() addonsv1.RolloutPhase {
	switch {
	case s.IsStopped() || len(s.listInputUpdates()) == 0:
		return s.Phase
	case s.FindInputFailure() != "":
		return addonsv1.RolloutHalted
	}
	return addonsv1.RolloutProgressing
}

// listInputUpdates returns the sorted names of the clusters whose input update counts against the budget.
func (s *State) listInputUpdates() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.InputAdmitted)), func(name string) bool { return s.InputAdmitted[name].isTolerated() })
}

// evaluateInputUpdates removes the input admissions that have finished, and records the failures.
func (t *transition) evaluateInputUpdates() {
	for name, admission := range t.state.InputAdmitted {
		member, exists := t.membersByName[name]
		hasPassed := t.trackReadiness(member, &admission.Admission, member.Ready)
		switch {
		case hasPassed, member.Uninstall, !exists && t.hasElapsed(admission.Since, t.progressDeadline()),
			member.Paused && (admission.Failure != "" || t.isPastDeadline(admission.Admission)):
			delete(t.state.InputAdmitted, name)
			continue
		case member.Ready, member.Paused, !exists:
		case member.Failed && !member.Unreachable && !member.AwaitsAdmission:
			admission.Failure = fmt.Sprintf("cluster %s failed: %s", name, member.Message)
		case admission.Failure == "" && t.isPastDeadline(admission.Admission) && !member.HealthUnknown:
			admission.Failure = fmt.Sprintf("cluster %s was not Ready within %s: %s", name, t.progressDeadline(), member.Message)
		}
		t.state.InputAdmitted[name] = admission
	}
}

// admitInputUpdates admits the clusters that wait for an input update: canaries first, and unhealthy clusters last.
func (t *transition) admitInputUpdates() {
	candidates := slices.DeleteFunc(slices.Clone(t.input.Members), func(m Member) bool {
		return !m.AwaitsAdmission || m.isUnavailable() || t.state.MayUpdateInputs(m.Name)
	})
	if len(candidates) == 0 || t.state.FindInputFailure() != "" {
		return
	}
	updating := t.state.listInputUpdates()
	// A canary that has not reported yet may have the same change.
	if slices.ContainsFunc(t.input.Members, func(m Member) bool {
		return m.First && !m.isUnavailable() && (m.StatusStale || (m.AwaitsAdmission && !t.state.MayUpdateInputs(m.Name)) || slices.Contains(updating, m.Name))
	}) {
		candidates = slices.DeleteFunc(candidates, func(m Member) bool { return !m.First })
	}
	if slices.ContainsFunc(candidates, func(m Member) bool { return !m.Unhealthy }) {
		candidates = slices.DeleteFunc(candidates, func(m Member) bool { return m.Unhealthy })
	}
	remaining := t.computeRemainingBudget(func(_ Member, admission Admission) bool {
		if admission.Uninstall {
			return !t.isPastDeadline(admission)
		}
		return !t.state.IsStopped()
	})
	for _, member := range candidates[:min(len(candidates), remaining)] {
		t.state.InputAdmitted[member.Name] = InputAdmission{Admission: Admission{Since: t.input.Now, WasUnhealthy: member.Unhealthy}}
		t.requeueAt(t.input.Now.Add(t.progressDeadline()))
	}
}
