package cli_test

import (
	"encoding/base64"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("diff", func() {
	It("shows a change once for all clusters, includes deletions, masks secret values, and writes nothing", func() {
		one, two := addCluster("one"), addCluster("two")
		createSetAndWait(configMapYAML("a", "1")+configMapYAML("same", "1")+secretYAML("s", "hunter2"), "--prune")
		Expect(runCLI("diff", namespace)).To(exitWith(0, "0 of 2 clusters would change"))
		manager.Kill()
		one.ResetRequests()
		two.ResetRequests()

		diffResult := runWithStdin(configMapYAML("a", "2")+configMapYAML("new", "1")+secretYAML("s", "hunter3"), "diff", namespace, "-f", "-")
		Expect(diffResult).To(exitWith(1, "=== 2 clusters: one,two\n", "/a would be configured", `-  key: "1"\n\+  key: "2"`, "/new would be created",
			"/same would be (deleted|released)", `-  key: '\*\*\* \(before\)'\n\+  key: '\*\*\* \(after\)'`, "2 of 2 clusters would change"))
		Expect(strings.Count(diffResult.Out, "/a would be")).To(Equal(1))
		Expect(diffResult.Out).NotTo(Or(ContainSubstring("hunter"), ContainSubstring(base64.StdEncoding.EncodeToString([]byte("hunter")))))
		Expect(append(one.Writes(), two.Writes()...)).To(BeEmpty())

		two.Disconnect()
		Expect(runWithStdin(configMapYAML("a", "2"), "diff", namespace, "-f", "-")).To(exitWith(2, "=== 1 cluster: two\nfailed: the API server is unreachable", "=== 1 cluster: one"))
		Expect(runCLI("diff", namespace, "--cluster", "one")).To(exitWith(0, "0 of 1 cluster"))
		Expect(runCLI("diff", namespace, "--cluster", "three")).To(exitWith(2, "selects no Cluster named three"))
	})

	It("shows the pending changes and the drift of a paused cluster, and masks values from Secrets", func() {
		addCluster("one")
		values := &corev1.Secret{ObjectMeta: newObjectMeta("values"), Type: "addons.cluster.x-k8s.io/resource-set", StringData: map[string]string{"token": "hunter2"}}
		Expect(management.Client.Create(ctx, values)).To(Succeed())
		createSetAndWait(configMapYAML("a", "1")+configMapYAML("b", "${TOKEN}")+configMapYAML("dropped", "1"), "--prune")
		mergePatch(management.Server, &clusterv1.Cluster{ObjectMeta: newObjectMeta("one")}, `{"spec": {"paused": true}}`)
		Eventually(func() string { return getSet().Status.Conditions[0].Reason }).Should(Equal("Paused"))
		mergePatch(management.Server, getSet(), `{"spec": {"variables": [{"name": "TOKEN", "secretKeyRef": {"name": "values", "key": "token"}}]}}`)
		mergePatch(workload, &corev1.ConfigMap{ObjectMeta: newObjectMeta("a")}, `{"data": {"key": "edited"}}`)

		diffResult := runWithStdin(configMapYAML("a", "1")+configMapYAML("b", "${TOKEN}"), "diff", namespace, "-f", "-")
		Expect(diffResult).To(exitWith(1, `-  key: edited\n\+  key: "1"`, "/b would be configured", "/dropped would be deleted"))
		Expect(diffResult.Out).NotTo(ContainSubstring("hunter2"))
		Expect(getWorkloadValue("dropped")).To(Equal("1"))
	})

	It("shows no uninstall for a moved binding whose Namespace has lost its labels, as the controller performs none", func() {
		addCluster("one")
		createSource("source", configMapYAML("a", "1"))
		managementNamespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
		mergePatch(management.Server, managementNamespace, `{"metadata": {"labels": {"tenant": "`+namespace+`"}}}`)
		set := &expv1.GlobalResourceSet{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
		set.Spec.AllClusters, set.Spec.SourceNamespace, set.Spec.DeletionPolicy = true, namespace, addonsv1.DeletionDelete
		set.Spec.NamespaceSelector.MatchLabels = map[string]string{"tenant": namespace}
		set.Spec.DefaultNamespace, set.Spec.Resources = namespace, []addonsv1.Source{{Kind: "ConfigMap", Name: "source"}}
		Expect(management.Client.Create(ctx, set)).To(Succeed())
		// The status of every other spec would list this set.
		DeferCleanup(func() {
			Expect(management.Client.Delete(ctx, set)).To(Succeed())
			Expect(manager.Restart(ctx)).To(Succeed())
			Eventually(management.Client.Get).WithArguments(ctx, client.ObjectKeyFromObject(set), set).ShouldNot(Succeed())
		})
		name := "globalresourceset/" + namespace
		Expect(runCLI("status", name, "--wait")).To(exitWith(0))

		// A move drops the binding's status and the Namespace's labels.
		manager.Kill()
		binding := &addonsv1.ResourceSetBinding{ObjectMeta: newObjectMeta(set.Reference().BindingName("one"))}
		Expect(management.Client.Status().Patch(ctx, binding, client.RawPatch(types.MergePatchType, []byte(`{"status": null}`)))).To(Succeed())
		mergePatch(management.Server, managementNamespace, `{"metadata": {"labels": {"tenant": null}}}`)

		const message = "Namespace does not match spec.namespaceSelector"
		diffResult := runCLI("diff", name)
		Expect(diffResult.Out).NotTo(ContainSubstring("would be deleted"))
		Expect(diffResult).To(exitWith(2, "not compared: .*"+message))
		Expect(runCLI("status", name)).To(exitWith(0, "Waiting .*"+message))
	})

	It("shows a change to a Reconcile source that follows an ApplyOnce source in a manually written set", func() {
		addCluster("one")
		createSource("once", configMapYAML("a", "1"))
		createSource("reconciled", configMapYAML("b", "1"))
		set := &addonsv1.ResourceSet{ObjectMeta: newObjectMeta(namespace), Spec: addonsv1.ResourceSetSpec{AllClusters: true}}
		set.Spec.Resources = []addonsv1.Source{{Kind: "ConfigMap", Name: "once"}, {Kind: "ConfigMap", Name: "reconciled", Strategy: addonsv1.Reconcile}}
		Expect(management.Client.Create(ctx, set)).To(Succeed())
		Expect(runCLI("status", namespace, "--wait")).To(exitWith(0))
		Expect(runWithStdin(configMapYAML("a", "1")+configMapYAML("b", "1"), "diff", namespace, "-f", "-")).To(exitWith(0))
		Expect(runWithStdin(configMapYAML("a", "1")+configMapYAML("b", "2"), "diff", namespace, "-f", "-")).To(exitWith(1, "/b would be configured"))
	})

	It("fails if the comparison is incomplete", func() {
		link := addCluster("one")
		createSetAndWait(configMapYAML("a", "1")+configMapYAML("b", "1"), "--prune")
		Expect(runWithStdin(configMapYAML("c", "1"), "create", "other", "-f", "-", "-l", "addon=yes")).To(exitWith(0))
		Expect(runCLI("status", "other", "--wait")).To(exitWith(0))
		manager.Kill()

		By("failing to read the source of a peer set, which may contain an object that would be pruned")
		isPeerSourceRequest := func(r framework.Request) bool { return strings.HasSuffix(r.Path, "/configmaps/other") }
		Expect(runWithForbiddenRequests(isPeerSourceRequest, configMapYAML("a", "1"), "diff", namespace, "-f", "-")).To(exitWith(2, "not compared: .*the desired state of ResourceSet/other"))

		By("failing the dry-run requests")
		link.SetHook(rejectRequests(http.StatusInternalServerError, func(r framework.Request) bool { return r.Query.Has("dryRun") }))
		Expect(runWithStdin(configMapYAML("a", "2")+configMapYAML("b", "1"), "diff", namespace, "-f", "-")).To(exitWith(2, "not compared: ConfigMap/.*/a: injected error"))

		By("forbidding the list request that detects drift")
		link.SetHook(rejectRequests(http.StatusForbidden, func(r framework.Request) bool { return r.Query.Has("labelSelector") && r.Path == "/api/v1/configmaps" }))
		Expect(runCLI("diff", namespace)).To(exitWith(2, "not compared: .*injected error"))

		By("setting an invalid selector")
		mergePatch(management.Server, getSet(), `{"spec": {"clusterSelector": {"matchLabels": {"addon": "not a value"}}}}`)
		Expect(runCLI("diff", namespace)).To(exitWith(2, "spec.clusterSelector"))
	})

	It("shows the fields that are removed when an object is taken over from another set", func() {
		link := addCluster("one")
		const peerFields = ", ports: [{containerPort: 53, name: dns}, {containerPort: 53, protocol: UDP}], env: [{name: A, value: a}, {name: B}], workingDir: /old"
		createSetAndWait(configMapYAML("a", "1"))
		Expect(runWithStdin(deploymentYAML(peerFields), "create", "other", "-f", "-", "-l", "addon=yes")).To(exitWith(0))
		Expect(runCLI("status", "other", "--wait")).To(exitWith(0))
		mergePatch(workload, &appsv1.Deployment{ObjectMeta: newObjectMeta("web")}, `{"metadata": {"labels": {"external": "yes"}}}`)
		manager.Kill()
		Expect(runWithStdin(configMapYAML("c", "1"), "create", "other", "-f", "-")).To(exitWith(0))
		link.ResetRequests()

		diffResult := runWithStdin(configMapYAML("a", "1")+deploymentYAML(", ports: [{containerPort: 53}], env: [{name: B}]"), "diff", namespace, "-f", "-")
		Expect(diffResult).To(exitWith(1, "/web would be configured"))
		Expect(extractChangedLines(diffResult)).To(ConsistOf("- - name: A", "- value: a", "- name: dns", "- - containerPort: 53", "- protocol: UDP", "- workingDir: /old"))
		Expect(link.Writes()).To(BeEmpty())
	})

	It("reports that an object would be recreated, and shows its changes", func() {
		addCluster("one")
		createSetAndWait(immutableConfigMapYAML("1"), "--on-immutable-change=Recreate")
		diffResult := runWithStdin(immutableConfigMapYAML("2"), "diff", namespace, "-f", "-")
		Expect(diffResult).To(exitWith(1, "/a would be recreated"))
		Expect(extractChangedLines(diffResult)).To(ConsistOf(`- key: "1"`, `+ key: "2"`))
		Expect(getWorkloadValue("a")).To(Equal("1"))
	})
})

// extractChangedLines returns the lines that a diff adds and removes, without their indentation.
func extractChangedLines(diffResult commandResult) (lines []string) {
	for line := range strings.Lines(diffResult.Out) {
		if strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "+ ") {
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
	}
	return lines
}
