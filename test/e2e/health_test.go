package e2e_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// healthEventTimeout is shorter than the time that a new custom resource has to report a status.
const healthEventTimeout = 15 * time.Second

// buildHealthCRD returns a CRD for kind that has a status subresource, and accepts any status.
func (f *fixture) buildHealthCRD(kind string) string {
	return f.buildCRD(kind, buildCRDVersion(storageVersionFields+", subresources: {status: {}}", "class: {type: string}"))
}

func (f *fixture) buildHealthResource(kind, name string) string {
	return buildManifest(f.apiGroup()+"/v1", kind, name, "spec: {class: a}")
}

// patchHealthStatus merges fields, a YAML flow mapping without the braces, into the status of manifest's object.
func (c *testCluster) patchHealthStatus(manifest, fields string) {
	GinkgoHelper()
	patch := client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte("status: {"+fields+"}"))))
	Expect(c.server.Client.Status().Patch(ctx, c.parseManifest(manifest), patch)).To(Succeed())
}

// statusCorruptingWriter changes the reason Corrupt to a number of the same length, which no API server would store.
type statusCorruptingWriter struct{ http.ResponseWriter }

func (w statusCorruptingWriter) Write(data []byte) (int, error) {
	return w.ResponseWriter.Write(bytes.ReplaceAll(data, []byte(`"Corrupt"`), []byte("123456789")))
}

