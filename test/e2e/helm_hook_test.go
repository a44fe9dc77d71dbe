package e2e_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("An object with a Helm hook annotation", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	withHook := func(manifest, events string) string {
		return withMetadata(manifest, fmt.Sprintf("annotations: {helm.sh/hook: %q}", events))
	}

	DescribeTable("is skipped with a warning if it has only delete, rollback or test events", func(spec setSpec) {
		const podSpec = "{restartPolicy: Never, containers: [{name: a, image: a}]}"
		skipped := []string{
			withHook(buildManifest("batch/v1", "Job", "uninstall", "spec: {template: {spec: "+podSpec+"}}"), "pre-delete"),
			withHook(buildManifest("v1", "Pod", "test", "spec: "+podSpec), "test"),
		}
		for i, events := range []string{"post-delete", "pre-rollback", "post-rollback", "test-success", "pre-delete, post-rollback,test"} {
			skipped = append(skipped, withHook(buildConfigMap(fmt.Sprint("skipped-", i), "1"), events))
		}
		applied := []string{
			withHook(buildConfigMap("install", "1"), "pre-install"), withHook(buildConfigMap("upgrade", "1"), "post-upgrade"),
			withHook(buildConfigMap("mixed", "1"), "pre-delete,post-install"),
		}
		set := f.createSet("cni", spec, f.applySource("cni", slices.Concat(skipped, applied)...)).waitUntilApplied()
		Expect(skipped).NotTo(ContainElement(Satisfy(c.hasObject)))
		Expect(applied).To(HaveEach(Satisfy(c.hasObject)))
		Expect(set.getInventory(c)).To(ConsistOf("install", "upgrade", "mixed"))
		Eventually(set.pollWarnings(c)).Should(ContainElement(And(ContainSubstring("helm.sh/hook"), ContainSubstring("uninstall"))))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied", "helm.sh/hook"))
	}, Entry("under Reconcile", setSpec{}), Entry("under ApplyOnce", applyOnceSpec))

	DescribeTable("is released and not deleted if it is already in the inventory", func(spec setSpec) {
		hook, other := buildConfigMap("hook", "1"), buildConfigMap("other", "1")
		set := f.createSet("cni", spec, f.applySource("cni", hook, other)).waitUntilApplied()
		uid := c.getField(hook, "/metadata/uid")
		set.editSource("cni", withHook(hook, "pre-delete"), other)
		Eventually(set.pollInventory(c)).Should(ConsistOf("other"))
		Expect(c.getField(hook, "/metadata/uid")).To(Equal(uid))
		Expect(c.getObject(hook).GetLabels()).NotTo(HaveKey(addonsv1.ManagedLabel))
	}, Entry("without prune", setSpec{}), Entry("with prune", pruneAndDeleteSpec))
})
