package e2e_test

import (
	"net/http"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("The status of a blocked write", func() {
	const finalizer = "example.com/cleanup"
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", serverWithControllers)
	})
	setFinalizers := func(manifest string, finalizers ...string) {
		GinkgoHelper()
		updateObject(c.server, c.parseManifest(manifest), func(object *unstructured.Unstructured) { object.SetFinalizers(finalizers) })
	}
	// expectWaitWithoutDrift waits until ResourcesApplied is Unknown with substrings, and checks that it stays so.
	expectWaitWithoutDrift := func(set *testSet, substrings ...string) {
		GinkgoHelper()
		Eventually(func() string {
			condition := set.getAppliedCondition()
			Expect(condition).NotTo(ContainSubstring(addonsv1.DriftedReason))
			return condition
		}).Should(haveCondition("Unknown", substrings...))
		Consistently(set.getAppliedCondition, "2s").Should(haveCondition("Unknown", substrings...))
		Expect(f.pollWarningEvents("ResourceSet")()).NotTo(ContainElement(HavePrefix(addonsv1.DriftedReason)))
	}

	It("names a terminating object and its finalizer", func() {
		manifest := buildConfigMap("settings", "1")
		set := f.createSet("cni", setSpec{}, f.applySource("cni", manifest)).waitUntilApplied()
		setFinalizers(manifest, finalizer)
		c.deleteObject(manifest)
		expectWaitWithoutDrift(set, "ConfigMap/"+f.namespace+"/settings", "terminating", finalizer)

		setFinalizers(manifest)
		set.waitUntilApplied()
		Expect(c.getObject(manifest).GetDeletionTimestamp()).To(BeNil())
	})

	// The namespace controller waits for 5s before it deletes content.
	It("names a terminating Namespace and the finalizer in its conditions", func() {
		name := f.uniqueName("addon")
		inNamespace := func(manifest string) string { return withMetadata(manifest, "namespace: "+name) }
		settings, foreign := inNamespace(buildConfigMap("settings", "1")), inNamespace(buildConfigMap("foreign", "1"))
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildNamespace(name), settings)).waitUntilApplied()
		c.applyManifests(foreign)
		setFinalizers(foreign, finalizer)
		DeferCleanup(func() { setFinalizers(foreign) })
		c.deleteObject(buildNamespace(name))
		Eventually(c.pollHasObject(settings)).Should(BeFalse())
		expectWaitWithoutDrift(set, "Namespace/"+name, "terminating", finalizer)
	})

	It("names the object whose write has no response", func() {
		unblocked := make(chan struct{})
		unblock := sync.OnceFunc(func() { close(unblocked) })
		DeferCleanup(unblock)
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if framework.NewRequest(r).IsWrite() && strings.HasSuffix(r.URL.Path, "/slow") {
				<-unblocked
			}
			forward.ServeHTTP(w, r)
		})
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("slow", "1"), buildConfigMap("fast", "1")))
		// The timeout is below that of the write, whose failure would also name the object.
		Eventually(set.pollBindingApplied(c), "15s").Should(And(haveCondition("Unknown", "ConfigMap/"+f.namespace+"/slow"), Not(ContainSubstring("/fast"))))
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown", "ConfigMap/"+f.namespace+"/slow"))
		unblock()
		Eventually(set.getAppliedCondition).Should(And(haveCondition("True Applied"), Not(ContainSubstring("/slow"))))
	})

	DescribeTable("names a denied inventory ConfigMap and the server's cause, until it is stored", func(strategy addonsv1.Strategy) {
		const cause = "kube-system is read-only by policy"
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if framework.NewRequest(r).IsWrite() && strings.Contains(r.URL.Path, "/kube-system/configmaps") {
				framework.RespondWithError(w, http.StatusForbidden, cause)
				return
			}
			forward.ServeHTTP(w, r)
		})
		set := f.createSet("cni", setSpec{Strategy: strategy}, f.applySource("cni", buildConfigMap("settings", "1")))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		getWarnings := func() []string { return set.getBinding(c).Status.Warnings }
		objectName := "kube-system/resourceset." + set.object.Name
		Eventually(getWarnings).Should(ConsistOf(And(ContainSubstring(objectName), ContainSubstring(cause))))
		Expect(set.getBindingCondition(c, addonsv1.ResourcesAppliedCondition)).To(haveCondition("True Applied", objectName, cause))

		c.link.SetHook(nil)
		Eventually(getWarnings).Should(BeEmpty())
		Expect(c.hasObject(buildInventoryConfigMap(set))).To(BeTrue())
	}, Entry("under Reconcile", addonsv1.Reconcile), Entry("under ApplyOnce", addonsv1.ApplyOnce))
})
