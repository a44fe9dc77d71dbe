package desiredstate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/render"
	"github.com/capi-resourceset/resourceset/internal/revision"
	"github.com/capi-resourceset/resourceset/internal/source"
	"github.com/capi-resourceset/resourceset/internal/status"
)

// sentinelDigest replaces a cached digest. No rendering produces it, so it identifies a cache hit.
const sentinelDigest = "sentinel"

// digestFixture is one set on one cluster. A source.Session needs a client, so the fixture serves the sources itself,
// and calls the steps that ComputeDesiredState and ComputeExpectations consist of.
type digestFixture struct {
	g        *WithT
	cache    DigestCache
	resolver Resolver
	target   management.SetCluster
	binding  *addonsv1.ResourceSetBinding
	// inputs and readErrors are keyed by ConfigMap name.
	inputs     map[string]*render.Input
	readErrors map[string]error
	// assignedSnapshot and blocked, if set, are the result of a rollout.
	assignedSnapshot *revision.Snapshot
	blocked          *plan.Issue
	changeCount      int
}

func newTarget(set addonsv1.Set, clusterName string, selection management.SelectionState) management.SetCluster {
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{
		Namespace: "default", Name: clusterName, UID: types.UID(clusterName), Labels: map[string]string{"tier": "original"},
	}}
	key := management.BindingKey{Set: set.Reference(), Cluster: client.ObjectKeyFromObject(cluster)}
	return management.SetCluster{Key: key, Set: set, Cluster: cluster, Selection: selection}
}

func newDigestFixture(t *testing.T, templates *TemplateCache) *digestFixture {
	t.Helper()
	set := &addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}}
	set.Spec.ReapplyOn = []addonsv1.Trigger{addonsv1.KubernetesUpgrade}
	set.Spec.Resources = []addonsv1.Source{{Kind: addonsv1.ConfigMapKind, Name: "shared"}, {Kind: addonsv1.ConfigMapKind, Name: "source-${NAME}"}}
	set.Spec.Variables = []addonsv1.Variable{
		{Name: "NAME", Expression: "cluster.metadata.name"},
		{Name: "TIER", Expression: "cluster.metadata.labels.tier"},
		{Name: "VALUE", ConfigMapKeyRef: &addonsv1.KeyReference{Name: "values-${NAME}", Key: "value"}},
	}
	f := &digestFixture{
		g: NewWithT(t), target: newTarget(set, "one", management.Selected), inputs: map[string]*render.Input{}, readErrors: map[string]error{},
		resolver: Resolver{Reader: management.Reader{Bindings: management.NewBindingCache()}, Templates: templates},
	}
	f.binding = management.NewBinding(set.Reference(), f.target.Cluster)
	f.resolver.Reader.Bindings.Observe(f.binding)
	f.updateSource("shared")
	f.updateSource("source-one")
	f.updateConfigMap("values-one", "value", "original")
	return f
}

// generateValue returns a number that the fixture has not used before.
func (f *digestFixture) generateValue() string {
	f.changeCount++
	return strconv.Itoa(f.changeCount)
}

func (f *digestFixture) updateConfigMap(name, key, value string) {
	f.inputs[name] = render.FromConfigMap(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{key: value}})
	delete(f.readErrors, name)
}

func (f *digestFixture) updateSource(name string) {
	const template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {version: v%s, tier: 't${TIER}', value: 'v${VALUE}'}"
	f.updateConfigMap(name, "a.yaml", fmt.Sprintf(template, name, f.generateValue()))
}

func (f *digestFixture) readInput(ref render.Ref) (*render.Input, error) {
	if err := f.readErrors[ref.Name]; err != nil {
		return nil, errors.Wrap(err, ref.String())
	}
	return f.inputs[ref.Name], nil
}

func (f *digestFixture) newSnapshot(set addonsv1.Set) *revision.Snapshot {
	compiled := f.resolver.Templates.getTemplate(set)
	f.g.Expect(compiled.err).NotTo(HaveOccurred())
	return revision.NewSnapshot(compiled.content, compiled.template, f.readInput)
}

