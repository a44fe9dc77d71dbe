package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("A failing rollout", func() {
	It("halts when the cluster rejects an object", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b")
		rf.fixture.applySource("cni", strings.Replace(buildVersionedAgent("2"), "replicas: 1", "replicas: -1", 1))
		Eventually(rf.getPhase).Should(havePhase("Halted", "/a failed", "spec.replicas"))
		Expect(rf.getAgentWrites("b")).To(HaveLen(1), "cluster b must receive only the initial apply")
	})

	It("halts when a verified cluster becomes unhealthy", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b", "c")
		rf.applyVersion("2")
		rf.waitForVersions("2 1 1")
		rf.setDeploymentStatus("a", deploymentAvailable)
		rf.waitForVersions("2 2 1")
		rf.setDeploymentStatus("a", deploymentFailed)
		Eventually(rf.getPhase).Should(havePhase("Halted", "/a failed"))
		rf.setDeploymentStatus("b", deploymentAvailable)
		rf.waitForStableVersions("2 2 1")
	})

	It("does not start for an invalid source, and drift is still repaired", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b")
		rf.fixture.applySource("cni", "kind: [")
		Eventually(rf.set.getAppliedCondition).Should(haveCondition("False SourceFailed", "ConfigMap/cni"))
		rf.getCluster("b").deleteObject(buildDeployment("b", "any"))
		rf.waitForStableVersions("1 1")
	})

	It("repairs each cluster to its own revision while halted, and applies the last good revision to a new cluster", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b", "c")
		rf.haltAtSecondCluster()
		Expect(manager.Restart(ctx)).To(Succeed())
		for _, name := range []string{"a", "c"} {
			updateObject(apiOnlyServer2, &appsv1.Deployment{ObjectMeta: rf.fixture.newObjectMeta(name)},
				func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = "agent:edited" })
		}
		rf.addCluster("d")
		rf.waitForStableVersions("2 2 1 1")
		Expect(rf.getPhase()).To(havePhase("Halted"))
	})

	DescribeTable("rolls back the updated clusters until the source changes", func(prune bool, expectedValue string) {
		rf := newRolloutFixture(setSpec{Prune: prune, Rollout: &addonsv1.Rollout{OnFailure: addonsv1.FailureRollback}}, "a", "b", "c")
		lastGood := rf.getRolloutStatus().LastGood
		rf.haltAtSecondCluster(buildConfigMap("added-${CLUSTER}", "2"))
		source := getLatest(management.Server, &corev1.ConfigMap{ObjectMeta: rf.fixture.newObjectMeta("cni")})
		Expect(source.Data["manifests.yaml"]).To(ContainSubstring("agent:2"))
		rf.waitForVersions("1 1 1")
		Eventually(rf.set.getAppliedCondition).Should(haveCondition("False RolledBack", "rolled back to "+lastGood, "/b failed"))
		Eventually(rf.set.pollInventory(rf.getCluster("a"))).Should(ConsistOf("a"))
		Expect(rf.getCluster("a").getValue("added-a")).To(Equal(expectedValue))

		Expect(manager.Restart(ctx)).To(Succeed())
		rf.set.setAnnotation(addonsv1.ReapplyAnnotation, "1")
		for _, name := range []string{"a", "b"} {
			Eventually(func() string { return rf.set.getBinding(rf.getCluster(name)).Spec.Reapplied.Set }).Should(Equal("1"))
			rf.setDeploymentStatus(name, deploymentAvailable)
			Eventually(rf.pollBindingReady(name)).Should(haveCondition("True"))
		}
		rf.waitForStableVersions("1 1 1")
		Expect(getLatest(management.Server, source).ResourceVersion).To(Equal(source.ResourceVersion))

		rf.applyVersion("3")
		rf.waitForStableVersions("3 1 1")
	}, Entry("with prune", true, notFound), Entry("without prune", false, "2"))
})
