package cli_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("create", func() {
	It("applies standard input, stores no Secret in a ConfigMap, and updates the set when run again", func() {
		addCluster("one")
		createSetAndWait(configMapYAML("a", "1") + secretYAML("s", "hunter2") + "---\nkind: List\nitems:\n- " +
			strings.ReplaceAll(secretYAML("s", "hunter2")[4:], "\n", "\n  ") + "\n- " + strings.ReplaceAll(configMapYAML("b", "1")[4:], "\n", "\n  "))
		Expect(getWorkloadValue("b")).To(Equal("1"))
		Expect(getSet().Spec.Resources).To(HaveExactElements(HaveField("Kind", "ConfigMap"), HaveField("Kind", "Secret")))
		Expect(listManagementConfigMaps()).To(ConsistOf(HaveField("Data", HaveKeyWithValue("stdin", Not(ContainSubstring("hunter2"))))))

		mergePatch(management.Server, getSet(), `{"spec": {"drift": "Report"}}`)
		Expect(runWithStdin(configMapYAML("a", "2"), "create", namespace, "-f", "-")).To(exitWith(0, "ResourceSet/.* configured", "Secret/.* deleted"))
		Eventually(getWorkloadValue).WithArguments("a").Should(Equal("2"))
		Expect(getSet().Spec.Drift).To(Equal(addonsv1.DriftReport))
		Expect(runWithStdin(configMapYAML("a", "2"), "create", namespace, "-f", "-")).To(exitWith(0, "ConfigMap/.* unchanged", "ResourceSet/.* unchanged"))
	})

	It("prunes only removed objects, even if objects move between sources and a run fails", func() {
		link := addCluster("one")
		createSetAndWait(incompressibleYAML(3, 8), "--prune")
		Expect(len(getSet().Spec.Resources)).To(BeNumerically(">", 1))

		By("failing after the sources are written and before the set is")
		failingLink := must(management.NewLink(0))
		failingLink.SetHook(rejectRequests(http.StatusForbidden, matchWritesTo("/resourcesets")))
		link.ResetRequests()
		Expect(runCommand(newCommand(must(testEnv.WriteKubeconfig(failingLink.Config())), incompressibleYAML(0, 7), "create", namespace, "-f", "-"))).To(exitWith(2, "injected error"))
		Expect(failingLink.Writes().WithPath("/configmaps")).NotTo(BeEmpty())
		Consistently(listObjectWrites).WithArguments(link).Should(BeEmpty())

		createSetAndWait(incompressibleYAML(0, 7))
		Expect(link.Requests().Deletes().Paths()).To(ConsistOf(HaveSuffix("/bulk-8")))
		Expect(listManagementConfigMaps()).To(HaveLen(len(getSet().Spec.Resources)))
	})

	It("retains a manually created source whose name looks generated", func() {
		link := addCluster("one")
		createSetAndWait(configMapYAML("a", "1"), "--prune")
		createSource(namespace+".2", configMapYAML("manual", "1"))
		setResources(addonsv1.Source{Kind: "ConfigMap", Name: namespace}, addonsv1.Source{Kind: "ConfigMap", Name: namespace + ".2"})
		Eventually(getWorkloadValue).WithArguments("manual").Should(Equal("1"))

		Expect(runWithStdin(configMapYAML("a", "1"), "diff", namespace, "-f", "-")).To(exitWith(0))
		createSetAndWait(configMapYAML("a", "2"))
		Expect(getSet().Spec.Resources).To(HaveExactElements(HaveField("Name", namespace), HaveField("Name", namespace+".2")))
		Expect(link.Requests().Deletes()).To(BeEmpty())

		By("recreating the generated source after it is deleted")
		Expect(management.Client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: newObjectMeta(namespace)})).To(Succeed())
		createSetAndWait(configMapYAML("a", "3"))
		Expect(getSet().Spec.Resources).To(HaveLen(2))
	})

	DescribeTable("never applies new content with the old spec, or old content with the new spec", func(rejectedPath string) {
		link := addCluster("one")
		createSetAndWait(configMapYAML("a", "1")+configMapYAML("b", "1"), "--prune")
		link.ResetRequests()
		Expect(runWithForbiddenRequests(matchWritesTo(rejectedPath), configMapYAML("a", "2"), "create", namespace, "-f", "-", "--prune=false", "--default-namespace=other")).To(exitWith(2, "injected error"))
		Consistently(listObjectWrites).WithArguments(link).Should(BeEmpty())

		createSetAndWait(configMapYAML("a", "2"), "--prune=false")
		Expect([]string{getWorkloadValue("a"), getWorkloadValue("b")}).To(Equal([]string{"2", "1"}))
		Expect(getSet().Annotations).NotTo(HaveKey(clusterv1.PausedAnnotation))
	}, Entry("when the write of the set fails", "/resourcesets"), Entry("when the write of the source fails", "/configmaps"))

	It("applies only the new content to a newly selected cluster, and preserves a user's pause", func() {
		addCluster("one")
		Expect(runWithStdin(configMapYAML("a", "1"), "create", namespace, "-f", "-", "-l", "addon=no", "--strategy=ApplyOnce")).To(exitWith(0))
		Expect(runWithForbiddenRequests(matchWritesTo("/configmaps"), configMapYAML("a", "2"), "create", namespace, "-f", "-", "-l", "addon=yes")).To(exitWith(2, "stays paused"))
		Consistently(getWorkloadValue).WithArguments("a").Should(ContainSubstring("not found"))
		createSetAndWait(configMapYAML("a", "2"))
		Expect(getWorkloadValue("a")).To(Equal("2"))

		mergePatch(management.Server, getSet(), `{"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}}`)
		Expect(runWithStdin(configMapYAML("a", "3"), "create", namespace, "-f", "-", "--prune")).To(exitWith(0))
		Expect(getSet().Annotations).To(HaveKeyWithValue(clusterv1.PausedAnnotation, ""))
	})

	It("does not delete a copy of a source, or a source that another set may reference", func() {
		createArgs := []string{"create", namespace, "-f", "-", "-l", "addon=yes"}
		Expect(runWithStdin(configMapYAML("a", "1"), createArgs...)).To(exitWith(0))
		original := listManagementConfigMaps()[0]
		for _, name := range []string{namespace + "-backup", namespace + ".20270101"} {
			copied := metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: original.Labels, Annotations: original.Annotations}
			Expect(management.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: copied})).To(Succeed())
		}
		global := &expv1.GlobalResourceSet{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Spec: expv1.GlobalResourceSetSpec{SourceNamespace: namespace}}
		global.Spec.ClusterSelector.MatchLabels = map[string]string{"addon": "none"}
		global.Spec.Resources = []addonsv1.Source{{Kind: "ConfigMap", Name: "${NAME}"}}
		global.Spec.Variables = []addonsv1.Variable{{Name: "NAME", Value: &namespace}}
		Expect(management.Client.Create(ctx, global)).To(Succeed())

		isGlobalSetRequest := func(r framework.Request) bool { return strings.Contains(r.Path, "/globalresourcesets") }
		Expect(runWithForbiddenRequests(isGlobalSetRequest, secretYAML("s", "1"), createArgs...)).To(exitWith(0, "ConfigMap/"+namespace+" was not deleted"))
		Expect(runWithStdin(secretYAML("s", "1"), createArgs...)).To(exitWith(0))
		Expect(listManagementConfigMaps()).To(HaveLen(3))

		Expect(management.Client.Delete(ctx, global)).To(Succeed())
		Eventually(management.Client.Get).WithArguments(ctx, client.ObjectKeyFromObject(global), global).ShouldNot(Succeed())
		Expect(runWithStdin(secretYAML("s", "1"), createArgs...)).To(exitWith(0, "ConfigMap/"+namespace+" deleted"))
		Expect(listManagementConfigMaps()).To(HaveLen(2))
	})

	It("preserves the settings of each kind of entry, and names a source according to its entry's strategy", func() {
		createArgs := []string{"create", namespace, "-f", "-", "-l", "addon=yes"}
		Expect(runWithStdin(secretYAML("s", "1"), createArgs...)).To(exitWith(0))
		applyOnceEntry := addonsv1.Source{Kind: "Secret", Name: namespace, Strategy: addonsv1.ApplyOnce, When: "true"}
		setResources(applyOnceEntry)
		for _, content := range []string{"1", "2"} {
			Expect(runWithStdin(configMapYAML("a", content)+secretYAML("s", content), createArgs...)).To(exitWith(0))
			Expect(getSet().Spec.Resources).To(HaveExactElements(
				And(HaveField("Name", HavePrefix(namespace+".")), HaveField("Strategy", BeEmpty()), HaveField("When", "true")), Equal(applyOnceEntry)))
		}

		Expect(runWithStdin(incompressibleYAML(0, 5), createArgs...)).To(exitWith(0))
		entries := getSet().Spec.Resources
		entries[1].When = "false"
		setResources(entries...)
		Expect(runWithStdin(incompressibleYAML(0, 6), createArgs...)).To(exitWith(2, "spec.resources: .* differ in when"))
	})

	It("preserves the names of ApplyOnce sources, so that a second run applies nothing", func() {
		link := addCluster("one")
		createSetAndWait(configMapYAML("a", "1")+secretYAML("s", "1"), "--strategy=ApplyOnce")
		link.ResetRequests()
		createSetAndWait(configMapYAML("a", "2") + secretYAML("s", "2"))
		Expect(listObjectWrites(link)).To(BeEmpty())
	})

	It("prints deterministic output that kubectl apply accepts, without a cluster", func() {
		runDryRun := func() commandResult {
			return runOffline("", "create", namespace, "-f", writeTempFile("a b.yaml", incompressibleYAML(0, 5)+secretYAML("s", "1")), "-l", "addon=yes,ring!=canary", "--dry-run", "-o", "yaml")
		}
		first := runDryRun()
		Expect(first).To(And(exitWith(0), Equal(runDryRun())))
		addCluster("one")
		must(management.RunKubectl(ctx, "apply", "-f", writeTempFile("set.yaml", first.Out)))
		Expect(runCLI("status", "--wait")).To(exitWith(0))
		Expect(getWorkloadValue("bulk-5")).To(HaveLen(95576))
	})

	It("writes nothing for invalid input or flags", func() {
		Expect(runWithStdin("", "create", namespace, "-f", "-", "-l", "a=b")).To(exitWith(2, "no objects"))
		Expect(runWithStdin(configMapYAML("a", "1")+"---\na: b\n", "create", namespace, "-f", "-", "-l", "a=b")).To(exitWith(2, "stdin:7: kind is missing"))
		Expect(runWithStdin(configMapYAML("a", "1"), "create", namespace, "-f", "-")).To(exitWith(2, "--selector"))
		Expect(runWithStdin(configMapYAML("a", "1"), "create", namespace, "-f", "-", "-l", "a b")).To(exitWith(2, "--selector: "))
		Expect(runWithStdin(configMapYAML("a", "1"), "create", "Bad_Name", "-f", "-", "-l", "a=b")).To(exitWith(2, "not a valid name"))
		Expect(listManagementConfigMaps()).To(BeEmpty())

		Expect(management.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: newObjectMeta(namespace)})).To(Succeed())
		Expect(runWithStdin(configMapYAML("a", "1"), "create", namespace, "-f", "-", "-l", "a=b")).To(exitWith(2, "was not created for this set"))
		Expect(listManagementConfigMaps()).To(ConsistOf(HaveField("Data", BeEmpty())))
	})
})
