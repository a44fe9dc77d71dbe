package apply

import (
	"context"
	"encoding/json"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
)

// EnsureRootOwner creates the root owner if it does not exist, and returns its UID.
func (a *Applier) EnsureRootOwner(ctx context.Context) (types.UID, *changeset.ApplyError) {
	meta, err := a.applyMetadata(ctx, changeset.RootOwnerTarget(a.FieldManager), a.FieldManager, metav1.ObjectMeta{})
	if err != nil {
		return "", classifyError(err, redactNothing)
	}
	if meta.DeletionTimestamp != nil {
		return "", newApplyError(changeset.Waiting, "the previous root owner is still terminating")
	}
	return meta.UID, nil
}

// DeleteRootOwner deletes the root owner, and orphans any objects that it still owns.
func (a *Applier) DeleteRootOwner(ctx context.Context) *changeset.ApplyError {
	target := changeset.RootOwnerTarget(a.FieldManager)
	meta, err := a.getMetadata(ctx, target)
	if err == nil && meta != nil && meta.DeletionTimestamp == nil {
		_, err = a.deleteObject(ctx, target, meta.UID, metav1.DeletePropagationOrphan, reasonRootOwner)
	}
	if err != nil {
		return classifyError(err, redactNothing)
	}
	return nil
}

// SetOwnerReferences applies patches concurrently, and returns their results in the same order. The result is
// Unchanged for an object that was deleted or has another UID.
func (a *Applier) SetOwnerReferences(ctx context.Context, patches []changeset.OwnerReferencePatch) []changeset.Result {
	results := make([]changeset.Result, len(patches))
	runConcurrently(len(patches), func(i int) { results[i] = a.setOwnerReference(ctx, patches[i]) })
	return results
}

func (a *Applier) setOwnerReference(ctx context.Context, patch changeset.OwnerReferencePatch) changeset.Result {
	// The UID keeps the apply from creating the object or changing another one of the same name.
	meta := metav1.ObjectMeta{UID: patch.UID}
	if patch.RootOwnerUID != "" {
		meta.OwnerReferences = []metav1.OwnerReference{changeset.RootOwnerReference(a.FieldManager, patch.RootOwnerUID)}
	}
	_, err := a.applyMetadata(ctx, patch.Target, changeset.RootOwnerManager(a.FieldManager), meta)
	switch {
	case err == nil:
		return changeset.Result{Action: changeset.Configured}
	case a.isDeletedOrReplaced(ctx, patch, err):
		return changeset.Result{Action: changeset.Unchanged}
	}
	return changeset.Result{Err: classifyError(err, selectRedactor(patch.Sensitive))}
}

// isDeletedOrReplaced reports whether the cause of applyErr is that no object has patch.UID any more.
func (a *Applier) isDeletedOrReplaced(ctx context.Context, patch changeset.OwnerReferencePatch, applyErr error) bool {
	if !apierrors.IsConflict(applyErr) && !apierrors.IsInvalid(applyErr) && !apierrors.IsNotFound(applyErr) {
		return false
	}
	meta, err := a.getMetadata(ctx, patch.Target)
	return err == nil && (meta == nil || meta.UID != patch.UID)
}

// applyMetadata applies an object that has only meta, and returns the resulting metadata.
func (a *Applier) applyMetadata(ctx context.Context, target changeset.Target, manager string, meta metav1.ObjectMeta) (*metav1.PartialObjectMetadata, error) {
	meta.Name = target.Key.Name
	body, err := json.Marshal(metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: target.Resource.APIVersion(), Kind: target.Resource.Kind},
		ObjectMeta: meta,
	})
	if err != nil {
		return nil, errors.WithStack(err)
	}
	response, err := a.sendMutation(ctx, newApplyRequest(target, manager, body))
	if err != nil {
		return nil, err
	}
	a.logWrite(ctx, "Applied object metadata", target, selectApplyAction(response))
	return live.DecodeMetadata(response.Body)
}
