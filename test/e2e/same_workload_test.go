package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("Two Clusters that point at one workload cluster", func() {
	var (
		f              *fixture
		primary, alias *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		primary = f.createCluster("primary", apiOnlyServer1)
		alias = f.createCluster("alias", apiOnlyServer1, func(c *testCluster) { c.object.Labels = nil })
	})
	common := buildConfigMap("common", "1")
	getDeletes := func() framework.Requests { return append(primary.link.Requests(), alias.link.Requests()...).Deletes() }
	selectAlias := func(set *testSet) {
		GinkgoHelper()
		alias.setLabels(selectedLabels)
		Eventually(set.pollBindingApplied(alias)).Should(haveCondition("True"))
		f.waitUntilIdle()
	}
	deselect := func(set *testSet, c *testCluster) {
		GinkgoHelper()
		c.setLabels(nil)
		Eventually(set.pollBindingApplied(c)).Should(Equal(notFound))
	}

	DescribeTable("keep the objects and the record of a set until both are deselected", func(strategy addonsv1.Strategy) {
		set := f.createSet("cni", setSpec{Strategy: strategy, DeletionPolicy: addonsv1.DeletionDelete}, f.applySource("cni", common)).waitUntilApplied()
		selectAlias(set)
		deselect(set, primary)
		Expect(getDeletes()).To(BeEmpty())
		Expect(alias.getObject(common).GetLabels()).To(HaveKey("addons.cluster.x-k8s.io/managed"))
		Expect(set.readInventoryText(alias)).To(ContainSubstring("common"))
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready", "1/1"))

		deselect(set, alias)
		Expect(alias.getValue("common")).To(Equal(notFound))
		Expect(alias.hasObject(buildInventoryConfigMap(set))).To(BeFalse())
	}, Entry(nil, addonsv1.Reconcile), Entry(nil, addonsv1.ApplyOnce))

	It("prune and uninstall the objects that both bindings give up together", func() {
		set := f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", common, buildConfigMap("dropped", "1"))).waitUntilApplied()
		selectAlias(set)
		f.applySource("cni", buildConfigMap("common", "2"))
		Eventually(primary.pollValue("common")).Should(Equal("2"))
		Eventually(primary.pollValue("dropped")).Should(Equal(notFound))
		set.waitUntilApplied().delete()
		Eventually(set.exists).Should(BeFalse())
		Expect(primary.getValue("common")).To(Equal(notFound))
	})

	It("do not prune each other's objects, and uninstall only their own", func() {
		set := f.createSet("cni", withVariables(pruneAndDeleteSpec, clusterNameVariable), f.applySource("cni", buildConfigMap("${CLUSTER}", "1"))).waitUntilApplied()
		uid := primary.getObject(buildConfigMap("primary", "")).GetUID()
		selectAlias(set)
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(primary.link.OpenWatchCount).ShouldNot(BeZero())
		f.waitUntilIdle()

		deselect(set, alias)
		Expect(primary.getValue("alias")).To(Equal(notFound))
		Expect(primary.getObject(buildConfigMap("primary", ""))).To(HaveField("GetUID()", uid))
	})

	It("report a Conflict if one set renders different content for them, and do not overwrite each other", func() {
		set := f.createSet("cni", withVariables(pruneAndDeleteSpec, clusterNameVariable), f.applySource("cni", buildConfigMap("common", "${CLUSTER}"))).waitUntilApplied()
		alias.setLabels(selectedLabels)
		Eventually(set.pollBindingApplied(alias)).Should(haveCondition("False Conflict", "ConfigMap/"+f.namespace+"/common", "primary"))
		Consistently(func() framework.Requests { return append(primary.getObjectWrites(), alias.getObjectWrites()...) }).Should(BeEmpty())
		Expect(set.getBindingCondition(primary, addonsv1.ReadyCondition)).To(haveCondition("True"))

		deselect(set, alias)
		Expect(getDeletes()).To(BeEmpty())
		Expect(primary.getValue("common")).To(Equal("primary"))
	})

	Describe("in different namespaces", func() {
		var first *testSet
		// createOtherSet creates a Cluster and a set in a new namespace. The set has the ConfigMap common with value.
		createOtherSet := func(value string) (*testSet, *testCluster) {
			other := newFixture()
			spec := *pruneAndDeleteSpec.DeepCopy()
			spec.DefaultNamespace = f.namespace
			c := other.createCluster("other", apiOnlyServer1)
			return other.createSet("other", spec, other.applySource("other", buildConfigMap("common", value))), c
		}
		BeforeEach(func() {
			first = f.createSet("cni", pruneAndDeleteSpec, f.applySource("cni", common)).waitUntilApplied()
		})

		It("share an identical object, which the last set deletes", func() {
			second, c := createOtherSet("1")
			second.waitUntilApplied()
			deselect(first, primary)
			Expect(getDeletes().WithPath("/common")).To(BeEmpty())
			deselect(second, c)
			Expect(primary.getValue("common")).To(Equal(notFound))
		})

		It("report a Conflict for different content", func() {
			second, c := createOtherSet("2")
			Eventually(second.getAppliedCondition).Should(haveCondition("False Conflict", "ConfigMap/"+f.namespace+"/common", first.object.Name))
			Expect(c.getObjectWrites()).To(BeEmpty())
			Expect(primary.getValue("common")).To(Equal("1"))
		})
	})
})
