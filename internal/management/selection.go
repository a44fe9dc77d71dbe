package management

import (
	"context"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// deleteForMoveAnnotation marks an object that clusterctl deletes because it has moved it.
const deleteForMoveAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"

// SetPausedMessage is the message of the Paused condition if the set itself is paused.
const SetPausedMessage = "the set is paused"

// SelectionState describes whether a set selects a Cluster.
type SelectionState int

// Values of SelectionState.
const (
	// SelectionUnknown allows no change to the cluster. The set or the Cluster is missing, invalid, being moved, or in
	// another shard.
	SelectionUnknown SelectionState = iota
	// Selected means that the set is to be applied to the cluster.
	Selected
	// Deselected means that the set no longer selects the cluster, or is being deleted.
	Deselected
	// ClusterDeleting means that the Cluster is being deleted.
	ClusterDeleting
)

// SetCluster is one set and one Cluster. Either is nil if it does not exist.
type SetCluster struct {
	Key       BindingKey
	Set       addonsv1.Set
	Cluster   *clusterv1.Cluster
	Selection SelectionState
	// PausedMessage names the set or the Cluster if either is paused.
	PausedMessage string
	// UnknownReason explains SelectionUnknown if the user has to act.
	UnknownReason string
}

// IsPaused reports whether the set or the Cluster is paused.
func (t SetCluster) IsPaused() bool { return t.PausedMessage != "" }

// ShouldUninstall reports whether the set's objects are to be deleted from the cluster.
func (t SetCluster) ShouldUninstall() bool {
	return t.Selection == Deselected && t.Set.SetSpec().DeletionPolicy == addonsv1.DeletionDelete
}

// GetSetCluster reads the set and the Cluster of key, and evaluates the selection.
func (r Reader) GetSetCluster(ctx context.Context, key BindingKey) (SetCluster, error) {
	set, err := r.GetSet(ctx, key.SetKey())
	if err != nil {
		return SetCluster{}, err
	}
	cluster, err := r.GetCluster(ctx, key.Cluster)
	if err != nil {
		return SetCluster{}, err
	}
	return r.EvaluateSelection(ctx, key, set, cluster)
}

// EvaluateSelection determines whether set selects cluster. Either may be nil.
func (r Reader) EvaluateSelection(ctx context.Context, key BindingKey, set addonsv1.Set, cluster *clusterv1.Cluster) (SetCluster, error) {
	target := SetCluster{Key: key, Set: set, Cluster: cluster}
	if set == nil || cluster == nil || IsBeingMoved(set) || IsBeingMoved(cluster) || !r.MatchesWatchFilter(set) || !r.MatchesWatchFilter(cluster) {
		return target, nil
	}
	switch {
	case IsPaused(cluster) || (cluster.Spec.Paused != nil && *cluster.Spec.Paused):
		target.PausedMessage = "the Cluster is paused"
	case IsPaused(set):
		target.PausedMessage = SetPausedMessage
	}
	var err error
	switch {
	case cluster.DeletionTimestamp != nil:
		target.Selection = ClusterDeleting
	case set.GetDeletionTimestamp() != nil:
		target.Selection = Deselected
	default:
		target.Selection, target.UnknownReason, err = r.matchSelectors(ctx, target)
	}
	return target, err
}

func (r Reader) matchSelectors(ctx context.Context, target SetCluster) (state SelectionState, unknownReason string, err error) {
	clusterSelector, namespaceSelector, err := ParseSelectors(target.Set)
	switch {
	case err != nil:
		return SelectionUnknown, "", nil //nolint:nilerr // The set's status reports an invalid selector, which must deselect nothing.
	case !clusterSelector.Matches(labels.Set(target.Cluster.Labels)):
		return Deselected, "", nil
	case namespaceSelector.Empty():
		return Selected, "", nil
	}
	namespace := NewNamespaceMetadata()
	if err := r.Client.Get(ctx, client.ObjectKey{Name: target.Cluster.Namespace}, namespace); err != nil {
		return SelectionUnknown, "", errors.WithStack(client.IgnoreNotFound(err))
	}
	state, unknownReason = matchNamespace(namespaceSelector, namespace.Labels, r.Bindings.Get(target.Key))
	return state, unknownReason, nil
}

// matchNamespace does not deselect a cluster whose binding has just been moved here, because clusterctl move recreates
// a Namespace without its labels. binding may be nil.
func matchNamespace(selector labels.Selector, namespaceLabels labels.Set, binding *addonsv1.ResourceSetBinding) (state SelectionState, unknownReason string) {
	switch {
	case selector.Matches(namespaceLabels):
		return Selected, ""
	case IsMovedOrRestored(binding):
		return SelectionUnknown, "the Cluster's Namespace does not match spec.namespaceSelector, and clusterctl move drops a Namespace's labels; restore them"
	}
	return Deselected, ""
}

// IsMovedOrRestored reports whether binding has an inventory but has not been reconciled in this management cluster.
// A move and a restore both drop status. binding may be nil.
func IsMovedOrRestored(binding *addonsv1.ResourceSetBinding) bool {
	return binding != nil && binding.Status.Observed == "" && len(binding.Spec.Objects) > 0
}

// NewNamespaceMetadata returns an empty object to read a Namespace's metadata into.
func NewNamespaceMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}}
}

// ParseSelectors parses a set's cluster selector and namespace selector.
func ParseSelectors(set addonsv1.Set) (clusterSelector, namespaceSelector labels.Selector, err error) {
	clusterSelector, err = metav1.LabelSelectorAsSelector(&set.SetSpec().ClusterSelector)
	if err != nil {
		return nil, nil, errors.Wrap(err, "spec.clusterSelector")
	}
	if set.GetNamespaceSelector() == nil {
		return clusterSelector, labels.Everything(), nil
	}
	namespaceSelector, err = metav1.LabelSelectorAsSelector(set.GetNamespaceSelector())
	return clusterSelector, namespaceSelector, errors.Wrap(err, "spec.namespaceSelector")
}

// IsPaused reports whether object has Cluster API's paused annotation.
func IsPaused(object metav1.Object) bool {
	_, paused := object.GetAnnotations()[clusterv1.PausedAnnotation]
	return paused
}

// IsBeingMoved reports whether clusterctl is moving object to another management cluster.
func IsBeingMoved(object metav1.Object) bool {
	_, moving := object.GetAnnotations()[deleteForMoveAnnotation]
	return moving
}
