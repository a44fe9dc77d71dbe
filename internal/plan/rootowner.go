package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// shouldHaveRootOwner reports whether deleting the root owner may delete the object. The guards are those of pruning.
func (p *planner) shouldHaveRootOwner(key manifest.Key) bool {
	entry := p.inventory[key]
	if !p.desired.Spec.RootOwner || (!entry.Created && !p.isSoleAdopter(entry)) || p.skippedHooks[key] || entry.PruneProtected || entry.ContainsRetainedObjects || entry.Hash == "" {
		return false
	}
	isRetained := func(child manifest.Key) bool { return !p.shouldHaveRootOwner(child) }
	return p.peers.findOwningPeer(key) == nil && p.peers.findPendingOwningPeer(key) == nil && !p.containsRetainedObjects(key, isRetained)
}

// isSoleAdopter reports whether the set has adopted an object that no other set manages, not even one that has no binding.
func (p *planner) isSoleAdopter(entry *addonsv1.AppliedObject) bool {
	if !entry.Adopted {
		return false
	}
	resource, _ := p.findResource(entry)
	if state, known := p.lookupLiveState(entry, resource); known && !state.NotFound {
		return !state.HasOtherSetManager(p.desired.Set.FieldManager())
	}
	return entry.HasRootOwner
}

func (p *planner) needsRootOwner() bool {
	if !p.desired.Spec.RootOwner || p.desired.Uninstall || p.desired.DependencyBlock != nil {
		return false
	}
	lacksReference := func(entry *addonsv1.AppliedObject) bool {
		return !entry.HasRootOwner && p.shouldHaveRootOwner(KeyOf(entry))
	}
	return p.hasEntry(lacksReference) || (p.record.RootOwnerUID == "" && len(p.inventory) > 0)
}

// setRootOwnerUID records uid, which is empty if there is no root owner. References to another UID no longer count.
func (p *planner) setRootOwnerUID(uid types.UID) {
	if uid != p.record.RootOwnerUID {
		for _, entry := range p.inventory {
			entry.HasRootOwner = false
		}
	}
	p.record.RootOwnerUID = uid
}

// planOwnerReferencePatches adds references only to verifiedUID, because the garbage collector deletes an object
// whose owner does not exist.
func (p *planner) planOwnerReferencePatches(verifiedUID types.UID) []changeset.OwnerReferencePatch {
	if p.record.RootOwnerUID == "" || p.desired.Uninstall {
		return nil
	}
	var patches []changeset.OwnerReferencePatch
	for _, key := range sortedKeys(p.inventory) {
		entry, shouldHaveOwner := p.inventory[key], p.shouldHaveRootOwner(key)
		resource, served := p.findResource(entry)
		patch := changeset.OwnerReferencePatch{Target: changeset.Target{Key: key, Resource: resource}, UID: entry.UID, Sensitive: entry.Sensitive}
		switch {
		case !served:
			entry.HasRootOwner = shouldHaveOwner
		case shouldHaveOwner && !entry.HasRootOwner && verifiedUID != "":
			patch.RootOwnerUID = verifiedUID
			patches = append(patches, patch)
		case !shouldHaveOwner && entry.HasRootOwner:
			patches = append(patches, patch)
		}
	}
	return patches
}

// ShouldDeleteRootOwner reports whether the root owner is no longer needed and owns no object.
func (f *FinalPhase) ShouldDeleteRootOwner() bool {
	p := f.planner
	if slices.ContainsFunc(p.peers, func(peer *peerState) bool { return p.isTwin(peer) && peer.hasRootOwner }) {
		return false
	}
	if p.desired.Uninstall {
		return len(p.inventory) == 0 && (p.record.RootOwnerUID != "" || p.desired.Spec.RootOwner)
	}
	return !p.desired.Spec.RootOwner && p.record.RootOwnerUID != "" &&
		!p.hasEntry(func(entry *addonsv1.AppliedObject) bool { return entry.HasRootOwner })
}

// RecordRootOwnerDeleted records that the root owner no longer exists.
func (f *FinalPhase) RecordRootOwnerDeleted() { f.planner.setRootOwnerUID("") }
