package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("A rollout with unavailable clusters", func() {
	DescribeTable("skips them, and evaluates them when they are available again", func(makeUnavailable, makeAvailable func(*testCluster), reason string) {
		rf := newRolloutFixture(setSpec{}, "a", "b", "c")
		lastGood := rf.getRolloutStatus().LastGood
		for _, name := range []string{"a", "b"} {
			makeUnavailable(rf.getCluster(name))
			Eventually(rf.pollBindingReady(name)).Should(haveCondition(reason))
		}
		rf.applyVersion("2")
		rf.waitForVersions("1 1 2")
		rf.setDeploymentStatus("c", deploymentAvailable)
		rf.waitForCompletion(lastGood)
		Expect(rf.getPhase()).To(havePhase("Complete", "paused or unreachable", "/a", "/b"))

		makeAvailable(rf.getCluster("a"))
		rf.waitForVersions("2 1 2")
		makeAvailable(rf.getCluster("b"))
		Eventually(rf.pollBindingReady("b")).Should(haveCondition("True"))
		rf.setDeploymentStatus("a", deploymentFailed)
		Eventually(rf.getPhase).Should(havePhase("Halted", "/a failed"))
		rf.waitForStableVersions("2 1 2")
	},
		Entry("when they are paused", func(c *testCluster) { c.setPaused(true) }, func(c *testCluster) { c.setPaused(false) }, "Unknown Paused"),
		Entry("when they are unreachable", func(c *testCluster) { c.link.Disconnect() }, func(c *testCluster) { Expect(c.link.Resume()).To(Succeed()) },
			"False ClusterUnreachable"),
	)

	It("halts if a cluster becomes unreachable after its update", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b")
		rf.applyVersion("2")
		rf.waitForVersions("2 1")
		rf.getCluster("a").link.Disconnect()
		Eventually(rf.getPhase).Should(havePhase("Progressing", "unreachable"))
		rf.set.updateSpec(func(s *setSpec) { s.Rollout.ProgressDeadlineSeconds = 1 })
		Eventually(rf.getPhase).Should(havePhase("Halted", "/a was not Ready", "unreachable"))
		Expect(rf.getVersions()).To(Equal("2 1"))

		By("pausing the unreachable cluster to continue without it")
		rf.getCluster("a").setPaused(true)
		Eventually(rf.pollBindingReady("a")).Should(haveCondition("Unknown Paused"))
		rf.set.setAnnotation(addonsv1.ReapplyAnnotation, "1")
		rf.waitForVersions("2 2")
	})

	It("updates an unhealthy cluster last, and does not halt for it", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b")
		lastGood := rf.getRolloutStatus().LastGood
		rf.setDeploymentStatus("a", deploymentFailed)
		Eventually(rf.pollBindingReady("a")).Should(haveCondition("False Unhealthy"))
		rf.applyVersion("2")
		rf.waitForStableVersions("1 2")
		rf.setDeploymentStatus("b", deploymentAvailable)
		rf.waitForVersions("2 2")
		rf.setDeploymentStatus("a", deploymentFailed)
		rf.waitForCompletion(lastGood)
		Eventually(rf.set.getReadyCondition).Should(haveCondition("False Unhealthy", "1/2", "cluster a"))
	})

	It("halts if no cluster is healthy and the update does not fix the first one", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b")
		for _, name := range []string{"a", "b"} {
			rf.setDeploymentStatus(name, deploymentFailed)
			Eventually(rf.pollBindingReady(name)).Should(haveCondition("False Unhealthy"))
		}
		rf.applyVersion("2")
		rf.waitForVersions("2 1")
		rf.setDeploymentStatus("a", deploymentFailed)
		Eventually(rf.getPhase).Should(havePhase("Halted", "/a failed"))
		rf.waitForStableVersions("2 1")
	})

	It("does not progress while the set is paused", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b")
		rf.applyVersion("2")
		rf.waitForVersions("2 1")
		rf.set.setAnnotation(clusterv1.PausedAnnotation, "true")
		Eventually(rf.pollBindingReady("a")).Should(haveCondition("Unknown Paused"))
		rf.setDeploymentStatus("a", deploymentAvailable)
		rf.waitForStableVersions("2 1")
		rf.set.setAnnotation(clusterv1.PausedAnnotation, "")
		rf.waitForVersions("2 2")
	})
})
