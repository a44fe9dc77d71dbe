package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/retry"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// pausedByMigration is the value of the paused annotation that a migration sets. Any other value was set by a user,
// and is copied to the new set.
const pausedByMigration = "resourceset-migration"

// pauseOldSet sets the paused annotation on oldSet, unless it is already paused.
func (m Migrator) pauseOldSet(ctx context.Context, oldSet *upstreamv1.ClusterResourceSet) error {
	if management.IsPaused(oldSet) {
		return nil
	}
	return errors.Wrap(m.patchPausedAnnotation(ctx, oldSet, `"`+pausedByMigration+`"`), "failed to pause the ClusterResourceSet")
}

// waitUntilPaused waits until Cluster API reports the Paused condition on oldSet, and refreshes oldSet.
func (m Migrator) waitUntilPaused(ctx context.Context, oldSet *upstreamv1.ClusterResourceSet) error {
	err := retry.Poll(ctx, func(ctx context.Context) (bool, error) {
		err := m.Client.Get(ctx, client.ObjectKeyFromObject(oldSet), oldSet)
		return err == nil && meta.IsStatusConditionTrue(oldSet.Status.Conditions, clusterv1.PausedCondition), err
	})
	return errors.Wrap(err, "Cluster API's controller has not confirmed the pause")
}

func (m Migrator) patchPausedAnnotation(ctx context.Context, oldSet *upstreamv1.ClusterResourceSet, jsonValue string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, clusterv1.PausedAnnotation, jsonValue)
	return errors.WithStack(m.Client.Patch(ctx, oldSet, client.RawPatch(types.MergePatchType, patch)))
}

// removeSourceOwnerReferences removes oldSet from the owners of its sources, so that they are not garbage collected.
func (m Migrator) removeSourceOwnerReferences(ctx context.Context, oldSet *upstreamv1.ClusterResourceSet) error {
	for _, resource := range oldSet.Spec.Resources {
		id := source.ID{Kind: resource.Kind, Namespace: oldSet.Namespace, Name: resource.Name}
		err := retry.OnConflict(func() error {
			metadata := id.NewMetadata()
			if err := m.Client.Get(ctx, id.ObjectKey(), metadata); err != nil {
				return err
			}
			before := metadata.DeepCopy()
			metadata.OwnerReferences = slices.DeleteFunc(metadata.OwnerReferences, func(owner metav1.OwnerReference) bool {
				return owner.Kind == upstreamKind && owner.Name == oldSet.Name
			})
			if slices.ContainsFunc(metadata.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == upstreamKind }) {
				m.Report(id.String() + " is owned by another ClusterResourceSet too, and would be deleted with it: migrate that one as well")
			}
			return m.Client.Patch(ctx, metadata, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
		})
		if client.IgnoreNotFound(err) != nil {
			return errors.Wrapf(err, "failed to remove the owner reference from %s", id)
		}
	}
	return nil
}

// deleteOldSet deletes oldSet and orphans its remaining dependents, such as a source that it no longer lists.
// It unpauses oldSet only after the delete, when Cluster API can do nothing but finalize it.
func (m Migrator) deleteOldSet(ctx context.Context, oldSet *upstreamv1.ClusterResourceSet) error {
	err := m.Client.Delete(ctx, oldSet, client.PropagationPolicy(metav1.DeletePropagationOrphan), client.Preconditions{UID: &oldSet.UID})
	if err == nil {
		err = m.patchPausedAnnotation(ctx, oldSet, "null")
	}
	return errors.Wrap(client.IgnoreNotFound(err), "failed to delete the ClusterResourceSet")
}

// deleteAndWait deletes oldSet and waits until it no longer exists.
func (m Migrator) deleteAndWait(ctx context.Context, oldSet *upstreamv1.ClusterResourceSet) error {
	if err := m.deleteOldSet(ctx, oldSet); err != nil {
		return err
	}
	err := retry.Poll(ctx, func(ctx context.Context) (bool, error) {
		err := m.Client.Get(ctx, client.ObjectKeyFromObject(oldSet), oldSet)
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	})
	return errors.Wrap(err, "the ResourceSet has taken over, but the ClusterResourceSet still has finalizers")
}
