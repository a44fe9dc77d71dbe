package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The message for a changed Job image", func() {
	It("has the field, the cause and the remedy, and no dump of the value", func() {
		f := newFixture()
		f.createCluster("a", apiOnlyServer1)
		buildJob := func(image string) string {
			return buildManifest("batch/v1", "Job", "setup", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "+image+"}]}}}")
		}
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildJob("old"))).waitUntilApplied()
		f.applySource("cni", buildJob("new"))
		Eventually(set.getFailureMessages).Should(HaveLen(1))
		for _, message := range []string{set.getFailureMessages()[0], set.getAppliedCondition()} {
			Expect(len(message)).To(BeNumerically("<", 400), message)
			Expect(message).NotTo(ContainSubstring("{"))
			Expect(message).To(And(ContainSubstring("spec.template"), ContainSubstring("immutable"), ContainSubstring("onImmutableChange: Recreate")))
		}
	})
})
