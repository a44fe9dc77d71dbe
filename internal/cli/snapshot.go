package cli

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/desiredstate"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// managementSnapshot is a point-in-time view of the management cluster, read through the Resolver that the controller uses.
type managementSnapshot struct {
	resolver desiredstate.Resolver
	clusters []clusterv1.Cluster
}

// newResolver returns a Resolver with an empty binding cache.
func newResolver(ctx context.Context, reader client.Reader) desiredstate.Resolver {
	return desiredstate.Resolver{
		Reader:  management.Reader{Client: &namespaceCachingReader{Reader: reader}, Bindings: management.NewBindingCache()},
		Sources: source.NewCache(reader).OpenSession(ctx, nil), Templates: &desiredstate.TemplateCache{},
	}
}

// snapshotScope limits what a managementSnapshot lists. An empty field matches everything.
type snapshotScope struct {
	namespace, set string
	// cluster is the --cluster flag.
	cluster string
}

// buildSelectors returns list options with which the API server filters out most objects outside the scope.
func (s snapshotScope) buildSelectors() (clusters client.MatchingFields, bindings client.MatchingLabels) {
	clusters, bindings = client.MatchingFields{}, client.MatchingLabels{}
	if s.set != "" {
		bindings[addonsv1.SetNameLabel] = s.set
	}
	// A binding has no cluster name label if the name is not a valid label value.
	if name := s.cluster[strings.LastIndex(s.cluster, "/")+1:]; name != "" && len(validation.IsValidLabelValue(name)) == 0 {
		clusters[metav1.ObjectNameField], bindings[clusterv1.ClusterNameLabel] = name, name
	}
	return clusters, bindings
}

// newManagementSnapshot lists the Clusters and bindings in scope. Sources are read on demand.
func newManagementSnapshot(ctx context.Context, reader client.Reader, scope snapshotScope) (*managementSnapshot, error) {
	var clusters clusterv1.ClusterList
	var bindings addonsv1.ResourceSetBindingList
	clusterFields, bindingLabels := scope.buildSelectors()
	var group errgroup.Group
	group.Go(func() error { return reader.List(ctx, &clusters, client.InNamespace(scope.namespace), clusterFields) })
	group.Go(func() error { return reader.List(ctx, &bindings, client.InNamespace(scope.namespace), bindingLabels) })
	if err := group.Wait(); err != nil {
		return nil, wrapNoMatchError(err)
	}
	s := &managementSnapshot{resolver: newResolver(ctx, reader), clusters: clusters.Items}
	for i := range bindings.Items {
		s.resolver.Reader.Bindings.Observe(&bindings.Items[i])
	}
	return s, nil
}

func addClusterFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("cluster", "", "Limit the command to this Cluster, specified as NAME or NAMESPACE/NAME")
}

// listMembers returns the members of set among the snapshot's Clusters. clusterFilter is the --cluster flag.
func (s *managementSnapshot) listMembers(ctx context.Context, set addonsv1.Set, clusterFilter string) (members []management.Member, err error) {
	for i := range s.clusters {
		key := management.BindingKey{Set: set.Reference(), Cluster: client.ObjectKeyFromObject(&s.clusters[i])}
		if key.SetKey() != management.KeyOfSet(set) || !matchesClusterFilter(key.Cluster, clusterFilter) {
			continue
		}
		members, err = s.resolver.Reader.AppendIfMember(ctx, members, key, set, &s.clusters[i])
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(members, func(a, b management.Member) int { return a.Target.Key.Compare(b.Target.Key) })
	return members, nil
}

func matchesClusterFilter(cluster client.ObjectKey, name string) bool {
	return name == "" || name == cluster.Name || name == cluster.String()
}

// loadMembers returns a snapshot of the namespace of set, and the members of set.
// It returns an error if clusterFilter is not empty and matches none of them.
func loadMembers(ctx context.Context, reader client.Reader, set addonsv1.Set, clusterFilter string) (*managementSnapshot, []management.Member, error) {
	// The bindings of all sets are listed, because their inventories show which objects a peer also manages.
	s, err := newManagementSnapshot(ctx, reader, snapshotScope{namespace: set.GetNamespace(), cluster: clusterFilter})
	if err != nil {
		return nil, nil, err
	}
	members, err := s.listMembers(ctx, set, clusterFilter)
	if err == nil && clusterFilter != "" && len(members) == 0 {
		err = errors.Errorf("%s selects no Cluster named %s", set.Reference(), clusterFilter)
	}
	return s, members, err
}

// namespaceCachingReader reads each Namespace once, instead of once for each Cluster in it.
type namespaceCachingReader struct {
	client.Reader
	namespaces sync.Map
}

func (r *namespaceCachingReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	into, ok := object.(*metav1.PartialObjectMetadata)
	if !ok || into.Kind != management.NewNamespaceMetadata().Kind {
		return r.Reader.Get(ctx, key, object, options...)
	}
	found, err := source.Memoize(&r.namespaces, key, func() (*metav1.PartialObjectMetadata, error) {
		namespace := management.NewNamespaceMetadata()
		return namespace, r.Reader.Get(ctx, key, namespace)
	})
	found.DeepCopyInto(into)
	return err
}
