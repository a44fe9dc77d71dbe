package provider_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// fixture is a namespace in a management cluster, and the namespace with the same name in its workload clusters.
// The names of its sets are prefixed with the namespace, because specs share the workload servers.
type fixture struct {
	name string
	// management is the management cluster that currently contains the namespace.
	management *framework.Management
	server     *framework.Server
	link       *framework.Link
	// labels are set on the fixture's Clusters and sets.
	labels map[string]string
}

// newFixture returns a fixture with a Cluster named "one" that points at server. Each of labels has the form key=value.
func newFixture(management *framework.Management, server *framework.Server, labels ...string) *fixture {
	f := &fixture{name: must(management.AddNamespace(ctx, "fixture")), management: management, server: server, labels: map[string]string{"addons": "yes"}}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		f.labels[key] = value
	}
	f.link = f.createCluster("one", server)
	return f
}

func (f *fixture) newObjectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.name, Name: name}
}

func (f *fixture) createCluster(name string, server *framework.Server) *framework.Link {
	Expect(server.Apply(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.name}})).To(Succeed())
	link := must(server.NewLink(0))
	cluster := framework.NewCluster(f.name, name, maps.Clone(f.labels))
	Expect(f.management.AddCluster(ctx, cluster, link)).To(Succeed())
	Expect(f.management.MarkProvisioned(ctx, cluster)).To(Succeed())
	return link
}

// buildManifests returns the YAML of one ConfigMap for each of names, with data.value set to value.
func (f *fixture) buildManifests(value string, names ...string) string {
	var text strings.Builder
	for _, name := range names {
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: %s, name: %s}\ndata: {value: %q}\n", f.name, name, value)
	}
	return text.String()
}

// applySource creates or updates the source ConfigMap "source-<name>", and returns a reference to it.
func (f *fixture) applySource(name, manifests string) addonsv1.Source {
	GinkgoHelper()
	name = "source-" + name
	configMap := &corev1.ConfigMap{ObjectMeta: f.newObjectMeta(name), Data: map[string]string{"objects.yaml": manifests}}
	Expect(f.management.Apply(ctx, configMap)).To(Succeed())
	return addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: name}
}

// newDestructiveSpec returns a spec that enables every option that can delete an object.
func newDestructiveSpec(strategy addonsv1.Strategy, sources ...addonsv1.Source) addonsv1.ResourceSetSpec {
	return addonsv1.ResourceSetSpec{
		ClusterSelector: metav1.LabelSelector{MatchLabels: map[string]string{"addons": "yes"}},
		Content:         addonsv1.Content{Resources: sources},
		Strategy:        strategy, Prune: true, DeletionPolicy: addonsv1.DeletionDelete, RootOwner: true, OnImmutableChange: addonsv1.ImmutableRecreate,
	}
}

func (f *fixture) createSet(name string, spec addonsv1.ResourceSetSpec) *addonsv1.ResourceSet {
	GinkgoHelper()
	set := &addonsv1.ResourceSet{ObjectMeta: f.newObjectMeta(f.name + "-" + name), Spec: spec}
	set.Labels = maps.Clone(f.labels)
	Expect(f.management.Client.Create(ctx, set)).To(Succeed())
	return set
}

// createConfigMapSet creates a set with the Reconcile strategy that applies one ConfigMap with the value "first".
// The set, its source and the ConfigMap are all identified by name.
func (f *fixture) createConfigMapSet(name string) *addonsv1.ResourceSet {
	return f.createSet(name, newDestructiveSpec(addonsv1.Reconcile, f.applySource(name, f.buildManifests("first", name))))
}

func (f *fixture) getSetStatus(name string) (addonsv1.ResourceSetStatus, error) {
	set := &addonsv1.ResourceSet{}
	err := f.management.Client.Get(ctx, client.ObjectKey{Namespace: f.name, Name: f.name + "-" + name}, set)
	return set.Status, err
}

func haveCondition(conditionType string, status metav1.ConditionStatus, matchers ...types.GomegaMatcher) types.GomegaMatcher {
	return HaveField("Conditions", ContainElement(And(append(matchers, HaveField("Type", conditionType), HaveField("Status", status))...)))
}

func beApplied(clusterCount int32) types.GomegaMatcher {
	return And(haveCondition(addonsv1.ResourcesAppliedCondition, metav1.ConditionTrue), HaveField("Clusters.Applied", clusterCount))
}

func beNotFound() types.GomegaMatcher { return MatchError(apierrors.IsNotFound, "IsNotFound") }

func (f *fixture) getValueOnServer(server *framework.Server, name string) (string, error) {
	configMap := &corev1.ConfigMap{}
	err := server.Client.Get(ctx, client.ObjectKey{Namespace: f.name, Name: name}, configMap)
	return configMap.Data["value"], err
}

