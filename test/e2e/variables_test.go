package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("Variables", func() {
	var f *fixture
	var a, b *testCluster
	BeforeEach(func() {
		f = newFixture()
		a, b = f.createCluster("a", apiOnlyServer1), f.createCluster("b", apiOnlyServer2)
	})

	It("support each type of input, and a changed input updates only the affected clusters and objects", func() {
		f.applySourceData("network", map[string]string{"mtu": "1400", "unused": "1"})
		f.applyOptedInSecret("a-login", "", map[string]string{"token": "for-a"})
		f.applyOptedInSecret("b-login", "", map[string]string{"token": "for-b"})
		set := f.createSet("varied", withVariables(setSpec{}, clusterNameVariable, podCIDRVariable,
			addonsv1.Variable{Name: "LITERAL", Value: new("one")},
			addonsv1.Variable{Name: "VERSION", Expression: "kubernetesVersion.gitVersion"},
			addonsv1.Variable{Name: "MTU", ConfigMapKeyRef: &addonsv1.KeyReference{Name: "network", Key: "mtu"}},
			newSecretVariable("TOKEN", "${CLUSTER}-login", "token"),
		), f.applySource("varied", buildConfigMap("plain", "${HOME} {{ .Name }}"), buildConfigMap("cidr", "${CLUSTER} ${CIDR}"),
			buildConfigMap("literal", "${LITERAL}"),
			buildConfigMap("version", "${VERSION}"), buildConfigMap("mtu", "${MTU}"), buildConfigMap("token", "${TOKEN}"))).waitUntilApplied()
		Expect(a.getValue("plain")).To(Equal("${HOME} {{ .Name }}"))
		Expect([]string{a.getValue("cidr"), a.getValue("token"), b.getValue("token")}).To(Equal([]string{"a 192.168.0.0/16", "for-a", "for-b"}))
		Expect(set.getBinding(a).Spec.Sources[0].Hash).NotTo(Equal(set.getBinding(b).Spec.Sources[0].Hash))

		expectOnlyUpdate := func(name, value string, clusters ...*testCluster) {
			GinkgoHelper()
			for _, c := range clusters {
				Eventually(c.pollValue(name)).Should(Equal(value))
			}
			Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
			Expect(append(a.getObjectWrites(), b.getObjectWrites()...).Paths()).To(And(HaveLen(len(clusters)), HaveEach(HaveSuffix("/configmaps/"+name))))
			a.link.ResetRequests()
			b.link.ResetRequests()
		}
		b.setPodCIDRs("10.2.0.0/16")
		expectOnlyUpdate("cidr", "b 10.2.0.0/16", b)
		f.applyOptedInSecret("a-login", "", map[string]string{"token": "rotated"})
		expectOnlyUpdate("token", "rotated", a)
		f.applySourceData("network", map[string]string{"mtu": "9000", "unused": "1"})
		expectOnlyUpdate("mtu", "9000", a, b)
		set.updateSpec(func(s *setSpec) { s.Variables[2].Value = new("two") })
		expectOnlyUpdate("literal", "two", a, b)
		a.simulateUpgrade("v1.99.1")
		expectOnlyUpdate("version", "v1.99.1", a)

		f.waitUntilIdle()
		f.applySourceData("network", map[string]string{"mtu": "9000", "unused": "2"})
		a.setLabels(map[string]string{"addons": "on", "unused": "1"})
		Consistently(func() int { return len(a.link.Writes()) + len(b.link.Writes()) }).Should(BeZero())
	})

	It("fail only on the cluster that lacks a value, report its name, prune nothing, and recover", func() {
		applyCredentials := func(cluster string) {
			f.applySecretSource(cluster+"-cloud", buildConfigMap("cloud", "for-"+cluster))
			f.applyOptedInSecret(cluster+"-login", "", map[string]string{"token": cluster})
		}
		applyCredentials("a")
		applyCredentials("b")
		set := f.createSet("varied",
			withVariables(setSpec{Prune: true}, clusterNameVariable, podCIDRVariable, newSecretVariable("TOKEN", "${CLUSTER}-login", "token")),
			addonsv1.Source{Kind: addonsv1.SecretKind, Name: "${CLUSTER}-cloud"},
			f.applySource("varied", buildConfigMap("values", "${CIDR} ${TOKEN}"))).waitUntilApplied()
		Expect([]string{a.getValue("cloud"), b.getValue("cloud")}).To(Equal([]string{"for-a", "for-b"}))

		for _, tc := range []struct {
			removeInput func()
			substrings  []string
		}{
			{func() { b.setPodCIDRs() }, []string{"CIDR", "pods"}},
			{func() { f.applyOptedInSecret("b-login", "", map[string]string{"other": "b"}) }, []string{"TOKEN", "Secret/b-login", "token"}},
			{func() {
				Expect(management.Client.Delete(ctx, &corev1.Secret{ObjectMeta: f.newObjectMeta("b-cloud")})).To(Succeed())
			}, []string{"Secret/b-cloud", "not found"}},
		} {
			tc.removeInput()
			Eventually(set.getAppliedCondition).Should(haveCondition("False SourceFailed: the set is applied to 1/2 clusters; cluster b: ", tc.substrings...))
			b.setPodCIDRs("192.168.0.0/16")
			applyCredentials("b")
			Eventually(set.getAppliedCondition).Should(haveCondition("True Applied", "2/2"))
		}
		Expect(append(a.getObjectWrites(), b.getObjectWrites()...)).To(BeEmpty())
	})

	It("preserve special characters exactly, including in a Secret's data", func() {
		const specialText = "\"quoted\" 'too': {a: [b\n---\nkind: Namespace\r\n\t# ${CLUSTER} $${CLUSTER} \\n \x00 <&> é😀 \u2028 \u0085 \x7f \ufeff \ufffe "
		f.applyOptedInSecret("values", "", map[string]string{"text": specialText, "bytes": "\xff\xfe\x00"})
		set := f.createSet("special",
			withVariables(setSpec{}, clusterNameVariable, newSecretVariable("TEXT", "values", "text"), newSecretVariable("BYTES", "values", "bytes")),
			f.applySource("special", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bare}\ndata:\n  value: ${TEXT}", buildConfigMap("inside", "<${TEXT}>"),
				"apiVersion: v1\nkind: Secret\nmetadata: {name: login}\ndata:\n  text: ${TEXT}\n  bytes: ${BYTES}\nstringData:\n  file: token=${TEXT}")).waitUntilApplied()
		Expect(a.getValue("bare")).To(Equal(specialText))
		Expect(a.getValue("inside")).To(Equal("<" + specialText + ">"))
		Expect(getLatest(apiOnlyServer1, &corev1.Secret{ObjectMeta: f.newObjectMeta("login")}).Data).To(Equal(
			map[string][]byte{"text": []byte(specialText), "bytes": {0xff, 0xfe, 0}, "file": []byte("token=" + specialText)}))
		Expect(set.getInventory(a)).To(HaveLen(3))
	})

	It("are substituted as a number or a string, according to the type of the field", func() {
		manifest := strings.Replace(buildDeployment("agent", "agent:1"), "replicas: 1", "replicas: ${N}",
			1) + "        env:\n        - name: COUNT\n          value: ${N}\n"
		f.createSet("typed", withVariables(setSpec{}, addonsv1.Variable{Name: "N", Expression: "1 + 2"}), f.applySource("typed", manifest)).waitUntilApplied()
		Expect(a.getDeployment("agent").Spec.Replicas).To(HaveValue(BeEquivalentTo(3)))
		Expect(a.getDeployment("agent").Spec.Template.Spec.Containers[0].Env).To(ConsistOf(corev1.EnvVar{Name: "COUNT", Value: "3"}))
	})

	It("report invalid CEL with its position, even if no cluster matches", func() {
		source := f.applySource("any", buildConfigMap("one", "1"))
		source.When = "kubernetesVersion.minor >= "
		set := f.createSet("typo", withVariables(setSpec{ClusterSelector: newSelector("no", "cluster")},
			addonsv1.Variable{Name: "A", Expression: "1 + clustr.name"}), source)
		Eventually(set.getAppliedCondition).Should(And(haveCondition("False InvalidSpec", "spec.variables[0].expression", "clustr", "spec.resources[0].when"), MatchRegexp(`1\D+5\b`)))
		set.updateSpec(func(s *setSpec) { s.Variables, s.Resources[0].When = nil, "true" })
		Eventually(set.getAppliedCondition).Should(haveCondition("True NoClustersMatched"))
	})

	It("fail if an expression exceeds the cost limit or the output exceeds the size limit", func() {
		const hundredItems = "'" + "0123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789" + "'.split('')"
		expensive := f.createSet("costly", withVariables(setSpec{}, addonsv1.Variable{
			Name: "A", Expression: hundredItems + ".map(x, " + hundredItems + ".map(y, " + hundredItems + ".map(z, cluster.metadata.name))).size()",
		}), f.applySource("costly", buildConfigMap("costly", "${A}")))
		f.applySourceData("values", map[string]string{"large": strings.Repeat("x", 500<<10)})
		large := f.createSet("large",
			withVariables(setSpec{}, addonsv1.Variable{Name: "A", ConfigMapKeyRef: &addonsv1.KeyReference{Name: "values", Key: "large"}}),
			f.applySource("large", buildConfigMap("large", strings.Repeat("${A}", 10_000))))
		Eventually(expensive.getAppliedCondition).Should(haveCondition("False", "cost"))
		Eventually(large.getAppliedCondition).Should(haveCondition("False", "16 MiB"))
		Expect(a.getObjectWrites()).To(BeEmpty())
	})
})
