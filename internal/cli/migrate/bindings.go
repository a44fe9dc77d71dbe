package migrate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/cli/workloads"
	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/render"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// upstreamSource is a rendered source together with the hash that Cluster API computes for it.
type upstreamSource struct {
	render.Source
	// upstreamHash is empty if the source does not exist.
	upstreamHash string
}

// buildBindings returns a binding for each cluster on which the old set has a recorded resource. It only reads.
func (m Migrator) buildBindings(ctx context.Context, set *addonsv1.ResourceSet) ([]*addonsv1.ResourceSetBinding, error) {
	session := source.NewCache(m.Client).OpenSession(ctx, nil)
	sources, err := readSources(set, session.NewReader(set.Namespace))
	if err != nil {
		return nil, err
	}
	clusters, err := management.Reader{Client: m.Client}.ListMatchingClusters(ctx, set)
	if err != nil {
		return nil, err
	}
	upstreamBindings, err := m.listUpstreamBindings(ctx, set)
	if err != nil {
		return nil, err
	}
	clusters = slices.DeleteFunc(clusters, func(c clusterv1.Cluster) bool {
		return c.DeletionTimestamp != nil || len(upstreamBindings[c.Name]) == 0
	})
	bindings := make([]*addonsv1.ResourceSetBinding, len(clusters))
	return bindings, workloads.ForEach(clusters, func(i int, cluster clusterv1.Cluster) error {
		conn, err := workloads.Connect(ctx, session, client.ObjectKeyFromObject(&cluster), engine.InventoryRequest(set.Reference()))
		if err == nil {
			defer conn.Close()
			bindings[i] = management.NewBinding(set.Reference(), &cluster)
			builder := recordBuilder{conn: conn, set: set.Reference(), fieldManager: m.FieldManager, applyOnce: set.Spec.Strategy != addonsv1.Reconcile}
			bindings[i].Spec.Record, err = builder.buildRecord(ctx, sources, upstreamBindings[cluster.Name])
		}
		return errors.Wrapf(err, "cluster %s", cluster.Name)
	})
}

// readSources reads and renders the sources of set. It returns an error for a source that a ResourceSet would treat
// differently from a ClusterResourceSet. A missing source is not an error.
func readSources(set *addonsv1.ResourceSet, read render.Reader) ([]upstreamSource, error) {
	template, err := render.Compile(set.Spec.Content)
	if err != nil {
		return nil, err
	}
	for _, err := range template.Validate(read) {
		if !errors.Is(err, source.ErrNotFound) {
			return nil, err
		}
	}
	var sources []upstreamSource
	for _, rendered := range template.Render(render.Target{}, read).Sources {
		s := upstreamSource{Source: rendered}
		if input, err := read(rendered.Ref); err == nil {
			if len(input.Binary) > 0 {
				return nil, errors.Errorf("%s has binaryData, which a ClusterResourceSet ignores and a ResourceSet would apply: remove it", input.Ref)
			}
			s.upstreamHash = computeUpstreamHash(input)
		}
		sources = append(sources, s)
	}
	return sources, nil
}

// computeUpstreamHash returns the hash that a ClusterResourceSetBinding records for input: that of its values, sorted
// by key.
func computeUpstreamHash(input *render.Input) string {
	sum := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(input.Data)) {
		sum.Write(input.Data[key])
	}
	return "sha256:" + hex.EncodeToString(sum.Sum(nil))
}

// listUpstreamBindings returns the ClusterResourceSetBinding entries of the old set, by cluster name.
func (m Migrator) listUpstreamBindings(ctx context.Context, set *addonsv1.ResourceSet) (map[string][]upstreamv1.ResourceBinding, error) {
	var list upstreamv1.ClusterResourceSetBindingList
	err := m.Client.List(ctx, &list, client.InNamespace(set.Namespace))
	upstreamBindings := map[string][]upstreamv1.ResourceBinding{}
	for _, item := range list.Items {
		for _, binding := range item.Spec.Bindings {
			if binding.ClusterResourceSetName == set.Name {
				upstreamBindings[item.Name] = binding.Resources
			}
		}
	}
	return upstreamBindings, errors.WithStack(err)
}

func (m Migrator) reportBindings(bindings []*addonsv1.ResourceSetBinding) {
	for _, binding := range bindings {
		var sources []string
		for _, source := range binding.Spec.Sources {
			sources = append(sources, source.Kind+"/"+source.Name)
		}
		m.Report(fmt.Sprintf("cluster %s has applied [%s]; objects to record: %d",
			binding.Spec.ClusterName, strings.Join(sources, ", "), len(binding.Spec.Objects)))
	}
}

// saveBinding creates binding, or overwrites the one that an interrupted run created.
func (m Migrator) saveBinding(ctx context.Context, binding *addonsv1.ResourceSetBinding) error {
	if err := management.CompressInventory(&binding.Spec); err != nil {
		return errors.Wrapf(err, "cluster %s", binding.Spec.ClusterName)
	}
	existing := &addonsv1.ResourceSetBinding{}
	err := m.Client.Get(ctx, client.ObjectKeyFromObject(binding), existing)
	if apierrors.IsNotFound(err) {
		err = m.Client.Create(ctx, binding)
	} else if err == nil {
		binding.ResourceVersion = existing.ResourceVersion
		err = m.Client.Update(ctx, binding)
	}
	return errors.Wrapf(err, "failed to write the ResourceSetBinding of cluster %s", binding.Spec.ClusterName)
}
