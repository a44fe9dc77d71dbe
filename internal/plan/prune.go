package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// listStaleKeys returns the inventory's objects that no source contains any more. An object is not stale if its source
// is unusable, or is an ApplyOnce source that has been applied.
func (p *planner) listStaleKeys() []manifest.Key {
	var keys []manifest.Key
	for key, entry := range p.inventory {
		if p.objects[key] != nil || p.isRetained(entry) {
			continue
		}
		source := p.findSource(entry.Source)
		isFinished := source != nil && (source.appliedOnce || (source.isApplyOnce && entry.FromEarlierSet))
		if source == nil || (!isFinished && !source.unusable) || p.skippedHooks[key] {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, manifest.Key.Compare)
	return keys
}

// isRetained reports whether an object stays in the inventory although no source contains it now. A move drops the
// Cluster's status, so a result that depends on that is no evidence. An ApplyOnce source must not run again when its
// condition becomes true again, unless the set has deleted its objects.
func (p *planner) isRetained(entry *addonsv1.AppliedObject) bool {
	key := KeyOf(entry)
	if p.desired.Content.MayDependOnStatus(entry.Source, key) {
		return true
	}
	skipped, isSkipped := p.desired.findSkippedSource(entry.Source)
	return isSkipped && !p.isDeleteEnabled() && p.desired.Spec.StrategyOf(skipped.Spec) == addonsv1.ApplyOnce && p.peers.findOwningPeer(key) == nil
}

func (p *planner) hasStaleObjects() bool { return len(p.listStaleKeys()) > 0 }

func (p *planner) isDeleteEnabled() bool { return p.desired.Uninstall || p.desired.Spec.Prune }

// checkPrunePreconditions reports whether the stale objects may be removed now. Every desired object must be applied first:
// an object that appears to be dropped may only be misspelt, or have moved to a source that cannot be read.
func (p *planner) checkPrunePreconditions() bool {
	if !p.hasStaleObjects() || !p.isFullyApplied() {
		return false
	}
	dependent := p.findBlockingDependent()
	if dependent != nil {
		p.addRemovalWait("the set is waiting for %s, which depends on this set, to be removed first", dependent.name)
	}
	return dependent == nil
}

// findBlockingDependent returns a dependent peer whose objects must be deleted before this set's, or nil.
func (p *planner) findBlockingDependent() *peerState {
	if !p.isDeleteEnabled() {
		return nil
	}
	return p.peers.findFirst(func(peer *peerState) bool {
		return peer.isDependent && len(peer.inventory) > 0 && (p.desired.Uninstall || p.hasOnlyPendingRemovals(peer))
	})
}

// hasOnlyPendingRemovals reports whether peer has objects to delete and none to apply, so that waiting for it cannot deadlock.
func (p *planner) hasOnlyPendingRemovals(peer *peerState) bool {
	if !peer.prunes {
		return false
	}
	desired := peer.getDesiredObjects().Hashes
	for key, hash := range desired {
		clusterScopedKey := key
		clusterScopedKey.Namespace = ""
		entry := peer.inventory[key]
		if entry != nil && (entry.ApplyPending || !p.isSameHash(entry.Hash, hash)) {
			return false
		}
		if key.Namespace != "" && entry == nil && peer.inventory[clusterScopedKey] == nil {
			return false
		}
	}
	otherPeers := p.peers.withoutPeer(peer)
	for key := range peer.inventory {
		if _, isDesired := desired[key]; !isDesired && otherPeers.findPendingOwningPeer(key) == nil {
			return true
		}
	}
	return false
}

func (p *planner) planRemovals() Removals {
	var removals Removals
	for _, key := range p.listStaleKeys() {
		if pendingOwner := p.peers.findPendingOwningPeer(key); pendingOwner != nil {
			if p.desired.Uninstall {
				p.addRemovalWait("the set is waiting for %s to take over the objects that both contain", pendingOwner.name)
			}
			continue
		}
		removal, served := p.newRemoval(p.inventory[key])
		switch {
		case slices.ContainsFunc(p.peers, func(peer *peerState) bool { return p.isTwin(peer) && peer.inventory[key] != nil }):
			removal.NextManager = p.desired.Set.FieldManager()
			removals.Operations = append(removals.Operations, removal)
		case served:
			if decided, ready := p.decideDeleteOrRelease(removal); ready {
				removals.Operations = append(removals.Operations, decided)
			}
		case p.cluster.Discovery().IsGroupUnavailable(key.Group):
			p.addRemovalWait("%s: the object is waiting for the APIService of %s to become available", key, key.Group)
			removals.WaitsForAPIService = true
		default:
			// The object was deleted with its kind.
			delete(p.inventory, key)
		}
	}
	p.preventCascadingDeletes(removals.Operations)
	removals.RetainedUIDs = p.collectRetainedUIDs(removals.Operations)
	return removals
}

// decideDeleteOrRelease completes the removal of a stale object. ready is false if it must stay in the inventory for now.
func (p *planner) decideDeleteOrRelease(removal changeset.Removal) (decided changeset.Removal, ready bool) {
	if owner := p.peers.findOwningPeer(removal.Key); owner != nil {
		removal.NextManager = owner.set.FieldManager()
		return removal, true
	}
	entry := p.inventory[removal.Key]
	removal.Delete = p.isDeleteEnabled() && !entry.PruneProtected && !entry.ContainsRetainedObjects && !p.skippedHooks[removal.Key]
	if peer := p.peers.findFirst((*peerState).isIncomplete); peer != nil && removal.Delete {
		p.addRemovalWait("the set deletes nothing until the desired state of %s is known: %s", peer.name, peer.getDesiredObjects().IncompleteReason)
		return removal, false
	}
	return removal, true
}

// newRemoval returns a removal that only releases the object, and whether the cluster serves its kind.
func (p *planner) newRemoval(entry *addonsv1.AppliedObject) (removal changeset.Removal, served bool) {
	resource, served := p.findResource(entry)
	return changeset.Removal{
		Target: changeset.Target{Key: KeyOf(entry), Resource: resource}, UID: entry.UID, Sensitive: entry.Sensitive,
		Created: entry.Created || entry.Adopted, NeverWritten: entry.Adopted && !isWrittenBySet(entry),
	}, served
}

func (p *planner) addRemovalWait(format string, args ...any) {
	p.addIssue(Issue{Reason: addonsv1.RemovingReason, Message: fmt.Sprintf(format, args...), Secondary: true})
}

// collectRetainedUIDs returns the UIDs that this set or a peer records under a key that is not among removals.
func (p *planner) collectRetainedUIDs(removals []changeset.Removal) sets.Set[types.UID] {
	removedKeys := sets.New[manifest.Key]()
	for _, removal := range removals {
		removedKeys.Insert(removal.Key)
	}
	inventories := []map[manifest.Key]*addonsv1.AppliedObject{p.inventory}
	for _, peer := range p.peers {
		inventories = append(inventories, peer.inventory)
	}
	uids := sets.New[types.UID]()
	for _, inventory := range inventories {
		for key, entry := range inventory {
			if !removedKeys.Has(key) {
				uids.Insert(entry.UID)
			}
		}
	}
	return uids
}
