package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("A rollout with no available canary", func() {
	setNameLabel := func(name string) func(*testCluster) {
		return func(c *testCluster) { c.setLabels(map[string]string{"addons": "on", "name": name}) }
	}

	DescribeTable("waits beyond the progress deadline until one has passed, and reports why", func(makeUnavailable, makeAvailable func(*testCluster), condition string) {
		rf := newRolloutFixture(setSpec{Rollout: &addonsv1.Rollout{First: new(newSelector("name", "canary"))}}, "a", "canary")
		lastGood := rf.getRolloutStatus().LastGood
		makeUnavailable(rf.getCluster("canary"))
		Eventually(rf.pollBindingReady("canary")).Should(haveCondition(condition))
		rf.set.updateSpec(func(s *setSpec) { s.Rollout.ProgressDeadlineSeconds = 1 })
		Eventually(rf.set.getAppliedCondition).ShouldNot(BeEmpty())

		rf.applyVersion("2")
		Consistently(rf.getVersions, "2s").Should(Equal("1 1"))
		Eventually(rf.getPhase).Should(havePhase("Progressing", "spec.rollout.first"))

		rf.set.updateSpec(func(s *setSpec) { s.Rollout.ProgressDeadlineSeconds = 600 })
		Eventually(rf.set.getAppliedCondition).ShouldNot(BeEmpty())
		makeAvailable(rf.getCluster("canary"))
		rf.waitForStableVersions("1 2")
		rf.setDeploymentStatus("canary", deploymentAvailable)
		rf.waitForVersions("2 2")
		rf.setDeploymentStatus("a", deploymentAvailable)
		rf.waitForCompletion(lastGood)
	},
		Entry("when it is mislabelled", setNameLabel("canray"), setNameLabel("canary"), "True"),
		Entry("when it is paused", func(c *testCluster) { c.setPaused(true) }, func(c *testCluster) { c.setPaused(false) }, "Unknown Paused"),
		Entry("when it is unreachable", func(c *testCluster) { c.link.Disconnect() }, func(c *testCluster) { Expect(c.link.Resume()).To(Succeed()) },
			"False ClusterUnreachable"),
	)
})
