package management

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
)

// NewScheme returns a scheme with every kind that is used in the management cluster.
func NewScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, clusterv1.AddToScheme, addonsv1.AddToScheme, expv1.AddToScheme)
	return scheme, errors.WithStack(builder.AddToScheme(scheme))
}

// Reader reads sets and Clusters.
type Reader struct {
	Client client.Reader
	// Bindings is required by the methods that evaluate selection.
	Bindings *BindingCache
	// GlobalSetsEnabled is true if GlobalResourceSets are read too.
	GlobalSetsEnabled bool
	// WatchFilter, if not empty, is the value of the watch-filter label on the sets and Clusters to reconcile.
	WatchFilter string
}

// GetSet returns a set, or nil if it does not exist.
func (r Reader) GetSet(ctx context.Context, key SetKey) (addonsv1.Set, error) {
	var set addonsv1.Set = &addonsv1.ResourceSet{}
	if key.Kind == addonsv1.GlobalResourceSetKind {
		if !r.GlobalSetsEnabled {
			return nil, nil
		}
		set = &expv1.GlobalResourceSet{}
	}
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name}, set); err != nil {
		return nil, errors.WithStack(client.IgnoreNotFound(err))
	}
	return set, nil
}

// ListSets returns the sets that could select a Cluster in namespace, in a stable order.
func (r Reader) ListSets(ctx context.Context, namespace string) ([]addonsv1.Set, error) {
	var namespaced addonsv1.ResourceSetList
	var global expv1.GlobalResourceSetList
	err := r.Client.List(ctx, &namespaced, client.InNamespace(namespace))
	if err == nil && r.GlobalSetsEnabled {
		err = r.Client.List(ctx, &global)
	}
	var sets []addonsv1.Set
	for i := range namespaced.Items {
		sets = append(sets, &namespaced.Items[i])
	}
	for i := range global.Items {
		sets = append(sets, &global.Items[i])
	}
	slices.SortFunc(sets, func(a, b addonsv1.Set) int { return strings.Compare(a.Reference().String(), b.Reference().String()) })
	return sets, errors.WithStack(err)
}

// GetCluster returns a Cluster, or nil if it does not exist.
func (r Reader) GetCluster(ctx context.Context, key client.ObjectKey) (*clusterv1.Cluster, error) {
	cluster := &clusterv1.Cluster{}
	if err := r.Client.Get(ctx, key, cluster); err != nil {
		return nil, errors.WithStack(client.IgnoreNotFound(err))
	}
	return cluster, nil
}

// ListBindingKeys returns a sorted key for each Cluster that matches the set's cluster selector or has a binding of
// the set. EvaluateSelection decides whether each is selected.
func (r Reader) ListBindingKeys(ctx context.Context, set addonsv1.Set) ([]BindingKey, error) {
	clusters, err := r.ListMatchingClusters(ctx, set)
	keys := r.Bindings.KeysForSet(KeyOfSet(set))
	for i := range clusters {
		keys = append(keys, BindingKey{Set: set.Reference(), Cluster: client.ObjectKeyFromObject(&clusters[i])})
	}
	slices.SortFunc(keys, BindingKey.Compare)
	return slices.Compact(keys), err
}

// ListMatchingClusters returns the Clusters that match the cluster selector of set.
func (r Reader) ListMatchingClusters(ctx context.Context, set addonsv1.Set) ([]clusterv1.Cluster, error) {
	selector, _, err := ParseSelectors(set)
	if err != nil {
		return nil, nil //nolint:nilerr // The set's status reports an invalid selector, which matches nothing.
	}
	var list clusterv1.ClusterList
	err = r.Client.List(ctx, &list, client.InNamespace(set.GetNamespace()), client.MatchingLabelsSelector{Selector: selector})
	return list.Items, errors.WithStack(err)
}

// MatchesWatchFilter reports whether a set or Cluster belongs to this manager's shard.
func (r Reader) MatchesWatchFilter(object client.Object) bool {
	return r.WatchFilter == "" || object.GetLabels()[clusterv1.WatchLabel] == r.WatchFilter
}

// HasUncachedBindings reports whether r.Client lists a binding of set that is not in r.Bindings, as happens when the
// response to a create was lost. It is meaningful only if r.Client reads from the API server.
func (r Reader) HasUncachedBindings(ctx context.Context, set SetKey) (bool, error) {
	var list addonsv1.ResourceSetBindingList
	if err := r.Client.List(ctx, &list, client.InNamespace(set.Namespace), client.MatchingLabels{addonsv1.SetNameLabel: set.Name}); err != nil {
		return false, errors.Wrap(err, "failed to list the set's bindings")
	}
	return slices.ContainsFunc(list.Items, func(binding addonsv1.ResourceSetBinding) bool {
		key := KeyOfBinding(&binding)
		return key.SetKey() == set && !isMisnamed(&binding) && binding.DeletionTimestamp == nil && r.Bindings.Get(key) == nil
	}), nil
}
