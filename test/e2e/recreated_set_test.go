package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("An ApplyOnce set with the name of an earlier set", func() {
	var f *fixture
	var c *testCluster
	var oldSet *testSet
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
		oldSet = f.createSet("seed", applyOnceSpec, f.applySource("seed", buildConfigMap("changed", "1"), buildConfigMap("deleted", "1"))).waitUntilApplied()
		c.deleteObject(buildConfigMap("deleted", ""))
	})
	waitUntilOldSetIsDeleted := func() {
		GinkgoHelper()
		Eventually(oldSet.exists).Should(BeFalse())
		Eventually(oldSet.getBinding).WithArguments(c).Should(BeNil())
	}
	createNewSet := func() *testSet {
		return f.createSet("seed", applyOnceSpec, f.applySource("seed", buildConfigMap("changed", "2"), buildConfigMap("deleted", "2"), buildConfigMap("added", "2")))
	}
	// getValues returns the values of the ConfigMaps changed, deleted and added.
	getValues := func() []string { return []string{c.getValue("changed"), c.getValue("deleted"), c.getValue("added")} }
	forceDelete := func(object client.Object) {
		GinkgoHelper()
		updateObject(management.Server, object, func(object client.Object) { object.SetFinalizers(nil) })
		Expect(client.IgnoreNotFound(management.Client.Delete(ctx, object))).To(Succeed())
	}

	DescribeTable("creates only the objects that the deleted set did not have", func(beforeDelete func()) {
		beforeDelete()
		oldSet.delete()
		waitUntilOldSetIsDeleted()
		set := createNewSet().waitUntilApplied()
		Expect(getValues()).To(HaveExactElements("1", notFound, "2"))
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))

		By("treating a later edit like that of any ApplyOnce source")
		f.applySource("seed", buildConfigMap("added", "3"), buildConfigMap("late", "3"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied", "ConfigMap/seed", "have changed"))
		f.waitUntilIdle()
		Expect(getValues()).To(HaveExactElements("1", notFound, "2"))
		Expect(c.getValue("late")).To(Equal(notFound))
	},
		Entry("if one manager process saw both sets", func() {}),
		Entry("if the manager restarted before the deletion", func() { Expect(manager.Restart(ctx)).To(Succeed()) }))

	It("creates nothing after a move", func() {
		c.setPaused(true)
		Eventually(oldSet.pollBindingCondition(c, addonsv1.PausedCondition)).Should(haveCondition("True"))
		for _, object := range []client.Object{oldSet.getBinding(c), oldSet.object} {
			updateObject(management.Server, object, func(object client.Object) {
				setAnnotation(object, "clusterctl.cluster.x-k8s.io/delete-for-move", "true")
			})
			forceDelete(object)
		}
		waitUntilOldSetIsDeleted()
		set := createNewSet()
		c.setPaused(false)
		set.waitUntilApplied()
		Expect(getValues()).To(HaveExactElements("1", notFound, notFound))
	})

	It("creates nothing after a restore without the binding", func() {
		manager.Kill()
		forceDelete(oldSet.getBinding(c))
		forceDelete(oldSet.object)
		set := createNewSet()
		Expect(manager.Restart(ctx)).To(Succeed())
		set.waitUntilApplied()
		Expect(getValues()).To(HaveExactElements("1", notFound, notFound))
	})

	It("creates nothing if the binding is restored after the deletion", func() {
		backup := oldSet.getBinding(c)
		oldSet.delete()
		waitUntilOldSetIsDeleted()
		restored := &addonsv1.ResourceSetBinding{ObjectMeta: f.newObjectMeta(backup.Name), Spec: backup.Spec}
		restored.Labels, restored.Annotations = backup.Labels, backup.Annotations
		Expect(management.Client.Create(ctx, restored)).To(Succeed())
		createNewSet().waitUntilApplied()
		Expect(getValues()).To(HaveExactElements("1", notFound, notFound))
	})
})
