package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// poolProperties are the properties of a custom resource with an atomic list of objects.
const poolProperties = `registry: {type: string},
    pools: {type: array, items: {type: object, properties: {cidr: {type: string}, blockSize: {type: integer}}}}`

var _ = Describe("A controller that writes to an applied object", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	// The webhook has no rules, so the server never calls it.
	buildWebhook := func(kind, fields string) string {
		return buildManifest("admissionregistration.k8s.io/v1", kind+"WebhookConfiguration", f.uniqueName("mesh"),
			"webhooks: [{name: idle.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: 'https://127.0.0.1:1/'}, "+fields+"}]")
	}
	expectNoRepair := func(set *testSet) {
		GinkgoHelper()
		Consistently(c.getObjectWrites).Should(BeEmpty())
		Expect(set.getAppliedCondition()).To(haveCondition("True Applied"))
	}

	It("may add defaults inside an atomic list of a custom resource, but not change the manifest's values", func() {
		crd := f.applySource("crd", f.buildCRD("Widget", buildCRDVersion(storageVersionFields, poolProperties)))
		widget := f.buildWidget("one", "pools: [{cidr: 10.8.0.0/16}]")
		set := f.createSet("cni", setSpec{}, crd, f.applySource("cni", widget)).waitUntilApplied()
		c.setField(widget, "/spec/pools/0/blockSize", "26", "operator")
		expectNoRepair(set)
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.link.OpenWatchCount).ShouldNot(BeZero())
		expectNoRepair(set)

		c.setField(widget, "/spec/pools/0/cidr", "10.9.0.0/16", "operator")
		Eventually(c.pollField(widget, "/spec/pools/0/cidr")).Should(Equal("10.8.0.0/16"))
		c.setField(widget, "/spec/pools/0/blockSize", "26", "operator")
		set.editSource("cni", f.buildWidget("one", "pools: [{cidr: 10.10.0.0/16}]"))
		Expect(c.getField(widget, "/spec/pools/0/cidr")).To(Equal("10.10.0.0/16"))
	})

	It("may not add an RBAC verb, rule, resource name or subject, or a nodeSelector key", func() {
		const rbacVersion = "rbac.authorization.k8s.io/v1"
		buildRole := func(name string) string {
			return buildManifest(rbacVersion, "Role", name, "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]")
		}
		additions := []struct{ manifest, pointer, value string }{
			{buildRole("verb"), "/rules/0/verbs/-", "delete"},
			{buildRole("rule"), "/rules/-", "{apiGroups: [''], resources: [secrets], verbs: [get]}"},
			{buildRole("resource-name"), "/rules/0/resourceNames", "[one]"},
			{buildManifest(rbacVersion, "RoleBinding", "subject", "roleRef: {kind: Role, name: verb}\nsubjects: [{kind: ServiceAccount, name: a}]"),
				"/subjects/-", "{kind: ServiceAccount, name: b}"},
			{buildWorkload("agent", workloadFields{pod: "nodeSelector: {pool: system}"}), "/spec/template/spec/nodeSelector/zone", "a"},
		}
		var manifests []string
		for _, addition := range additions {
			manifests = append(manifests, addition.manifest)
		}
		f.createSet("cni", setSpec{}, f.applySource("cni", manifests...)).waitUntilApplied()
		for _, addition := range additions {
			c.setField(addition.manifest, addition.pointer, addition.value, "operator")
		}
		Eventually(c.pollDifferences(manifests...)).Should(BeEmpty())
	})

	It("may set a webhook's failurePolicy if it is Istio", func() {
		webhook := buildWebhook("Validating", "failurePolicy: Ignore")
		set := f.createSet("cni", setSpec{}, f.applySource("cni", webhook)).waitUntilApplied()
		c.setField(webhook, "/webhooks/0/failurePolicy", "Fail", "pilot-discovery")
		expectNoRepair(set)
		set.editSource("cni", buildWebhook("Validating", "failurePolicy: Ignore, timeoutSeconds: 7"))
		Expect(c.getField(webhook, "/webhooks/0/timeoutSeconds")).To(Equal("7"))
		Expect(c.getField(webhook, "/webhooks/0/failurePolicy")).To(Equal("Fail"))
	})

	DescribeTable("may extend a webhook's namespaceSelector if it is AKS", func(kind, selector, expressions string) {
		const pointer = "/webhooks/0/namespaceSelector"
		const added = "{key: control-plane, operator: DoesNotExist}, {key: kubernetes.azure.com/managedby, operator: NotIn, values: [aks]}"
		webhook := buildWebhook(kind, "namespaceSelector: {"+selector+"}")
		set := f.createSet("cni", setSpec{}, f.applySource("cni", webhook)).waitUntilApplied()
		c.setField(webhook, pointer+"/matchExpressions", "["+expressions+added+"]", "admissionsenforcer")
		extended := c.getField(webhook, pointer)
		expectNoRepair(set)

		set.editSource("cni", buildWebhook(kind, "namespaceSelector: {"+selector+"}, timeoutSeconds: 7"))
		Expect(c.getField(webhook, "/webhooks/0/timeoutSeconds")).To(Equal("7"))
		Expect(c.getField(webhook, pointer)).To(And(Equal(extended), ContainSubstring("managedby")))

		set.editSource("cni", buildWebhook(kind, "namespaceSelector: {matchExpressions: [{key: edited, operator: Exists}]}"))
		Expect(c.getField(webhook, pointer)).To(And(ContainSubstring("edited"), Not(ContainSubstring("original"))))
	},
		Entry("that is empty", "Validating", "", ""),
		Entry("that has labels", "Mutating", "matchLabels: {original: a}", ""),
		Entry("that has expressions", "Validating", "matchExpressions: [{key: original, operator: Exists}]", "{key: original, operator: Exists}, "),
	)

	It("is otherwise reported with the ignoreDifferences entry that ends the repairs", func() {
		const pointer = "/webhooks/0/failurePolicy"
		webhook := buildWebhook("Validating", "failurePolicy: Ignore")
		set := f.createSet("cni", setSpec{}, f.applySource("cni", webhook)).waitUntilApplied()
		Eventually(func() string {
			c.setField(webhook, pointer, "Fail", "mesh-operator")
			return set.getAppliedCondition()
		}).Should(haveCondition("False Drifted", pointer, "mesh-operator", "ignoreDifferences"))

		set.updateSpec(func(s *setSpec) {
			s.IgnoreDifferences = []addonsv1.IgnoreRule{{Target: &addonsv1.PatchTarget{Kind: "ValidatingWebhookConfiguration"}, JSONPointers: []string{pointer}}}
		})
		set.waitUntilApplied()
		c.setField(webhook, pointer, "Fail", "mesh-operator")
		expectNoRepair(set)
	})
})
