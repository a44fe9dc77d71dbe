package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("An object that existed before the set", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	ownSpec := setSpec{Adoption: addonsv1.AdoptionOwn, Prune: true, DeletionPolicy: addonsv1.DeletionDelete}
	pruned, uninstalled := buildConfigMap("pruned", "1"), buildConfigMap("uninstalled", "1")
	setAdoption := func(set *testSet, policy addonsv1.AdoptionPolicy) {
		set.updateSpec(func(s *setSpec) { s.Adoption = policy })
	}
	deleteSet := func(set *testSet) {
		GinkgoHelper()
		set.delete()
		Eventually(set.exists).Should(BeFalse())
	}

	It("is re-created for an immutable change only with adoption: Own", func() {
		secret := buildManifest("v1", "Secret", "token", "type: example.com/token\nstringData: {token: a}")
		buildImmutable := func(value string) string { return buildConfigMap("config", value) + "immutable: true\n" }
		c.installManifests(helmInstaller, buildManifest("v1", "Secret", "token", "stringData: {other: b}"), buildImmutable("1"))
		listUIDs := func() []string {
			return []string{c.getField(secret, "/metadata/uid"), c.getField(buildImmutable(""), "/metadata/uid")}
		}
		oldUIDs := listUIDs()
		// The ConfigMap is adopted before it changes, and the Secret differs when the set first applies it.
		set := f.createSet("cni", setSpec{OnImmutableChange: addonsv1.ImmutableRecreate}, f.applySource("cni", buildImmutable("1"))).waitUntilApplied()
		f.applySource("cni", buildImmutable("2"), secret)
		Eventually(set.getFailureMessages).Should(And(HaveLen(2), HaveEach(ContainSubstring("adoption: Own"))))
		Expect(listUIDs()).To(Equal(oldUIDs))

		setAdoption(set, addonsv1.AdoptionOwn)
		set.waitUntilApplied()
		Expect(listUIDs()).NotTo(ContainElement(BeElementOf(oldUIDs)))
		Expect(c.listDifferences(buildImmutable("2"), secret)).To(BeEmpty())
	})

	DescribeTable("is pruned and uninstalled with adoption: Own", func(strategy addonsv1.Strategy, initial addonsv1.AdoptionPolicy) {
		c.installManifests(helmInstaller, pruned, uninstalled)
		spec := ownSpec
		spec.Strategy, spec.Adoption = strategy, initial
		set := f.createSet("cni", spec, f.applySource("uninstalled", uninstalled), f.applySource("pruned", pruned)).waitUntilApplied()
		setAdoption(set, addonsv1.AdoptionOwn)
		set.waitUntilApplied().updateSpec(func(s *setSpec) { s.Resources = s.Resources[:1] })
		Eventually(c.pollHasObject(pruned)).Should(BeFalse())
		Expect(c.hasObject(uninstalled)).To(BeTrue())
		deleteSet(set)
		Expect(c.hasObject(uninstalled)).To(BeFalse())
	},
		Entry("under Reconcile", addonsv1.Reconcile, addonsv1.AdoptionOwn),
		Entry("under ApplyOnce", addonsv1.ApplyOnce, addonsv1.AdoptionOwn),
		Entry("under Reconcile, after a switch from Share", addonsv1.Reconcile, addonsv1.AdoptionShare),
		Entry("under ApplyOnce, after a switch from Share", addonsv1.ApplyOnce, addonsv1.AdoptionShare),
	)

	It("is retained with adoption: Own if it has a protected kind or opts out of pruning", func() {
		protected := []string{
			f.buildWidgetCRD("size"), buildNamespace(f.uniqueName("found")), pvcManifest,
			withPruneAnnotation(buildConfigMap("in-manifest", "1"), "false"), buildConfigMap("in-cluster", "1"),
		}
		manifests := append([]string{uninstalled}, protected...)
		c.installManifests(helmInstaller, manifests...)
		c.mergeFields(buildConfigMap("in-cluster", ""), `metadata: {annotations: {addons.cluster.x-k8s.io/prune: "false"}}`, "someone")
		deleteSet(f.createSet("cni", ownSpec, f.applySource("cni", manifests...)).waitUntilApplied())
		Expect(c.hasObject(uninstalled)).To(BeFalse())
		for _, manifest := range protected {
			Expect(c.hasObject(manifest)).To(BeTrue(), manifest)
			Expect(c.getObject(manifest).GetDeletionTimestamp()).To(BeNil(), manifest)
		}
	})

	It("is retained after a switch back to adoption: Share", func() {
		created := buildConfigMap("created", "1")
		c.installManifests(helmInstaller, pruned, uninstalled)
		set := f.createSet("cni", ownSpec, f.applySource("cni", pruned, uninstalled, created)).waitUntilApplied()
		setAdoption(set, addonsv1.AdoptionShare)
		set.waitUntilApplied().editSource("cni", uninstalled, created)
		Eventually(set.pollInventory(c)).ShouldNot(ContainElement("pruned"))
		deleteSet(set)
		Expect([]string{pruned, uninstalled}).To(HaveEach(Satisfy(c.hasObject)))
		Expect(c.hasObject(created)).To(BeFalse())
	})
})
