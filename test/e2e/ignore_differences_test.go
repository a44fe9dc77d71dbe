package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("A field in ignoreDifferences", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	// env is a keyed list, and tolerations is an atomic list.
	const envPointer, tolerationPointer = containerPointer + "/env/1/value", "/spec/template/spec/tolerations/0/value"
	buildAgent := func(name, image, value string) string {
		return buildWorkload(name, workloadFields{
			image: image, container: "env: [{name: A, value: a}, {name: B, value: " + value + "}]", pod: "tolerations: [{key: a, value: " + value + "}]",
		})
	}
	tuneAgent := func(name string) {
		for _, pointer := range []string{envPointer, tolerationPointer} {
			c.setField(buildAgent(name, "", ""), pointer, "tuned", "tuner")
		}
	}
	newSpec := func(rule addonsv1.IgnoreRule) setSpec { return setSpec{IgnoreDifferences: []addonsv1.IgnoreRule{rule}} }
	pointerRule := addonsv1.IgnoreRule{JSONPointers: []string{envPointer, tolerationPointer}}
	rules := []TableEntry{Entry("by jsonPointers", pointerRule), Entry("by managers", addonsv1.IgnoreRule{Managers: []string{"tuner"}})}

	DescribeTable("is set on creation, kept by an edit and a repair, and repaired once the rule is removed", func(rule addonsv1.IgnoreRule) {
		agent := buildAgent("agent", "app:1", "initial")
		set := f.createSet("cni", newSpec(rule), f.applySource("cni", agent)).waitUntilApplied()
		Expect(c.listDifferences(agent)).To(BeEmpty())
		tuneAgent("agent")
		Consistently(c.getObjectWrites).Should(BeEmpty())

		set.editSource("cni", buildAgent("agent", "app:2", "edited"))
		Expect(c.listDifferences(buildAgent("agent", "app:2", "tuned"))).To(BeEmpty())

		c.setField(agent, containerPointer+"/image", "external", "someone")
		Eventually(c.pollDifferences(buildAgent("agent", "app:2", "tuned"))).Should(BeEmpty())

		set.waitUntilApplied().updateSpec(func(s *setSpec) { s.IgnoreDifferences = nil })
		Eventually(c.pollDifferences(buildAgent("agent", "app:2", "edited"))).Should(BeEmpty())
	}, rules)

	DescribeTable("is kept on adoption", func(rule addonsv1.IgnoreRule) {
		c.installManifests(helmInstaller, buildAgent("agent", "app:1", "initial"))
		tuneAgent("agent")
		f.createSet("cni", newSpec(rule), f.applySource("cni", buildAgent("agent", "app:2", "initial"))).waitUntilApplied()
		Expect(c.listDifferences(buildAgent("agent", "app:2", "tuned"))).To(BeEmpty())
	}, rules)

	It("does not include the rest of an atomic list, or an object outside the target", func() {
		rule := pointerRule
		rule.Target = &addonsv1.PatchTarget{Kind: "Deployment", Name: "agent"}
		agent, other := buildAgent("agent", "app:1", "initial"), buildAgent("other", "app:1", "initial")
		f.createSet("cni", newSpec(rule), f.applySource("cni", agent, other)).waitUntilApplied()
		tuneAgent("agent")
		tuneAgent("other")
		c.setField(agent, "/spec/template/spec/tolerations/0/key", "external", "tuner")
		Eventually(c.pollDifferences(buildAgent("agent", "app:1", "tuned"), other)).Should(BeEmpty())
	})

	It("is found by its key if the live list has another order than the manifest", func() {
		agent := buildAgent("agent", "app:1", "initial")
		set := f.createSet("cni", newSpec(pointerRule), f.applySource("cni", agent)).waitUntilApplied()
		c.setField(agent, containerPointer+"/env", "[{name: INJECTED, value: x}, {name: A, value: a}, {name: B, value: tuned}]", "tuner")
		set.editSource("cni", buildAgent("agent", "app:2", "initial"))
		Expect(c.getDeployment("agent").Spec.Template.Spec.Containers[0].Env).To(ConsistOf(
			corev1.EnvVar{Name: "INJECTED", Value: "x"}, corev1.EnvVar{Name: "A", Value: "a"}, corev1.EnvVar{Name: "B", Value: "tuned"}))
	})

	DescribeTable("makes the spec invalid", func(rule addonsv1.IgnoreRule) {
		set := f.createSet("cni", newSpec(rule), f.applySource("cni", buildConfigMap("config", "1")))
		Eventually(set.getAppliedCondition).Should(haveCondition("False InvalidSpec", "spec.ignoreDifferences[0]"))
		Expect(c.getValue("config")).To(Equal(notFound))
	},
		Entry("if its pointer has no leading slash", addonsv1.IgnoreRule{JSONPointers: []string{"spec.replicas"}}),
		Entry("if its target has an invalid selector", addonsv1.IgnoreRule{Target: &addonsv1.PatchTarget{LabelSelector: "a in ("}, Managers: []string{"tuner"}}),
	)
})
