package e2e_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("Drift", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", serverWithControllers)
	})
	getImage := func() string { return c.getDeployment("agent").Spec.Template.Spec.Containers[0].Image }
	getReplicas := func() int32 { return *c.getDeployment("agent").Spec.Replicas }
	scaleDeployment := func(fieldManager string, replicas int32) {
		GinkgoHelper()
		body := &autoscalingv1.Scale{ObjectMeta: f.newObjectMeta("agent"), Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
		Expect(c.server.Client.SubResource("scale").Update(ctx, c.getDeployment("agent"), client.WithSubResourceBody(body),
			client.FieldOwner(fieldManager))).To(Succeed())
	}

	It("is repaired by writing only the drifted object", func() {
		set := f.createSet("cni", setSpec{},
			f.applySource("cni", buildConfigMap("edited", "1"), buildConfigMap("deleted", "1"), buildConfigMap("unlabelled", "1"),
				buildConfigMap("unchanged", "1"))).waitUntilApplied()
		c.setValue("edited", "external", "someone")
		Eventually(c.pollValue("edited")).Should(Equal("1"))
		c.deleteObject(buildConfigMap("deleted", ""))
		Eventually(c.pollValue("deleted")).Should(Equal("1"))
		updateObject(c.server, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("unlabelled")}, func(m *corev1.ConfigMap) { m.Labels = nil })
		Eventually(func() map[string]string { return c.getObject(buildConfigMap("unlabelled", "")).GetLabels() }).Should(HaveLen(1))
		Consistently(c.getObjectWrites).Should(HaveExactElements(
			HaveField("Path", HaveSuffix("/edited")), HaveField("Path", HaveSuffix("/deleted")), HaveField("Path", HaveSuffix("/unlabelled"))))
		Expect(set.getAppliedCondition()).To(haveCondition("True"))
	})

	It("is detected in a Secret that was applied with stringData, and in a custom resource whose CRD was deleted", func() {
		secret := "apiVersion: v1\nkind: Secret\nmetadata:\n  name: token\nstringData:\n  token: desired\n"
		f.createSet("cni", setSpec{}, f.applySource("cni", secret, f.buildWidgetCRD("size"), f.buildWidget("one", "size: big"))).waitUntilApplied()
		updateObject(c.server, &corev1.Secret{ObjectMeta: f.newObjectMeta("token")}, func(s *corev1.Secret) { s.Data["token"] = []byte("external") })
		Eventually(func() []byte {
			return getLatest(c.server, &corev1.Secret{ObjectMeta: f.newObjectMeta("token")}).Data["token"]
		}).Should(BeEquivalentTo("desired"))

		oldUID := c.getObject(f.buildWidget("one", "")).GetUID()
		c.deleteObject(f.buildWidgetCRD())
		Eventually(func() bool {
			widget := c.getObject(f.buildWidget("one", ""))
			return widget != nil && widget.GetUID() != oldUID
		}).Should(BeTrue())
	})

	It("is detected at startup, and a restart causes no other write to either cluster", func() {
		f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("edited", "1"), buildDeployment("agent", "agent:1"))).waitUntilApplied()
		manager.Kill()
		managementLink.ResetRequests()
		c.setValue("edited", "external", "someone")
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.pollValue("edited")).Should(Equal("1"))
		Consistently(c.link.Writes).Should(HaveLen(1))
		Expect(managementLink.Writes().WithPath(f.namespace)).To(BeEmpty())
	})

	It("is reported but not repaired with drift: Report", func() {
		set := f.createSet("cni", setSpec{Drift: addonsv1.DriftReport},
			f.applySource("cni", buildConfigMap("edited", "1"), buildConfigMap("deleted", "1"))).waitUntilApplied()
		c.setValue("edited", "external", "someone")
		c.deleteObject(buildConfigMap("deleted", ""))
		Eventually(set.getAppliedCondition).Should(haveCondition("False Drifted", "/edited: the object was changed, last by someone", "/deleted: the object was deleted"))
		Consistently(c.link.Writes).Should(BeEmpty())

		set.updateSpec(func(s *setSpec) { s.Drift = addonsv1.DriftRepair })
		set.waitUntilApplied()
		Expect(c.getValue("edited")).To(Equal("1"))
	})

	It("is not watched with drift: Ignore, and source edits are still applied", func() {
		f.createSet("cni", setSpec{Drift: addonsv1.DriftIgnore}, f.applySource("cni", buildConfigMap("edited", "1"))).waitUntilApplied()
		Expect(c.link.OpenWatchCount()).To(BeZero())
		c.setValue("edited", "external", "someone")
		Consistently(c.link.Requests).Should(BeEmpty())
		f.applySource("cni", buildConfigMap("edited", "2"))
		Eventually(c.pollValue("edited")).Should(Equal("2"))
	})

	It("excludes fields that other managers add, which are preserved when an edit removes a field", func() {
		buildAgent := func(image string) string {
			return strings.Replace(buildDeployment("agent", image), "  replicas: 1\n", "", 1)
		}
		f.createSet("cni", setSpec{}, f.applySource("cni", buildAgent("agent:1")+"        args: [old]\n")).waitUntilApplied()
		updateObject(c.server, c.getDeployment("agent"), func(d *appsv1.Deployment) {
			d.Labels["team"], d.Annotations, d.Finalizers, d.Spec.Replicas = "blue", map[string]string{"note": "x"}, []string{"example.com/keep"}, new(int32(4))
		})
		updateStatus(c.server, c.getDeployment("agent"), func(d *appsv1.Deployment) { d.Status.Replicas = 4 })
		Consistently(c.link.Writes).Should(BeEmpty())

		f.applySource("cni", buildAgent("agent:2"))
		Eventually(getImage).Should(Equal("agent:2"))
		deployment := c.getDeployment("agent")
		Expect(deployment.Labels).To(HaveKey("team"))
		Expect(deployment.Annotations).To(HaveKey("note"))
		Expect(deployment.Finalizers).To(HaveLen(1))
		Expect(*deployment.Spec.Replicas).To(BeEquivalentTo(4))
		Expect(deployment.Spec.Template.Spec.Containers[0].Args).To(BeEmpty())
	})

	DescribeTable("excludes replicas that an autoscaler sets, which are preserved by an edit", func(drift addonsv1.DriftPolicy) {
		set := f.createSet("cni", setSpec{Drift: drift}, f.applySource("cni", buildDeployment("agent", "agent:1"))).waitUntilApplied()
		scaleDeployment("kube-controller-manager", 5)
		Consistently(c.link.Writes).Should(BeEmpty())
		Expect(set.getAppliedCondition()).To(haveCondition("True"))
		f.applySource("cni", buildDeployment("agent", "agent:2"))
		Eventually(getImage).Should(Equal("agent:2"))
		Expect(getReplicas()).To(BeEquivalentTo(5))
	}, Entry(nil, addonsv1.DriftRepair), Entry(nil, addonsv1.DriftReport), Entry(nil, addonsv1.DriftIgnore))

	It("includes replicas that kubectl scale sets", func() {
		f.createSet("cni", setSpec{}, f.applySource("cni", buildDeployment("agent", "agent:1"))).waitUntilApplied()
		must(c.server.RunKubectl(ctx, "scale", "-n", f.namespace, "deployment/agent", "--replicas=0"))
		Eventually(getReplicas).Should(BeEquivalentTo(1))
	})

	It("excludes a caBundle that an injector sets", func() {
		name := f.uniqueName("hook")
		buildWebhook := func(timeout int) string {
			return fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: %s
webhooks:
- name: idle.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: %d
  clientConfig: {caBundle: Cg==, url: "https://127.0.0.1:1/"}
`, name, timeout)
		}
		object := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}}
		f.createSet("cni", setSpec{}, f.applySource("cni", buildWebhook(5))).waitUntilApplied()
		updateObject(c.server, object, func(h *admissionv1.ValidatingWebhookConfiguration) {
			h.Webhooks[0].ClientConfig.CABundle = []byte("injected")
		}, client.FieldOwner("cainjector"))
		Consistently(c.link.Writes).Should(BeEmpty())
		f.applySource("cni", buildWebhook(7))
		Eventually(func() int32 { return *getLatest(c.server, object).Webhooks[0].TimeoutSeconds }).Should(BeEquivalentTo(7))
		Expect(getLatest(c.server, object).Webhooks[0].ClientConfig.CABundle).To(BeEquivalentTo("injected"))
	})

	It("excludes the rules of an aggregated ClusterRole", func() {
		roleFormat := "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: %s\n%s\n"
		f.createSet("cni", setSpec{}, f.applySource("cni",
			fmt.Sprintf(roleFormat, f.uniqueName("sum"), "aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "+f.namespace+"}}]}\nrules: []"),
			fmt.Sprintf(roleFormat, f.uniqueName("part"), "  labels: {part: "+f.namespace+"}\nrules: [{apiGroups: [''], resources: [pods], verbs: [get]}]")))
		Eventually(c.pollHasObject(fmt.Sprintf(roleFormat, f.uniqueName("sum"), ""))).Should(BeTrue())
		Eventually(func() []rbacv1.PolicyRule {
			return getLatest(c.server, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: f.uniqueName("sum")}}).Rules
		}).Should(HaveLen(1))
		Consistently(c.getObjectWrites).Should(HaveLen(2))
	})

	It("excludes a finished Job that was deleted after its TTL", func() {
		job := `apiVersion: batch/v1
kind: Job
metadata:
  name: setup
spec:
  ttlSecondsAfterFinished: 0
  template: {spec: {restartPolicy: Never, containers: [{name: setup, image: setup}]}}
`
		set := f.createSet("cni", setSpec{}, f.applySource("cni", job)).waitUntilApplied()
		updateStatus(c.server, &batchv1.Job{ObjectMeta: f.newObjectMeta("setup")}, func(j *batchv1.Job) {
			now := metav1.NewTime(time.Now().Add(-time.Minute))
			j.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
				{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue, LastTransitionTime: now},
				{Type: batchv1.JobComplete, Status: corev1.ConditionTrue, LastTransitionTime: now},
			}}
		})
		Eventually(c.pollHasObject(job)).Should(BeFalse())
		Eventually(set.getReadyCondition).Should(haveCondition("True"))
		f.waitUntilIdle()
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.link.OpenWatchCount).ShouldNot(BeZero())
		Consistently(c.link.Writes).Should(BeEmpty())
		Expect(set.getReadyCondition()).To(haveCondition("True"))
	})

	It("is repaired at a limited rate if another field manager keeps causing it, and that manager is reported", func() {
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("drifting", "1"), buildConfigMap("other", "1"))).waitUntilApplied()
		Eventually(func() string {
			c.setValue("drifting", "external", "other-controller")
			return set.getAppliedCondition()
		}).Should(haveCondition("False Drifted", "/drifting", "other-controller"))
		Consistently(func() int { return len(c.link.Writes()) }).Should(BeNumerically("<=", 9))

		c.setValue("other", "external", "someone")
		Eventually(c.pollValue("other")).Should(Equal("1"))
	})
})
