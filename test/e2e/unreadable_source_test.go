package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("An unreadable source", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	kept, dropped := buildConfigMap("kept", "1"), buildConfigMap("dropped", "1")
	createDependent := func(dependency *testSet) *testSet {
		return f.createSet("dependent", setSpec{DependsOn: []addonsv1.Dependency{{Name: dependency.object.Name}}},
			f.applySource("dependent", buildConfigMap("dependent", "1")))
	}

	Describe("that ApplyOnce has finished", func() {
		seed := buildConfigMap("seed", "1")
		deleteSeedSource := func() { f.deleteSource("seed") }
		createFinishedSet := func(spec setSpec, otherSources ...addonsv1.Source) *testSet {
			GinkgoHelper()
			source := f.applySource("seed", seed)
			source.Strategy = addonsv1.ApplyOnce
			set := f.createSet("once", spec, append(otherSources, source)...).waitUntilApplied()
			Eventually(set.getReadyCondition).Should(haveCondition("True"))
			return set
		}

		DescribeTable("does not block the prune or the uninstall of another set, which retains the objects of that source", func(makeUnreadable func()) {
			other := f.createSet("other", pruneAndDeleteSpec, f.applySource("other", kept, dropped, seed)).waitUntilApplied()
			once := createFinishedSet(applyOnceSpec)
			makeUnreadable()
			Eventually(once.getAppliedCondition).Should(haveCondition("False SourceFailed", "ConfigMap/seed"))

			f.applySource("other", kept, seed)
			Eventually(c.pollValue("dropped")).Should(Equal(notFound))
			other.delete()
			Eventually(other.exists).Should(BeFalse())
			Expect(c.getValue("kept")).To(Equal(notFound))
			Expect(c.getValue("seed")).To(Equal("1"))
		}, Entry("when it is deleted", deleteSeedSource), Entry("when it is invalid", func() { f.applySource("seed", "kind: [") }))

		It("leaves the binding Ready with a warning, and does not block a dependent after a restart", func() {
			once := createFinishedSet(applyOnceSpec)
			deleteSeedSource()
			Eventually(once.getAppliedCondition).Should(haveCondition("False SourceFailed", "ConfigMap/seed"))
			Expect(manager.Restart(ctx)).To(Succeed())
			Eventually(createDependent(once).getReadyCondition).Should(haveCondition("True Ready"))
			Expect(once.getBindingCondition(c, addonsv1.ReadyCondition)).To(haveCondition("True Ready"))
			Expect(once.getBinding(c).Status.Warnings).To(ContainElement(ContainSubstring("ConfigMap/seed")))

			f.applySource("seed", seed)
			Eventually(once.getReadyCondition).Should(haveCondition("True Ready"))
			Eventually(func() []string { return once.getBinding(c).Status.Warnings }).Should(BeEmpty())
			Expect(c.getObjectWrites().WithPath("/configmaps/seed")).To(BeEmpty())
		})

		It("does not block the prune of another source of its own set, and keeps its objects until the uninstall", func() {
			set := createFinishedSet(pruneAndDeleteSpec, f.applySource("other", kept, dropped))
			deleteSeedSource()
			Eventually(set.getAppliedCondition).Should(haveCondition("False SourceFailed", "ConfigMap/seed"))
			f.applySource("other", kept)
			Eventually(set.pollInventory(c)).Should(ConsistOf("kept", "seed"))
			Expect(c.getObjectWrites().Deletes().Paths()).To(ConsistOf(HaveSuffix("/dropped")))
			set.delete()
			Eventually(set.exists).Should(BeFalse())
			Expect(c.getValue("seed")).To(Equal(notFound))
		})
	})

	DescribeTable("that is not finished blocks the deletes of another set by name, but not its rollout or its dependents", func(strategy addonsv1.Strategy) {
		second := f.createCluster("b", apiOnlyServer2)
		rf := rolloutFixture{fixture: f,
			set: f.createSet("cni", setSpec{Prune: true, Rollout: &addonsv1.Rollout{}}, f.applySource("cni", kept, dropped)).waitUntilApplied()}
		rf.waitForCompletion("")
		firstRevision := rf.getRolloutStatus().LastGood
		broken := f.createSet("broken", setSpec{Strategy: strategy}, addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: "missing"})
		Eventually(broken.pollBindingApplied(c)).Should(haveCondition("False SourceFailed"))

		f.applySource("cni", buildConfigMap("kept", "2"))
		Eventually(rf.set.pollBindingApplied(c)).Should(haveCondition("Unknown Removing", broken.object.Name, "ConfigMap/missing"))
		Eventually(second.pollValue("kept")).Should(Equal("2"))
		rf.waitForCompletion(firstRevision)
		Eventually(createDependent(rf.set).getReadyCondition).Should(haveCondition("True Ready", "2/2"))
		Expect(rf.set.getAppliedCondition()).To(haveCondition("Unknown Removing", broken.object.Name, "ConfigMap/missing"))
		Expect([]string{c.getValue("dropped"), second.getValue("dropped")}).To(HaveEach("1"))

		f.applySource("missing", buildConfigMap("unrelated", "1"))
		Eventually(rf.set.getReadyCondition).Should(haveCondition("True Ready"))
		Expect([]string{c.getValue("dropped"), second.getValue("dropped")}).To(HaveEach(notFound))
	}, Entry(nil, addonsv1.Reconcile), Entry(nil, addonsv1.ApplyOnce))
})
