package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("The status of an ApplyOnce set", func() {
	It("lists the existing objects that have other content, and leaves them unchanged", func() {
		f := newFixture()
		c := f.createCluster("a", apiOnlyServer1)
		buildSecret := func(password string) string {
			return buildManifest("v1", "Secret", "login", "stringData: {password: "+password+"}")
		}
		// The live Deployment has defaults and an additional label, neither of which is a difference.
		c.applyManifests(buildConfigMap("differing", "existing"), buildSecret("existing"), buildConfigMap("identical", "1"),
			withMetadata(buildDeployment("defaulted", "app:1"), "labels: {team: a}"))
		set := f.createSet("cni", applyOnceSpec, f.applySource("cni", buildConfigMap("differing", "1"), buildSecret("desired"),
			buildConfigMap("identical", "1"), buildDeployment("defaulted", "app:1"), buildConfigMap("created", "1"))).waitUntilApplied()
		expectReport := func() {
			GinkgoHelper()
			Expect(set.getBinding(c).Status.DifferingObjects).To(ConsistOf("ConfigMap/"+f.namespace+"/differing", "Secret/"+f.namespace+"/login"))
			Expect(set.getAppliedCondition()).To(haveCondition("True Applied", "2 objects"))
		}
		expectReport()

		c.restartManagerAndResync()
		expectReport()
		Expect(c.getValue("differing")).To(Equal("existing"))
		Expect(c.getValue("created")).To(Equal("1"))

		set.updateSpec(func(spec *setSpec) { spec.Strategy = addonsv1.Reconcile })
		set.waitUntilApplied()
		Expect(c.getValue("differing")).To(Equal("1"))
		Expect(set.getBinding(c).Status.DifferingObjects).To(BeEmpty())
	})
})
