package revision

import (
	"slices"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/rollout"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// SaltRevisionNames returns state with a salted name for each revision that includes a Secret and is still named by its
// digest, as release f64124d named all. The digest remains an alias, so no cluster becomes outdated.
func SaltRevisionNames(session *source.Session, set addonsv1.Set, state rollout.State) rollout.State {
	state.History = slices.Clone(state.History)
	for i, entry := range state.History {
		if entry.Digest != "" {
			continue
		}
		// A revision that cannot be loaded is reported by the bindings that need it.
		snapshot, err := LoadSnapshot(session, set, entry)
		if err != nil || snapshot.SaltedName() == entry.Name {
			continue
		}
		state.History[i].Name, state.History[i].Digest = snapshot.SaltedName(), entry.Name
		state.Target, state.LastGood = state.ResolveName(state.Target), state.ResolveName(state.LastGood)
	}
	return state
}
