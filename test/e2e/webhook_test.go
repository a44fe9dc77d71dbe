package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("With admission webhooks, the manager", func() {
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	getImage := func() string { return c.getDeployment("hook").Spec.Template.Spec.Containers[0].Image }

	DescribeTable("retries only the object that the set's own webhook blocks, until the webhook is available", func(strategy addonsv1.Strategy) {
		webhookServer, widget := newWebhookServer(admitAll), f.buildWidget("one", "size: big")
		bundle := []string{f.buildWebhookConfiguration(webhookServer.buildClientConfig(), "widgets"), f.buildWidgetCRD("size"), buildConfigMap("config", "1")}
		serverSource := f.applySource("server", buildDeployment("hook", "hook:broken"))
		serverSource.Strategy = addonsv1.Reconcile
		// Block requests for the Widget, which could otherwise be created before the API server has loaded the webhook.
		unblock := make(chan struct{})
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/widgets/one") {
				select {
				case <-unblock:
				case <-r.Context().Done():
				}
			}
			forward.ServeHTTP(w, r)
		})
		set := f.createSet("operator", setSpec{Strategy: strategy}, f.applySource("operator", append(bundle, widget)...), serverSource)
		c.waitForWebhook(widget)
		close(unblock)
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown WaitingForObject", "Widget/"+f.namespace+"/one", `failed calling webhook "guard.example.com"`))
		Expect(c.getValue("config")).To(Equal("1"))

		c.link.ResetRequests()
		f.applySource("server", buildDeployment("hook", "hook:repaired"))
		Eventually(getImage).Should(Equal("hook:repaired"))
		Eventually(func() int { return len(c.link.Writes().WithPath("/widgets/one")) }).Should(BeNumerically(">=", 2))
		Expect(c.getObjectWrites().WithoutPath("/widgets/one").Paths()).To(ConsistOf(HaveSuffix("/deployments/hook")))

		webhookServer.ready.Store(true)
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(c.hasObject(widget)).To(BeTrue())
	}, Entry(nil, addonsv1.ApplyOnce), Entry(nil, addonsv1.Reconcile))

	It("installs a webhook that intercepts its own Deployment, and applies an exemption while the webhook is unavailable", func() {
		webhookServer := newWebhookServer(admitAll)
		webhook := f.buildWebhookConfiguration(webhookServer.buildClientConfig(), `"*"`)
		set := f.createSet("policy", setSpec{}, f.applySource("policy", webhook, buildDeployment("hook", "hook:1"), buildConfigMap("config", "1")))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(c.getObjectWrites()).To(And(HaveLen(3), HaveEach(HaveField("Status", http.StatusCreated))))
		c.waitForWebhook(buildConfigMap("probe", "1"))

		f.applySource("policy", webhook, buildDeployment("hook", "hook:2"), buildConfigMap("config", "1"))
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown WaitingForObject", "Deployment/"+f.namespace+"/hook", "guard.example.com"))
		f.applySource("policy", f.buildWebhookConfiguration(webhookServer.buildClientConfig(), "configmaps"), buildDeployment("hook", "hook:2"),
			buildConfigMap("config", "1"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(getImage()).To(Equal("hook:2"))
	})

	It("skips a new webhook configuration while its Deployment is rejected, so that the webhook cannot block the fix", func() {
		webhook := f.buildWebhookConfiguration("{service: {namespace: "+f.namespace+", name: hook}}", `"*"`)
		service := "apiVersion: v1\nkind: Service\nmetadata: {name: hook}\nspec: {ports: [{port: 443}]}"
		set := f.createSet("policy", setSpec{}, f.applySource("policy", webhook, service, buildDeployment("hook", `""`)))
		Eventually(set.getAppliedCondition).Should(haveCondition("False ApplyFailed", "Deployment/"+f.namespace+"/hook", "image"))
		Expect(c.hasObject(webhook)).To(BeFalse())

		f.applySource("policy", webhook, service, buildDeployment("hook", "hook:1"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(c.hasObject(webhook)).To(BeTrue())
	})

	It("keeps applying while an unavailable webhook blocks the inventory ConfigMap, and writes that once the webhook is available", func() {
		webhookServer := newWebhookServer(admitAll)
		labels := fmt.Sprintf("{%s: %s}", addonsv1.SetNameLabel, f.uniqueName("policy"))
		c.applyManifests(strings.Replace(f.buildWebhookConfiguration(webhookServer.buildClientConfig(), "configmaps"),
			"namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "+f.namespace+"}}", "objectSelector: {matchLabels: "+labels+"}", 1))
		c.waitForWebhook(withMetadata(buildConfigMap("probe", "1"), "labels: "+labels))
		set := f.createSet("policy", setSpec{}, f.applySource("policy", buildDeployment("hook", "hook:1")))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Eventually(func() framework.Requests { return c.link.Writes().WithPath("/kube-system/") }).
			Should(ContainElement(HaveField("Status", http.StatusInternalServerError)))
		f.applySource("policy", buildDeployment("hook", "hook:2"))
		Eventually(getImage).Should(Equal("hook:2"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))

		webhookServer.ready.Store(true)
		Expect(set.readInventoryText(c)).To(ContainSubstring(set.getBinding(c).Spec.Sources[0].Hash))
	})

	It("reports a webhook's denial, and applies the object once the webhook allows it", func() {
		var allowed atomic.Bool
		webhookServer := newWebhookServer(func(*admissionv1.AdmissionRequest) string {
			if allowed.Load() {
				return ""
			}
			return "a change freeze is on"
		})
		webhookServer.ready.Store(true)
		c.applyManifests(f.buildWebhookConfiguration(webhookServer.buildClientConfig(), "configmaps"))
		c.waitForWebhook(buildConfigMap("probe", "1"))
		set := f.createSet("frozen", setSpec{}, f.applySource("frozen", buildConfigMap("config", "1"), buildDeployment("hook", "hook:1")))
		Eventually(set.getAppliedCondition).
			Should(haveCondition("False ApplyFailed", "ConfigMap/"+f.namespace+"/config", "guard.example.com", "a change freeze is on"))
		Expect(getImage()).To(Equal("hook:1"))
		allowed.Store(true)
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
	})
})
