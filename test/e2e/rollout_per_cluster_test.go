package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// perClusterInput is a source or a value called ${CLUSTER}-own that determines the version of a cluster.
type perClusterInput struct {
	// Either sourceKind or variable is set.
	sourceKind string
	variable   *addonsv1.Variable
	apply      func(f *fixture, name, version string)
}

// newPerClusterRolloutFixture is like newRolloutFixture, but each cluster's version comes from input. The shared source
// has the ConfigMap shared-${CLUSTER}.
func newPerClusterRolloutFixture(input perClusterInput, rollout addonsv1.Rollout, names ...string) rolloutFixture {
	GinkgoHelper()
	rf := rolloutFixture{fixture: newFixture()}
	for _, name := range names {
		rf.addCluster(name)
		input.apply(rf.fixture, name+"-own", "1")
	}
	spec := withVariables(setSpec{Rollout: &rollout}, clusterNameVariable)
	versioned := addonsv1.Source{Kind: input.sourceKind, Name: "${CLUSTER}-own"}
	if input.variable != nil {
		spec.Variables = append(spec.Variables, *input.variable)
		versioned = rf.applyVersion("${VERSION}")
	}
	rf.set = rf.fixture.createSet("cni", spec, rf.fixture.applySource("shared", buildConfigMap("shared-${CLUSTER}", "1")), versioned)
	for _, name := range names {
		rf.setDeploymentStatus(name, deploymentAvailable)
	}
	Eventually(rf.set.getReadyCondition).Should(haveCondition("True Ready"))
	rf.waitForCompletion("")
	return rf
}

