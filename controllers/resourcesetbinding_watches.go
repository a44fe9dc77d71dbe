package controllers

import (
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/revision"
	"github.com/capi-resourceset/resourceset/internal/scheduler"
	"github.com/capi-resourceset/resourceset/internal/source"
)

func (r *ResourceSetBindingReconciler) newWatches(ctx context.Context) []informerWatch {
	watches := []informerWatch{
		newInformerWatch(ctx, &addonsv1.ResourceSetBinding{}, r.handleBindingEvent),
		newInformerWatch(ctx, &clusterv1.Cluster{}, r.handleClusterEvent),
	}
	for _, set := range listSetTypes(r.cachedReader) {
		watches = append(watches, newInformerWatch(ctx, set, r.handleSetEvent))
	}
	for _, kind := range sourceKinds {
		watches = append(watches, newInformerWatch(ctx, source.ID{Kind: kind}.NewMetadata(), r.newSourceCacheInvalidator(kind)))
	}
	if r.cachedReader.GlobalSetsEnabled {
		watches = append(watches, newInformerWatch(ctx, management.NewNamespaceMetadata(), r.handleNamespaceEvent))
	}
	return watches
}

// newSourceCacheInvalidator returns the handler for ConfigMaps or Secrets. The source cache then notifies each
// bindingSourceSubscriber and setSourceSubscriber that has read the object.
func (r *ResourceSetBindingReconciler) newSourceCacheInvalidator(kind string) func(context.Context, informerEvent[*metav1.PartialObjectMetadata]) error {
	return func(_ context.Context, event informerEvent[*metav1.PartialObjectMetadata]) error {
		resourceVersion := event.object.ResourceVersion
		if event.isDelete {
			resourceVersion = ""
		}
		r.shared.sources.Invalidate(newSourceID(kind, event.object), resourceVersion)
		return nil
	}
}

// bindingSourceSubscriber enqueues a binding when a ConfigMap or Secret that it has read changes.
type bindingSourceSubscriber struct {
	queue *scheduler.Queue[management.BindingKey]
	key   management.BindingKey
}

// OnChange ignores the rollout state, which changes for every cluster. The set reconciler enqueues the affected bindings.
func (s bindingSourceSubscriber) OnChange(id source.ID) {
	switch {
	case id == source.KubeconfigID(s.key.Cluster):
		s.queue.Add(scheduler.PriorityHigh, s.key)
	case !revision.IsRolloutState(id):
		s.queue.Add(scheduler.PriorityFanOut, s.key)
	}
}

// handleBindingEvent updates the binding cache. It ignores the events for the reconciler's own writes.
func (r *ResourceSetBindingReconciler) handleBindingEvent(_ context.Context, event informerEvent[*addonsv1.ResourceSetBinding]) error {
	if event.isDelete {
		r.shared.bindings.ObserveDeletion(event.object)
	} else if !r.shared.bindings.Observe(event.object) {
		return nil
	}
	key, priority := management.KeyOfBinding(event.object), event.priorityOrLow(scheduler.PriorityFanOut)
	r.shared.bindingQueue.Add(priority, key)
	r.enqueueSetAndPeers(event.object, priority)
	return nil
}

// enqueueSetAndPeers enqueues the set of a binding that has changed, and the other bindings of its cluster.
func (r *ResourceSetBindingReconciler) enqueueSetAndPeers(binding *addonsv1.ResourceSetBinding, priority scheduler.Priority) {
	key := management.KeyOfBinding(binding)
	r.shared.setEvents.enqueue(key.SetKey())
	peers := slices.DeleteFunc(r.shared.bindings.KeysForCluster(key.Cluster), func(other management.BindingKey) bool { return other == key })
	r.shared.bindingQueue.Add(priority, peers...)
	r.shared.bindingQueue.Add(scheduler.PriorityLow, r.shared.bindings.KeysForAliases(key.Cluster, binding.Spec.WorkloadUID)...)
}