func (w statusCorruptingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

var _ = Describe("The Ready condition", func() {
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer2)
	})

	It("tracks a Deployment through a watch, and does not affect ResourcesApplied", func() {
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildDeployment("agent", "agent:1"))).waitUntilApplied()
		objectName := "Deployment/" + f.namespace + "/agent"
		Eventually(set.getReadyCondition).Should(haveCondition("False Progressing", "0/1", "cluster a", objectName, "Replicas: 0/1"))
		Expect(set.getBindingCondition(c, addonsv1.ReadyCondition)).To(haveCondition("False Progressing", objectName))

		c.setDeploymentStatus("agent", deploymentAvailable)
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready", "1/1"))
		c.setDeploymentStatus("agent", deploymentFailed)
		Eventually(set.getReadyCondition).Should(haveCondition("False Unhealthy", objectName, "Progress deadline exceeded"))
		Expect(set.getAppliedCondition()).To(haveCondition("True Applied"))
		Expect(set.getLatest().Status.Clusters).To(Equal(addonsv1.ClusterCounts{Matched: 1, Applied: 1, Unhealthy: 1}))
		Expect(c.link.Requests()).To(BeEmpty())
	})

	It("ignores the status of a Deployment's previous generation", func() {
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildDeployment("agent", "agent:1")))
		c.setDeploymentStatus("agent", deploymentAvailable)
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
		f.applySource("cni", buildDeployment("agent", "agent:2"))
		Eventually(set.getReadyCondition).Should(haveCondition("False Progressing", "generation is 2"))
	})

	It("waits for a running Job to complete", func() {
		set := f.createSet("setup", setSpec{}, f.applySource("setup", `apiVersion: batch/v1
kind: Job
metadata: {name: setup}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: setup}]}}}`)).waitUntilApplied()
		job, now := &batchv1.Job{ObjectMeta: f.newObjectMeta("setup")}, metav1.Now()
		updateStatus(apiOnlyServer2, job, func(job *batchv1.Job) { job.Status = batchv1.JobStatus{StartTime: &now, Active: 1} })
		Eventually(set.getReadyCondition).Should(haveCondition("False Progressing", "Job/"+f.namespace+"/setup: the Job is not complete"))
		updateStatus(apiOnlyServer2, job, func(job *batchv1.Job) {
			job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
				{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
			}}
		})
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
	})

	It("reports an APIService that is not available", func() {
		apiService := fmt.Sprintf(`apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.%[1]s}
spec:
  group: %[1]s
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
`, f.apiGroup())
		set := f.createSet("metrics", setSpec{DeletionPolicy: addonsv1.DeletionDelete},
			f.applySource("metrics", apiService+"  service: {namespace: "+f.namespace+", name: metrics}\n"))
		// An unavailable APIService would slow down discovery in other specs.
		DeferCleanup(func() {
			set.delete()
			Eventually(c.pollHasObject(apiService)).Should(BeFalse())
		})
		Eventually(set.getReadyCondition).Should(haveCondition("False Progressing", "APIService/v1."+f.apiGroup(), "not available", "service/metrics"))
		Expect(set.getAppliedCondition()).To(haveCondition("True Applied"))
	})

	DescribeTable("is False for a DaemonSet until the cluster has a Node", func(strategy addonsv1.Strategy, watchCountMatcher OmegaMatcher) {
		daemonSet := strings.NewReplacer("Deployment", "DaemonSet", "  replicas: 1\n", "").Replace(buildDeployment("agent", "agent:1"))
		set := f.createSet("cni", setSpec{Strategy: strategy}, f.applySource("cni", daemonSet)).waitUntilApplied()
		updateStatus(apiOnlyServer2, &appsv1.DaemonSet{ObjectMeta: f.newObjectMeta("agent")},
			func(d *appsv1.DaemonSet) { d.Status.ObservedGeneration = d.Generation })
		Eventually(set.getReadyCondition).Should(haveCondition("False Progressing", "DaemonSet/"+f.namespace+"/agent", "no Nodes yet"))

		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: f.uniqueName("node")}}
		Expect(apiOnlyServer2.Client.Create(ctx, node)).To(Succeed())
		DeferCleanup(func() { Expect(apiOnlyServer2.Client.Delete(ctx, node)).To(Succeed()) })
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
		Eventually(c.link.OpenWatchCount).Should(watchCountMatcher)
	}, Entry("and both watches stay open under Reconcile", addonsv1.Reconcile, Equal(2)),
		Entry("and both watches then close under ApplyOnce", addonsv1.ApplyOnce, BeZero()))

	It("follows the pods of OnDelete workloads, whichever revision they have", func() {
		statefulSet := buildWorkload("store", workloadFields{kind: "StatefulSet", spec: "updateStrategy: {type: OnDelete}"})
		daemonSet := buildWorkload("agent", workloadFields{kind: "DaemonSet", spec: "updateStrategy: {type: OnDelete}"})
		set := f.createSet("manual", setSpec{}, f.applySource("manual", statefulSet, daemonSet)).waitUntilApplied()
		c.patchHealthStatus(daemonSet, "observedGeneration: 1, desiredNumberScheduled: 1, currentNumberScheduled: 1, numberReady: 1, numberAvailable: 1")
		c.patchHealthStatus(statefulSet, "observedGeneration: 1, replicas: 1")
		Eventually(set.getReadyCondition).WithTimeout(healthEventTimeout).Should(haveCondition("False", "StatefulSet/"+f.namespace+"/store: Ready: 0/1"))
		c.patchHealthStatus(statefulSet, "readyReplicas: 1, availableReplicas: 1")
		Eventually(set.getReadyCondition).WithTimeout(healthEventTimeout).Should(haveCondition("True Ready"))
	})

	It("follows the common status conventions of a custom resource", func() {
		gate := f.buildHealthResource("Gate", "edge")
		set := f.createSet("gate", setSpec{}, f.applySource("gate", f.buildHealthCRD("Gate"), gate)).waitUntilApplied()
		for status, cause := range map[string]string{
			"conditions: [{type: Available, status: 'False', message: no endpoints}]":                            "no endpoints",
			"conditions: [{type: Degraded, status: 'True', message: no quorum}]":                                 "no quorum",
			"conditions: [{type: Programmed, status: 'False', message: no address}]":                             "no address",
			"parents: [{parentRef: {name: a}, conditions: [{type: Accepted, status: 'False', reason: NoHost}]}]": "NoHost",
		} {
			c.patchHealthStatus(gate, status)
			Eventually(set.getReadyCondition).WithTimeout(healthEventTimeout).Should(haveCondition("False", "Gate/"+f.namespace+"/edge", cause))
			c.patchHealthStatus(gate, "observedGeneration: '1', parents: null, conditions: [{type: Available, status: 'True'}]")
			Eventually(set.getReadyCondition).WithTimeout(healthEventTimeout).Should(haveCondition("True Ready"))
		}
	})

	It("accepts a pending claim only while its StorageClass waits for a consumer", func() {
		class := f.uniqueName("local")
		claim := strings.Replace(pvcManifest, "spec: {", "spec: {storageClassName: "+class+", ", 1)
		set := f.createSet("backup", setSpec{}, f.applySource("backup", claim)).waitUntilApplied()
		Eventually(set.getReadyCondition).Should(haveCondition("False", "not Bound"))

		c.applyManifests(buildManifest("storage.k8s.io/v1", "StorageClass", class, "provisioner: example.com/local\nvolumeBindingMode: WaitForFirstConsumer"))
		Eventually(set.getReadyCondition).WithTimeout(healthEventTimeout).Should(haveCondition("True Ready"))
		c.mergeFields(claim, "metadata: {annotations: {volume.kubernetes.io/selected-node: a}}", "kube-scheduler")
		Eventually(set.getReadyCondition).Should(haveCondition("False", "not Bound"))
		c.patchHealthStatus(claim, "phase: Bound")
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
	})

	It("gives a new custom resource time to report, if its kind has a status subresource", func() {
		late, silent := f.buildHealthResource("Gate", "late"), f.buildHealthResource("Gate", "silent")
		c.applyManifests(f.buildHealthCRD("Gate"))
		silentSet := f.createSet("silent", applyOnceSpec, f.applySource("silent", silent))
		lateSet := f.createSet("late", applyOnceSpec, f.applySource("late", late))
		plainSet := f.createSet("plain", applyOnceSpec, f.applySource("plain", f.buildWidgetCRD(), f.buildWidget("plain", "")))
		Eventually(plainSet.getReadyCondition).WithTimeout(healthEventTimeout).Should(haveCondition("True Ready"))
		for _, set := range []*testSet{silentSet, lateSet} {
			Eventually(set.getReadyCondition).WithTimeout(healthEventTimeout).Should(haveCondition("False", "no status yet"))
		}

		c.patchHealthStatus(late, "conditions: [{type: Ready, status: 'False', message: no issuer}]")
		Eventually(lateSet.getReadyCondition).Should(haveCondition("False", "no issuer"))
		Expect(silentSet.getReadyCondition()).To(haveCondition("False"))
		Eventually(silentSet.getReadyCondition).Should(haveCondition("True Ready"))
		Expect(lateSet.getReadyCondition()).To(haveCondition("False", "no issuer"))
		c.patchHealthStatus(late, "conditions: [{type: Ready, status: 'True'}]")
		Eventually(lateSet.getReadyCondition).Should(haveCondition("True Ready"))
	})

	It("recovers under ApplyOnce when a kind that was missing at a reconnect returns", func() {
		crd, gate := f.buildHealthCRD("Gate"), f.buildHealthResource("Gate", "edge")
		c.applyManifests(crd)
		// Until the Deployment is available, the source cannot be Ready.
		set := f.createSet("gate", applyOnceSpec, f.applySource("gate", gate, buildDeployment("agent", "agent:1"))).waitUntilApplied()
		c.patchHealthStatus(gate, "conditions: [{type: Ready, status: 'False', message: starting}]")
		c.setDeploymentStatus("agent", deploymentAvailable)
		Eventually(set.getReadyCondition).Should(haveCondition("False", "starting"))

		// An unserved version keeps its objects.
		c.applyManifests(strings.Replace(crd, "served: true", "served: false", 1))
		Eventually(func() (string, error) {
			return c.server.RunKubectl(ctx, "get", "--raw", "/apis")
		}).ShouldNot(ContainSubstring(f.apiGroup()))
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(set.getReadyCondition).Should(haveCondition("False", "does not serve"))

		c.applyManifests(crd)
		Eventually(c.pollHasObject(gate)).Should(BeTrue())
		c.patchHealthStatus(gate, "conditions: [{type: Ready, status: 'True'}]")
		Eventually(set.getReadyCondition).WithTimeout(2 * healthEventTimeout).Should(haveCondition("True Ready"))
	})

	It("reports a malformed status for that object alone", func() {
		buildPod := func(name string) string {
			return buildManifest("v1", "Pod", name, "spec: {containers: [{name: app, image: app}]}")
		}
		c.applyManifests(buildManifest("v1", "ServiceAccount", "default", ""))
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			r.Header.Del("Accept-Encoding")
			forward.ServeHTTP(statusCorruptingWriter{w}, r)
		})
		malformedSet := f.createSet("malformed", setSpec{}, f.applySource("malformed", buildPod("malformed"))).waitUntilApplied()
		otherSet := f.createSet("other", setSpec{}, f.applySource("other", buildPod("other"))).waitUntilApplied()

		c.patchHealthStatus(buildPod("malformed"), "phase: Running, containerStatuses: [{name: app, state: {waiting: {reason: Corrupt}}}]")
		Eventually(malformedSet.getReadyCondition).WithTimeout(healthEventTimeout).Should(
			haveCondition("False", "Pod/"+f.namespace+"/malformed", "status cannot be read", "containerStatuses"))
		c.patchHealthStatus(buildPod("other"), "phase: Succeeded")
		Eventually(otherSet.getReadyCondition).Should(haveCondition("True Ready"))
	})

	It("stays True once ApplyOnce objects have been Ready, and they are not watched again", func() {
		set := f.createSet("cni", applyOnceSpec, f.applySource("cni", buildDeployment("agent", "agent:1"))).waitUntilApplied()
		Eventually(c.link.OpenWatchCount).Should(Equal(1))
		c.setDeploymentStatus("agent", deploymentAvailable)
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
		Eventually(c.link.OpenWatchCount).Should(BeZero())

		c.setDeploymentStatus("agent", deploymentFailed)
		c.link.ResetRequests()
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.link.Requests).ShouldNot(BeEmpty())
		Consistently(set.getReadyCondition).Should(haveCondition("True Ready"))
		Expect(c.link.Requests().WithPath("/deployments")).To(BeEmpty())
	})
})

