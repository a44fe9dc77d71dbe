package rollout

import (
	"maps"
	"slices"
	"time"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// Input holds the desired revision and the observed cluster status for one call of Advance.
type Input struct {
	Policy addonsv1.Rollout
	// Revision is the revision to roll out.
	Revision string
	// Digest identifies its content. It may be empty if the history has the revision.
	Digest string
	// Reapply is the value of the set's reapply annotation.
	Reapply string
	// Members must be in a stable order, which is the order of admission.
	Members []Member
	Now     time.Time
	// ResumeTime is when the caller last started to observe the members. Their status may be older than that.
	ResumeTime time.Time
}

// transition holds the working data of one call of Advance.
type transition struct {
	// state is a copy of the previous state, which the methods update to the next state.
	state         State
	input         Input
	membersByName map[string]Member
	// requeueAfter is the delay until the earliest pending timer, or 0 if there is none.
	requeueAfter time.Duration
}

func newTransition(previous State, input Input) *transition {
	t := &transition{state: previous, input: input, membersByName: map[string]Member{}}
	t.state.Verified, t.state.History = slices.Clone(previous.Verified), slices.Clone(previous.History)
	t.state.Admitted = map[string]Admission{}
	maps.Copy(t.state.Admitted, previous.Admitted)
	t.state.InputAdmitted = map[string]InputAdmission{}
	maps.Copy(t.state.InputAdmitted, previous.InputAdmitted)
	for _, member := range input.Members {
		t.membersByName[member.Name] = member
	}
	return t
}

// Advance returns the state that follows previous, and the delay after which to call it again even if input is
// unchanged (0 for never). It does not modify previous. The zero State starts a new history.
func Advance(previous State, input Input) (next State, requeueAfter time.Duration) {
	t := newTransition(previous, input)
	// The status of the members describes the revisions that previous assigned, so evaluate it before the target changes.
	if t.state.Target != "" {
		t.evaluateAdmissions()
		t.completeIfDone()
	}
	resumeRequested := previous.Phase == addonsv1.RolloutHalted && input.Reapply != "" && input.Reapply != previous.Reapply
	if t.state.Target != input.Revision || resumeRequested {
		t.startRollout()
	}
	t.state.Reapply = input.Reapply
	t.evaluateInputUpdates()
	t.admitInputUpdates()
	t.admitUninstalls()
	t.admitUpdates()
	t.completeIfDone()
	t.recordTargetInHistory()
	t.truncateHistory()
	return t.state, t.requeueAfter
}

// startRollout starts or resumes the rollout of input.Revision. Clusters that the previous rollout left not Ready stay
// admitted, so that they get the fix first. Unless it had stopped, that does not let them precede a canary.
func (t *transition) startRollout() {
	wasStopped := t.state.IsStopped()
	if t.state.Target != t.input.Revision {
		t.recordTargetInHistory()
		t.state.ObservedContentChange = t.state.ObservedContentChange || t.state.Target != ""
		t.state.Verified, t.state.CanaryPassed = nil, false
	}
	t.state.Target, t.state.Started = t.input.Revision, t.input.Now
	t.state.Phase, t.state.Cause = addonsv1.RolloutProgressing, ""
	// readmitRegressed can exceed the budget, so apply it again.
	remaining := ComputeBudget(t.input.Policy, len(t.input.Members))
	for _, name := range t.state.listUpdatingClusters() {
		member, exists := t.membersByName[name]
		mayPrecedeCanary := t.input.Policy.First == nil || member.First || wasStopped || t.state.LastGood == t.state.Target
		if exists && remaining > 0 && mayPrecedeCanary && !member.Ready && !member.Paused && !t.state.Admitted[name].WasUnhealthy {
			t.admitCluster(name, Admission{})
			remaining--
		} else {
			delete(t.state.Admitted, name)
		}
	}
}

// completeIfDone sets the phase to Complete if no cluster is updating or outdated. Once the target is verified, it
// ignores outdated clusters that are unavailable.
func (t *transition) completeIfDone() {
	if t.state.IsStopped() || len(t.state.listUpdatingClusters()) > 0 {
		return
	}
	// Clusters get their first revision without an admission, so that revision never has an entry in Verified.
	verified := t.state.isTargetVerified() ||
		slices.ContainsFunc(t.input.Members, func(m Member) bool { return m.Revision == t.state.Target && m.Ready })
	if slices.ContainsFunc(t.listOutdatedMembers(), func(m Member) bool { return !m.isUnavailable() || !verified }) {
		return
	}
	t.state.Phase, t.state.Verified, t.state.CanaryPassed = addonsv1.RolloutComplete, nil, false
	if verified {
		t.state.LastGood = t.state.Target
	}
}
