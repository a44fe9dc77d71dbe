package plan

import (
	"fmt"
	"slices"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/merge"
)

// planObject adds the write, if any, that one desired object needs.
func (p *planner) planObject(desired *desiredObject) {
	entry := p.inventory[desired.target.Key]
	if entry != nil {
		p.peers.shareCreatedFlag(entry)
		// The prune annotation takes effect at once, even if this manifest is never written.
		entry.PruneProtected = entry.PruneProtected || live.HasPruneDisabled(desired.object.Annotations)
		entry.Sensitive = entry.Sensitive || desired.object.Sensitive
	}
	switch {
	case entry != nil && entry.Lost && desired.source.isApplyOnce && !entry.ApplyPending:
		p.planLostObject(desired, entry)
	case desired.source.appliedOnce && !p.returnsToSource(desired, entry):
		if entry != nil && p.findSource(entry.Source) == nil {
			entry.Source = desired.source.name
		}
		if entry != nil {
			entry.FromEarlierSet = false
		}
	case p.needsApply(desired, entry):
		desired.notApplied = true
		p.planContentChange(desired, entry)
	default:
		entry.Source, entry.FromEarlierSet = desired.source.name, false
		entry.Differs = desired.source.isApplyOnce && (entry.Differs || !p.isSameHash(entry.Hash, desired.object.Hash))
		p.recordAutoscaler(desired, entry)
		p.planRepair(desired, entry)
	}
}

// returnsToSource reports whether another source replaced that of desired by a condition, which is false again.
func (p *planner) returnsToSource(desired *desiredObject, entry *addonsv1.AppliedObject) bool {
	if entry == nil {
		return false
	}
	_, isSkipped := p.desired.findSkippedSource(entry.Source)
	return isSkipped && p.needsApply(desired, entry)
}

// needsApply reports whether the inventory shows that the cluster lacks the desired content. entry may be nil.
func (p *planner) needsApply(desired *desiredObject, entry *addonsv1.AppliedObject) bool {
	if entry == nil || entry.ApplyPending {
		return true
	}
	hashChanged := !p.isSameHash(entry.Hash, desired.object.Hash)
	if desired.source.isApplyOnce {
		// A source that replaces another one takes over the objects that the other one wrote.
		return hashChanged && entry.FieldsDigest != "" && !entry.FromEarlierSet && p.findSource(entry.Source) == nil
	}
	// An object that already existed when ApplyOnce ran has the hash, but was never written.
	neverWritten := entry.FieldsDigest == "" && len(entry.Takeovers) == 0
	return hashChanged || neverWritten
}

// planContentChange adds the write for a new or changed manifest, and marks the entry as the intent to write.
func (p *planner) planContentChange(desired *desiredObject, entry *addonsv1.AppliedObject) {
	if p.desired.DependencyBlock != nil {
		p.addIssue(*p.desired.DependencyBlock)
		return
	}
	if desired.source.isHeld && (entry == nil || !p.isSameHash(entry.Hash, desired.object.Hash)) {
		return
	}
	if conflict := p.findConflict(desired); conflict != nil {
		p.addIssue(*conflict)
		return
	}
	key, source := desired.target.Key, desired.source
	mayHaveBeenWritten := entry != nil && entry.ApplyPending
	if entry == nil {
		entry = NewEntry(key, source.name, desired.object)
		p.inventory[key] = entry
	}
	p.recordTakeovers(entry)
	entry.Source, entry.ApplyPending = source.name, true
	// Until the write is known to have succeeded, either the old or the new manifest may protect the object.
	entry.PruneProtected = entry.PruneProtected || live.IsPruneProtected(key.GroupKind(), desired.object.Annotations)

	write := p.newWrite(desired, entry)
	write.NeedsLiveRead = write.NeedsLiveRead || mayHaveBeenWritten
	isReapply := source.record != nil && source.record.ApplyPending
	write.CreateOnly = source.isApplyOnce && !isReapply && entry.Hash == "" && len(entry.Takeovers) == 0
	p.writes = append(p.writes, write)
}

