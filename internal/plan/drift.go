package plan

import (
	"cmp"
	"slices"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
)

// Drift is a difference between an applied object and its live state.
type Drift struct {
	// Description is a sentence about the object, for status and logs.
	Description string
	// Manager is the field manager that last wrote the object. It is empty if that is unknown, as after a delete.
	Manager string
	// IgnoreRule is the entry of spec.ignoreDifferences that would accept the drift, if there is one.
	IgnoreRule string
}

func (p *planner) watchesDrift(source *sourceState) bool {
	return !source.isApplyOnce && p.desired.Spec.Drift != addonsv1.DriftIgnore
}

// planRepair adds a write, or an issue, for an applied object that has drifted.
func (p *planner) planRepair(desired *desiredObject, entry *addonsv1.AppliedObject) {
	if !p.watchesDrift(desired.source) {
		return
	}
	key := desired.target.Key
	state, known := p.lookupLiveState(entry, desired.target.Resource)
	if latest := p.previousVerifications[key].latest; latest != nil {
		if latest.Err != nil {
			// The caller reports the error.
			return
		}
		state, known = latest.State, true
	}
	if !known {
		p.driftCheckPending = true
		return
	}
	entry.PruneProtected = entry.PruneProtected || state.PruneDisabled
	drift, known := p.detectDrift(desired, entry, state)
	if drift == nil {
		p.driftCheckPending = p.driftCheckPending || !known
		return
	}
	if p.desired.Spec.Drift == addonsv1.DriftReport {
		p.addFailure(addonsv1.DriftedReason, key.String()+": "+drift.Description)
		return
	}
	if conflict := p.findConflict(desired); conflict != nil {
		p.addIssue(*conflict)
		return
	}
	desired.notApplied = true
	p.repairs[key] = *drift
	p.writes = append(p.writes, p.newWrite(desired, entry))
}

// detectDrift returns nil if there is no drift. known is false if the object must be compared first.
func (p *planner) detectDrift(desired *desiredObject, entry *addonsv1.AppliedObject, state live.State) (drift *Drift, known bool) {
	switch {
	case (state.NotFound || state.Terminating) && entry.Expires:
		return nil, true
	case state.NotFound:
		return &Drift{Description: "the object was deleted, or has lost the label " + addonsv1.ManagedLabel}, true
	case state.Terminating:
		return &Drift{Description: desired.object.Redact(state.DescribeTermination())}, true
	case state.UID != entry.UID:
		return &Drift{Description: "the object was replaced by " + cmp.Or(state.LastEditor, "another object"), Manager: state.LastEditor}, true
	case isWrittenBySet(entry) && entry.FieldsDigest != untrackedFields && state.FindManager(p.desired.Set.FieldManager()).Name == "":
		// Without its entry, the set could not remove a field or prune the object.
		return &Drift{Description: "the object was changed, and the set manages none of its fields", Manager: state.LastEditor}, true
	}
	return p.verifyValues(desired, entry, state)
}

func isAutoscaled(state live.State) bool {
	return slices.Contains(state.ExternallyManagedPaths, live.ReplicasPath)
}

// recordAutoscaler notes an autoscaler while managedFields still show it.
func (p *planner) recordAutoscaler(desired *desiredObject, entry *addonsv1.AppliedObject) {
	if state, known := p.lookupLiveState(entry, desired.target.Resource); known && state.UID == entry.UID && isAutoscaled(state) {
		entry.Autoscaled = true
	}
}

// wasAutoscaled also counts replicas that the manifest has and its last write omitted.
func (p *planner) wasAutoscaled(desired *desiredObject, entry *addonsv1.AppliedObject) bool {
	return entry.Autoscaled || (isWrittenBySet(entry) && p.isSameHash(entry.Hash, desired.object.Hash) &&
		!slices.Contains(entry.TransferablePaths, live.ReplicasPath) && desired.object.ContainsText(`"replicas"`))
}

// selectWatchScope returns the watch that covers an object. One that the set has not written lacks the managed label,
// and is watched by name.
func selectWatchScope(entry *addonsv1.AppliedObject, resource live.Resource) live.WatchScope {
	if !isWrittenBySet(entry) {
		return live.WatchScope{Resource: resource, Namespace: entry.Namespace, Name: entry.Name}
	}
	return live.WatchScope{Resource: resource}
}

// lookupLiveState returns the newer of the watched state and the response to this plan's write.
func (p *planner) lookupLiveState(entry *addonsv1.AppliedObject, resource live.Resource) (state live.State, known bool) {
	state, known = p.cluster.Lookup(selectWatchScope(entry, resource), entry.Namespace, entry.Name)
	if written, found := p.writtenStates[KeyOf(entry)]; found && (!known || !state.IsNewerThan(written.ResourceVersion)) {
		return written, true
	}
	return state, known
}
