package corpus_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("Two sets with objects in common", func() {
	It("share flannel, with no writes in the steady state", func() {
		f := newFixture(1)
		sets := []*testSet{f.createSet("one", "addons/flannel", setSpec{}), f.createSet("two", "addons/flannel", setSpec{})}
		for _, flannel := range sets {
			flannel.waitUntilApplied()
		}
		expectSteadyState(sets, f)
		f.clusters[0].expectObjectsMatch(loadObjects("addons/flannel"))
	})

	It("report the conflict between csi-driver-nfs and external-snapshotter, with no writes in the steady state", func() {
		f := newFixture(1)
		c := f.clusters[0]
		nfs := f.createSet("nfs", "addons/csi-driver-nfs", setSpec{})
		nfs.waitUntilApplied()
		// The two Deployments have different selectors. Recreate must not delete the object while the other set owns it.
		snapshotter := f.createSet("snapshotter", "addons/external-snapshotter", setSpec{OnImmutableChange: addonsv1.ImmutableRecreate})
		Eventually(snapshotter.getAppliedCondition).Should(HavePrefix("False Conflict"))
		expectSteadyState([]*testSet{nfs, snapshotter}, f)
		Expect(nfs.getAppliedCondition()).To(HavePrefix("True Applied"))
		conflicts := snapshotter.listFailureMessages()
		Expect(conflicts).To(HaveEach(ContainSubstring("ResourceSet/snapshotter and ResourceSet/nfs specify different content; ResourceSet/nfs owns the object")))

		c.expectObjectsMatch(loadObjects("addons/csi-driver-nfs"))
		nonConflicting := slices.DeleteFunc(loadObjects("addons/external-snapshotter"), func(o *unstructured.Unstructured) bool {
			return slices.ContainsFunc(conflicts, func(conflict string) bool {
				return strings.HasPrefix(conflict, o.GetKind()+"/") && strings.Contains(conflict, "/"+o.GetName()+": ")
			})
		})
		Expect(nonConflicting).NotTo(BeEmpty())
		c.expectObjectsMatch(nonConflicting)

		By("transferring the conflicting objects when the set that owns them is deleted")
		Expect(management.Client.Delete(ctx, nfs.object)).To(Succeed())
		Eventually(snapshotter.getAppliedCondition, "1m").Should(HavePrefix("True Applied"))
		c.expectObjectsMatch(loadObjects("addons/external-snapshotter"))
	})
})
