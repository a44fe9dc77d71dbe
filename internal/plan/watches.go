package plan

import (
	"slices"

	"github.com/capi-resourceset/resourceset/internal/live"
)

// ListWatchScopes returns the scopes that drift detection and health assessment need, and for each scope the states
// that this plan's writes returned.
func (f *FinalPhase) ListWatchScopes() (scopes []live.WatchScope, writtenStates map[live.WatchScope][]live.State) {
	p := f.planner
	writtenStates = map[live.WatchScope][]live.State{}
	isFullyApplied := p.isFullyApplied()
	for key, entry := range p.inventory {
		source := p.findSource(entry.Source)
		resource, served := p.findResource(entry)
		if !served || !p.isMonitored(entry, isFullyApplied) || (source != nil && source.isApplyOnce && source.isReadyOnce()) {
			continue
		}
		if (source == nil || !p.watchesDrift(source)) && !resource.HasHealth() {
			continue
		}
		scope := selectWatchScope(entry, resource)
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
		if state, found := p.writtenStates[key]; found {
			writtenStates[scope] = append(writtenStates[scope], state)
		}
	}
	return scopes, writtenStates
}
