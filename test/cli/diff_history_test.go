package cli_test

import (
	"fmt"
	"net/http"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// installWithKubectl creates manifests in the workload cluster with a client-side kubectl apply.
func installWithKubectl(manifests string) {
	GinkgoHelper()
	must(workload.RunKubectl(ctx, "apply", "-f", writeTempFile("manifests.yaml", manifests)))
}

var _ = Describe("diff of an object with a history", func() {
	var link *framework.Link
	BeforeEach(func() { link = addCluster("one") })
	// runDiff compares manifests with the cluster while the manager is stopped, and verifies that nothing is written.
	runDiff := func(manifests string) commandResult {
		GinkgoHelper()
		manager.Kill()
		var writeCount atomic.Int32
		link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if isMutatingRequest(r) {
				writeCount.Add(1)
			}
			forward.ServeHTTP(w, r)
		})
		result := runWithStdin(manifests, "diff", namespace, "-f", "-")
		Expect(writeCount.Load()).To(BeZero(), "diff must not write to the workload cluster")
		return result
	}
	// createUnreadySet is like createSetAndWait, but does not wait for Ready, because no Deployment becomes available.
	createUnreadySet := func(manifests string) {
		GinkgoHelper()
		Expect(runWithStdin(manifests, "create", namespace, "-f", "-", "-l", "addon=yes")).To(exitWith(0))
		Eventually(func() []metav1.Condition { return getSet().Status.Conditions }).Should(
			ContainElement(And(HaveField("Type", addonsv1.ResourcesAppliedCondition), HaveField("Reason", "Applied"))))
	}

	It("shows a value that was changed under the set's own field manager", func() {
		createSetAndWait(configMapYAML("a", "1"))
		manager.Kill()
		stale := must(framework.DecodeManifests([]byte(configMapYAML("a", "stale"))))[0]
		stale.SetLabels(map[string]string{addonsv1.ManagedLabel: "true"})
		Expect(workload.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(stale), client.FieldOwner(getSet().Reference().FieldManager()))).To(Succeed())
		Expect(runDiff(configMapYAML("a", "1"))).To(exitWith(1, "/a would be configured", `-  key: stale\n\+  key: "1"`))
	})

	It("shows the removal of a dropped field that the installer also owns", func() {
		installWithKubectl(deploymentYAML(", workingDir: /dropped, args: [foreign]"))
		createUnreadySet(deploymentYAML(", workingDir: /dropped"))
		result := runDiff(deploymentYAML(""))
		Expect(result).To(exitWith(1, "/web would be configured", `(?m)^- +workingDir: /dropped$`))
		Expect(result.Out).NotTo(MatchRegexp(`(?m)^- +- foreign$`))
	})

	It("shows a switch to another member of a union", func() {
		installWithKubectl(deploymentYAML(", env: [{name: A, value: old}]"))
		createUnreadySet(deploymentYAML(", env: [{name: A, value: old}]"))
		Expect(runDiff(deploymentYAML(", env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]") + "  strategy: {type: Recreate}\n")).To(
			exitWith(1, "/web would be configured", `(?m)^- +value: old$`, `(?m)^\+ +valueFrom:$`, `(?m)^- +rollingUpdate:$`, `(?m)^\+ +type: Recreate$`))
	})

	It("shows the rename of a Service with a fixed address as a creation and a deletion", func() {
		buildServices := func(prefix string) string {
			const format = "---\n{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: %s}, spec: {%s}}\n"
			return fmt.Sprintf(format, prefix+"-ip", namespace, "clusterIP: 127.77.0.53, ports: [{port: 53}]") +
				fmt.Sprintf(format, prefix+"-port", namespace, "type: NodePort, ports: [{port: 53, nodePort: 30053}]")
		}
		createSetAndWait(buildServices("old"), "--prune")
		result := runDiff(buildServices("new"))
		Expect(result).To(exitWith(1, "/new-ip would be created", "/old-ip would be deleted", "/new-port would be created", "/old-port would be deleted"))
		Expect(result.Out + result.Err).NotTo(ContainSubstring("already allocated"))
	})
})
