package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// setReadyDaemonCount waits for the DaemonSet called name, and reports readyCount of its three pods as ready.
func (c *testCluster) setReadyDaemonCount(name string, readyCount int32) {
	GinkgoHelper()
	Eventually(c.pollHasObject(buildWorkload(name, workloadFields{kind: "DaemonSet"}))).Should(BeTrue())
	updateStatus(c.server, &appsv1.DaemonSet{ObjectMeta: c.fixture.newObjectMeta(name)}, func(d *appsv1.DaemonSet) {
		d.Status = appsv1.DaemonSetStatus{
			ObservedGeneration: d.Generation, DesiredNumberScheduled: 3, CurrentNumberScheduled: 3, UpdatedNumberScheduled: 3,
			NumberReady: readyCount, NumberAvailable: readyCount, NumberUnavailable: 3 - readyCount,
		}
	})
}

// The specs are consecutive stages of one scenario. Each evaluates the alerts on healthyMinutes of the healthy state,
// followed by its own state.
var _ = Describe("Status, Events, metrics and alerts", Ordered, ContinueOnFailure, func() {
	const healthyMinutes = 10
	var f *fixture
	var a, b *testCluster
	var rf rolloutFixture
	var set *testSet
	var healthyScrape metricsScrape
	var daemonSetName string
	daemonSet := buildWorkload("agent", workloadFields{kind: "DaemonSet"})
	getCounts := func() addonsv1.ClusterCounts { return set.getLatest().Status.Clusters }
	haveHealthCounts := func(healthy, unhealthy int32) OmegaMatcher {
		return And(HaveField("Healthy", healthy), HaveField("Unhealthy", unhealthy))
	}

	BeforeAll(func() {
		f = newFixture()
		a, b = f.createCluster("a", apiOnlyServer1), f.createCluster("b", apiOnlyServer2)
		daemonSetName = "DaemonSet/" + f.namespace + "/agent"
		// No alert may name this set in any stage.
		f.createSet("healthy", setSpec{Rollout: &addonsv1.Rollout{}}, f.applySource("healthy", buildConfigMap("healthy", "1"))).waitUntilApplied()
		set = f.createSet("cni", setSpec{Prune: true, Rollout: &addonsv1.Rollout{}}, f.applySource("cni", daemonSet))
		rf = rolloutFixture{fixture: f, set: set}
		a.setReadyDaemonCount("agent", 3)
		b.setReadyDaemonCount("agent", 3)
		rf.waitForCompletion("")
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
		healthyScrape = scrapeManager(healthyMinutes)
	})

	It("report no problem for a healthy set", func() {
		Expect(getCounts()).To(Equal(addonsv1.ClusterCounts{Matched: 2, Applied: 2, Ready: 2, Healthy: 2}))
		Expect(set.getCondition(addonsv1.HealthyCondition)).To(haveCondition("True Healthy"))
		Expect(f.pollWarningEvents("ResourceSet")()).To(BeEmpty())
		Expect(f.evaluateAlerts(scrapeManager(150))).To(BeEmpty())
	})

	It("report a halted rollout", func() {
		f.applySource("cni", daemonSet, buildWorkload("invalid", workloadFields{spec: "replicas: -1"}))
		Eventually(rf.getPhase).Should(havePhase("Halted", "/a failed"))
		Expect(f.evaluateAlerts(healthyScrape, scrapeManager(20))).To(ConsistOf(
			set.matchAlert("ResourceSetRolloutHalted", healthyMinutes+5), set.matchAlert("ResourceSetClustersFailed", healthyMinutes+15)))
		Expect(set.listSeries()).To(ContainElement(`resourceset_rollout_phase{phase="Halted"} 1`))
		Eventually(f.pollWarningEvents("ResourceSet")).Should(ContainElement(haveCondition("RolloutHalted", "/a failed")))
		Eventually(getCounts).Should(haveHealthCounts(2, 0))
	})

	It("report a rollback", func() {
		f.applySource("cni", daemonSet, buildDeployment("crashing", "app:1"))
		Eventually(rf.getPhase).Should(havePhase("Progressing"))
		set.updateSpec(func(spec *setSpec) { spec.Rollout.OnFailure = addonsv1.FailureRollback })
		Eventually(set.getAppliedCondition).ShouldNot(BeEmpty())
		a.setDeploymentStatus("crashing", deploymentFailed)
		Eventually(rf.getPhase).Should(havePhase("RolledBack", "/a failed"))
		Eventually(a.pollHasObject(buildDeployment("crashing", "any"))).Should(BeFalse())
		Eventually(getCounts).Should(haveHealthCounts(2, 0))

		Expect(f.evaluateAlerts(healthyScrape, scrapeManager(20))).To(ConsistOf(set.matchAlert("ResourceSetRolledBack", healthyMinutes+5)))
		Expect(set.listSeries()).To(And(ContainElement(`resourceset_rollout_phase{phase="RolledBack"} 1`), Not(ContainElement(ContainSubstring("phase=\"Halted")))))
		Eventually(f.pollWarningEvents("ResourceSet")).Should(ContainElements(
			haveCondition("RolledBack", "/a failed"), haveCondition("Unhealthy", "Deployment/"+f.namespace+"/crashing")))
	})

	It("report an outage on the revision that a cluster has after the rollback", func() {
		a.setReadyDaemonCount("agent", 0)
		Eventually(getCounts).Should(And(haveHealthCounts(1, 1), HaveField("Failed", BeEquivalentTo(1))))
		Expect(set.getCondition(addonsv1.HealthyCondition)).To(haveCondition("False Degraded", "cluster a", daemonSetName))
		Expect(set.getBindingCondition(a, addonsv1.HealthyCondition)).To(haveCondition("False Degraded", daemonSetName))
		Expect(set.getBindingCondition(b, addonsv1.HealthyCondition)).To(haveCondition("True Healthy"))
		Eventually(f.pollWarningEvents("ResourceSet")).Should(ContainElement(haveCondition("Degraded", "cluster a", daemonSetName)))

		b.setReadyDaemonCount("agent", 0)
		Eventually(getCounts).Should(And(haveHealthCounts(0, 2), HaveField("Failed", BeEquivalentTo(2))))
		a.restartManagerAndResync()
		Eventually(set.listSeries).Should(ContainElement(`resourceset_set_clusters{state="unhealthy"} 2`))
		Expect(f.evaluateAlerts(healthyScrape, scrapeManager(20))).To(ConsistOf(
			And(set.matchAlert("ResourceSetClustersUnhealthy", healthyMinutes+5), HaveField("Annotations", ContainElement(ContainSubstring("2 clusters")))),
			set.matchAlert("ResourceSetRolledBack", healthyMinutes+5), set.matchAlert("ResourceSetClustersFailed", healthyMinutes+15)))
	})

	It("report an outage of a set that is applied, and its end", func() {
		f.applySource("cni", daemonSet)
		a.setReadyDaemonCount("agent", 3)
		b.setReadyDaemonCount("agent", 3)
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))

		b.setReadyDaemonCount("agent", 0)
		Eventually(set.getReadyCondition).Should(haveCondition("False Degraded", "cluster b", daemonSetName))
		Expect(set.getAppliedCondition()).To(haveCondition("True Applied"))
		Expect(getCounts()).To(Equal(addonsv1.ClusterCounts{Matched: 2, Applied: 2, Ready: 1, Healthy: 1, Unhealthy: 1}))
		outageScrape := scrapeManager(20)

		b.setReadyDaemonCount("agent", 3)
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
		Expect(f.evaluateAlerts(healthyScrape, outageScrape, scrapeManager(10))).To(ConsistOf(
			And(set.matchAlert("ResourceSetClustersUnhealthy", healthyMinutes+5), HaveField("LastMinute", healthyMinutes+19))))
	})
})
