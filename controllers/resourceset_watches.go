package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
)

func setToSelf(_ context.Context, set client.Object) []management.SetKey {
	return []management.SetKey{management.KeyOfSet(set.(addonsv1.Set))}
}

func (r *ResourceSetReconciler) setToDependents(ctx context.Context, set client.Object) []management.SetKey {
	keys, err := listSetsWithDependencies(ctx, r.cachedReader, set.GetNamespace())
	logHandlerError(ctx, err)
	return keys
}

func (r *ResourceSetReconciler) clusterToSets(ctx context.Context, cluster client.Object) []management.SetKey {
	return r.listSetKeys(ctx, cluster.GetNamespace())
}

// clusterToReadingSets returns the sets whose desired state on a cluster may depend on any of its fields.
func (r *ResourceSetReconciler) clusterToReadingSets(ctx context.Context, cluster client.Object) (keys []management.SetKey) {
	sets, err := r.cachedReader.ListSets(ctx, cluster.GetNamespace())
	logHandlerError(ctx, err)
	for _, set := range sets {
		key := management.BindingKey{Set: set.Reference(), Cluster: client.ObjectKeyFromObject(cluster)}
		if r.shared.bindings.Get(key) != nil && r.shared.templates.ReadsCluster(set) {
			keys = append(keys, key.SetKey())
		}
	}
	return keys
}

func (r *ResourceSetReconciler) namespaceToSets(ctx context.Context, namespace client.Object) []management.SetKey {
	return r.listSetKeys(ctx, namespace.GetName())
}

func (r *ResourceSetReconciler) listSetKeys(ctx context.Context, namespace string) []management.SetKey {
	sets, err := r.cachedReader.ListSets(ctx, namespace)
	logHandlerError(ctx, err)
	keys := make([]management.SetKey, len(sets))
	for i, set := range sets {
		keys[i] = management.KeyOfSet(set)
	}
	return keys
}
