package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const mirroredImage = "mirror.example.com/app:1"

// buildImageWebhook starts a webhook that sets a Deployment's image to mirroredImage, and returns its configuration.
func (f *fixture) buildImageWebhook(operations string) []string {
	server := newFakePodServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch: fmt.Appendf(nil, `[{"op": "replace", "path": "%s/image", "value": %q}]`, containerPointer, mirroredImage)}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	server.ready.Store(true)
	return []string{strings.NewReplacer("Validating", "Mutating", "CREATE, UPDATE", operations).
		Replace(f.buildWebhookConfiguration(server.buildClientConfig(), "deployments"))}
}

// buildImagePolicy returns a policy that sets a Deployment's image to mirroredImage, and its binding.
func (f *fixture) buildImagePolicy(operations string) []string {
	const apiVersion = "admissionregistration.k8s.io/v1"
	name := f.uniqueName("mirror")
	return []string{
		buildManifest(apiVersion, "MutatingAdmissionPolicy", name, fmt.Sprintf(`spec:
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [%s], resources: [deployments]}]
  mutations:
  - patchType: JSONPatch
    jsonPatch: {expression: '[JSONPatch{op: "replace", path: "%s/image", value: %q}]'}`, f.namespace, operations, containerPointer, mirroredImage)),
		buildManifest(apiVersion, "MutatingAdmissionPolicyBinding", name, "spec: {policyName: "+name+"}"),
	}
}

var _ = DescribeTable("A value that the server changes during the set's write is not drift", func(buildAdmission func(*fixture, string) []string, operations string) {
	f := newFixture()
	c := f.createCluster("a", apiOnlyServer1)
	for _, manifest := range buildAdmission(f, operations) {
		c.applyManifests(manifest)
		DeferCleanup(c.deleteObject, manifest)
	}
	// The server also normalizes both quantities.
	agent := buildWorkload("agent", workloadFields{container: "resources: {limits: {cpu: 0.5, memory: 1024Mi}}"})
	Eventually(func(g Gomega) {
		object := c.parseManifest(agent)
		g.Expect(c.server.Client.Create(ctx, object, client.DryRunAll)).To(Succeed())
		g.Expect(fmt.Sprint(object.Object)).To(ContainSubstring(mirroredImage))
	}).Should(Succeed())
	set := f.createSet("cni", setSpec{}, f.applySource("cni", agent)).waitUntilApplied()

	// Unlike a label, an annotation increments a Deployment's generation.
	for _, field := range []string{"labels", "annotations"} {
		c.mergeFields(agent, "metadata: {"+field+": {team: blue}}", "someone")
		Consistently(c.getObjectWrites).Should(BeEmpty(), "after a change of %s", field)
	}
	Expect(c.getField(agent, containerPointer+"/image")).To(Equal(mirroredImage))
	Expect(set.getAppliedCondition()).To(haveCondition("True Applied"))
},
	Entry("with a webhook", (*fixture).buildImageWebhook, "CREATE, UPDATE"),
	Entry("with a webhook for CREATE only", (*fixture).buildImageWebhook, "CREATE"),
	Entry("with a policy", (*fixture).buildImagePolicy, "CREATE, UPDATE"),
	Entry("with a policy for CREATE only", (*fixture).buildImagePolicy, "CREATE"),
)
