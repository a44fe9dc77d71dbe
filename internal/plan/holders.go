package plan

import (
	"slices"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// HasContestedWrites reports whether PlanHolderRemovals may have work: every desired object is applied, except those
// that need an address which another object holds, and those that wait for them.
func (a *ApplyPhase) HasContestedWrites(results []changeset.Result) bool {
	p := a.planner
	hasHolders := func(result changeset.Result) bool { return result.Err != nil && len(result.Err.Holders) > 0 }
	if !slices.ContainsFunc(results, hasHolders) || p.hasUnusableContent() ||
		slices.ContainsFunc(p.sources, func(source *sourceState) bool { return source.hasUnservedObjects }) {
		return false
	}
	isContested := func(i int) bool { return hasHolders(results[i]) }
	isResolved := map[manifest.Key]bool{}
	for i, write := range a.Writes {
		isResolved[write.Key] = results[i].Err == nil || isContested(i) || slices.ContainsFunc(write.Requires, isContested)
	}
	for key, desired := range p.objects {
		if desired.notApplied && !isResolved[key] {
			return false
		}
	}
	return p.hasStaleObjects()
}

// PlanHolderRemovals returns the deletes that pruning would do after the contested writes, and that those writes wait
// for. It returns none unless they free every contested write. peers is as in PlanRemovals.
func (a *ApplyPhase) PlanHolderRemovals(results []changeset.Result, peers []Peer) Removals {
	p := a.planner
	p.peers = newPeerList(peers)
	if !a.HasContestedWrites(results) || p.findBlockingDependent() != nil {
		return Removals{}
	}
	isHolder := map[manifest.Key]bool{}
	for _, result := range results {
		for i := 0; result.Err != nil && i < len(result.Err.Holders); i++ {
			isHolder[result.Err.Holders[i]] = true
		}
	}
	removals := p.planRemovals()
	removals.Operations = slices.DeleteFunc(removals.Operations, func(removal changeset.Removal) bool {
		return !isHolder[removal.Key] || !removal.Delete || !removal.Created
	})
	if len(removals.Operations) < len(isHolder) {
		return Removals{}
	}
	return removals
}

// RecordHolderRemoval takes the result of one operation of PlanHolderRemovals.
func (a *ApplyPhase) RecordHolderRemoval(key manifest.Key, result changeset.Result) {
	if result.Err == nil {
		a.planner.recordRemoval(key, result.Action)
	}
}
