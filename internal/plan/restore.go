package plan

import (
	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// reconcileOlderRecord handles a workload cluster whose copy of the record is older than the binding's, as it is after
// a restore from a backup. The copy can also be older only because its update failed, so each step but the one for
// ApplyOnce does no harm in that case.
func (p *planner) reconcileOlderRecord() {
	older := p.desired.OlderRecord
	// A copy that is newer than any confirmed one may be from an earlier set or bundle of the same name.
	if older == nil || older.Sequence > p.record.ConfirmedSequence {
		return
	}
	p.olderInventory = indexInventory(older.Objects)
	isRestored := older.Sequence < p.record.ConfirmedSequence
	for key, entry := range p.inventory {
		olderEntry, desired := p.olderInventory[key], p.objects[key]
		switch {
		case desired == nil || entry.Hash == "" || (olderEntry != nil && olderEntry.UID == entry.UID):
		case desired.source.isApplyOnce:
			entry.Lost = entry.Lost || isRestored
		case olderEntry != nil && p.watchesDrift(desired.source) && p.desired.Spec.Drift != addonsv1.DriftReport:
			// Only the older record knows who created the instance that may be back, and this sync overwrites it.
			entry.ApplyPending = true
		}
	}
	for key, olderEntry := range p.olderInventory {
		source := p.findSource(olderEntry.Source)
		if p.inventory[key] == nil && p.objects[key] == nil && olderEntry.FieldsDigest != "" && (source == nil || !source.isApplyOnce) {
			// It was removed after the backup, so it is stale again. It may have been retained on purpose.
			olderEntry.PruneProtected = olderEntry.PruneProtected || older.Sequence <= p.record.ReleasedAfter
			p.inventory[key] = olderEntry
		}
	}
}

// planLostObject adds the write that creates an ApplyOnce object again, unless it exists.
func (p *planner) planLostObject(desired *desiredObject, entry *addonsv1.AppliedObject) {
	desired.notApplied = true
	if p.desired.DependencyBlock != nil {
		p.addIssue(*p.desired.DependencyBlock)
		return
	}
	write := p.newWrite(desired, entry)
	write.CreateOnly, write.NeedsLiveRead, write.Live = true, true, nil
	p.writes = append(p.writes, write)
}