func (p *planner) newWrite(desired *desiredObject, entry *addonsv1.AppliedObject) changeset.Write {
	key := desired.target.Key
	write := changeset.Write{
		Target: desired.target, Object: desired.object, Policy: p.newMergePolicy(desired, entry), UID: entry.UID, Created: entry.Created,
		WasAutoscaled:  p.wasAutoscaled(desired, entry),
		PruneProtected: manifest.IsStateful(key.GroupKind()) || live.HasPruneDisabled(desired.object.Annotations),
	}
	// NotFound is not passed on: the object may exist and only lack the label that the watch selects.
	state, known := p.lookupLiveState(entry, desired.target.Resource)
	if known && !state.NotFound {
		write.Live = &state
	}
	// A peer may have created the object without recording it yet. So may a repair, which stores no intent.
	write.NeedsLiveRead = p.peers.findOwningPeer(key) != nil || (!known && entry.UID != "" && p.watchesDrift(desired.source))
	for _, takeover := range entry.Takeovers {
		write.Takeovers = append(write.Takeovers, changeset.FieldTakeover(takeover))
	}
	return write
}

func (p *planner) newMergePolicy(desired *desiredObject, entry *addonsv1.AppliedObject) merge.Policy {
	policy := merge.Policy{
		Manager: p.desired.Set.FieldManager(), Preexisting: !entry.Created, FirstWrite: entry.Hash == "" || !isWrittenBySet(entry),
		Ignore: p.selectIgnoreRule(desired), CededPaths: entry.CededPaths,
	}
	if !p.isSameHash(entry.Hash, desired.object.Hash) && isWrittenBySet(entry) {
		policy.FieldsDigest = entry.FieldsDigest
	}
	for peer := range p.peers.entriesFor(desired.target.Key) {
		if !p.isTwin(peer) {
			policy.PeerManagers = append(policy.PeerManagers, peer.set.FieldManager())
		}
	}
	for _, takeover := range entry.Takeovers {
		policy.PreviousManagers = append(policy.PreviousManagers, takeover.Manager)
	}
	return policy
}

func (p *planner) selectIgnoreRule(desired *desiredObject) merge.IgnoreRule {
	return p.desired.IgnoreRules.SelectFields(desired.object, p.desired.Spec.DefaultNamespace)
}

// findConflict returns an issue if a peer owns the object and specifies different content for it.
func (p *planner) findConflict(desired *desiredObject) *Issue {
	key, hash := desired.target.Key, desired.object.Hash
	for peer, peerEntry := range p.peers.entriesFor(key) {
		peerHash, peerSpecifiesObject := peer.getDesiredObjects().Hashes[key]
		if peerSpecifiesObject && !p.isSameHash(peerHash, hash) && !p.isSameHash(peerEntry.Hash, hash) {
			return &Issue{Reason: addonsv1.ConflictReason, Failed: true, Message: fmt.Sprintf(
				"%s: %s and %s specify different content; %[3]s owns the object, so it is not changed", key, p.desired.Set, peer.name)}
		}
	}
	return nil
}

// recordTakeovers lists in entry the field managers of the peers that own the object and no longer specify it.
// The list is stored with the intent, so those peers can release the object from then on.
func (p *planner) recordTakeovers(entry *addonsv1.AppliedObject) {
	key := KeyOf(entry)
	for peer, peerEntry := range p.peers.entriesFor(key) {
		if entry.UID == "" {
			entry.UID, entry.Created = peerEntry.UID, peerEntry.Created
		}
		if _, peerSpecifiesObject := peer.getDesiredObjects().Hashes[key]; peerSpecifiesObject || p.isTwin(peer) {
			continue
		}
		manager := peer.set.FieldManager()
		managers := []addonsv1.FieldTakeover{{Manager: manager}, {Manager: changeset.RootOwnerManager(manager)}}
		for _, takeover := range slices.Concat(managers, peerEntry.Takeovers) {
			if !slices.Contains(entry.Takeovers, takeover) {
				entry.Takeovers = append(slices.Clip(entry.Takeovers), takeover)
			}
		}
	}
}
