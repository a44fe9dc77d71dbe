package plan

import (
	"maps"
	"slices"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// untrackedFields is the FieldsDigest of a written object for which the server keeps no managedFields.
const untrackedFields = "none"

// maxServerWarnings limits the warnings in one record to those that status can list.
const maxServerWarnings = 20

// KeyOf returns the key of an inventory entry.
func KeyOf(entry *addonsv1.AppliedObject) manifest.Key {
	return manifest.Key{Group: entry.Group, Kind: entry.Kind, Namespace: entry.Namespace, Name: entry.Name}
}

// NewEntry returns the inventory entry for an object that has not been written yet.
func NewEntry(key manifest.Key, source string, object *manifest.Object) *addonsv1.AppliedObject {
	entry := &addonsv1.AppliedObject{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Source: source}
	recordManifestFlags(entry, object)
	return entry
}

// recordManifestFlags records the properties of object that pruning needs once its manifest is no longer available.
func recordManifestFlags(entry *addonsv1.AppliedObject, object *manifest.Object) {
	entry.PruneProtected = live.IsPruneProtected(object.Key.GroupKind(), object.Annotations)
	entry.Sensitive, entry.Expires = object.Sensitive, object.Expires
}

// recordLiveState adopts the UID of a live object that the inventory does not know, and determines who created it.
// This must precede the write, because a forced apply can erase that evidence from managedFields.
func (p *planner) recordLiveState(write changeset.Write) {
	entry, state := p.inventory[write.Key], write.Live
	if state == nil || state.NotFound || state.UID == entry.UID {
		return
	}
	created := state.CreatedBy(p.desired.Set.FieldManager()) ||
		slices.ContainsFunc(entry.Takeovers, func(takeover addonsv1.FieldTakeover) bool { return state.CreatedBy(takeover.Manager) })
	for peer, peerEntry := range p.peers.entriesFor(write.Key) {
		created = created || state.CreatedBy(peer.set.FieldManager()) || (peerEntry.Created && peerEntry.UID == state.UID)
	}
	if older := p.olderInventory[write.Key]; older != nil && older.UID == state.UID {
		created = older.Created
	}
	entry.UID, entry.Created, entry.HasRootOwner, entry.Autoscaled = state.UID, created, false, false
}

// recordAdoption derives Adopted from the current spec, so that removing adoption: Own protects the object again.
func (p *planner) recordAdoption(entry *addonsv1.AppliedObject) {
	entry.Adopted = p.desired.Spec.Adoption == addonsv1.AdoptionOwn && !entry.Created && entry.Hash != "" && entry.UID != ""
}

// isWrittenBySet is false for an object that ApplyOnce found, and for a migrated one until its first write.
func isWrittenBySet(entry *addonsv1.AppliedObject) bool {
	return entry.FieldsDigest != "" && len(entry.Takeovers) == 0
}

// recordWrite updates the inventory after a successful write.
func (p *planner) recordWrite(write changeset.Write, result changeset.Result) {
	entry := p.inventory[write.Key]
	isSameObject := entry.UID == result.State.UID
	p.recordObservations(entry, write, result)
	entry.Created = result.CreatedByManager || (entry.Created && isSameObject)
	entry.HasRootOwner = entry.HasRootOwner && isSameObject
	entry.UID, entry.Hash, entry.DroppedFields = result.State.UID, write.Object.Hash, result.DroppedFields
	entry.ApplyPending, entry.Lost, entry.Takeovers = false, false, nil
	manager := result.State.FindManager(p.desired.Set.FieldManager())
	entry.FieldsDigest, entry.TransferablePaths = manager.Digest, manager.TransferablePaths
	if manager.Digest == "" && result.Action != changeset.Unchanged {
		entry.FieldsDigest = untrackedFields
	}
	entry.Autoscaled = isAutoscaled(result.State) || (entry.Autoscaled && isSameObject && !slices.Contains(manager.TransferablePaths, live.ReplicasPath))
	p.recordAdoption(entry)
	p.recordVerifiedWrite(p.objects[write.Key], entry, result.State)
	recordManifestFlags(entry, write.Object)
	entry.PruneProtected = entry.PruneProtected || result.State.PruneDisabled
	p.objects[write.Key].notApplied = false
	p.writtenStates[write.Key] = result.State
}

// recordObservations records what only the response to a write shows. It must precede the update of entry.Hash.
func (p *planner) recordObservations(entry *addonsv1.AppliedObject, write changeset.Write, result changeset.Result) {
	isNew := entry.Hash == "" || entry.UID != result.State.UID
	entry.AwaitsStatus = (isNew || entry.AwaitsStatus) && result.State.Health.Status == live.Unreported
	entry.Differs, entry.Attempt, entry.Outcome = result.Differs, nil, ""
	entry.FromEarlierSet, entry.ReadyOnce = false, false
	if write.Object.Expires {
		entry.Outcome = getJobOutcome(result.State.Health)
	}
	p.serverWarningCount -= len(entry.Warnings)
	entry.Warnings = result.Warnings[:max(0, min(len(result.Warnings), maxServerWarnings-p.serverWarningCount))]
	p.serverWarningCount += len(entry.Warnings)
}

// recordRemoval deletes key from the inventory. If the object itself was not deleted, the Namespace or CRD that
// contains it is marked, so that no later plan deletes it by cascade.
func (p *planner) recordRemoval(key manifest.Key, action changeset.Action) {
	delete(p.inventory, key)
	if action == changeset.Deleted {
		return
	}
	p.record.ReleasedAfter = p.record.Sequence
	for parent, entry := range p.inventory {
		entry.ContainsRetainedObjects = entry.ContainsRetainedObjects || p.cascadesTo(parent, key)
	}
}

func (p *planner) buildRecord() addonsv1.Record {
	record := p.record
	record.Objects = nil
	for _, key := range sortedKeys(p.inventory) {
		record.Objects = append(record.Objects, *p.inventory[key])
	}
	if !p.desired.Uninstall {
		record.Sources = p.buildSourceRecords()
	}
	p.protectHashes(&record)
	return record
}

func (p *planner) hasEntry(matches func(*addonsv1.AppliedObject) bool) bool {
	for _, entry := range p.inventory {
		if matches(entry) {
			return true
		}
	}
	return false
}

// indexInventory returns shallow copies of the entries by key. Their slices are shared with objects, so they must be
// replaced and never modified.
func indexInventory(objects []addonsv1.AppliedObject) map[manifest.Key]*addonsv1.AppliedObject {
	objects = slices.Clone(objects)
	inventory := make(map[manifest.Key]*addonsv1.AppliedObject, len(objects))
	for i := range objects {
		inventory[KeyOf(&objects[i])] = &objects[i]
	}
	return inventory
}

func sortedKeys[V any](byKey map[manifest.Key]V) []manifest.Key {
	return slices.SortedFunc(maps.Keys(byKey), manifest.Key.Compare)
}