// computeDigests returns the digest from the cache, and the digest from rendering without it.
func (f *digestFixture) computeDigests() (cached, rendered string) {
	reader := render.Reader(f.readInput)
	result, snapshot := f.resolver.selectRevision(f.target, f.binding.Spec.Record, "", func() (*revision.Snapshot, error) {
		switch {
		case f.blocked != nil:
			return nil, nil
		case f.assignedSnapshot != nil:
			reader = f.assignedSnapshot.NewReader(reader)
			return f.assignedSnapshot, nil
		}
		return f.newSnapshot(f.target.Set), nil
	})
	result.Blocked = f.blocked
	entry := f.cache.getOrRender(result, f.target, snapshot, reader)
	f.cache.entries = map[management.BindingKey]digestEntry{f.target.Key: entry}
	return entry.digest, renderResult(result, f.target, snapshot, reader).Digest
}

func (f *digestFixture) isCacheHit() bool {
	original := f.cache.entries[f.target.Key]
	f.cache.entries[f.target.Key] = digestEntry{inputs: original.inputs, reads: original.reads, digest: sentinelDigest}
	cached, _ := f.computeDigests()
	f.cache.entries[f.target.Key] = original
	return cached == sentinelDigest
}

// inputChanges each change one input of the digest, and no other version that the cache compares.
var inputChanges = map[string]func(*digestFixture){
	"set generation": func(f *digestFixture) {
		f.target.Set.SetSpec().Prune = !f.target.Set.SetSpec().Prune
		f.target.Set.SetGeneration(f.target.Set.GetGeneration() + 1)
	},
	"set UID": func(f *digestFixture) {
		f.target.Set.SetSpec().RootOwner = !f.target.Set.SetSpec().RootOwner
		f.target.Set.SetUID(types.UID(f.generateValue()))
	},
	"Cluster UID": func(f *digestFixture) { f.target.Cluster.UID = types.UID(f.generateValue()) },
	"Cluster label": func(f *digestFixture) {
		f.target.Cluster = f.target.Cluster.DeepCopy()
		f.target.Cluster.Labels["tier"], f.target.Cluster.ResourceVersion = f.generateValue(), f.generateValue()
	},
	"set annotation": func(f *digestFixture) {
		f.target.Set.SetAnnotations(map[string]string{addonsv1.ReapplyAnnotation: f.generateValue()})
	},
	"binding annotation": func(f *digestFixture) {
		f.binding.Annotations = map[string]string{addonsv1.ReapplyAnnotation: f.generateValue()}
	},
	"recorded Kubernetes version": func(f *digestFixture) { f.binding.Spec.KubernetesVersion = "v1.36." + f.generateValue() },
	"shared source":               func(f *digestFixture) { f.updateSource("shared") },
	"per-cluster source":          func(f *digestFixture) { f.updateSource("source-one") },
	"per-cluster variable":        func(f *digestFixture) { f.updateConfigMap("values-one", "value", f.generateValue()) },
	"missing shared source":       func(f *digestFixture) { f.readErrors["shared"] = source.ErrNotFound },
	"missing per-cluster source":  func(f *digestFixture) { f.readErrors["source-one"] = source.ErrNotFound },
	"read error":                  func(f *digestFixture) { f.readErrors["source-one"] = errors.New("error " + f.generateValue()) },
	"selection": func(f *digestFixture) {
		if f.target.Selection == management.Selected {
			f.target.Selection = management.Deselected
		} else {
			f.target.Selection = management.Selected
		}
	},
	"assigned revision": func(f *digestFixture) {
		set := WithoutRollout(f.target.Set)
		set.SetSpec().DefaultNamespace = "namespace-" + f.generateValue()
		f.assignedSnapshot, f.blocked = f.newSnapshot(set), nil
	},
	"blocking issue": func(f *digestFixture) {
		f.blocked = &plan.Issue{Reason: addonsv1.HistoryMissingReason, Message: f.generateValue()}
	},
}

