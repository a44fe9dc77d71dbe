package e2e_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("Two sets that contain the same object", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	// The API server defaults a fieldRef after comparing it, so even identical applies take its ownership from each
	// other.
	buildAgent := func(image string) string {
		return buildDeployment("agent", image) + "        env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]\n"
	}
	getImage := func() string { return c.getDeployment("agent").Spec.Template.Spec.Containers[0].Image }

	It("share it without writes if the content is identical, update it once both specify the same content, and delete it with the last set", func() {
		a := f.createSet("a", pruneAndDeleteSpec, f.applySource("a", buildAgent("agent:1"))).waitUntilApplied()
		b := f.createSet("b", pruneAndDeleteSpec, f.applySource("b", buildAgent("agent:1"))).waitUntilApplied()
		uid := c.getDeployment("agent").UID
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.link.OpenWatchCount).ShouldNot(BeZero())
		Consistently(c.link.Writes).Should(BeEmpty())

		f.applySource("a", buildAgent("agent:2"))
		Eventually(a.getAppliedCondition).Should(haveCondition("False Conflict"))
		Expect(getImage()).To(Equal("agent:1"))
		f.applySource("b", buildAgent("agent:2"))
		Eventually(getImage).Should(Equal("agent:2"))
		a.waitUntilApplied()
		b.waitUntilApplied()

		a.delete()
		Eventually(a.exists).Should(BeFalse())
		b.waitUntilApplied()
		Expect(c.getDeployment("agent").UID).To(Equal(uid))
		b.delete()
		Eventually(c.pollHasObject(buildAgent(""))).Should(BeFalse())
	})

	It("conflict if the content differs: the owner keeps the object, and the other set reports both names", func() {
		a := f.createSet("a", pruneAndDeleteSpec, f.applySource("a", buildConfigMap("common", "a"))).waitUntilApplied()
		b := f.createSet("b", setSpec{}, f.applySource("b", buildConfigMap("common", "b"), buildConfigMap("own", "b")))
		Eventually(b.getAppliedCondition).Should(haveCondition("False Conflict", "/common", a.object.Name, b.object.Name))
		Expect(c.getValue("own")).To(Equal("b"))
		Expect(manager.Restart(ctx)).To(Succeed())
		Consistently(func() []string { return c.link.Writes().WithPath("/common").Paths() }, "2s").Should(BeEmpty())
		Expect(a.getAppliedCondition()).To(haveCondition("True"))

		f.applySource("a", buildConfigMap("common", "a2"))
		Eventually(c.pollValue("common")).Should(Equal("a2"))
		uid := c.getObject(buildConfigMap("common", "")).GetUID()
		f.applySource("a", buildConfigMap("other", "a"))
		b.waitUntilApplied()
		Expect(c.getValue("common")).To(Equal("b"))
		Expect(c.getObject(buildConfigMap("common", "")).GetUID()).To(Equal(uid))
		Expect(a.getInventory(c)).To(ConsistOf("other"))
	})

	DescribeTable("transfer it when a cluster's label changes", func(strategy addonsv1.Strategy, policy addonsv1.DeletionPolicy) {
		c.setLabels(map[string]string{"cni": "old"})
		oldSet := f.createSet("old", setSpec{ClusterSelector: newSelector("cni", "old"), Strategy: strategy, DeletionPolicy: policy},
			f.applySource("old", withMetadata(buildConfigMap("common", "old"), "annotations: {leftover: x}"), buildConfigMap("same", "1"),
				buildConfigMap("old", "1"))).waitUntilApplied()
		newSet := f.createSet("new", setSpec{ClusterSelector: newSelector("cni", "new"), Strategy: strategy, DeletionPolicy: addonsv1.DeletionDelete},
			f.applySource("new", buildConfigMap("common", "new"), buildConfigMap("same", "1"), buildConfigMap("new", "1")))
		commonUID, sameUID := c.getObject(buildConfigMap("common", "")).GetUID(), c.getObject(buildConfigMap("same", "")).GetUID()

		c.setLabels(map[string]string{"cni": "new"})
		Eventually(oldSet.pollBindingApplied(c)).Should(Equal(notFound))
		newSet.waitUntilApplied()
		Expect(c.getValue("common")).To(Equal("new"))
		Expect(c.getObject(buildConfigMap("common", "")).GetUID()).To(Equal(commonUID))
		Expect(c.getObject(buildConfigMap("common", "")).GetAnnotations()).To(BeEmpty())
		Expect(c.getObject(buildConfigMap("same", "")).GetUID()).To(Equal(sameUID))
		Expect(c.hasObject(buildConfigMap("old", ""))).To(Equal(policy == addonsv1.DeletionOrphan))

		c.setLabels(nil)
		Eventually(newSet.pollBindingApplied(c)).Should(Equal(notFound))
		Expect(c.getValue("common")).To(Equal(notFound), "the new owner must take over the Created flag")
	},
		Entry(nil, addonsv1.Reconcile, addonsv1.DeletionDelete), Entry(nil, addonsv1.ApplyOnce, addonsv1.DeletionDelete),
		Entry(nil, addonsv1.Reconcile, addonsv1.DeletionOrphan), Entry(nil, addonsv1.ApplyOnce, addonsv1.DeletionOrphan))

	DescribeTable("transfer its Created flag, even if the first owner lost the create response", func(value string) {
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.Method == http.MethodPatch && strings.HasPrefix(r.URL.Query().Get("fieldManager"), "resourceset.old") {
				framework.DropResponse(r, forward)
			}
			forward.ServeHTTP(w, r)
		})
		oldSet := f.createSet("old", pruneAndDeleteSpec, f.applySource("old", buildConfigMap("common", "old")))
		Eventually(c.pollValue("common")).Should(Equal("old"))
		manager.Kill()
		c.link.SetHook(nil)
		newSet := f.createSet("new", pruneAndDeleteSpec, f.applySource("new", buildConfigMap("common", value)))
		oldSet.delete()
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(oldSet.exists).Should(BeFalse())
		newSet.waitUntilApplied().delete()
		Eventually(newSet.exists).Should(BeFalse())
		Expect(c.getValue("common")).To(Equal(notFound))
	}, Entry("with the same content", "old"), Entry("with different content", "new"))

	It("allow one owner to be deleted while a third set has a conflict on the object", func() {
		deletedSet := f.createSet("deleted", pruneAndDeleteSpec, f.applySource("deleted", buildConfigMap("common", "1"))).waitUntilApplied()
		f.createSet("second-owner", setSpec{}, f.applySource("second-owner", buildConfigMap("common", "1"))).waitUntilApplied()
		Eventually(f.createSet("in-conflict", setSpec{}, f.applySource("in-conflict", buildConfigMap("common", "2"))).getAppliedCondition).
			Should(haveCondition("False Conflict"))
		deletedSet.delete()
		Eventually(deletedSet.exists).Should(BeFalse())
		Expect(c.getValue("common")).To(Equal("1"))
	})

	It("transfer it back when the label is reverted, even under ApplyOnce", func() {
		sets := map[string]*testSet{}
		for _, name := range []string{"old", "new"} {
			sets[name] = f.createSet(name, setSpec{ClusterSelector: newSelector("cni", name), Strategy: addonsv1.ApplyOnce},
				f.applySource(name, buildConfigMap("common", name)))
		}
		for _, name := range []string{"old", "new", "old"} {
			c.setLabels(map[string]string{"cni": name})
			Eventually(sets[name].pollBindingApplied(c)).Should(haveCondition("True"))
			Expect(c.getValue("common")).To(Equal(name))
			f.waitUntilIdle()
		}
	})

	It("keep the binding of an orphaning set until a blocked new owner can take over the object", func() {
		c.setLabels(map[string]string{"cni": "old"})
		oldSet := f.createSet("old", setSpec{ClusterSelector: newSelector("cni", "old")},
			f.applySource("old", buildConfigMap("common", "old"))).waitUntilApplied()
		newSet := f.createSet("new", setSpec{ClusterSelector: newSelector("cni", "new"), Strategy: addonsv1.ApplyOnce},
			addonsv1.Source{Kind: "ConfigMap", Name: "new"})
		c.setLabels(map[string]string{"cni": "new"})
		Eventually(oldSet.getAppliedCondition).Should(haveCondition("Unknown Removing", newSet.object.Name))
		f.applySource("new", buildConfigMap("common", "new"))
		Eventually(oldSet.pollBindingApplied(c)).Should(Equal(notFound))
		Eventually(c.pollValue("common")).Should(Equal("new"))
	})

	It("do not prune it after it moves to a set whose rollout has not updated the cluster yet", func() {
		canary := f.createCluster("canary", apiOnlyServer2, func(c *testCluster) { c.object.Labels["ring"] = "first" })
		fromSet := f.createSet("from", pruneAndDeleteSpec, f.applySource("from", buildConfigMap("own", "1"), buildConfigMap("moved", "1"))).waitUntilApplied()
		f.createSet("to", setSpec{Rollout: &addonsv1.Rollout{First: new(newSelector("ring", "first"))}},
			f.applySource("to", buildConfigMap("other", "1"))).waitUntilApplied()
		f.applySource("to", buildConfigMap("other", "1"), buildConfigMap("moved", "1"), buildDeployment("never-ready", "app:1"))
		f.applySource("from", buildConfigMap("own", "1"))
		Eventually(fromSet.pollInventory(canary)).Should(ConsistOf("own"))
		Consistently(func() framework.Requests { return c.link.Writes().Deletes() }).Should(BeEmpty())
		Expect(fromSet.getInventory(c)).To(ContainElement("moved"))
	})

	It("delete nothing while the new owner's source cannot be read", func() {
		c.setLabels(map[string]string{"cni": "old"})
		oldSet := f.createSet("old", setSpec{ClusterSelector: newSelector("cni", "old"), DeletionPolicy: addonsv1.DeletionDelete},
			f.applySource("old", buildConfigMap("common", "old"))).waitUntilApplied()
		newSet := f.createSet("new", setSpec{ClusterSelector: newSelector("cni", "new")}, addonsv1.Source{Kind: "ConfigMap", Name: "new"})
		c.setLabels(map[string]string{"cni": "new"})
		Eventually(oldSet.getAppliedCondition).Should(haveCondition("Unknown Removing", newSet.object.Name, "ConfigMap/new"))

		f.applySource("new", buildConfigMap("common", "new"))
		Eventually(oldSet.pollBindingApplied(c)).Should(Equal(notFound))
		Eventually(c.pollValue("common")).Should(Equal("new"))
		Expect(c.getObjectWrites().Deletes()).To(BeEmpty())
	})
})
