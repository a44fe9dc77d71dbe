package e2e_test

import (
	"encoding/base64"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

const secretMarker = "zq7marker4xk9planted"

// listMarkerEncodings returns parts of secretMarker as text, as decimal and hexadecimal bytes, and in base64 at each
// alignment.
func listMarkerEncodings() []string {
	encodings := []string{secretMarker[:9], strings.Trim(fmt.Sprintf("%d", []byte(secretMarker[:6])), "[]"), fmt.Sprintf("% x", secretMarker[:4])}
	for offset := range 3 {
		encodings = append(encodings, base64.StdEncoding.EncodeToString([]byte(secretMarker[offset:offset+12])))
	}
	return encodings
}

// findMarkerLeaks returns an excerpt of each line of text that contains secretMarker in any encoding. Asserting on
// excerpts keeps the failure output short.
func findMarkerLeaks(text string) (leaks []string) {
	for line := range strings.Lines(text) {
		for _, encoding := range listMarkerEncodings() {
			if i := strings.Index(line, encoding); i >= 0 {
				leaks = append(leaks, line[max(0, i-300):min(len(line), i+100)])
			}
		}
	}
	return leaks
}

var _ = Describe("Secret handling", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	It("redacts Secret data from verbose logs, status, Events, metrics and the inventory for every type of failure", func() {
		manager.Kill()
		verboseManager := must(management.StartManager(ctx, framework.ManagerOptions{Flags: []string{"-v=10", "--namespace=" + f.namespace}}))
		DeferCleanup(verboseManager.Kill)
		c := f.createCluster("a", apiOnlyServer2)
		echoWebhook := newWebhookServer(func(r *admissionv1.AdmissionRequest) string {
			if r.Name == "probe" || strings.HasPrefix(r.Name, "echoed") {
				return "not this: " + string(r.Object.Raw)
			}
			return ""
		})
		echoWebhook.ready.Store(true)
		c.applyManifests(f.buildWebhookConfiguration(echoWebhook.buildClientConfig(), "configmaps, secrets"),
			strings.Replace(f.buildWidgetCRD("size"), "size: {type: string}", "size: {type: string, enum: [small]}", 1))
		c.waitForWebhook(buildConfigMap("probe", "1"))
		f.applyOptedInSecret("values", "", map[string]string{"token": secretMarker})
		f.applyOptedInSecret("echoed-copy", "", map[string]string{"token": secretMarker})
		variables := []addonsv1.Variable{newSecretVariable("TOKEN", "values", "token")}

		// The duplicate causes a warning, and the API server rejects the other manifests. Most of the messages contain value.
		buildInvalidManifests := func(prefix, value string) []string {
			buildWithContainerField := func(name, lines string) string { return buildDeployment(prefix+name, "a") + "        " + lines + "\n" }
			return []string{
				withMetadata(buildConfigMap(prefix+"label", "1"), "labels: {a: '-"+value+"'}"),
				buildWithContainerField("enum", "imagePullPolicy: "+value),
				buildWithContainerField("type", "args: "+value),
				buildWithContainerField("duplicate", "env: [{name: '"+value+"'}, {name: '"+value+"'}]"),
				buildWithContainerField("unknown", "env: [{name: '"+value+"', colour: red}]"),
				buildWithContainerField("port", "livenessProbe: {httpGet: {port: '"+value+"'}}"),
				buildWithContainerField("quantity", "resources: {limits: {cpu: '"+value+"'}}"),
				f.buildWidget(prefix+"widget", "size: '"+value+"'"),
				buildConfigMap("echoed-"+prefix+"config", value),
				"apiVersion: v1\nkind: Secret\nmetadata: {name: echoed-" + prefix + "secret}\nstringData: {a: 'token=" + value + "'}",
				"apiVersion: v1\nkind: Secret\ntype: kubernetes.io/dockerconfigjson\nmetadata: {name: " + prefix + "pull}\nstringData: {.dockerconfigjson: '" + value + "'}",
			}
		}
		// In each manifest a comma has split a value, so that the marker is a map key.
		splitManifests := []string{
			"apiVersion: v1\nkind: Secret\nmetadata: {name: split-data}\nstringData: {pw: abc," + secretMarker + "!}",
			"apiVersion: v1\nkind: Secret\nmetadata: {name: echoed-split}\nstringData: {pw: abc," + secretMarker + "}",
			withMetadata(buildConfigMap("split-label", "1"), "labels: {pw: abc,"+secretMarker+"!}"),
			"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: split-type}\ndata: {pw: abc," + secretMarker + ": 1}",
			buildDeployment("split-env", "a") + "        env: [{name: A, value: abc," + secretMarker + ": b}]\n",
			f.buildWidget("split-widget", "size: small,"+secretMarker+": b"),
		}
		buildJob := func(name, value string) string {
			return "apiVersion: batch/v1\nkind: Job\nmetadata: {name: " + name + "}\nspec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a, args: [" + value + "]}]}}}"
		}
		expectedFailureCounts := map[*testSet]int{
			f.createSet("source", setSpec{},
				f.applySecretSource("source", buildInvalidManifests("s-", secretMarker)...)): 10,
			f.createSet("variable", setSpec{Content: addonsv1.Content{Variables: variables}},
				f.applySource("variable", buildInvalidManifests("v-", "${TOKEN}")...)): 10,
			f.createSet("split", setSpec{}, f.applySecretSource("split", splitManifests...)):                                                                                            len(splitManifests),
			f.createSet("split-parse", setSpec{}, f.applySecretSource("split-parse", "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {pw: abc,"+secretMarker+": 1}}")): 1,
			f.createSet("copy", setSpec{},
				addonsv1.Source{Kind: addonsv1.SecretKind, Name: "echoed-copy", CopyTo: &addonsv1.CopyTarget{}}): 1,
			f.createSet("text", setSpec{},
				f.applySecretSource("ini", "[Global]\npassword = "+secretMarker), f.applySecretSource("scalar", secretMarker),
				f.applySecretSource("alias", "a: *"+secretMarker), f.applySecretSource("tag", "a: !!int "+secretMarker), f.applySecretSource("json", `{"a": `+secretMarker+"}"),
				f.applySecretSource("duplicates", buildConfigMap("repeated", secretMarker), buildConfigMap("repeated", "1"))): 6,
			f.createSet("name", setSpec{Content: addonsv1.Content{Variables: variables}}, f.applySource("name", buildConfigMap("${TOKEN}", "1"))): 1,
			f.createSet("patch", setSpec{Content: addonsv1.Content{Patches: []addonsv1.Patch{
				{Target: &addonsv1.PatchTarget{Kind: "ConfigMap"}, Patch: "[{op: test, path: /data/value, value: other}]"},
			}}}, f.applySecretSource("patch", buildConfigMap("patched", secretMarker))): 1,
		}
		dropSet := f.createSet("drop", setSpec{UnknownFields: addonsv1.UnknownFieldsDrop},
			f.applySecretSource("drop", buildDeployment("dropping", "a")+"        env: [{name: "+secretMarker+", values: abc,"+secretMarker+"x: b}]\n"))
		rolloutSet := f.createSet("revisioned", setSpec{Rollout: &addonsv1.Rollout{}}, f.applySecretSource("revisioned", buildJob("job", secretMarker)))
		driftSet := f.createSet("watched", setSpec{Drift: addonsv1.DriftReport}, f.applySecretSource("watched", buildConfigMap("shared", secretMarker)))
		immutableSet := f.createSet("immutable", setSpec{}, f.applySecretSource("immutable", buildJob("immutable", secretMarker)))
		for set, failureCount := range expectedFailureCounts {
			Eventually(set.getFailureMessages).Should(HaveLen(failureCount), set.object.Name)
			GinkgoWriter.Println(strings.Join(set.getFailureMessages(), "\n"))
		}
		for _, set := range []*testSet{dropSet, rolloutSet, driftSet, immutableSet} {
			Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"), set.object.Name)
		}
		Expect(dropSet.getAppliedCondition()).To(And(ContainSubstring(".values"), ContainSubstring("].[hidden]")))

		f.applySecretSource("immutable", buildJob("immutable", secretMarker+"2"))
		Eventually(immutableSet.getAppliedCondition).Should(haveCondition("False ApplyFailed", "spec.template", "immutable"))
		conflictingSet := f.createSet("in-conflict", setSpec{}, f.applySecretSource("in-conflict", buildConfigMap("shared", secretMarker+"2")))
		Eventually(conflictingSet.getAppliedCondition).Should(haveCondition("False Conflict"))
		updateStatus(apiOnlyServer2, c.parseManifest(buildJob("job", "a")), func(object *unstructured.Unstructured) {
			const now = "2024-01-01T00:00:00Z"
			condition := `{type: %s, status: "True", reason: Broken, message: "cannot log in with ` + secretMarker + `"}`
			object.Object["status"] = c.parseManifest(buildJob("job", "a") + fmt.Sprintf("\nstatus: {startTime: %q, conditions: [%s, %s]}",
				now, fmt.Sprintf(condition, "FailureTarget"), fmt.Sprintf(condition, "Failed"))).Object["status"]
		})
		Eventually(rolloutSet.pollBindingCondition(c, addonsv1.ReadyCondition)).Should(haveCondition("False Unhealthy", "Job/"))
		c.setValue("shared", secretMarker+"3", "someone")
		Eventually(driftSet.getAppliedCondition).Should(haveCondition("False Drifted"))
		Eventually(f.pollWarningEvents("ResourceSet")).
			Should(ContainElements(HavePrefix("Drifted"), HavePrefix("Conflict"), HavePrefix("SourceFailed"), HavePrefix("ApplyFailed")))

		output := must(management.RunKubectl(ctx, "get", "-n", f.namespace, "-o", "json",
			"resourcesets,resourcesetbindings,events,configmaps,controllerrevisions"))
		Expect(output).To(ContainSubstring("[hidden]"))
		Expect(findMarkerLeaks(output)).To(BeEmpty())
		Expect(findMarkerLeaks(must(verboseManager.ScrapeMetrics(ctx)))).To(BeEmpty())
		for _, set := range []*testSet{dropSet, rolloutSet, driftSet, immutableSet} {
			Expect(findMarkerLeaks(set.readInventoryText(c))).To(BeEmpty())
		}
		log := verboseManager.ReadLog()
		Expect(strings.Contains(log, "Response Body")).To(BeTrue(), "the log must be verbose enough to contain response bodies")
		Expect(findMarkerLeaks(log)).To(BeEmpty())
		kubeconfig := getLatest(management.Server, framework.NewKubeconfigSecret(c.object, nil)).Data["value"]
		for _, credential := range []string{c.link.Config().BearerToken, base64.StdEncoding.EncodeToString(kubeconfig)[:60]} {
			Expect(strings.Contains(log, credential)).To(BeFalse(), "the log must not contain the kubeconfig")
		}
	})
})
