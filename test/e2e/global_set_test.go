package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("GlobalResourceSet", func() {
	// The sources are in the platform namespace. The set selects a tenant whose Namespace has the label <platform
	// namespace>=yes.
	var platform, tenantA, tenantB *fixture
	var a, b *testCluster
	BeforeEach(func() {
		platform, tenantA, tenantB = newFixture(), newFixture(), newFixture()
		a, b = tenantA.createCluster("a", apiOnlyServer1), tenantB.createCluster("a", apiOnlyServer2)
	})
	labelNamespace := func(tenant *fixture, value string) {
		updateObject(management.Server, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tenant.namespace}},
			func(n *corev1.Namespace) { n.Labels[platform.namespace] = value })
	}
	createGlobalSet := func(spec setSpec, sources ...addonsv1.Source) *expv1.GlobalResourceSet {
		spec.Resources, spec.Strategy, spec.ClusterSelector.MatchLabels = sources, addonsv1.Reconcile, selectedLabels
		spec.Variables = append(spec.Variables, addonsv1.Variable{Name: "HOME", Expression: "cluster.metadata.namespace"})
		set := &expv1.GlobalResourceSet{ObjectMeta: metav1.ObjectMeta{Name: platform.uniqueName("global")}, Spec: expv1.GlobalResourceSetSpec{
			ResourceSetSpec: *spec.DeepCopy(), SourceNamespace: platform.namespace, NamespaceSelector: newSelector(platform.namespace, "yes"),
		}}
		Expect(management.Client.Create(ctx, set)).To(Succeed())
		DeferCleanup(func() { Expect(client.IgnoreNotFound(management.Client.Delete(ctx, set))).To(Succeed()) })
		return set
	}
	buildTenantConfigMap := func(name, value string) string {
		return withMetadata(buildConfigMap(name, value), "namespace: ${HOME}")
	}
	pollBindings := func(tenant *fixture) func() []addonsv1.ResourceSetBinding {
		return func() []addonsv1.ResourceSetBinding {
			var list addonsv1.ResourceSetBindingList
			Expect(management.Client.List(ctx, &list, client.InNamespace(tenant.namespace))).To(Succeed())
			return list.Items
		}
	}

	It("writes nothing and is not deleted while it is paused", func() {
		labelNamespace(tenantA, "yes")
		set := createGlobalSet(pruneAndDeleteSpec, platform.applySource("class", buildTenantConfigMap("class", "1")))
		Eventually(pollGlobalApplied(set)).Should(haveCondition("True Applied", "1/1"))
		setPausedAnnotation := func(value string) {
			updateObject(management.Server, set, func(s *expv1.GlobalResourceSet) { setAnnotation(s, clusterv1.PausedAnnotation, value) })
		}
		setPausedAnnotation("true")
		Eventually(pollGlobalApplied(set)).Should(haveCondition("Unknown Paused"))
		tenantA.waitUntilIdle()
		platform.applySource("class", buildTenantConfigMap("class", "2"))
		Expect(management.Client.Delete(ctx, set)).To(Succeed())
		Consistently(a.link.Writes).Should(BeEmpty())

		setPausedAnnotation("")
		Eventually(a.pollValue("class")).Should(Equal(notFound))
		Eventually(pollBindings(tenantA)).Should(BeEmpty())
	})

	It("applies one source to the selected namespaces, and reconciles changes to the source and to namespace labels", func() {
		labelNamespace(tenantA, "yes")
		set := createGlobalSet(setSpec{DeletionPolicy: addonsv1.DeletionDelete}, platform.applySource("class", buildTenantConfigMap("class", "1")))
		Eventually(pollGlobalApplied(set)).Should(haveCondition("True Applied", "1/1"))
		Expect(a.getValue("class")).To(Equal("1"))
		Expect(b.link.Requests()).To(BeEmpty())

		labelNamespace(tenantB, "yes")
		Eventually(pollGlobalApplied(set)).Should(haveCondition("True Applied", "2/2"))
		platform.applySource("class", buildTenantConfigMap("class", "2"))
		Eventually(a.pollValue("class")).Should(Equal("2"))
		Eventually(b.pollValue("class")).Should(Equal("2"))
		source := getLatest(management.Server, &corev1.ConfigMap{ObjectMeta: platform.newObjectMeta("class")})
		Expect(source.Labels).To(BeEmpty(), "a move label would let clusterctl move remove a source that other namespaces use")

		labelNamespace(tenantA, "no")
		Eventually(a.pollValue("class")).Should(Equal(notFound))
		Eventually(pollBindings(tenantA)).Should(BeEmpty())
		Expect(b.getValue("class")).To(Equal("2"))

		Expect(management.Client.Delete(ctx, set)).To(Succeed())
		Eventually(b.pollValue("class")).Should(Equal(notFound))
		Eventually(pollBindings(tenantB)).Should(BeEmpty())
	})

	It("reports a failing cluster with its namespace, in status and in an Event", func() {
		labelNamespace(tenantA, "yes")
		labelNamespace(tenantB, "yes")
		b.setPodCIDRs()
		set := createGlobalSet(withVariables(setSpec{}, podCIDRVariable), platform.applySource("cidr", buildTenantConfigMap("cidr", "${CIDR}")))
		Eventually(pollGlobalApplied(set)).Should(haveCondition("False SourceFailed: the set is applied to 1/2", "cluster "+tenantB.namespace+"/a", "CIDR"))
		Eventually(func() string {
			return must(management.RunKubectl(ctx, "get", "events", "-A", "--field-selector=involvedObject.name="+set.Name))
		}).Should(ContainSubstring("cluster " + tenantB.namespace + "/a"))
	})

	It("isolates its sources from a tenant's sources with the same names", func() {
		labelNamespace(tenantA, "yes")
		for _, f := range []*fixture{platform, tenantA} {
			f.applyOptedInSecret("values", "", map[string]string{"token": f.namespace})
		}
		tokenSpec := withVariables(setSpec{}, newSecretVariable("TOKEN", "values", "token"))
		set := createGlobalSet(tokenSpec, platform.applySource("shared", buildTenantConfigMap("global", "${TOKEN}")),
			platform.applySecretSource("private", buildTenantConfigMap("private", "1")))
		local := tenantA.createSet("local", tokenSpec, tenantA.applySource("shared", buildConfigMap("local", "${TOKEN}")),
			addonsv1.Source{Kind: addonsv1.SecretKind, Name: "private"})
		Eventually(pollGlobalApplied(set)).Should(haveCondition("True Applied"))
		Eventually(local.pollBindingApplied(a)).Should(haveCondition("False SourceFailed", "Secret/private: not found"))
		Expect(a.getValue("global")).To(Equal(platform.namespace))
		Expect(a.getValue("local")).To(Equal(tenantA.namespace))
	})

	It("rejects a variable that makes a source name refer to another namespace", func() {
		platform.applySecretSource("private", buildConfigMap("private", "1"))
		set := tenantA.createSet("traversal",
			withVariables(setSpec{}, addonsv1.Variable{Name: "PATH", Value: new("../../" + platform.namespace + "/secrets/private")}),
			addonsv1.Source{Kind: addonsv1.SecretKind, Name: "${PATH}"})
		Eventually(set.pollBindingApplied(a)).Should(haveCondition("False SourceFailed"))
		Expect(a.getObjectWrites()).To(BeEmpty())
	})

	DescribeTable("applies nothing for a forged binding", func(policy addonsv1.DeletionPolicy) {
		labelNamespace(tenantA, "yes")
		set := createGlobalSet(setSpec{DeletionPolicy: policy}, platform.applySecretSource("private", buildTenantConfigMap("private", "1")))
		Eventually(pollGlobalApplied(set)).Should(haveCondition("True Applied", "1/1"))
		original := pollBindings(tenantA)()[0]
		b.applyManifests(buildConfigMap("private", "external"))
		for _, name := range []string{original.Name, "another-name"} {
			forged := &addonsv1.ResourceSetBinding{ObjectMeta: tenantB.newObjectMeta(name), Spec: original.Spec}
			forged.Labels, forged.Annotations = original.Labels, map[string]string{addonsv1.ReapplyAnnotation: "now"}
			forged.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: "Cluster", Name: "a", UID: b.object.UID}}
			Expect(management.Client.Create(ctx, forged)).To(Succeed())
		}
		// The forged binding is indistinguishable from a moved one, so the manager may keep it and report that it is
		// waiting.
		Eventually(pollBindings(tenantB)).ShouldNot(ContainElement(And(HaveField("Name", original.Name), HaveField("Status.Conditions", BeEmpty()))))
		platform.applySecretSource("private", buildTenantConfigMap("private", "2"))
		Eventually(a.pollValue("private")).Should(Equal("2"))
		Consistently(b.getObjectWrites).Should(BeEmpty())
		Expect(b.getValue("private")).To(Equal("external"))
		Expect(getLatest(management.Server, set).Status.Clusters.Matched).To(BeEquivalentTo(1))

		Expect(management.Client.Delete(ctx, set)).To(Succeed())
		Eventually(func() error { return management.Client.Get(ctx, client.ObjectKeyFromObject(set), set.DeepCopy()) }).
			Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
		Expect(b.getObjectWrites()).To(BeEmpty())
	}, Entry(nil, addonsv1.DeletionOrphan), Entry(nil, addonsv1.DeletionDelete))

	It("is not reconciled if its feature gate is disabled", func() {
		manager.Kill()
		defaultManager := must(management.StartManager(ctx, framework.ManagerOptions{}))
		DeferCleanup(defaultManager.Kill)
		labelNamespace(tenantA, "yes")
		set := createGlobalSet(setSpec{}, platform.applySource("class", buildTenantConfigMap("class", "1")))
		tenantA.createSet("local", setSpec{}, tenantA.applySource("local", buildConfigMap("local", "1"))).waitUntilApplied()
		Expect(a.getValue("class")).To(Equal(notFound))
		Expect(getLatest(management.Server, set)).To(And(HaveField("Finalizers", BeEmpty()), HaveField("Status", addonsv1.ResourceSetStatus{ObservedGeneration: -1})))
	})
})
