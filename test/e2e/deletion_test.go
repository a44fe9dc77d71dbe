package e2e_test

import (
	"net/http"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// beginDelete sends a delete request for the set and blocks it in an admission webhook, after the API server has
// checked for finalizers. finishDelete unblocks the request and waits for it to succeed.
func (s *testSet) beginDelete() (finishDelete func()) {
	GinkgoHelper()
	blocked, unblock, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	blockRequest := sync.OnceFunc(func() {
		close(blocked)
		<-unblock
	})
	webhookServer := newWebhookServer(func(request *admissionv1.AdmissionRequest) string {
		if *request.DryRun {
			return "it is only a probe"
		}
		blockRequest()
		return ""
	})
	webhookServer.ready.Store(true)
	manifest := strings.NewReplacer("CREATE, UPDATE", "DELETE", "failurePolicy: Fail", "timeoutSeconds: 30").
		Replace(s.fixture.buildWebhookConfiguration(webhookServer.buildClientConfig(), "resourcesets"))
	file := must(testEnv.WriteFile("webhook-*.yaml", []byte(manifest)))
	must(management.RunKubectl(ctx, "create", "-f", file))
	unblockRequest := sync.OnceFunc(func() { close(unblock) })
	DeferCleanup(func() {
		unblockRequest()
		must(management.RunKubectl(ctx, "delete", "-f", file))
	})
	Eventually(func() error { return management.Client.Delete(ctx, s.object, client.DryRunAll) }).Should(MatchError(ContainSubstring("only a probe")))
	go func() { done <- management.Client.Delete(ctx, s.object.DeepCopy()) }()
	Eventually(blocked).Should(BeClosed())
	return func() {
		GinkgoHelper()
		unblockRequest()
		Eventually(done).Should(Receive(Succeed()))
	}
}

var _ = Describe("Deletion and deselection", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	Describe("by default", func() {
		It("orphans the objects when the set is deleted, even if a cluster is unreachable", func() {
			reachable, unreachable := f.createCluster("up", serverWithControllers), f.createCluster("down", apiOnlyServer1)
			set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
			unreachable.link.Disconnect()
			set.delete()
			Eventually(set.exists).Should(BeFalse())
			Expect(set.getBinding(reachable)).To(BeNil())
			Expect(set.getBinding(unreachable)).To(BeNil())
			Consistently(reachable.link.Writes).Should(BeEmpty())
			Expect(reachable.link.OpenConnectionCount()).To(BeZero())
			Expect(getLatest(management.Server, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("cni")}).OwnerReferences).To(BeEmpty())
		})

		It("orphans the objects of a deselected cluster, and does not repeat ApplyOnce when it is selected again", func() {
			c := f.createCluster("a", apiOnlyServer1)
			set := f.createSet("cni", applyOnceSpec, f.applySource("cni", buildConfigMap("one", "1"), buildConfigMap("two", "1"))).waitUntilApplied()
			c.setLabels(nil)
			Eventually(set.pollBindingApplied(c)).Should(Equal(notFound))
			c.deleteObject(buildConfigMap("two", ""))
			c.setLabels(selectedLabels)
			Eventually(set.pollBindingApplied(c)).Should(haveCondition("True"))
			Expect(c.getObjectWrites()).To(BeEmpty())
			Expect(c.getValue("one")).To(Equal("1"))
		})
	})

	It("deletes the binding if a delete request races with the addition of the finalizer", func() {
		c := f.createCluster("a", apiOnlyServer1)
		manager.Kill()
		set := f.createSet("cni", setSpec{DeletionPolicy: addonsv1.DeletionDelete}, f.applySource("cni", buildConfigMap("one", "1")))
		finishDelete := set.beginDelete()
		Expect(manager.Restart(ctx)).To(Succeed())
		set.waitUntilApplied()
		finishDelete()
		Expect(set.exists()).To(BeFalse())
		Eventually(set.pollBindingApplied(c)).Should(Equal(notFound))
		Expect(c.link.Writes()).To(BeEmpty())
	})

	It("keeps a deleted set until the cache has a binding whose create response was lost", func() {
		c := f.createCluster("a", apiOnlyServer1)
		unblock := make(chan struct{})
		unblockWatch := sync.OnceFunc(func() { close(unblock) })
		DeferCleanup(unblockWatch)
		managementLink.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/resourcesetbindings") {
				if r.Method == http.MethodPost {
					framework.DropResponse(r, forward)
				}
				if !r.URL.Query().Has("labelSelector") {
					<-unblock
				}
			}
			forward.ServeHTTP(w, r)
		})
		managementLink.CloseConnections()
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1")))
		Eventually(set.pollInventory(c)).Should(ConsistOf("one"))
		set.delete()
		Consistently(set.exists).Should(BeTrue())
		unblockWatch()
		Eventually(set.exists).Should(BeFalse())
		Expect(set.getBinding(c)).To(BeNil())
	})

	DescribeTable("deletes the binding immediately, regardless of deletionPolicy, for a deleted Cluster", func(finalizers ...string) {
		c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) { c.object.Finalizers = finalizers })
		set := f.createSet("cni", setSpec{DeletionPolicy: addonsv1.DeletionDelete}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		Expect(management.Client.Delete(ctx, c.object)).To(Succeed())
		Eventually(set.pollBindingApplied(c)).Should(Equal(notFound))
		Eventually(set.getAppliedCondition).Should(haveCondition("True NoClustersMatched"))
		Expect(c.link.Writes()).To(BeEmpty())
		Eventually(c.link.OpenConnectionCount).Should(BeZero())
	}, Entry("that no longer exists"), Entry("that is terminating", "example.com/infrastructure"))
})