func (f *fixture) getValue(name string) (string, error) { return f.getValueOnServer(f.server, name) }

func (f *fixture) checkExists(name string) error {
	_, err := f.getValue(name)
	return err
}

func (f *fixture) listBindings() []addonsv1.ResourceSetBinding {
	list := &addonsv1.ResourceSetBindingList{}
	Expect(f.management.Client.List(ctx, list, client.InNamespace(f.name))).To(Succeed())
	return list.Items
}

func (f *fixture) getInventories() map[string]addonsv1.Record {
	inventories := map[string]addonsv1.Record{}
	for _, binding := range f.listBindings() {
		record := binding.Spec.Record
		if !record.FromRollout && slices.ContainsFunc(record.Objects, func(entry addonsv1.AppliedObject) bool { return entry.Sensitive }) {
			// A move changes the Secret's UID, and so the revision. That write also confirms the sequence.
			record.Revision, record.ConfirmedSequence, record.ReleasedAfter = "", 0, 0
		}
		inventories[binding.Name] = record
	}
	return inventories
}

func (f *fixture) setPaused(m *framework.Management, paused bool) {
	patch := client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"spec":{"paused":%t}}`, paused))
	Expect(m.Client.Patch(ctx, &clusterv1.Cluster{ObjectMeta: f.newObjectMeta("one")}, patch)).To(Succeed())
}

// waitUntilIdle waits until link receives no more writes, and clears its request log.
func waitUntilIdle(link *framework.Link) {
	GinkgoHelper()
	Eventually(func() framework.Requests {
		defer link.ResetRequests()
		return link.Writes()
	}).WithPolling(250 * time.Millisecond).MustPassRepeatedly(3).Should(BeEmpty())
}

// populateSets creates the state that a move or a restore must preserve: a Reconcile set with a Secret source and a
// variable, an ApplyOnce set whose object was deleted after it was applied, and a set that matches no cluster.
func (f *fixture) populateSets() *fixture {
	secret := &corev1.Secret{ObjectMeta: f.newObjectMeta("from-secret"), Type: addonsv1.SecretType, StringData: map[string]string{"objects.yaml": f.buildManifests("${COLOUR}", "from-secret")}}
	Expect(f.management.Apply(ctx, secret, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("values"), Data: map[string]string{"colour": "green"}})).To(Succeed())
	reconcileSpec := newDestructiveSpec(addonsv1.Reconcile, f.applySource("reconciled", f.buildManifests("first", "reconciled", "pruned")), addonsv1.Source{Kind: addonsv1.SecretKind, Name: "from-secret"})
	reconcileSpec.Variables = []addonsv1.Variable{{Name: "COLOUR", ConfigMapKeyRef: &addonsv1.KeyReference{Name: "values", Key: "colour"}}}
	f.createSet("reconciled", reconcileSpec)
	f.createSet("once", newDestructiveSpec(addonsv1.ApplyOnce, f.applySource("once", f.buildManifests("first", "once"))))
	unmatchedSpec := newDestructiveSpec(addonsv1.Reconcile, f.applySource("unmatched", f.buildManifests("first", "unmatched")))
	unmatchedSpec.ClusterSelector.MatchLabels = map[string]string{"matches": "none"}
	f.createSet("unmatched", unmatchedSpec)

	f.expectApplied()
	Eventually(f.getSetStatus).WithArguments("once").Should(haveCondition(addonsv1.ReadyCondition, metav1.ConditionTrue))
	Expect(f.server.Client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("once")})).To(Succeed())
	waitUntilIdle(f.link)
	return f
}

// expectApplied waits until the sets from populateSets are applied. This also verifies that all their sources exist in
// f.management, because a set with a missing source is not applied.
func (f *fixture) expectApplied() {
	GinkgoHelper()
	for name, clusterCount := range map[string]int32{"reconciled": 1, "once": 1, "unmatched": 0} {
		Eventually(f.getSetStatus).WithArguments(name).Should(beApplied(clusterCount), name)
	}
}

// expectSetsReconciled verifies that f.management reconciles the sets from populateSets with their original inventories:
// it applies an update, prunes an object that it created, and does not apply the ApplyOnce set again.
func (f *fixture) expectSetsReconciled() {
	GinkgoHelper()
	f.applySource("reconciled", f.buildManifests("second", "reconciled"))
	Eventually(f.getValue).WithArguments("reconciled").Should(Equal("second"))
	Eventually(f.checkExists).WithArguments("pruned").Should(beNotFound())
	Expect(f.getValue("from-secret")).To(Equal("green"))
	Expect(f.checkExists("once")).To(beNotFound())
}
