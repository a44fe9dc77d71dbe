package e2e_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// holdWriteResponses forwards the writes on link whose path contains substring, and delays their responses until
// releaseResponses is called. written is closed when the server has processed the first.
func holdWriteResponses(link *framework.Link, substring string) (written <-chan struct{}, releaseResponses func()) {
	processed, released := make(chan struct{}), make(chan struct{})
	signalProcessed, releaseResponses := sync.OnceFunc(func() { close(processed) }), sync.OnceFunc(func() { close(released) })
	DeferCleanup(releaseResponses)
	link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if !framework.NewRequest(r).IsWrite() || !strings.Contains(r.URL.Path, substring) {
			forward.ServeHTTP(w, r)
			return
		}
		response := httptest.NewRecorder()
		forward.ServeHTTP(response, r)
		signalProcessed()
		<-released
		maps.Copy(w.Header(), response.Header())
		w.WriteHeader(response.Code)
		_, _ = w.Write(response.Body.Bytes())
	})
	return processed, releaseResponses
}

var _ = Describe("The record of what was applied", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	seed := buildConfigMap("seed", "1")
	selectAgain := func(set *testSet) {
		GinkgoHelper()
		c.setLabels(selectedLabels)
		Eventually(set.pollBindingApplied(c)).Should(haveCondition("True"))
	}

	Describe("when the cluster is deselected during an apply", func() {
		// deselectDuringWrite removes the label while the write of the ConfigMap seed, which startWrite causes, is in flight.
		deselectDuringWrite := func(startWrite func() *testSet) *testSet {
			GinkgoHelper()
			written, releaseResponses := holdWriteResponses(c.link, "/configmaps/seed")
			set := startWrite()
			Eventually(written).Should(BeClosed())
			c.link.SetRoundTrip(300 * time.Millisecond)
			c.setLabels(nil)
			Eventually(set.getLatest).Should(HaveField("Status.Clusters.Matched", BeZero()))
			releaseResponses()
			Eventually(set.pollBindingApplied(c)).Should(Equal(notFound))
			c.link.SetRoundTrip(0)
			return set
		}

		DescribeTable("prevents a second run of ApplyOnce", func(otherManifests ...string) {
			set := deselectDuringWrite(func() *testSet {
				return f.createSet("once", applyOnceSpec, f.applySource("once", append(otherManifests, seed)...))
			})
			c.deleteObject(seed)
			selectAgain(set)
			Expect(c.getValue("seed")).To(Equal(notFound))
			for _, manifest := range otherManifests {
				Expect(c.hasObject(manifest)).To(BeTrue())
			}
		},
			Entry("of the last object"),
			Entry("of an object that another one waits for", buildDeployment("app", "app:1")+"        envFrom: [{configMapRef: {name: seed}}]\n"),
		)

		It("lists the new object, so that it is pruned later", func() {
			kept := buildConfigMap("kept", "1")
			set := f.createSet("cni", setSpec{Prune: true}, f.applySource("cni", kept)).waitUntilApplied()
			deselectDuringWrite(func() *testSet {
				f.applySource("cni", kept, seed)
				return set
			})
			f.applySource("cni", kept)
			selectAgain(set)
			Eventually(c.pollValue("seed")).Should(Equal(notFound))
		})
	})

	Describe("when its ConfigMap is denied", func() {
		var set *testSet
		BeforeEach(func() {
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if framework.NewRequest(r).IsWrite() && strings.Contains(r.URL.Path, "/kube-system/configmaps") {
					framework.RespondWithError(w, http.StatusForbidden, "exceeded quota: system-objects")
					return
				}
				forward.ServeHTTP(w, r)
			})
			set = f.createSet("once", applyOnceSpec, f.applySource("once", seed))
			Eventually(set.pollBindingApplied(c)).Should(haveCondition("True"))
			c.deleteObject(seed)
			c.setLabels(nil)
			Eventually(set.pollBindingApplied(c)).
				Should(haveCondition("Unknown Removing", "kube-system/resourceset."+set.object.Name, "exceeded quota: system-objects"))
		})

		It("stays in the binding of a deselected cluster, across a restart, until the ConfigMap is written", func() {
			Expect(manager.Restart(ctx)).To(Succeed())
			Consistently(set.pollBindingApplied(c)).ShouldNot(Equal(notFound))
			c.link.SetHook(nil)
			Eventually(set.pollBindingApplied(c)).Should(Equal(notFound))
			selectAgain(set)
			Expect(c.getValue("seed")).To(Equal(notFound))
		})

		It("prevents a second run of ApplyOnce on a cluster that is selected again", func() {
			selectAgain(set)
			Expect(c.getValue("seed")).To(Equal(notFound))
		})

		It("does not block deleting the set", func() {
			set.delete()
			Eventually(set.exists).Should(BeFalse())
			Expect(set.getBinding(c)).To(BeNil())
		})

		It("does not block deleting the Cluster", func() {
			updateObject(management.Server, c.object, func(cluster *clusterv1.Cluster) { cluster.Finalizers = []string{"example.com/infrastructure"} })
			Expect(management.Client.Delete(ctx, c.object)).To(Succeed())
			Eventually(set.pollBindingApplied(c)).Should(Equal(notFound))
		})
	})

	DescribeTable("does not keep the binding of an unreachable, deselected cluster that has a current copy", func(strategy addonsv1.Strategy) {
		set := f.createSet("cni", setSpec{Strategy: strategy}, f.applySource("cni", seed)).waitUntilApplied()
		Expect(set.readInventoryText(c)).To(ContainSubstring("seed"))
		c.link.Disconnect()
		c.setLabels(nil)
		Eventually(set.pollBindingApplied(c)).Should(Equal(notFound))
	}, Entry(nil, addonsv1.ApplyOnce), Entry(nil, addonsv1.Reconcile))

	DescribeTable("decides whether an ApplyOnce source runs when its when expression is true again", func(prune bool, expectedValue string) {
		enabledLabels := map[string]string{"addons": "on", "seed": "on"}
		c.setLabels(enabledLabels)
		condition := "'seed' in cluster.metadata.labels"
		set := f.createSet("once", setSpec{Strategy: addonsv1.ApplyOnce, Prune: prune},
			f.applySource("kept", buildConfigMap("kept", "1")), withCondition(condition, f.applySource("once", seed))).waitUntilApplied()
		waitForLabels := func(labels map[string]string) {
			GinkgoHelper()
			observed := set.getBinding(c).Status.Observed
			c.setLabels(labels)
			Eventually(func() string { return set.getBinding(c).Status.Observed }).ShouldNot(Equal(observed))
			set.waitUntilApplied()
		}
		waitForLabels(selectedLabels)
		Expect(c.hasObject(seed)).To(Equal(!prune))
		if !prune {
			c.deleteObject(seed)
		}
		waitForLabels(enabledLabels)
		Expect(c.getValue("seed")).To(Equal(expectedValue))
	}, Entry("not without prune", false, notFound), Entry("again after prune has deleted its objects", true, "1"))

	DescribeTable("ignores an earlier value of the reapply annotation", func(revertTo func(set *testSet, value string)) {
		set := f.createSet("once", applyOnceSpec, f.applySource("once", seed)).waitUntilApplied()
		reapply := func(value string) {
			GinkgoHelper()
			set.setAnnotation(addonsv1.ReapplyAnnotation, value)
			Eventually(c.pollValue("seed")).Should(Equal("1"))
			set.waitUntilApplied()
			c.deleteObject(seed)
		}
		c.deleteObject(seed)
		reapply("monday")
		reapply("tuesday")

		revertTo(set, "monday")
		set.waitUntilApplied()
		Consistently(c.pollValue("seed")).Should(Equal(notFound))
		set.setAnnotation(addonsv1.ReapplyAnnotation, "tuesday")
		Consistently(c.pollValue("seed")).Should(Equal(notFound))
		reapply("wednesday")
	},
		Entry("that an edit brings back", func(set *testSet, value string) { set.setAnnotation(addonsv1.ReapplyAnnotation, value) }),
		Entry("on a set that is restored without its binding", func(set *testSet, value string) {
			manager.Kill()
			Expect(management.Client.Delete(ctx, set.getBinding(c))).To(Succeed())
			rolloutFixture{fixture: f, set: set}.restoreSet()
			set.setAnnotation(addonsv1.ReapplyAnnotation, value)
			Expect(manager.Restart(ctx)).To(Succeed())
		}),
	)

	It("is stored in a new binding if the binding is deleted before the response to a write of it arrives", func() {
		set := f.createSet("cni", setSpec{}, f.applySource("cni", seed)).waitUntilApplied()
		deleted := set.getBinding(c)
		written, releaseResponses := holdWriteResponses(managementLink, deleted.Name+"/status")
		f.applySource("cni", buildConfigMap("seed", "2"))
		Eventually(written).Should(BeClosed())
		Expect(management.Client.Delete(ctx, deleted)).To(Succeed())
		Consistently(set.pollBindingApplied(c), "300ms").Should(Equal(notFound), "the watch needs time to deliver the deletion")
		releaseResponses()

		f.applySource("cni", buildConfigMap("seed", "3"))
		Eventually(set.pollBindingApplied(c)).Should(haveCondition("True"))
		Eventually(c.pollValue("seed")).Should(Equal("3"))
	})
})
