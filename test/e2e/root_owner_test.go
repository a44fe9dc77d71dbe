package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("The root owner", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", serverWithControllers)
	})
	retained := buildConfigMap("kept", "1")
	buildRootOwner := func(set *testSet) string {
		return "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: resourceset." + set.object.Name
	}

	It("lets the garbage collector delete objects without the manager, except those that pruning would retain", func() {
		c.applyManifests(buildConfigMap("adopted", "external"))
		protected := []string{buildConfigMap("adopted", "1"), buildConfigMap("shared", "1"), withPruneAnnotation(retained, "false"),
			buildNamespace(f.uniqueName("target")), pvcManifest}
		deleted := []string{buildDeployment("agent", "agent:1"), buildConfigMap("plain", "1")}
		set := f.createSet("cni", setSpec{RootOwner: true}, f.applySource("protected", protected...), f.applySource("deleted", deleted...)).waitUntilApplied()
		f.createSet("second-owner", setSpec{}, f.applySource("second-owner", buildConfigMap("shared", "1"))).waitUntilApplied()

		manager.Kill()
		c.deleteObject(buildRootOwner(set))
		for _, manifest := range append(deleted, buildInventoryConfigMap(set)) {
			Eventually(c.pollHasObject(manifest)).Should(BeFalse())
		}
		for _, manifest := range protected {
			Expect(c.getObject(manifest).GetOwnerReferences()).To(BeEmpty())
		}

		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.pollHasObject(deleted[1])).Should(BeTrue())
		set.waitUntilApplied()
		Expect(c.getObject(deleted[1]).GetOwnerReferences()).To(ConsistOf(HaveField("UID", c.getObject(buildRootOwner(set)).GetUID())))
	})

	It("can be enabled and disabled after ApplyOnce without changing or deleting any applied object", func() {
		set := f.createSet("cni", applyOnceSpec, f.applySource("cni", retained, buildConfigMap("deleted", "1"))).waitUntilApplied()
		c.setValue("kept", "external", "someone")
		c.deleteObject(buildConfigMap("deleted", ""))
		set.updateSpec(func(s *setSpec) { s.RootOwner = true })
		set.waitUntilApplied()
		Expect(c.getObject(retained).GetOwnerReferences()).To(HaveLen(1))

		set.updateSpec(func(s *setSpec) { s.RootOwner = false })
		set.waitUntilApplied()
		Eventually(c.pollHasObject(buildRootOwner(set))).Should(BeFalse())
		Consistently(c.pollValue("kept")).Should(Equal("external"))
		Expect(c.getObject(retained).GetOwnerReferences()).To(BeEmpty())
		Expect(c.getObject(buildInventoryConfigMap(set)).GetOwnerReferences()).To(BeEmpty())
		Expect(c.getValue("deleted")).To(Equal(notFound))
	})

	It("is removed from the ownerReferences of an object whose pruning is disabled in the cluster", func() {
		f.createSet("cni", setSpec{RootOwner: true}, f.applySource("cni", retained)).waitUntilApplied()
		Expect(c.getObject(retained).GetOwnerReferences()).To(HaveLen(1))
		updateObject(c.server, c.getObject(retained), func(u *unstructured.Unstructured) { setAnnotation(u, "addons.cluster.x-k8s.io/prune", "false") })
		Eventually(func() int { return len(c.getObject(retained).GetOwnerReferences()) }).Should(BeZero())
	})

	It("is removed from the ownerReferences of an orphaned object, and is deleted on uninstall", func() {
		set := f.createSet("cni", setSpec{RootOwner: true, DeletionPolicy: addonsv1.DeletionDelete},
			f.applySource("cni", retained, buildConfigMap("dropped", "1"))).waitUntilApplied()
		f.applySource("cni", retained)
		Eventually(set.pollInventory(c)).Should(ConsistOf("kept"))
		set.delete()
		Eventually(c.pollHasObject(buildRootOwner(set))).Should(BeFalse())
		Expect(c.getObject(buildConfigMap("dropped", "")).GetOwnerReferences()).To(BeEmpty())
	})
})
