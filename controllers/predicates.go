package controllers

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
)

// hasClusterChanged reports whether an update of a Cluster matters to a set that has no expressions.
func hasClusterChanged(before, after *clusterv1.Cluster) bool {
	return before.UID != after.UID ||
		!maps.Equal(before.Labels, after.Labels) ||
		!before.DeletionTimestamp.Equal(after.DeletionTimestamp) ||
		management.IsPaused(before) != management.IsPaused(after) ||
		management.IsBeingMoved(before) != management.IsBeingMoved(after) ||
		!equality.Semantic.DeepEqual(before.Spec.Paused, after.Spec.Paused) ||
		!getReachableSince(before).Equal(getReachableSince(after)) ||
		isControlPlaneInitialized(before) != isControlPlaneInitialized(after)
}

func hasNewVersion(before, after *clusterv1.Cluster) bool {
	return before.ResourceVersion != after.ResourceVersion
}

// hasSetChanged reports whether an update of a set changed more than its status.
func hasSetChanged(before, after addonsv1.Set) bool {
	return before.GetUID() != after.GetUID() ||
		before.GetGeneration() != after.GetGeneration() ||
		!slices.Equal(before.GetFinalizers(), after.GetFinalizers()) ||
		!maps.Equal(before.GetAnnotations(), after.GetAnnotations()) ||
		!maps.Equal(before.GetLabels(), after.GetLabels())
}

// newChangedPredicate accepts the updates for which hasChanged is true, all deletions, and the creations after the
// initial list.
func newChangedPredicate[T client.Object](hasChanged func(before, after T) bool) predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList },
		UpdateFunc: func(e event.UpdateEvent) bool { return hasChanged(e.ObjectOld.(T), e.ObjectNew.(T)) },
	}
}
