package provider_test

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

func (f *fixture) moveTo(to *framework.Management) {
	GinkgoHelper()
	runClusterctl("move", "-n", f.name, "--kubeconfig", f.management.KubeconfigFile, "--to-kubeconfig", to.KubeconfigFile)
	f.completeMove(to)
}

// completeMove switches the fixture to m and sets the status of its Clusters, as the core manager would after a move.
func (f *fixture) completeMove(m *framework.Management) {
	f.management = m
	clusters := &clusterv1.ClusterList{}
	Expect(m.Client.List(ctx, clusters, client.InNamespace(f.name))).To(Succeed())
	for i := range clusters.Items {
		Expect(m.MarkProvisioned(ctx, &clusters.Items[i])).To(Succeed())
	}
}

func (f *fixture) expectDeletedFrom(m *framework.Management) {
	GinkgoHelper()
	Eventually(m.RunKubectl).WithArguments(ctx, "get", "-n", f.name, "-o", "name", "clusters,resourcesets,resourcesetbindings,configmaps,secrets").Should(BeEmpty())
}

// interruptMove runs clusterctl move, and kills it at the first write to either cluster for which shouldKill returns true.
func (f *fixture) interruptMove(to *framework.Management, shouldKill func(framework.Request) bool) {
	GinkgoHelper()
	moveCtx, kill := context.WithCancel(ctx)
	defer kill()
	writeLinkKubeconfig := func(m *framework.Management) string {
		link := must(m.NewLink(0))
		link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if request := framework.NewRequest(r); request.IsWrite() && shouldKill(request) {
				kill()
				<-r.Context().Done()
				return
			}
			forward.ServeHTTP(w, r)
		})
		return must(testEnv.WriteKubeconfig(link.Config()))
	}
	_, err := tryClusterctl(moveCtx, "move", "-n", f.name, "--kubeconfig", writeLinkKubeconfig(f.management), "--to-kubeconfig", writeLinkKubeconfig(to))
	Expect(err).To(MatchError(ContainSubstring("killed")))
}

func isBindingRequest(r framework.Request) bool {
	return strings.Contains(r.Path, "/resourcesetbindings")
}