var _ = Describe("spec.healthChecks", func() {
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer2)
	})

	It("decides the health of a kind for that set alone, and is edited without a write", func() {
		gate := f.buildHealthResource("Gate", "edge")
		source := f.applySource("gate", f.buildHealthCRD("Gate"), gate)
		check := addonsv1.HealthCheck{APIVersion: f.apiGroup() + "/v1", Kind: "Gate", Current: "status.color == 'green'", Failed: "status.color == 'red'"}
		set := f.createSet("checked", setSpec{HealthChecks: []addonsv1.HealthCheck{check}}, source).waitUntilApplied()
		Eventually(set.getReadyCondition).WithTimeout(healthEventTimeout).Should(haveCondition("False Progressing", "cannot be evaluated", "status"))
		uncheckedSet := f.createSet("unchecked", setSpec{}, source).waitUntilApplied()

		c.patchHealthStatus(gate, "color: red")
		Eventually(set.getReadyCondition).Should(haveCondition("False Unhealthy", "Gate/"+f.namespace+"/edge: spec.healthChecks[0].failed is true"))
		Eventually(uncheckedSet.getReadyCondition).Should(haveCondition("True Ready"))
		c.patchHealthStatus(gate, "color: green, observedGeneration: 0")
		Eventually(set.getReadyCondition).Should(haveCondition("False", "latest observed generation is 0"))
		c.patchHealthStatus(gate, "observedGeneration: 1")
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))

		set.updateSpec(func(spec *setSpec) { spec.HealthChecks[0].Current = "status.color == 'blue'" })
		Eventually(set.getReadyCondition).Should(haveCondition("False", "spec.healthChecks[0].current is false"))
		set.updateSpec(func(spec *setSpec) { spec.HealthChecks = nil })
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
		Expect(c.getObjectWrites()).To(BeEmpty())
	})

	It("applies to a Secret under ApplyOnce, and quotes none of its values", func() {
		secret := buildManifest("v1", "Secret", "issued", "")
		check := addonsv1.HealthCheck{APIVersion: "v1", Kind: "Secret", Current: "timestamp(string(base64.decode(data.expiry))) > timestamp(0)"}
		set := f.createSet("issued", setSpec{Strategy: addonsv1.ApplyOnce, HealthChecks: []addonsv1.HealthCheck{check}}, f.applySource("issued", secret)).waitUntilApplied()
		c.mergeFields(secret, "stringData: {expiry: UNPARSABLE}", "issuer")
		Eventually(set.getReadyCondition).WithTimeout(healthEventTimeout).Should(haveCondition("False Progressing", "the cause is hidden"))
		Expect(fmt.Sprint(set.getLatest().Status, set.getBinding(c).Status, manager.ReadLog())).NotTo(ContainSubstring("UNPARSABLE"))
		c.mergeFields(secret, "stringData: {expiry: '2030-01-01T00:00:00Z'}", "issuer")
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
	})

	It("applies nothing if an expression is invalid, and reports its position", func() {
		check := addonsv1.HealthCheck{APIVersion: "v1", Kind: "ConfigMap", Current: "data.value == ready"}
		set := f.createSet("invalid", setSpec{HealthChecks: []addonsv1.HealthCheck{check}}, f.applySource("invalid", buildConfigMap("a", "ready")))
		Eventually(set.getAppliedCondition).WithTimeout(healthEventTimeout).Should(haveCondition("False InvalidSpec", "spec.healthChecks[0].current: line 1, column 15"))
		Expect(c.getValue("a")).To(Equal(notFound))
	})
})