func TestDigestCacheDetectsEachChange(t *testing.T) {
	// Each test is a list of changes, of which all but the last only prepare the state.
	tests := [][]string{
		{"missing per-cluster source", "per-cluster source"},
		{"missing shared source", "shared source"},
		{"missing per-cluster source", "read error"},
		{"assigned revision", "per-cluster source"},
		{"assigned revision", "assigned revision"},
		{"blocking issue", "blocking issue"},
		{"blocking issue", "selection"},
	}
	for name := range inputChanges {
		tests = append(tests, []string{name})
	}
	templates := &TemplateCache{}
	for _, names := range tests {
		t.Run(fmt.Sprint(names), func(t *testing.T) {
			f := newDigestFixture(t, templates)
			var before string
			for _, name := range names {
				before, _ = f.computeDigests()
				inputChanges[name](f)
			}
			cached, rendered := f.computeDigests()
			f.g.Expect(rendered).NotTo(Equal(before), "the change must affect the digest")
			f.g.Expect(cached).To(Equal(rendered))
			f.g.Expect(f.isCacheHit()).To(BeTrue())
		})
	}
}

func TestDigestCacheMatchesRenderingAfterRandomChanges(t *testing.T) {
	names, templates := slices.Sorted(maps.Keys(inputChanges)), &TemplateCache{}
	for seed := range uint64(50) {
		f, random := newDigestFixture(t, templates), rand.New(rand.NewPCG(seed, 0))
		var history []string
		for range 12 {
			for range random.IntN(3) {
				name := names[random.IntN(len(names))]
				inputChanges[name](f)
				history = append(history, name)
			}
			cached, rendered := f.computeDigests()
			f.g.Expect(cached).To(Equal(rendered), "seed %d, changes %q", seed, history)
			f.g.Expect(f.isCacheHit()).To(BeTrue(), "seed %d, changes %q", seed, history)
		}
	}
}

func TestDigestCacheIgnoresUnrelatedChanges(t *testing.T) {
	f := newDigestFixture(t, &TemplateCache{})
	f.computeDigests()
	f.target.Set.SetResourceVersion(f.generateValue())
	f.binding.Spec.Sequence++
	f.updateSource("source-of-another-cluster")
	f.g.Expect(f.isCacheHit()).To(BeTrue())
}

func TestComputeExpectations(t *testing.T) {
	g := NewWithT(t)
	// The set has no sources, so the session needs no client.
	set := &addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}}
	set.Spec.ReapplyOn = []addonsv1.Trigger{addonsv1.KubernetesUpgrade}
	resolver := Resolver{
		Reader: management.Reader{Bindings: management.NewBindingCache()}, Templates: &TemplateCache{}, Sources: source.NewCache(nil).OpenSession(t.Context(), nil),
	}
	binding := &addonsv1.ResourceSetBinding{}
	binding.Spec.KubernetesVersion = "v1.36.3"
	members := []management.Member{
		{Target: newTarget(set, "selected", management.Selected), Binding: binding},
		{Target: newTarget(set, "unknown", management.SelectionUnknown)},
		{Target: newTarget(set, "deselected", management.Deselected)},
	}
	var cache DigestCache
	g.Expect(cache.ComputeExpectations(resolver, set, members)).To(Equal([]status.Expectation{
		resolver.ComputeDesiredState(members[0].Target, binding.Spec.Record, "").Expectation(),
		{},
		resolver.ComputeDesiredState(members[2].Target, addonsv1.Record{}, "").Expectation(),
	}))

	key := members[0].Target.Key
	g.Expect(cache.entries).To(HaveKey(key))
	cache.entries[key] = digestEntry{inputs: cache.entries[key].inputs, digest: sentinelDigest}
	g.Expect(cache.ComputeExpectations(resolver, set, members[:1])).To(ConsistOf(status.Expectation{Digest: sentinelDigest}))
	g.Expect(cache.entries).To(HaveLen(1), "the cache must drop the clusters that are no longer members")
}
