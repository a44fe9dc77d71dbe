package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A list with a duplicate key", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	buildDuplicates := func(value string) []string {
		return []string{
			buildWorkload("env", workloadFields{container: "env: [{name: LEVEL, value: info}, {name: MODE, value: a}, {name: LEVEL, value: " + value + "}]"}),
			buildWorkload("identical", workloadFields{container: fmt.Sprintf("env: [{name: A, value: %[1]s}, {name: A, value: %[1]s}]", value)}),
			buildWorkload("port", workloadFields{container: "ports: [{name: http, containerPort: 8080}, {name: " + value + ", containerPort: 8080}]"}),
		}
	}
	unique := []string{
		buildWorkload("env", workloadFields{container: "env: [{name: LEVEL, value: info}, {name: MODE, value: a}]"}),
		buildWorkload("identical", workloadFields{container: "env: [{name: A, value: a}]"}),
		buildWorkload("port", workloadFields{container: "ports: [{name: http, containerPort: 8080}]"}),
	}

	DescribeTable("is stored with both items and a warning, and can be edited, repaired and made unique", func(adopted bool) {
		if adopted {
			c.installManifests(kubectlInstaller, buildDuplicates("debug")...)
		}
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildDuplicates("debug")...))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied", "duplicate"))
		Expect(c.listDifferences(buildDuplicates("debug")...)).To(BeEmpty())
		Eventually(set.pollWarnings(c)).Should(And(HaveLen(3), HaveEach(ContainSubstring("duplicate"))))

		edited := buildDuplicates("trace")
		set.editSource("cni", edited...)
		Expect(c.listDifferences(edited...)).To(BeEmpty())
		f.waitUntilIdle()

		c.setField(edited[0], containerPointer+"/env/2/value", "external", "someone")
		c.setField(edited[1], containerPointer+"/env/0/value", "external", "someone")
		c.setField(edited[2], containerPointer+"/ports", "[{name: http, containerPort: 8080}]", "someone")
		Eventually(c.pollDifferences(edited...)).Should(BeEmpty())
		f.waitUntilIdle()

		set.editSource("cni", unique...)
		Expect(c.listDifferences(unique...)).To(BeEmpty())
		Eventually(set.pollWarnings(c)).Should(BeEmpty())
		Eventually(set.getAppliedCondition).ShouldNot(ContainSubstring("duplicate"))
	}, Entry("in a created object", false), Entry("in an adopted object", true))

	It("is stored with both items if an edit introduces it", func() {
		set := f.createSet("cni", setSpec{}, f.applySource("cni", unique...)).waitUntilApplied()
		set.editSource("cni", buildDuplicates("debug")...)
		Expect(c.listDifferences(buildDuplicates("debug")...)).To(BeEmpty())
	})

	It("is stored with both items under ApplyOnce", func() {
		f.createSet("cni", applyOnceSpec, f.applySource("cni", buildDuplicates("debug")...))
		Eventually(c.pollDifferences(buildDuplicates("debug")...)).Should(BeEmpty())
	})
})
