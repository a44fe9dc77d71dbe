package apply

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// removalStage orders removals so that each object is deleted before the objects that its deletion depends on.
type removalStage int

const (
	// stageAdmission is first, because an unavailable webhook blocks deletes.
	stageAdmission removalStage = iota
	// stageCustomResources runs while the controllers that remove their finalizers still exist.
	stageCustomResources
	// stageWorkloads runs while their RBAC objects and configuration still exist.
	stageWorkloads
	stageOtherBuiltIns
	stageCRDs
	stageNamespaces
	removalStageCount
)

func getRemovalStage(key manifest.Key) removalStage {
	switch kind := key.GroupKind(); {
	case manifest.IsAdmission(kind):
		return stageAdmission
	case !manifest.IsBuiltIn(kind):
		return stageCustomResources
	case manifest.IsWorkload(kind), manifest.IsAPIService(kind):
		return stageWorkloads
	case manifest.IsCRD(kind):
		return stageCRDs
	case manifest.IsNamespace(kind):
		return stageNamespaces
	}
	return stageOtherBuiltIns
}

// RemoveObjects deletes or releases each object in removals, and returns the results in the same order. It does not
// modify an object whose UID is in retainedUIDs, which is still desired under another key.
func (a *Applier) RemoveObjects(ctx context.Context, removals []changeset.Removal, retainedUIDs sets.Set[types.UID]) []changeset.Result {
	return runRemovalStages(removals, func(removal changeset.Removal) changeset.Result {
		result := a.removeObject(ctx, removal, retainedUIDs)
		a.notifyObserver(ctx, removal.Target, result)
		return result
	})
}

// runRemovalStages calls remove for removals, stage by stage and concurrently within a stage. A delete that fails or
// is still in progress blocks the deletes of all later stages. Delete is cleared on a Namespace or CRD that has a
// child that was retained.
func runRemovalStages(removals []changeset.Removal, remove func(changeset.Removal) changeset.Result) []changeset.Result {
	results := make([]changeset.Result, len(removals))
	var blockingKey *manifest.Key
	var retainedKeys []manifest.Key
	for stage := range removalStageCount {
		runConcurrently(len(removals), func(i int) {
			switch removal := removals[i]; {
			case getRemovalStage(removal.Key) != stage:
			case blockingKey != nil && removal.Delete:
				results[i].Err = newApplyError(changeset.Blocked, "the deletion is waiting for %s to be deleted", *blockingKey)
			default:
				removal.Delete = removal.Delete && !removal.Children.HasAny(retainedKeys...)
				results[i] = remove(removal)
			}
		})
		for i, result := range results {
			deletePending := result.Err != nil && removals[i].Delete
			if deletePending && blockingKey == nil {
				blockingKey = &removals[i].Key
			}
			if !deletePending && result.Action != changeset.Deleted && getRemovalStage(removals[i].Key) == stage {
				retainedKeys = append(retainedKeys, removals[i].Key)
			}
		}
	}
	return results
}

// removeObject deletes or releases one object. An object that does not exist counts as Deleted.
func (a *Applier) removeObject(ctx context.Context, removal changeset.Removal, retainedUIDs sets.Set[types.UID]) changeset.Result {
	if removal.NextManager == a.FieldManager {
		return changeset.Result{Action: changeset.Released}
	}
	var toDelete *metav1.ObjectMeta
	action := changeset.Deleted
	err := a.getAndPatchMetadata(ctx, removal.Target, func(meta *metav1.ObjectMeta) (*metadataPatch, error) {
		state, err := live.StateFromMetadata(meta)
		if err != nil {
			return nil, err
		}
		action = selectRemovalAction(removal, state, a.FieldManager, retainedUIDs)
		switch action {
		case changeset.Deleted:
			toDelete = meta
			return nil, nil
		case changeset.Released:
			return newReleasePatch(meta, a.FieldManager, removal.NextManager)
		default:
			return nil, nil
		}
	})
	if err == nil && toDelete != nil {
		err = a.deleteAndConfirm(ctx, removal.Target, toDelete)
	}
	if err != nil {
		return changeset.Result{Err: classifyError(err, selectRedactor(removal.Sensitive))}
	}
	if action == changeset.Released {
		a.logWrite(ctx, "Released object", removal.Target, action)
	}
	return changeset.Result{Action: action}
}

// selectRemovalAction returns Deleted, Released or Unchanged for an existing object.
func selectRemovalAction(removal changeset.Removal, state live.State, manager string, retainedUIDs sets.Set[types.UID]) changeset.Action {
	switch {
	case retainedUIDs.Has(state.UID):
		return changeset.Unchanged
	case removal.Delete && !state.PruneDisabled && isCreatedBy(removal.UID, removal.Created, state, manager) && isSoleSetManager(removal, state, manager):
		return changeset.Deleted
	}
	return changeset.Released
}

// isCreatedBy reports whether there is evidence that manager created the object with state.UID. The inventory is the
// evidence if recordedUID is that UID, and managedFields are otherwise.
func isCreatedBy(recordedUID types.UID, recordedAsCreated bool, state live.State, manager string) bool {
	if state.UID == recordedUID {
		return recordedAsCreated
	}
	return state.CreatedBy(manager)
}

// isSoleSetManager reports whether manager still manages the object, and no other set does.
func isSoleSetManager(removal changeset.Removal, state live.State, manager string) bool {
	return (removal.NeverWritten || state.FindManager(manager).Name != "") && !state.HasOtherSetManager(manager)
}

// deleteAndConfirm deletes the object unless it is already terminating. It returns a Waiting error if the object
// still exists afterwards.
func (a *Applier) deleteAndConfirm(ctx context.Context, target changeset.Target, meta *metav1.ObjectMeta) error {
	if meta.DeletionTimestamp == nil {
		confirmed, err := a.deleteObject(ctx, target, meta.UID, metav1.DeletePropagationBackground, reasonPrune)
		if err != nil || confirmed || a.DryRun {
			return err
		}
		// For some kinds the server returns the object even though it no longer exists.
		current, err := a.getMetadata(ctx, target)
		if err != nil || current == nil || current.UID != meta.UID {
			return err
		}
		meta = &current.ObjectMeta
	}
	if len(meta.Finalizers) > 0 {
		return newApplyError(changeset.Waiting, "the object is terminating and is blocked by finalizers %s", strings.Join(meta.Finalizers, ", "))
	}
	return newApplyError(changeset.Waiting, "the object is terminating")
}
