package controllers

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
)

const (
	// moveGracePeriod is how long clusterctl has to remove the finalizer itself. It retries if it finds it removed.
	moveGracePeriod = 10 * time.Second
	// bindingPollInterval is how often a set that waits for running binding reconciles checks on them.
	bindingPollInterval = 50 * time.Millisecond
)

// reconcileFinalizer adds the finalizer, and removes it once the set has no bindings. done is true if the rest of the
// reconcile must be skipped.
func (r *ResourceSetReconciler) reconcileFinalizer(ctx context.Context, s *setScope) (done bool, err error) {
	deletionTime, isBeingMoved := s.set.GetDeletionTimestamp(), management.IsBeingMoved(s.set)
	switch {
	case isBeingMoved && deletionTime != nil:
		if remaining := moveGracePeriod - time.Since(deletionTime.Time); remaining > 0 {
			s.requeueAfter(remaining)
			return true, nil
		}
		return true, r.patchFinalizer(ctx, s, controllerutil.RemoveFinalizer)
	case isBeingMoved || management.IsPaused(s.set):
		return isBeingMoved, nil
	case deletionTime == nil:
		return false, r.patchFinalizer(ctx, s, controllerutil.AddFinalizer)
	}
	return r.reconcileDelete(ctx, s)
}

// reconcileDelete deletes the history and removes the finalizer, once the binding reconciler has deleted every binding.
func (r *ResourceSetReconciler) reconcileDelete(ctx context.Context, s *setScope) (done bool, err error) {
	key := management.KeyOfSet(s.set)
	if r.shared.locks.hasRunningReconcile(key) {
		s.requeueAfter(bindingPollInterval)
		return false, nil
	}
	if len(r.shared.bindings.KeysForSet(key)) > 0 {
		return false, nil
	}
	if hasUncached, err := r.apiReader.HasUncachedBindings(ctx, key); hasUncached || err != nil {
		s.requeueAfter(time.Second)
		return false, err
	}
	if err := r.newHistoryStore(s).GarbageCollect(ctx, nil); err != nil {
		return true, err
	}
	return true, r.patchFinalizer(ctx, s, controllerutil.RemoveFinalizer)
}

// patchFinalizer applies update, which is AddFinalizer or RemoveFinalizer, to the set.
func (r *ResourceSetReconciler) patchFinalizer(ctx context.Context, s *setScope, update func(client.Object, string) bool) error {
	updated := s.copySet()
	if !update(updated, addonsv1.Finalizer) {
		return nil
	}
	err := r.client.Patch(ctx, updated, client.MergeFromWithOptions(s.set, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) {
		// The event for the newer version enqueues another reconcile.
		return nil
	}
	return errors.Wrap(client.IgnoreNotFound(err), "failed to patch the finalizer")
}

// wasDeletedWithoutFinalizer reports whether the finalizer failed to delay the deletion of a set, given its last
// version. The API server checks finalizers only when a delete begins, and misses one that is added before it ends.
func wasDeletedWithoutFinalizer(last addonsv1.Set) bool {
	return last.GetDeletionTimestamp() == nil && slices.Contains(last.GetFinalizers(), addonsv1.Finalizer) && !management.IsBeingMoved(last)
}

// reconcileNotFound drops the in-memory state of a set that is deleted or belongs to another shard. A set stays in
// deletedWithoutFinalizer until its last binding is deleted.
func (r *ResourceSetReconciler) reconcileNotFound(key management.SetKey) ctrl.Result {
	r.states.delete(key)
	r.shared.templates.Forget(key)
	r.shared.metrics.deleteSet(key)
	switch {
	case !r.shared.deletedWithoutFinalizer.has(key):
	case r.shared.locks.hasRunningReconcile(key):
		return ctrl.Result{RequeueAfter: bindingPollInterval}
	case len(r.shared.bindings.KeysForSet(key)) == 0:
		r.shared.deletedWithoutFinalizer.delete(key)
	}
	return ctrl.Result{}
}
