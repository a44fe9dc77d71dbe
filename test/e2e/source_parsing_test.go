package e2e_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

func buildJSONConfigMap(name string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": %q}, "data": {"value": "1"}}`, name)
}

var _ = Describe("Source parsing", func() {
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})

	It("applies and tracks manifests in every format that kubectl accepts", func() {
		compressed := &corev1.Secret{ObjectMeta: f.newObjectMeta("packed"), Type: addonsv1.SecretType,
			Data: map[string][]byte{"a.json.gz": compressText(buildJSONConfigMap("secret-gzip"))}}
		Expect(management.Apply(ctx, compressed)).To(Succeed())
		set := f.createSet("forms", setSpec{}, f.applySourceData("text", map[string]string{
			"documents.yaml": "---\n# Only a comment.\n---\n" + joinDocuments(buildConfigMap("first", "1"), "", buildConfigMap("last", "1")) + "---\n",
			"empty.yaml":     "",
			"object.json":    buildJSONConfigMap("json"),
			"array.json":     "[" + buildJSONConfigMap("array-1") + "," + buildJSONConfigMap("array-2") + "]",
			"list.yaml":      "apiVersion: v1\nkind: List\nitems:\n- " + buildJSONConfigMap("item-1") + "\n- " + buildJSONConfigMap("item-2"),
			"windows.yaml":   "\ufeff" + strings.ReplaceAll(joinDocuments(buildConfigMap("crlf-1", "1"), buildConfigMap("crlf-2", "1")), "\n", "\r\n"),
			"anchors.yaml":   "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: anchors\n  labels: &shared {value: '1'}\ndata:\n  <<: *shared\n",
		}), f.applyGzipSource("gzip", buildConfigMap("gzip", "1")), addonsv1.Source{Kind: addonsv1.SecretKind, Name: compressed.Name}).waitUntilApplied()

		names := []string{"first", "last", "json", "array-1", "array-2", "item-1", "item-2", "crlf-1", "crlf-2", "anchors", "gzip", "secret-gzip"}
		Expect(set.getInventory(c)).To(ConsistOf(names))
		for _, name := range names {
			Expect(c.getValue(name)).To(Equal("1"), name)
		}
	})

	It("ignores the namespace of a cluster-scoped object, and deduplicates manifests that differ only in namespace", func() {
		role := "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: " + f.uniqueName("role") + "\n"
		set := f.createSet("scope", setSpec{}, f.applySource("scope", withMetadata(role, "namespace: nowhere"), role,
			buildConfigMap("one", "1"), withMetadata(buildConfigMap("one", "1"), "namespace: "+f.namespace))).waitUntilApplied()
		Expect(c.hasObject(role)).To(BeTrue())
		Expect(set.getBinding(c).Spec.Objects).To(ConsistOf(
			And(HaveField("Kind", "ClusterRole"), HaveField("Namespace", "")), And(HaveField("Name", "one"), HaveField("Namespace", f.namespace))))
	})

	DescribeTable("accepts the output of kubectl get from another cluster", func(strategy addonsv1.Strategy, format string) {
		origin := f.createCluster("origin", apiOnlyServer2, func(c *testCluster) { c.object.Labels = nil })
		origin.applyManifests(buildDeployment("agent", "agent:1"), buildConfigMap("config", "1"))
		export := must(apiOnlyServer2.RunKubectl(ctx, "get", "-n", f.namespace, "deployment/agent", "configmap/config", "--show-managed-fields", "-o", format))
		Expect(export).To(And(ContainSubstring("resourceVersion"), ContainSubstring("uid"), ContainSubstring("status")))
		f.createSet("export", setSpec{Strategy: strategy}, f.applySource("export", export)).waitUntilApplied()
		Expect(c.getDeployment("agent").Spec).To(Equal(origin.getDeployment("agent").Spec))
		Expect(c.getValue("config")).To(Equal("1"))
	}, Entry(nil, addonsv1.ApplyOnce, "yaml"), Entry(nil, addonsv1.Reconcile, "json"))

	It("applies stringData, and deletes a key that is removed from it", func() {
		const header = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n"
		getData := func() map[string][]byte {
			return getLatest(apiOnlyServer1, &corev1.Secret{ObjectMeta: f.newObjectMeta("login")}).Data
		}
		f.createSet("login", setSpec{}, f.applySource("login", header+"data: {user: b2xk}\nstringData: {user: new, password: one}")).waitUntilApplied()
		Expect(getData()).To(Equal(map[string][]byte{"user": []byte("new"), "password": []byte("one")}))
		f.applySource("login", header+"stringData: {password: two}")
		Eventually(getData).Should(Equal(map[string][]byte{"password": []byte("two")}))
	})

	It("applies a gzipped bundle of over 1 MiB, with a CRD of over 256 KiB", func() {
		crd := strings.Replace(f.buildWidgetCRD("size"), "{type: string}", "{type: string, description: "+strings.Repeat("long ", 80_000)+"}", 1)
		large := strings.Repeat("x", 800<<10)
		f.createSet("large", setSpec{},
			f.applyGzipSource("large", joinDocuments(f.buildWidget("one", "size: big"), crd, buildConfigMap("large", large)))).waitUntilApplied()
		Expect(c.hasObject(f.buildWidget("one", ""))).To(BeTrue())
		Expect(c.getObject(crd).GetAnnotations()).To(BeEmpty())
		Expect(c.getValue("large")).To(HaveLen(len(large)))
	})

	It("creates a token Secret after its ServiceAccount, and a Pod after its PriorityClass", func() {
		priorityClass := f.uniqueName("priority")
		f.createSet("order", setSpec{}, f.applySource("order",
			"apiVersion: v1\nkind: Secret\ntype: kubernetes.io/service-account-token\nmetadata: {name: token, annotations: {kubernetes.io/service-account.name: robot}}",
			"apiVersion: v1\nkind: Pod\nmetadata: {name: pod}\nspec: {serviceAccountName: robot, priorityClassName: "+priorityClass+", containers: [{name: a, image: a}]}",
			"apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: robot}",
			"apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: "+priorityClass+"}\nvalue: 7"))
		Eventually(func() int { return len(c.getObjectWrites().Filter(framework.Request.Succeeded)) }).Should(Equal(4))
		Expect(c.getObjectWrites()).To(HaveLen(4))
		Expect(c.link.Writes().WithPath("/secrets/token")[0].Time).To(BeTemporally(">=", c.link.Writes().WithPath("/serviceaccounts/robot")[0].ResponseTime))
		Expect(getLatest(apiOnlyServer1, &corev1.Pod{ObjectMeta: f.newObjectMeta("pod")}).Spec.Priority).To(HaveValue(BeEquivalentTo(7)))
	})

	It("applies and prunes nothing while a source is invalid, and recovers when it is fixed", func() {
		set := f.createSet("text", setSpec{Prune: true}, f.applySource("text", buildConfigMap("kept", "1"), buildConfigMap("unlisted", "1"))).waitUntilApplied()
		for _, tc := range []struct{ text, location, cause string }{
			{"[Global]\nauth-url = https://example.com\n", "line", ""},
			{joinDocuments(buildConfigMap("fine", "1"), "apiVersion: v1\nmetadata: {name: a}"), "document 2", "kind"},
			{"apiVersion: v1\nkind: ConfigMap\nmetadata: {}", "document 1", "metadata.name"},
			{"apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: a-}", "document 1", "generateName"},
			{joinDocuments(buildConfigMap("repeated", "1"), buildConfigMap("repeated", "2")), "document 2", "repeated"},
			// Detecting this duplicate requires discovery, which shows that the kind is namespaced.
			{joinDocuments(buildConfigMap("pair", "1"), withMetadata(buildConfigMap("pair", "2"), "namespace: "+f.namespace)), "document 2", "pair"},
		} {
			f.applySourceData("text", map[string]string{"good.yaml": buildConfigMap("kept", "2"), "bad.yaml": tc.text})
			Eventually(set.pollBindingApplied(c)).Should(haveCondition("False SourceFailed", "ConfigMap/text", `"bad.yaml"`, tc.location, tc.cause))
		}
		f.applyGzipSource("text", buildConfigMap("kept", strings.Repeat("x", 65<<20)))
		Eventually(set.pollBindingApplied(c)).Should(haveCondition("False SourceFailed", "ConfigMap/text", "64 MiB"))
		Expect(c.getObjectWrites()).To(BeEmpty())
		Expect(set.getInventory(c)).To(ConsistOf("kept", "unlisted"))

		f.applySource("text", buildConfigMap("kept", "2"), buildConfigMap("unlisted", "1"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(c.getObjectWrites().Paths()).To(ConsistOf(HaveSuffix("/configmaps/kept")))
	})
})
