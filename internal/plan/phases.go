package plan

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// ApplyPhase creates and updates objects.
type ApplyPhase struct {
	planner *planner
	// Comparisons are the objects whose drift is unknown. The caller should compare them, and plan again.
	Comparisons []changeset.Write
	// Writes are the operations to execute. The caller may set their SkipReason and Live.
	Writes []changeset.Write
	// Repairs has the drift that a write reverts, for each write that is not a change of content.
	Repairs map[manifest.Key]Drift
	// Unserved lists the objects whose kind or version the cluster does not serve.
	Unserved []UnservedObject
}

// UnresolvedPeers lists the indexes in Input.Peers of the peers whose Desired is nil and is needed before PlanRemovals.
// The caller must set those and plan again.
func (a *ApplyPhase) UnresolvedPeers() []int {
	p := a.planner
	hasDependent := slices.ContainsFunc(p.peers, func(peer *peerState) bool { return peer.isDependent })
	needsAll := p.desired.Spec.RootOwner || (hasDependent && p.hasStaleObjects())
	var indexes []int
	for i, peer := range p.peers {
		if peer.desired == nil && (needsAll || peer.assumed != nil) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// AffectedObjects has the hash of each object that a plan may write, and an empty string for each that it may remove.
type AffectedObjects map[manifest.Key]string

// ListAffectedObjects returns the objects that must be locked.
func (a *ApplyPhase) ListAffectedObjects() AffectedObjects {
	objects := AffectedObjects{}
	for _, key := range a.planner.listStaleKeys() {
		objects[key] = ""
	}
	for _, write := range a.Writes {
		objects[write.Key] = write.Object.Hash
	}
	return objects
}

// BuildIntent returns the record that must be stored before any write is sent. It includes what the Live state of
// each write shows about earlier writes whose responses were lost.
func (a *ApplyPhase) BuildIntent(now time.Time) addonsv1.Record {
	for i, write := range a.Writes {
		if write.Object.Expires {
			a.planner.guardJobWrite(&a.Writes[i], now)
		}
		a.planner.recordLiveState(write)
		entry := a.planner.inventory[write.Key]
		a.Writes[i].UID, a.Writes[i].Created = entry.UID, entry.Created
	}
	return a.planner.buildRecord()
}

// RecordApplyResults takes one result for each of Writes, and returns the next phase.
func (a *ApplyPhase) RecordApplyResults(results []changeset.Result, now metav1.Time) *OwnerPhase {
	p := a.planner
	for i, result := range results {
		if result.Err == nil {
			p.recordWrite(a.Writes[i], result)
		} else if a.Writes[i].Object.Expires {
			p.recordJobWriteError(a.Writes[i], result.Err)
		}
	}
	for _, source := range p.sources {
		p.recordSourceResult(source, now)
	}
	return &OwnerPhase{planner: p}
}

// OwnerPhase adds and removes owner references to the root owner.
type OwnerPhase struct {
	planner *planner
	// verifiedUID is the root owner's UID if it was seen to exist in this phase.
	verifiedUID types.UID
	patches     []changeset.OwnerReferencePatch
}

// NeedsRootOwner reports whether the caller must ensure that the root owner exists, and call RecordRootOwner.
func (o *OwnerPhase) NeedsRootOwner() bool { return o.planner.needsRootOwner() }

// RecordRootOwner takes the root owner's UID, and returns the record that must be stored before any patch is sent.
// Otherwise a crash could leave objects owned by a root owner that no record mentions.
func (o *OwnerPhase) RecordRootOwner(uid types.UID) addonsv1.Record {
	o.verifiedUID = uid
	o.planner.setRootOwnerUID(uid)
	return o.planner.buildRecord()
}

// PlanPatches returns the operations to execute.
func (o *OwnerPhase) PlanPatches() []changeset.OwnerReferencePatch {
	o.patches = o.planner.planOwnerReferencePatches(o.verifiedUID)
	return o.patches
}

// RecordPatchResults takes one result for each patch, or nil if none was sent, and returns the next phase.
func (o *OwnerPhase) RecordPatchResults(results []changeset.Result) *PrunePhase {
	p := o.planner
	for i, result := range results {
		if result.Err == nil {
			p.inventory[o.patches[i].Key].HasRootOwner = o.patches[i].RootOwnerUID != ""
		}
	}
	return &PrunePhase{planner: p}
}

// PrunePhase deletes or releases the stale objects: those in the inventory that no source contains.
type PrunePhase struct {
	planner  *planner
	removals []changeset.Removal
}

// CheckPreconditions reports whether there are stale objects, and nothing that prevents their removal.
func (r *PrunePhase) CheckPreconditions() bool { return r.planner.checkPrunePreconditions() }

// Removals is the work of a PrunePhase.
type Removals struct {
	Operations []changeset.Removal
	// RetainedUIDs identifies the objects that stay in some inventory, possibly under another API group or name.
	RetainedUIDs sets.Set[types.UID]
	// WaitsForAPIService is true if a removal is postponed until an aggregated API server is available.
	WaitsForAPIService bool
}

// PlanRemovals returns the operations to execute, which are none if CheckPreconditions is false. The caller must refresh
// discovery first: a 404 shows that an object is deleted only if the request went to the path where its kind is served now.
//
// peers is Input.Peers, all resolved as late as possible, since a peer may be about to take a stale object over.
// Nothing is deleted if one is unresolved.
func (r *PrunePhase) PlanRemovals(peers []Peer) Removals {
	if !r.CheckPreconditions() {
		return Removals{}
	}
	r.planner.peers = newPeerList(peers)
	removals := r.planner.planRemovals()
	r.removals = removals.Operations
	return removals
}

// RecordRemovalResults takes one result for each removal, and returns the next phase.
func (r *PrunePhase) RecordRemovalResults(results []changeset.Result) *FinalPhase {
	for i, result := range results {
		if result.Err == nil {
			r.planner.recordRemoval(r.removals[i].Key, result.Action)
		}
	}
	return &FinalPhase{planner: r.planner}
}

// FinalPhase has the steps that do not depend on each other: root owner deletion, the retry of dropped fields, and
// health assessment. Summarize reflects those that have run.
type FinalPhase struct {
	planner *planner
}

// Summary is the result of a plan.
type Summary struct {
	// Record is the record to store.
	Record addonsv1.Record
	// Issues are those that the planner found. The errors of operations are not among them.
	Issues []Issue
	// DroppedFields lists the unknown fields that were omitted from writes.
	DroppedFields []string
	// Warnings describe manifests that are not applied as their author may expect.
	Warnings []string
	// Verifications is an input of the next plan.
	Verifications Verifications
	// OutdatedSources lists the ApplyOnce sources that have changed since they were applied.
	OutdatedSources []string
	// DifferingObjects lists the objects that ApplyOnce found with other content.
	DifferingObjects []string
	// AwaitsAdmission is true if a change of an input whose name varies by cluster is waiting for the rollout.
	AwaitsAdmission bool
	// WorkloadDigest changes with the applied content of the objects that have health.
	WorkloadDigest string
	// DriftCheckPending is true if a watch has not reported on an applied object yet.
	DriftCheckPending bool
	// HasStaleObjects is true if the inventory still has objects that no source contains.
	HasStaleObjects bool
}

// Summarize returns the result of the plan.
func (f *FinalPhase) Summarize() Summary {
	p := f.planner
	record, warnings := p.buildRecord(), slices.Clone(p.warnings)
	var differingObjects []string
	for i, entry := range record.Objects {
		key := KeyOf(&record.Objects[i])
		if entry.Differs {
			differingObjects = append(differingObjects, key.String())
		}
		for _, warning := range entry.Warnings {
			warnings = append(warnings, key.String()+": "+warning)
		}
	}
	return Summary{
		Record:            record,
		DifferingObjects:  differingObjects,
		AwaitsAdmission:   slices.ContainsFunc(p.sources, func(source *sourceState) bool { return source.isHeld }),
		WorkloadDigest:    p.digestWorkloads(record),
		Issues:            p.issues,
		Warnings:          slices.Compact(slices.Sorted(slices.Values(warnings))),
		Verifications:     p.verifications,
		DroppedFields:     p.listDroppedFields(),
		OutdatedSources:   p.listOutdatedSources(),
		DriftCheckPending: p.driftCheckPending,
		HasStaleObjects:   p.hasStaleObjects(),
	}
}
