package e2e_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("Pausing", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	It("stops writes only to the paused Cluster, reports it as Paused, and applies pending changes when it is unpaused", func() {
		a, b := f.createCluster("a", apiOnlyServer1), f.createCluster("b", apiOnlyServer2)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		a.setPaused(true)
		Eventually(set.pollBindingCondition(a, addonsv1.PausedCondition)).Should(haveCondition("True Paused"))
		f.applySource("cni", buildConfigMap("one", "2"))
		Eventually(b.pollValue("one")).Should(Equal("2"))
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown Paused", "1/2", "cluster a"))
		Consistently(a.link.Requests).Should(BeEmpty())

		a.setPaused(false)
		Eventually(set.getAppliedCondition).Should(haveCondition("True"))
		Expect(a.getValue("one")).To(Equal("2"))
	})

	It("stops all writes of a paused set, and blocks its deletion", func() {
		c := f.createCluster("a", apiOnlyServer1)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		set.setAnnotation(clusterv1.PausedAnnotation, "true")
		Eventually(set.pollCondition(addonsv1.PausedCondition)).Should(haveCondition("True"))
		f.applySource("cni", buildConfigMap("one", "2"))
		Consistently(c.link.Writes).Should(BeEmpty())
		set.setAnnotation(clusterv1.PausedAnnotation, "")
		Eventually(c.pollValue("one")).Should(Equal("2"))

		set.setAnnotation(clusterv1.PausedAnnotation, "true")
		set.delete()
		Consistently(set.exists).Should(BeTrue())
		set.setAnnotation(clusterv1.PausedAnnotation, "")
		Eventually(set.exists).Should(BeFalse())
	})

	It("stops a reconcile that is in progress", func() {
		namespace, received, unblock := f.uniqueName("target"), make(chan struct{}), make(chan struct{})
		c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) {
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, namespace) {
					close(received)
					<-unblock
				}
				forward.ServeHTTP(w, r)
			})
		})
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildNamespace(namespace), withMetadata(buildConfigMap("one", "1"), "namespace: "+namespace)))
		Eventually(received).Should(BeClosed())
		c.setPaused(true)
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown Paused"))
		close(unblock)
		Eventually(set.pollBindingApplied(c)).Should(haveCondition("Unknown Paused"))
		Expect(c.link.Writes()).To(HaveLen(1))
	})
})
