package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("Patches", func() {
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})

	It("modify a vendor's objects, and removing a patch updates only the object that it targeted", func() {
		vendor := f.applySource("vendor", buildDeployment("agent", "vendor.example.com/agent:1")+"        env: [{name: LEVEL, value: info}]\n",
			f.buildWidgetCRD("size", "colour"), f.buildWidget("one", "size: small, colour: red"), buildConfigMap("excluded", "1"))
		set := f.createSet("vendor", setSpec{Content: addonsv1.Content{Variables: []addonsv1.Variable{podCIDRVariable}, Patches: []addonsv1.Patch{
			{Target: &addonsv1.PatchTarget{Kind: "Deployment"}, Patch: `spec: {template: {spec: {containers: [{name: app, env: [{name: CIDR, value: "${CIDR}"}]}]}}}`},
			{Target: &addonsv1.PatchTarget{Name: "ag.*"},
				Patch: "[{op: replace, path: /spec/template/spec/containers/0/image, value: mirror.example.com/agent:1}]"},
			{Patch: f.buildWidget("one", "size: big, colour: null")},
			{Target: &addonsv1.PatchTarget{Name: "excluded"}, Patch: "$patch: delete"},
		}}}, vendor).waitUntilApplied()
		getContainer := func() corev1.Container { return c.getDeployment("agent").Spec.Template.Spec.Containers[0] }
		levelEnvVar := corev1.EnvVar{Name: "LEVEL", Value: "info"}
		Expect(getContainer().Env).To(ConsistOf(levelEnvVar, corev1.EnvVar{Name: "CIDR", Value: "192.168.0.0/16"}))
		Expect(getContainer().Image).To(Equal("mirror.example.com/agent:1"))
		Expect(c.getSpec(f.buildWidget("one", ""))).To(Equal(map[string]string{"size": "big"}))
		Expect(c.getValue("excluded")).To(Equal(notFound))

		set.updateSpec(func(s *setSpec) { s.Patches = s.Patches[1:] })
		Eventually(getContainer).Should(HaveField("Env", ConsistOf(levelEnvVar)))
		Expect(c.getObjectWrites().Paths()).To(ConsistOf(HaveSuffix("/deployments/agent")))
	})

	It("fail if one matches no object, and no unpatched object is applied", func() {
		set := f.createSet("vendor", setSpec{Content: addonsv1.Content{Patches: []addonsv1.Patch{
			{Target: &addonsv1.PatchTarget{Name: "confg"}, Patch: "data: {value: patched}"},
		}}}, f.applySource("vendor", buildConfigMap("config", "1")))
		Eventually(set.pollBindingApplied(c)).Should(haveCondition("False SourceFailed", "patches[0]", "confg"))
		Eventually(set.getFailureMessages).Should(HaveLen(1))
		Expect(c.getObjectWrites()).To(BeEmpty())
		set.updateSpec(func(s *setSpec) { s.Patches[0].Target.Name = "config" })
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(c.getValue("config")).To(Equal("patched"))
	})
})
