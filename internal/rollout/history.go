package rollout

import "slices"

// historyLimit is how many of the latest revisions are retained. Older ones are retained only while in use.
const historyLimit = 10

// recordTargetInHistory makes the target the latest history entry, with the current phase as its outcome.
func (t *transition) recordTargetInHistory() {
	if t.state.Target == "" {
		return
	}
	latest := Revision{Name: t.state.Target, Created: t.input.Now}
	if t.state.Target == t.input.Revision {
		latest.Digest = t.input.Digest
	}
	if i := slices.IndexFunc(t.state.History, func(r Revision) bool { return r.Name == t.state.Target }); i >= 0 {
		latest = t.state.History[i]
		t.state.History = slices.Delete(t.state.History, i, i+1)
	}
	latest.LastPhase = t.state.Phase
	t.state.History = append(t.state.History, latest)
}

// truncateHistory removes the entries before the latest historyLimit, except LastGood and those that a member has.
func (t *transition) truncateHistory() {
	excessCount := len(t.state.History) - historyLimit
	t.state.History = slices.DeleteFunc(t.state.History, func(r Revision) bool {
		excessCount--
		return excessCount >= 0 && r.Name != t.state.LastGood &&
			!slices.ContainsFunc(t.input.Members, func(m Member) bool { return m.Revision == r.Name })
	})
}