func (r *ResourceSetBindingReconciler) handleClusterEvent(ctx context.Context, event informerEvent[*clusterv1.Cluster]) error {
	cluster, priority := client.ObjectKeyFromObject(event.object), event.priorityOrLow(scheduler.PriorityHigh)
	affectsAllSets := !event.isUpdate || hasClusterChanged(event.oldObject, event.object)
	sets, err := r.cachedReader.ListSets(ctx, cluster.Namespace)
	if err != nil {
		return err
	}
	if affectsAllSets {
		r.shared.bindingQueue.Add(priority, r.shared.bindings.KeysForCluster(cluster)...)
	}
	for _, set := range sets {
		if !affectsAllSets && !r.shared.templates.ReadsCluster(set) {
			continue
		}
		key := management.BindingKey{Set: set.Reference(), Cluster: cluster}
		// After an error the reconcile evaluates the selection again.
		if target, err := r.cachedReader.EvaluateSelection(ctx, key, set, event.object); err != nil || target.Selection == management.Selected {
			r.shared.bindingQueue.Add(priority, key)
		}
	}
	return nil
}

func (r *ResourceSetBindingReconciler) handleNamespaceEvent(ctx context.Context, event informerEvent[*metav1.PartialObjectMetadata]) error {
	if event.isInInitialList || (event.isUpdate && maps.Equal(event.oldObject.Labels, event.object.Labels)) {
		return nil
	}
	var clusters clusterv1.ClusterList
	if err := r.cachedReader.Client.List(ctx, &clusters, client.InNamespace(event.object.Name)); err != nil {
		return errors.WithStack(err)
	}
	for i := range clusters.Items {
		if err := r.handleClusterEvent(ctx, informerEvent[*clusterv1.Cluster]{object: &clusters.Items[i]}); err != nil {
			return err
		}
	}
	return nil
}

func (r *ResourceSetBindingReconciler) handleSetEvent(ctx context.Context, event informerEvent[addonsv1.Set]) error {
	set, setKey := event.object, management.KeyOfSet(event.object)
	if event.isDelete && !event.isFinalStateUnknown && wasDeletedWithoutFinalizer(set) {
		r.shared.deletedWithoutFinalizer.getOrCreate(setKey)
		// The set reconciler removes the entry, and may already have handled the deletion.
		r.shared.setEvents.enqueue(setKey)
	} else {
		r.shared.deletedWithoutFinalizer.delete(setKey)
	}
	if event.isUpdate && !hasSetChanged(event.oldObject, set) {
		return nil
	}
	if err := r.enqueueBindingsAndPeers(ctx, set, event.priorityOrLow(scheduler.PriorityFanOut)); err != nil || event.isInInitialList {
		return err
	}
	dependents, err := listSetsWithDependencies(ctx, r.cachedReader, set.GetNamespace())
	if err != nil {
		return err
	}
	for _, dependent := range dependents {
		r.shared.bindingQueue.Add(scheduler.PriorityFanOut, r.shared.bindings.KeysForSet(dependent)...)
	}
	if event.isUpdate {
		return r.enqueueBindingsAndPeers(ctx, event.oldObject, scheduler.PriorityFanOut)
	}
	return nil
}

// enqueueBindingsAndPeers enqueues set on each cluster that it matches or has a binding on. It also enqueues the other
// sets on those clusters, whose pruning it may block.
func (r *ResourceSetBindingReconciler) enqueueBindingsAndPeers(ctx context.Context, set addonsv1.Set, priority scheduler.Priority) error {
	keys, err := r.cachedReader.ListBindingKeys(ctx, set)
	r.shared.bindingQueue.Add(priority, keys...)
	for _, key := range keys {
		r.shared.bindingQueue.Add(scheduler.PriorityLow, r.shared.bindings.KeysForCluster(key.Cluster)...)
	}
	return err
}