var _ = Describe("clusterctl move", func() {
	It("preserves sets, sources and inventories in a round trip, with no writes to the workload cluster", func() {
		f := newFixture(source, workload).populateSets()
		inventories := f.getInventories()
		Expect(inventories).To(HaveLen(2))
		// The manager may or may not observe a deletion before clusterctl removes the finalizer. Set MOVES to repeat this race.
		for i := range must(strconv.Atoi(cmp.Or(os.Getenv("MOVES"), "2"))) {
			from := f.management
			f.moveTo([]*framework.Management{target, source}[i%2])
			f.expectApplied()
			f.expectDeletedFrom(from)
			Consistently(f.link.Writes).Should(BeEmpty())
			Expect(f.getInventories()).To(Equal(inventories))
		}
		f.expectSetsReconciled()
	})

	It("preserves sets, sources and inventories with --to-directory and --from-directory", func() {
		f := newFixture(source, workload).populateSets()
		inventories, dir := f.getInventories(), GinkgoT().TempDir()
		runClusterctl("move", "-n", f.name, "--kubeconfig", source.KubeconfigFile, "--to-directory", dir)
		f.setPaused(source, true)
		runClusterctl("move", "--to-kubeconfig", target.KubeconfigFile, "--from-directory", dir)
		f.completeMove(target)
		f.expectApplied()
		Consistently(f.link.Writes).Should(BeEmpty())
		Expect(f.getInventories()).To(Equal(inventories))
		f.expectSetsReconciled()
	})

	var bindingDeleted atomic.Bool
	DescribeTable("can be run again after it was killed", func(shouldKill func(framework.Request) bool) {
		f := newFixture(source, workload).populateSets()
		f.interruptMove(target, shouldKill)
		f.setPaused(source, false) // clusterctl does not move a paused Cluster.
		Consistently(f.link.Writes).Should(BeEmpty())
		f.moveTo(target)
		f.expectApplied()
		Consistently(f.link.Writes).Should(BeEmpty())
		f.expectSetsReconciled()
	},
		Entry("before it copied the bindings", isBindingRequest),
		Entry("after it deleted a binding", func(r framework.Request) bool {
			if isBindingRequest(r) && r.Method == http.MethodDelete {
				bindingDeleted.Store(true)
			}
			return bindingDeleted.Load() && !isBindingRequest(r)
		}),
	)

	It("supports a move to a self-hosted management cluster", func() {
		f := newFixture(source, target.Server).populateSets()
		f.moveTo(target)
		f.expectApplied()
		Consistently(f.link.Writes).Should(BeEmpty())
		f.expectSetsReconciled()
	})

	It("does not move a source that has an unrelated owner, which the Movable condition reports in advance", func() {
		f := newFixture(source, workload)
		f.createConfigMapSet("owned")
		Eventually(f.getSetStatus).WithArguments("owned").Should(haveCondition(addonsv1.MovableCondition, metav1.ConditionTrue))
		operator := &corev1.ServiceAccount{ObjectMeta: f.newObjectMeta("operator")}
		Expect(source.Client.Create(ctx, operator)).To(Succeed())
		owned := &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("source-owned")}
		Expect(source.Client.Get(ctx, client.ObjectKeyFromObject(owned), owned)).To(Succeed())
		owned.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ServiceAccount", Name: operator.Name, UID: operator.UID}}
		Expect(source.Client.Update(ctx, owned)).To(Succeed())
		Eventually(f.getSetStatus).WithArguments("owned").Should(haveCondition(addonsv1.MovableCondition, metav1.ConditionFalse,
			HaveField("Message", And(ContainSubstring("source-owned"), ContainSubstring("ServiceAccount/operator")))))
		waitUntilIdle(f.link)

		f.moveTo(target)
		Eventually(f.getSetStatus).WithArguments("owned").Should(haveCondition(addonsv1.ResourcesAppliedCondition, metav1.ConditionFalse,
			HaveField("Message", ContainSubstring("source-owned"))))
		Consistently(f.link.Writes).Should(BeEmpty())
	})

	It("preserves a halted rollout and its revision history", func() {
		f := newFixture(source, workload, "ring=canary")
		delete(f.labels, "ring")
		secondLink := f.createCluster("two", kubectlManagement.Server)
		spec := newDestructiveSpec(addonsv1.Reconcile, f.applySource("rollout", f.buildManifests("good", "rollout")))
		spec.Rollout = &addonsv1.Rollout{First: &metav1.LabelSelector{MatchLabels: map[string]string{"ring": "canary"}}}
		f.createSet("rollout", spec)
		waitForPhase := func(phase addonsv1.RolloutPhase) {
			GinkgoHelper()
			Eventually(f.getSetStatus).WithArguments("rollout").Should(HaveField("Rollout", And(Not(BeNil()), HaveField("Phase", phase))))
		}
		Eventually(f.getSetStatus).WithArguments("rollout").Should(beApplied(2))
		waitForPhase(addonsv1.RolloutComplete)
		f.applySource("rollout", f.buildManifests("bad", "rollout", "Not_A_Name"))
		waitForPhase(addonsv1.RolloutHalted)
		before := must(f.getSetStatus("rollout")).Rollout
		waitUntilIdle(secondLink)

		f.moveTo(target)
		waitForPhase(addonsv1.RolloutHalted)
		Expect(must(f.getSetStatus("rollout")).Rollout).To(And(HaveField("Target", before.Target), HaveField("LastGood", before.LastGood)))
		Consistently(secondLink.Writes).Should(BeEmpty())

		By("repairing drift to the last good revision, which exists only in the revision history")
		Expect(kubectlManagement.Client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("rollout")})).To(Succeed())
		Eventually(f.getValueOnServer).WithArguments(kubectlManagement.Server, "rollout").Should(Equal("good"))
		f.applySource("rollout", f.buildManifests("fixed", "rollout"))
		Eventually(f.getValueOnServer).WithArguments(kubectlManagement.Server, "rollout").Should(Equal("fixed"))
	})

	Context("with a GlobalResourceSet", func() {
		// createGlobalSet creates a GlobalResourceSet that applies one ConfigMap to the fixture's cluster. Its source is in
		// the default namespace of both management clusters.
		createGlobalSet := func(f *fixture, namespaceLabels map[string]string) (*expv1.GlobalResourceSet, *corev1.ConfigMap) {
			sharedSource := &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: f.name}, Data: map[string]string{"objects.yaml": f.buildManifests("first", "global")},
			}
			Expect(source.Apply(ctx, sharedSource)).To(Succeed())
			Expect(target.Apply(ctx, sharedSource)).To(Succeed())
			set := &expv1.GlobalResourceSet{ObjectMeta: metav1.ObjectMeta{Name: f.name}, Spec: expv1.GlobalResourceSetSpec{
				ResourceSetSpec:   newDestructiveSpec(addonsv1.Reconcile, addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: sharedSource.Name}),
				NamespaceSelector: metav1.LabelSelector{MatchLabels: namespaceLabels}, SourceNamespace: sharedSource.Namespace,
			}}
			Expect(source.Client.Create(ctx, set)).To(Succeed())
			Eventually(f.getValue).WithArguments("global").Should(Equal("first"))
			waitUntilIdle(f.link)
			return set, sharedSource
		}
		getStatusOnTarget := func(set *expv1.GlobalResourceSet) (addonsv1.ResourceSetStatus, error) {
			moved := &expv1.GlobalResourceSet{}
			err := target.Client.Get(ctx, client.ObjectKeyFromObject(set), moved)
			return moved.Status, err
		}

		It("copies the set, moves its inventory, and does not move its source", func() {
			f := newFixture(source, workload)
			set, sharedSource := createGlobalSet(f, map[string]string{corev1.LabelMetadataName: f.name})
			inventories := f.getInventories()
			f.moveTo(target)
			Eventually(getStatusOnTarget).WithArguments(set).Should(beApplied(1))
			Consistently(f.link.Writes).Should(BeEmpty())
			Expect(f.getInventories()).To(And(HaveLen(1), Equal(inventories)))
			Expect(source.Client.Get(ctx, client.ObjectKeyFromObject(sharedSource), &corev1.ConfigMap{})).To(Succeed())

			sharedSource.Data["objects.yaml"] = f.buildManifests("second", "global")
			Expect(target.Apply(ctx, sharedSource)).To(Succeed())
			Eventually(f.getValue).WithArguments("global").Should(Equal("second"))
		})

		It("uninstalls nothing although clusterctl drops the namespace's labels", func() {
			f := newFixture(source, workload)
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.name, Labels: map[string]string{"tenant": f.name}}}
			Expect(source.Apply(ctx, namespace)).To(Succeed())
			set, _ := createGlobalSet(f, namespace.Labels)
			f.moveTo(target)
			Eventually(getStatusOnTarget).WithArguments(set).Should(HaveField("Conditions", Not(BeEmpty())))
			Consistently(f.link.Writes).Should(BeEmpty())

			Expect(target.Apply(ctx, namespace)).To(Succeed())
			Eventually(getStatusOnTarget).WithArguments(set).Should(beApplied(1))
			Expect(f.link.Writes()).To(BeEmpty())
		})
	})
})