var _ = Describe("A rollout of inputs whose names vary by cluster", func() {
	versionKey := &addonsv1.KeyReference{Name: "${CLUSTER}-own", Key: "version"}
	configMapSource := perClusterInput{sourceKind: addonsv1.ConfigMapKind,
		apply: func(f *fixture, name, version string) { f.applySource(name, buildVersionedAgent(version)) }}
	secretSource := perClusterInput{sourceKind: addonsv1.SecretKind,
		apply: func(f *fixture, name, version string) { f.applySecretSource(name, buildVersionedAgent(version)) }}
	configMapValue := perClusterInput{variable: &addonsv1.Variable{Name: "VERSION", ConfigMapKeyRef: versionKey},
		apply: func(f *fixture, name, version string) { f.applySourceData(name, map[string]string{"version": version}) }}
	secretValue := perClusterInput{variable: &addonsv1.Variable{Name: "VERSION", SecretKeyRef: versionKey},
		apply: func(f *fixture, name, version string) {
			f.applyOptedInSecret(name, corev1.SecretTypeOpaque, map[string]string{"version": version})
		}}

	// editAllInputs pauses the set during the edits, so that their order does not decide which cluster is first.
	editAllInputs := func(rf rolloutFixture, input perClusterInput, version string) {
		GinkgoHelper()
		rf.set.setAnnotation(clusterv1.PausedAnnotation, "true")
		for _, c := range rf.fixture.clusters {
			Eventually(rf.pollBindingReady(c.object.Name)).Should(haveCondition("Unknown Paused"))
			input.apply(rf.fixture, c.object.Name+"-own", version)
		}
		rf.fixture.waitUntilIdle()
		rf.set.setAnnotation(clusterv1.PausedAnnotation, "")
	}

	DescribeTable("updates the canary and then the others within maxUnavailable, without a revision", func(input perClusterInput) {
		rf := newPerClusterRolloutFixture(input, addonsv1.Rollout{First: new(newSelector("name", "c"))}, "a", "b", "c")
		revision, historyCount := rf.getRolloutStatus().Target, len(rf.listHistory())
		editAllInputs(rf, input, "2")
		rf.waitForStableVersions("1 1 2")
		Eventually(rf.set.getAppliedCondition).Should(haveCondition("Unknown WaitingForRollout"))

		By("repairing another object on a cluster that is waiting")
		rf.getCluster("b").deleteObject(buildConfigMap("shared-b", ""))
		Eventually(rf.getCluster("b").pollValue("shared-b")).Should(Equal("1"))

		rf.setDeploymentStatus("c", deploymentAvailable)
		rf.waitForStableVersions("2 1 2")
		rf.setDeploymentStatus("a", deploymentAvailable)
		rf.waitForVersions("2 2 2")
		rf.setDeploymentStatus("b", deploymentAvailable)
		Eventually(rf.set.getReadyCondition).Should(haveCondition("True Ready"))
		Eventually(rf.getRolloutStatus).Should(And(HaveField("Phase", addonsv1.RolloutComplete), HaveField("Target", revision), HaveField("LastGood", revision)))
		Expect(rf.listHistory()).To(HaveLen(historyCount))
	},
		Entry("for a ConfigMap source", configMapSource), Entry("for a Secret source", secretSource),
		Entry("for a configMapKeyRef", configMapValue), Entry("for a secretKeyRef", secretValue),
	)

	It("halts on a failure until that cluster is fixed, across a restart, and does not roll back", func() {
		rf := newPerClusterRolloutFixture(secretValue, addonsv1.Rollout{OnFailure: addonsv1.FailureRollback}, "a", "b")
		secretValue.apply(rf.fixture, "a-own", "bad")
		rf.waitForVersions("bad 1")
		secretValue.apply(rf.fixture, "b-own", "2")
		rf.setDeploymentStatus("a", deploymentFailed)
		Eventually(rf.getPhase).Should(havePhase("Halted", "/a failed"))
		Eventually(rf.set.getAppliedCondition).Should(haveCondition("False RolloutHalted"))
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(rf.getCluster("b").link.OpenWatchCount).ShouldNot(BeZero())
		rf.waitForStableVersions("bad 1")

		secretValue.apply(rf.fixture, "a-own", "2")
		rf.waitForStableVersions("2 1")
		rf.setDeploymentStatus("a", deploymentAvailable)
		rf.waitForVersions("2 2")
		rf.setDeploymentStatus("b", deploymentAvailable)
		Eventually(rf.getPhase).Should(havePhase("Complete"))
	})

	DescribeTable("rotates a credential, and does not restore the old one", func(onFailure addonsv1.FailurePolicy, phase, versions string) {
		rf := newRolloutFixture(setSpec{Rollout: &addonsv1.Rollout{OnFailure: onFailure}}, "a", "b", "c")
		applyCredential := func(name, token string) {
			rf.fixture.applySecretSource(name+"-own", buildConfigMap("token-"+name, token))
		}
		names, firstRevision := []string{"a", "b", "c"}, rf.getRolloutStatus().LastGood
		for _, name := range names {
			applyCredential(name, "first")
		}
		rf.set.updateSpec(func(s *setSpec) {
			s.Resources = append(s.Resources, addonsv1.Source{Kind: addonsv1.SecretKind, Name: "${CLUSTER}-own"})
		})
		rf.waitForCompletion(firstRevision)
		applyCredential("a", "second")
		Eventually(rf.getCluster("a").pollValue("token-a")).Should(Equal("second"))

		rf.haltAtSecondCluster()
		rf.waitForVersions(versions)
		if onFailure == addonsv1.FailureRollback {
			rf.setDeploymentStatus("a", deploymentAvailable)
			rf.setDeploymentStatus("b", deploymentAvailable)
		}
		Expect(rf.getCluster("a").getValue("token-a")).To(Equal("second"))
		for _, name := range names {
			applyCredential(name, "third")
		}
		for _, name := range names {
			Eventually(rf.getCluster(name).pollValue("token-"+name)).Should(Equal("third"), "cluster %s", name)
		}
		rf.waitForStableVersions(versions)
		Expect(rf.getPhase()).To(havePhase(phase))
	},
		Entry("while the rollout of a revision is halted", addonsv1.FailureHalt, "Halted", "2 2 1"),
		Entry("while a revision is rolled back", addonsv1.FailureRollback, "RolledBack", "1 1 1"),
	)
})
