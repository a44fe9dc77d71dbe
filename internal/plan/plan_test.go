package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// manifestTemplates is a bundle in which each object has a unique name. %d is its version.
var manifestTemplates = []string{
	`{apiVersion: v1, kind: Namespace, metadata: {name: home, labels: {v: v%d}}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: config, namespace: home, labels: {v: v%d}}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: loose, labels: {v: v%d}}}`,
	`{apiVersion: v1, kind: ServiceAccount, metadata: {name: account, namespace: home, labels: {v: v%d}}}`,
	`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role, namespace: ignored, labels: {v: v%d}}}`,
	`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: grant, labels: {v: v%d}},
	  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: role}, subjects: [{kind: ServiceAccount, name: account, namespace: home}]}`,
	`{apiVersion: apps/v1, kind: Deployment, metadata: {name: agent, namespace: home, labels: {v: v%d}},
	  spec: {template: {spec: {serviceAccountName: account, volumes: [{name: c, configMap: {name: config}}]}}}}`,
	`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook, labels: {v: v%d}},
	  webhooks: [{name: a.example.com, clientConfig: {service: {name: agent, namespace: home}}}]}`,
	`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com, labels: {v: v%d}},
	  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true}]}}`,
	`{apiVersion: example.com/v1, kind: Widget, metadata: {name: widget, namespace: home, labels: {v: v%d}}}`,
}

// newRandomContent distributes a share of manifestTemplates over sources, in a random order and at random versions.
func newRandomContent(t *testing.T, random *rand.Rand, share float64) render.Result {
	t.Helper()
	sources := make([]render.Source, 1+random.IntN(3))
	for _, i := range random.Perm(len(manifestTemplates)) {
		if random.Float64() < share {
			object := loadObject(NewWithT(t), fmt.Sprintf(manifestTemplates[i], random.IntN(2)))
			source := &sources[random.IntN(len(sources))]
			source.Objects, source.Hash = append(source.Objects, object), source.Hash+object.Hash
		}
	}
	for i := range sources {
		sources[i].Ref = render.Ref{Kind: "ConfigMap", Name: fmt.Sprint("s", i)}
	}
	return render.Result{Sources: sources}
}

func newPlan(desired plan.DesiredState, record addonsv1.Record, peers ...plan.Peer) *plan.ApplyPhase {
	return plan.New(plan.Input{Desired: desired, Record: record, Peers: peers, Cluster: newMemoryCluster()})
}

func newInstalledRecord(desired plan.DesiredState) addonsv1.Record {
	return applyAll(newPlan(desired, addonsv1.Record{}), desired)
}

func listNames(rendered render.Result) (all []string) {
	for _, source := range rendered.Sources {
		for _, object := range source.Objects {
			all = append(all, object.Key.Name)
		}
	}
	return all
}

func forEachSeed(t *testing.T, check func(g *WithT, random *rand.Rand)) {
	for seed := range uint64(300) {
		check(NewWithT(t), rand.New(rand.NewPCG(seed, 0)))
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestWriteDependenciesDoNotDependOnSourceOrder(t *testing.T) {
	forEachSeed(t, func(g *WithT, random *rand.Rand) {
		writes := newPlan(newDesiredState("a", newRandomContent(t, random, 1)), addonsv1.Record{}).Writes
		requires := map[string][]string{}
		for _, write := range writes {
			for _, i := range write.Requires {
				requires[write.Key.Name] = append(requires[write.Key.Name], writes[i].Key.Name)
			}
			if len(write.Requires) > 0 {
				requires[write.Key.Name] = slices.Compact(slices.Sorted(slices.Values(requires[write.Key.Name])))
			}
		}
		g.Expect(requires).To(Equal(map[string][]string{
			"config": {"home"}, "account": {"home"}, "agent": {"account", "config", "grant", "home", "role"},
			"hook": {"agent"}, "widget": {"home", "widgets.example.com"},
		}))
	})
}

func TestWriteDependenciesHaveNoCycle(t *testing.T) {
	forEachSeed(t, func(g *WithT, random *rand.Rand) {
		writes := newPlan(newDesiredState("a", newRandomContent(t, random, 0.8)), addonsv1.Record{}).Writes
		done := map[int]bool{}
		for range writes {
			for i, write := range writes {
				if !slices.ContainsFunc(slices.Concat(write.Requires, write.After), func(other int) bool { return !done[other] }) {
					done[i] = true
				}
			}
		}
		g.Expect(done).To(HaveLen(len(writes)))
	})
}

func TestIntentCoversEveryWriteAndSecondPlanHasNoWrites(t *testing.T) {
	forEachSeed(t, func(g *WithT, random *rand.Rand) {
		before := newInstalledRecord(newDesiredState("a", newRandomContent(t, random, 0.7)))
		original := before.DeepCopy()
		desired := newDesiredState("a", newRandomContent(t, random, 0.7))
		phase := newPlan(desired, before)
		for _, write := range phase.Writes {
			g.Expect(phase.BuildIntent(time.Time{}).Objects).To(ContainElement(And(HaveField("Name", write.Key.Name), HaveField("ApplyPending", true))))
		}
		g.Expect(newPlan(desired, applyAll(phase, desired)).Writes).To(BeEmpty())
		g.Expect(&before).To(Equal(original), "the planner must not modify its input")
	})
}

func TestNoPruneUnlessEverythingIsApplied(t *testing.T) {
	removalCount := 0
	forEachSeed(t, func(g *WithT, random *rand.Rand) {
		before := newInstalledRecord(newDesiredState("a", newRandomContent(t, random, 0.9)))
		desired, other := newDesiredState("a", newRandomContent(t, random, 0.5)), newDesiredState("b", newRandomContent(t, random, 0.2))
		hasUnreadableSource := random.IntN(5) == 0
		if hasUnreadableSource {
			desired.Content.Sources[0].Objects, desired.Content.Sources[0].Err = nil, errors.New("unreadable")
		}
		peer := plan.Peer{Set: other.Set, Desired: new(other.ListObjects(addonsv1.Record{}))}
		phase := newPlan(desired, before, peer)
		prunePhase, failed := simulateApply(phase, desired, func() bool { return random.IntN(12) == 0 })
		if hasUnreadableSource || failed || len(phase.Unserved) > 0 {
			g.Expect(prunePhase.CheckPreconditions()).To(BeFalse())
			return
		}
		for _, removal := range prunePhase.PlanRemovals([]plan.Peer{peer}).Operations {
			g.Expect(slices.Concat(listNames(desired.Content), listNames(other.Content))).NotTo(ContainElement(removal.Key.Name))
			g.Expect(removal.Delete).To(Equal(!manifest.IsStateful(removal.Key.GroupKind())))
			removalCount++
		}
	})
	NewWithT(t).Expect(removalCount).To(BeNumerically(">", 100))
}
