package e2e_test

import (
	"fmt"
	"net/http"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("During the lifecycle of a cluster", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })
	onUpgrade := []addonsv1.Trigger{addonsv1.KubernetesUpgrade}

	Describe("the inventory ConfigMap in the workload cluster", func() {
		It("lists the applied sources and objects, and does not block the status update", func() {
			unblock := make(chan struct{})
			c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) {
				c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
					if request := framework.NewRequest(r); len(framework.Requests{request}.WithPath("/kube-system/").Writes()) > 0 {
						<-unblock
					}
					forward.ServeHTTP(w, r)
				})
			})
			set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1")))
			Eventually(set.getAppliedCondition).Should(haveCondition("True"))
			close(unblock)
			Eventually(c.pollHasObject(buildInventoryConfigMap(set))).Should(BeTrue())
			inventory := getLatest(apiOnlyServer1,
				&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "resourceset." + set.object.Name}})
			bindingSpec := set.getBinding(c).Spec
			Expect(inventory.Data).To(Equal(map[string]string{
				"set":     "ResourceSet/" + set.object.Name,
				"sources": "ConfigMap/cni " + bindingSpec.Sources[0].Hash + "\n",
				"objects": "ConfigMap/" + f.namespace + "/one " + bindingSpec.Objects[0].Hash + "\n",
			}))
		})

		DescribeTable("prevents a second ApplyOnce and restores the inventory", func(corruptBinding func(current, stale *addonsv1.ResourceSetBinding)) {
			c := f.createCluster("a", apiOnlyServer1)
			set := f.createSet("cni", setSpec{Strategy: addonsv1.ApplyOnce, DeletionPolicy: addonsv1.DeletionDelete},
				f.applySource("first", buildConfigMap("one", "1"))).waitUntilApplied()
			stale := set.getBinding(c)
			set.updateSpec(func(s *setSpec) {
				s.Resources = append(s.Resources, f.applySource("more", buildConfigMap("two", "1"), buildConfigMap("three", "1")))
			})
			set.waitUntilApplied()
			c.deleteObject(buildConfigMap("two", ""))

			corruptBinding(set.getBinding(c), stale)
			Eventually(set.pollInventory(c)).Should(ConsistOf("one", "two", "three"))
			Eventually(set.pollBindingApplied(c)).Should(haveCondition("True"))
			Expect(c.link.Writes()).To(BeEmpty())
			set.delete()
			Eventually(c.pollValue("three")).Should(Equal(notFound))
		},
			Entry("of a deleted binding", func(current, _ *addonsv1.ResourceSetBinding) {
				Expect(management.Client.Delete(ctx, current)).To(Succeed())
			}),
			Entry("of a stale binding", func(current, stale *addonsv1.ResourceSetBinding) {
				updateObject(management.Server, current, func(binding *addonsv1.ResourceSetBinding) { binding.Spec = stale.Spec })
			}),
		)
	})

	Describe("reapplyOn", func() {
		touchCluster := func(c *testCluster, value int) {
			c.updateCluster(func(cluster *clusterv1.Cluster) { setAnnotation(cluster, "touched", fmt.Sprint(value)) })
		}

		It("reapplies the current content of one source once, while old and new API servers respond alternately", func() {
			c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) { c.link.SetVersion("v1.33.1") })
			reappliedSource := f.applySource("following", buildConfigMap("following", "1"))
			reappliedSource.ReapplyOn = onUpgrade
			set := f.createSet("cni", applyOnceSpec, reappliedSource, f.applySource("other", buildConfigMap("other", "1"))).waitUntilApplied()
			f.applySource("following", buildConfigMap("following", "2"))
			f.applySource("other", buildConfigMap("other", "2"))
			Eventually(set.getAppliedCondition).Should(haveCondition("True", "ConfigMap/following", "ConfigMap/other"))

			var versionRequestCount atomic.Int32
			c.link.SetVersion("")
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if r.URL.Path == "/version" {
					framework.RespondWithVersion(w, []string{"v1.33.1", "v1.34.0", "v1.34.0", "v1.33.1", "v1.33.1"}[versionRequestCount.Add(1)%5])
					return
				}
				forward.ServeHTTP(w, r)
			})
			for i := range 6 {
				before := versionRequestCount.Load()
				touchCluster(c, i)
				Eventually(versionRequestCount.Load).Should(BeNumerically(">", before))
				Eventually(c.link.OpenConnectionCount).Should(BeZero())
			}
			Expect(c.getValue("following")).To(Equal("2"))
			Expect(c.getObjectWrites()).To(HaveLen(1))
			Expect(set.getBinding(c).Spec.KubernetesVersion).To(Equal("v1.34.0"))
		})

		It("uses the lowest version that the Cluster reports", func() {
			c := f.createCluster("a", apiOnlyServer1)
			reportVersions := func(versions ...string) {
				updateStatus(management.Server, c.object, func(cluster *clusterv1.Cluster) {
					cluster.Status.ControlPlane = &clusterv1.ClusterControlPlaneStatus{}
					for _, version := range versions {
						cluster.Status.ControlPlane.Versions = append(cluster.Status.ControlPlane.Versions,
							clusterv1.StatusVersion{Version: version, Replicas: 1})
					}
				})
			}
			reportVersions("v1.33.1")
			f.createSet("cni", setSpec{Strategy: addonsv1.ApplyOnce, ReapplyOn: onUpgrade}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
			c.deleteObject(buildConfigMap("one", ""))
			reportVersions("v1.33.1", "v1.34.0")
			Consistently(c.link.Writes).Should(BeEmpty())
			reportVersions("v1.34.0")
			Eventually(c.pollValue("one")).Should(Equal("1"))
			touchCluster(c, 1)
			Consistently(c.getObjectWrites).Should(HaveLen(1))
		})

		It("is disabled by default, and enabling it does not count as an upgrade", func() {
			c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) { c.link.SetVersion("v1.33.1") })
			set := f.createSet("cni", applyOnceSpec, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
			c.link.SetVersion("v1.34.0")
			touchCluster(c, 1)
			set.updateSpec(func(s *setSpec) { s.ReapplyOn = onUpgrade })
			Eventually(set.getAppliedCondition).Should(haveCondition("True"))
			Consistently(c.getObjectWrites).Should(BeEmpty())
		})
	})

	It("the reapply annotation on a binding or a set reapplies every object once", func() {
		a, b := f.createCluster("a", apiOnlyServer1), f.createCluster("b", apiOnlyServer2)
		set := f.createSet("cni", applyOnceSpec, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		a.setValue("one", "external", "someone")
		f.applySource("cni", buildConfigMap("one", "2"), buildConfigMap("two", "2"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True", "ApplyOnce strategy does not apply changes"))

		updateObject(management.Server, set.getBinding(a),
			func(binding *addonsv1.ResourceSetBinding) { setAnnotation(binding, addonsv1.ReapplyAnnotation, "1") })
		Eventually(a.pollValue("one")).Should(Equal("2"))
		Eventually(a.pollValue("two")).Should(Equal("2"))
		Expect(b.link.Writes()).To(BeEmpty())

		set.waitUntilApplied().setAnnotation(addonsv1.ReapplyAnnotation, "now")
		Eventually(b.pollValue("one")).Should(Equal("2"))
		Eventually(a.getObjectWrites).Should(HaveLen(2))
		set.waitUntilApplied()
		Expect(manager.Restart(ctx)).To(Succeed())
		Consistently(func() framework.Requests { return append(a.link.Writes(), b.link.Writes()...) }, "2s").Should(BeEmpty())
	})

	It("a change of strategy preserves appliedAt, and later edits remove fields", func() {
		c := f.createCluster("a", apiOnlyServer1)
		c.applyManifests(buildConfigMap("found", "external"))
		set := f.createSet("cni", applyOnceSpec,
			f.applySource("cni", withMetadata(buildConfigMap("one", "1"), "annotations: {old: x}"), buildConfigMap("found", "desired"))).waitUntilApplied()
		appliedAt := set.getBinding(c).Spec.Sources[0].AppliedAt

		set.updateSpec(func(s *setSpec) { s.Strategy = addonsv1.Reconcile })
		Eventually(c.pollValue("found")).Should(Equal("desired"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True"))
		Expect(c.getObjectWrites().WithPath("/one")).To(BeEmpty())
		Expect(set.getBinding(c).Spec.Sources[0].AppliedAt).To(Equal(appliedAt))

		f.applySource("cni", buildConfigMap("one", "2"), buildConfigMap("found", "desired"))
		Eventually(c.pollValue("one")).Should(Equal("2"))
		Expect(c.getObject(buildConfigMap("one", "")).GetAnnotations()).To(BeEmpty())

		set.waitUntilApplied().updateSpec(func(s *setSpec) { s.Strategy = addonsv1.ApplyOnce })
		Eventually(c.link.OpenConnectionCount).Should(BeZero())
		Expect(c.getObjectWrites()).To(BeEmpty())
	})

	It("every object is applied to a re-created cluster, whether or not the manager was running at the time", func() {
		server := must(testEnv.NewServer(ctx, framework.ServerOptions{}))
		DeferCleanup(server.Stop)
		c := f.createCluster("a", server)
		f.createSet("once", applyOnceSpec, f.applySource("once", buildNamespace(f.namespace), buildConfigMap("once", "1"))).waitUntilApplied()

		manager.Kill()
		Expect(server.Replace(ctx)).To(Succeed())
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.pollValue("once")).Should(Equal("1"))

		f.createSet("live", setSpec{}, f.applySource("live", buildConfigMap("live", "1"))).waitUntilApplied()
		Expect(server.Replace(ctx)).To(Succeed())
		Eventually(c.pollValue("once")).Should(Equal("1"))
		Eventually(c.pollValue("live")).Should(Equal("1"))
	})
})
