package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("Pruning and uninstalling", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", serverWithControllers)
	})
	retained := buildConfigMap("kept", "1")

	It("orphans a removed object by default, and deletes only its label and managedFields entry", func() {
		set := f.createSet("cni", setSpec{}, f.applySource("cni", retained, buildConfigMap("dropped", "1"))).waitUntilApplied()
		f.applySource("cni", retained)
		Eventually(set.pollInventory(c)).Should(ConsistOf("kept"))
		Expect(c.getValue("dropped")).To(Equal("1"))
		Expect(c.getObject(buildConfigMap("dropped", "")).GetLabels()).To(BeEmpty())
		Expect(c.getObject(buildConfigMap("dropped", "")).GetManagedFields()).To(BeEmpty())
	})

	It("prunes a removed object and the objects of a removed source, but nothing on a deselected cluster", func() {
		set := f.createSet("cni", setSpec{Prune: true}, f.applySource("cni", retained, buildConfigMap("dropped", "1")),
			f.applySource("extra", buildConfigMap("extra", "1"))).waitUntilApplied()
		f.applySource("cni", retained)
		Eventually(c.pollValue("dropped")).Should(Equal(notFound))
		set.updateSpec(func(s *setSpec) { s.Resources = s.Resources[:1] })
		Eventually(c.pollValue("extra")).Should(Equal(notFound))
		set.waitUntilApplied()
		Expect(set.getBinding(c).Spec.Sources).To(ConsistOf(HaveField("Name", "cni")))

		set.updateSpec(func(s *setSpec) { s.ClusterSelector = newSelector("addons", "typo") })
		Eventually(set.pollBindingApplied(c)).Should(Equal(notFound))
		Expect(c.link.Writes()).To(BeEmpty())
	})

	DescribeTable("prunes nothing", func(invalidateSource func()) {
		set := f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", retained, buildDeployment("agent", "agent:1")),
			f.applySource("other", buildConfigMap("other", "1"), buildConfigMap("moved", "1"))).waitUntilApplied()
		invalidateSource()
		Eventually(set.pollBindingApplied(c)).Should(haveCondition("False"))
		f.applySource("other", buildConfigMap("other", "2"))
		Eventually(c.pollValue("other")).Should(Equal("2"))
		Consistently(func() framework.Requests { return c.link.Writes().Deletes() }).Should(BeEmpty())
		Expect(set.getInventory(c)).To(ContainElements("kept", "agent", "moved"))
	},
		Entry("for a missing source", func() { f.deleteSource("cni") }),
		Entry("for an empty source", func() { f.applySource("cni", "# nothing") }),
		Entry("for an unparsable source", func() { f.applySource("cni", "a: [") }),
		Entry("for a misspelled API group", func() {
			f.applySource("cni", retained, strings.Replace(buildDeployment("agent", "agent:1"), "apps/v1", "app/v1", 1))
		}),
	)

	It("deletes nothing when an object changes its apiVersion or moves to another source", func() {
		hpaFormat := "apiVersion: autoscaling/%s\nkind: HorizontalPodAutoscaler\nmetadata:\n  name: agent\nspec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: agent}}\n"
		set := f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", retained, fmt.Sprintf(hpaFormat, "v1"))).waitUntilApplied()
		set.updateSpec(func(s *setSpec) {
			s.Resources = []addonsv1.Source{f.applySource("renamed", retained, fmt.Sprintf(hpaFormat, "v2"))}
		})
		Eventually(set.getAppliedCondition).Should(haveCondition("True"))
		Consistently(c.getObjectWrites).Should(ConsistOf(HaveField("Path", HavePrefix("/apis/autoscaling/v2/"))))
	})

	DescribeTable("deletes only the objects that the set created and that are not protected", func(triggerUninstall func(*testSet)) {
		namespace, prunableNamespace := f.uniqueName("target"), f.uniqueName("prunable")
		c.applyManifests(buildConfigMap("adopted", "external"))
		protected := []string{buildConfigMap("adopted", "1"), withPruneAnnotation(buildConfigMap("opted-out", "1"), "false"),
			buildConfigMap("marked-later", "1"), buildNamespace(namespace), f.buildWidgetCRD("size"), pvcManifest}
		deleted := []string{buildDeployment("agent", "agent:1"), buildConfigMap("plain", "1"), f.buildWidget("one", ""),
			withPruneAnnotation(buildNamespace(prunableNamespace), "true")}
		set := f.createSet("cni", pruneAndDeleteSpec, f.applySource("protected", protected...), f.applySource("deleted", deleted...)).waitUntilApplied()
		updateObject(c.server, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("marked-later")},
			func(m *corev1.ConfigMap) { setAnnotation(m, "addons.cluster.x-k8s.io/prune", "false") })

		triggerUninstall(set)
		Eventually(set.pollBindingApplied(c)).Should(Equal(notFound))
		for _, manifest := range protected {
			Expect(c.getObject(manifest).GetDeletionTimestamp()).To(BeNil())
			Expect(c.getObject(manifest).GetLabels()).NotTo(HaveKey("addons.cluster.x-k8s.io/managed"))
		}
		for _, manifest := range append(deleted, buildInventoryConfigMap(set)) {
			Expect(c.getObject(manifest)).To(BeNil())
		}
	}, Entry("from a deselected cluster", func(*testSet) { c.setLabels(nil) }), Entry("when the set is deleted", (*testSet).delete))

	It("retains an object that another client has re-created, and a Namespace that contains a retained object", func() {
		namespace := f.uniqueName("target")
		child := withPruneAnnotation(withMetadata(buildConfigMap("inner", "1"), "namespace: "+namespace), "false")
		spec := pruneAndDeleteSpec
		spec.Strategy = addonsv1.ApplyOnce
		set := f.createSet("cni", spec,
			f.applySource("cni", buildConfigMap("replaced", "1"), withPruneAnnotation(buildNamespace(namespace), "true"), child)).waitUntilApplied()
		c.deleteObject(buildConfigMap("replaced", ""))
		c.applyManifests(buildConfigMap("replaced", "external"))
		set.delete()
		Eventually(set.exists).Should(BeFalse())
		Expect(c.getObjectWrites().Deletes()).To(BeEmpty())
	})

	DescribeTable("retains a Namespace with pruning enabled if it contains", func(retainChild func(child, namespace string)) {
		namespace := withPruneAnnotation(buildNamespace(f.uniqueName("target")), "true")
		child := withMetadata(buildConfigMap("inner", "1"), "namespace: "+f.uniqueName("target"))
		set := f.createSet("cni", setSpec{Drift: addonsv1.DriftIgnore, DeletionPolicy: addonsv1.DeletionDelete},
			f.applySource("cni", namespace, child)).waitUntilApplied()
		retainChild(child, namespace)
		f.waitUntilIdle()
		set.delete()
		Eventually(set.exists).Should(BeFalse())
		Expect(c.getObjectWrites().Deletes()).To(BeEmpty())
	},
		Entry("an object that was orphaned earlier", func(_, namespace string) { f.applySource("cni", namespace) }),
		Entry("an object whose pruning is disabled only in the cluster", func(child, _ string) {
			updateObject(c.server, c.getObject(child), func(u *unstructured.Unstructured) { setAnnotation(u, "addons.cluster.x-k8s.io/prune", "false") })
		}),
	)

	It("honors a prune annotation that is added to a source after ApplyOnce", func() {
		set := f.createSet("cni", setSpec{Strategy: addonsv1.ApplyOnce, DeletionPolicy: addonsv1.DeletionDelete},
			f.applySource("cni", retained)).waitUntilApplied()
		f.applySource("cni", withPruneAnnotation(retained, "false"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True", "ApplyOnce strategy does not apply changes"))
		set.delete()
		Eventually(set.exists).Should(BeFalse())
		Expect(c.getValue("kept")).To(Equal("1"))
	})

	It("deletes nothing when a when expression reads a Cluster status that a move has cleared", func() {
		conditionalSource := f.applySource("up", buildConfigMap("up", "1"))
		conditionalSource.When = "cluster.?status.initialization.infrastructureProvisioned.orValue(false)"
		Expect(management.MarkProvisioned(ctx, c.object)).To(Succeed())
		set := f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", retained), conditionalSource).waitUntilApplied()
		Expect(c.getValue("up")).To(Equal("1"))
		observed := set.getBinding(c).Status.Observed
		updateStatus(management.Server, c.object, func(cluster *clusterv1.Cluster) { cluster.Status = clusterv1.ClusterStatus{} })
		Eventually(func() string { return set.getBinding(c).Status.Observed }).ShouldNot(Equal(observed))
		Expect(c.link.Writes()).To(BeEmpty())
	})

	It("retries a removal that a change of the kubeconfig interrupts", func() {
		f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", retained, buildConfigMap("dropped", "1"))).waitUntilApplied()
		// The second set replaces the connection while the first still has a request in flight on it.
		f.createSet("other", setSpec{}, f.applySource("other", buildConfigMap("other", "1"))).waitUntilApplied()
		var readCount atomic.Int32
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/dropped") && readCount.Add(1) == 1 {
				<-r.Context().Done()
				return
			}
			forward.ServeHTTP(w, r)
		})
		f.applySource("cni", retained)
		Eventually(readCount.Load).Should(BeEquivalentTo(1))
		c.setKubeconfigHost(c.link.Config().Host + "/")
		Eventually(c.pollValue("dropped")).Should(Equal(notFound))
	})

	It("retries a failed deletion of the binding", func() {
		set := f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", retained)).waitUntilApplied()
		var deleteCount atomic.Int32
		managementLink.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, f.namespace) && deleteCount.Add(1) <= 2 {
				framework.RespondWithError(w, http.StatusInternalServerError, "injected error")
				return
			}
			forward.ServeHTTP(w, r)
		})
		set.delete()
		Eventually(set.exists).Should(BeFalse())
		Expect(deleteCount.Load()).To(BeEquivalentTo(3))
	})

	It("stops deleting when the edit is reverted between two stages of a prune", func() {
		manifests := []string{retained, buildDeployment("first", "first:1"), buildConfigMap("second", "1")}
		set := f.createSet("cni", setSpec{Prune: true}, f.applySource("cni", manifests...)).waitUntilApplied()
		revision, reverted := set.getLatest().Status.Revision, make(chan struct{})
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.Method == http.MethodDelete {
				<-reverted
			}
			forward.ServeHTTP(w, r)
		})
		getRevision := func() string { return set.getLatest().Status.Revision }
		f.applySource("cni", retained)
		Eventually(func() framework.Requests { return c.getObjectWrites().Deletes() }).Should(HaveLen(1))
		Eventually(getRevision).ShouldNot(Equal(revision))

		f.applySource("cni", manifests...)
		Eventually(getRevision).Should(Equal(revision))
		close(reverted)
		Eventually(func() framework.Requests { return c.link.Writes().WithPath("/deployments/") }).Should(ContainElement(HaveField("Method", http.MethodPatch)))
		Expect(c.getObjectWrites().Deletes().Paths()).To(ConsistOf(HaveSuffix("/deployments/first")))
		set.waitUntilApplied()
	})

	It("deletes a controller only after its custom resources no longer exist", func() {
		set := f.createSet("cni", pruneAndDeleteSpec,
			f.applySource("cni", f.buildWidgetCRD("size"), f.buildWidget("one", ""), buildDeployment("operator", "operator:1"), retained)).waitUntilApplied()
		setFinalizers := func(names ...string) {
			updateObject(c.server, c.getObject(f.buildWidget("one", "")), func(u *unstructured.Unstructured) { u.SetFinalizers(names) })
		}
		setFinalizers("example.com/cleanup")
		set.delete()
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown", "Widget/", "example.com/cleanup"))
		Expect(c.getObjectWrites().Deletes()).To(HaveLen(1))

		setFinalizers()
		Eventually(set.exists).Should(BeFalse())
		Expect(c.getObjectWrites().Deletes().Paths()).To(HaveExactElements(HaveSuffix("/one"), HaveSuffix("/operator"), HaveSuffix("/kept")))
	})

	It("reports an unreachable cluster, and finishes once deletionPolicy is changed to Orphan", func() {
		set := f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", retained)).waitUntilApplied()
		c.link.Disconnect()
		set.delete()
		Eventually(set.getAppliedCondition).Should(haveCondition("False ClusterUnreachable", "cluster a"))
		set.updateSpec(func(s *setSpec) { s.DeletionPolicy = addonsv1.DeletionOrphan })
		Eventually(set.exists).Should(BeFalse())
		Expect(c.getValue("kept")).To(Equal("1"))
	})

	It("does not wait for a cluster that was never reachable", func() {
		c.link.Disconnect()
		set := f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", retained))
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown WaitingForCluster"))
		set.delete()
		Eventually(set.exists).Should(BeFalse())
	})

	It("uninstalls nothing from a paused cluster until it is unpaused", func() {
		set := f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", retained)).waitUntilApplied()
		c.setPaused(true)
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown Paused"))
		set.delete()
		Consistently(c.link.Writes).Should(BeEmpty())
		c.setPaused(false)
		Eventually(set.exists).Should(BeFalse())
		Expect(c.getValue("kept")).To(Equal(notFound))
	})

	It("deletes nothing while the cache cannot be verified against the management cluster", func() {
		f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", retained, buildConfigMap("dropped", "1"))).waitUntilApplied()
		var rejectedCount atomic.Int32
		managementLink.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if strings.HasSuffix(r.URL.Path, f.namespace+"/clusters/a") {
				rejectedCount.Add(1)
				framework.RespondWithError(w, http.StatusInternalServerError, "injected error")
				return
			}
			forward.ServeHTTP(w, r)
		})
		f.applySource("cni", retained)
		Eventually(rejectedCount.Load).Should(BeNumerically(">=", 2))
		Expect(c.link.Writes().Deletes()).To(BeEmpty())
		managementLink.SetHook(nil)
		Eventually(c.pollValue("dropped")).Should(Equal(notFound))
	})

	DescribeTable("deletes an object that the set created, even if the create response was lost and the manager was killed", func(strategy addonsv1.Strategy) {
		c.applyManifests(buildConfigMap("adopted", "1"))
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/kept") {
				framework.DropResponse(r, forward)
			}
			forward.ServeHTTP(w, r)
		})
		set := f.createSet("cni", setSpec{Strategy: strategy, DeletionPolicy: addonsv1.DeletionDelete},
			f.applySource("cni", retained, buildConfigMap("adopted", "1")))
		Eventually(c.pollValue("kept")).Should(Equal("1"))
		manager.Kill()
		c.link.SetHook(nil)
		Expect(set.getInventory(c)).To(ContainElement("kept"))
		set.delete()
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(set.exists).Should(BeFalse())
		Expect(c.getValue("kept")).To(Equal(notFound))
		Expect(c.getValue("adopted")).To(Equal("1"))
	}, Entry(nil, addonsv1.ApplyOnce), Entry(nil, addonsv1.Reconcile))

	It("deletes an object that the set created, even if the create and update responses were both lost", func() {
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/kept") {
				framework.DropResponse(r, forward)
			}
			forward.ServeHTTP(w, r)
		})
		set := f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", retained))
		Eventually(c.pollValue("kept")).Should(Equal("1"))
		// Timestamps in managedFields have a resolution of one second.
		time.Sleep(1100 * time.Millisecond)
		f.applySource("cni", buildConfigMap("kept", "2"))
		Eventually(c.pollValue("kept")).Should(Equal("2"))
		c.link.SetHook(nil)
		set.waitUntilApplied().delete()
		Eventually(c.pollValue("kept")).Should(Equal(notFound))
	})
})
