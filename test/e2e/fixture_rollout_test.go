package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// rolloutFixture is a set with spec.rollout whose clusters share one API server. Each cluster gets a Deployment with
// the cluster's name, and the image tag of that Deployment is the cluster's version.
type rolloutFixture struct {
	fixture *fixture
	set     *testSet
}

// newRolloutFixture creates a cluster for each of names, and a set. It returns when version 1 is the last good revision
// and is Ready on every cluster.
func newRolloutFixture(spec setSpec, names ...string) rolloutFixture {
	GinkgoHelper()
	rf := rolloutFixture{fixture: newFixture()}
	for _, name := range names {
		rf.addCluster(name)
	}
	if spec.Rollout == nil {
		spec.Rollout = &addonsv1.Rollout{}
	}
	spec.Variables = []addonsv1.Variable{{Name: "CLUSTER", Expression: "cluster.metadata.name"}}
	rf.set = rf.fixture.createSet("cni", spec, rf.applyVersion("1"))
	// No cluster is Ready yet, so this also verifies that maxUnavailable does not limit the first revision.
	Eventually(rf.getVersions).Should(Equal(strings.TrimSpace(strings.Repeat("1 ", len(names)))))
	for _, name := range names {
		rf.setDeploymentStatus(name, deploymentAvailable)
	}
	Eventually(rf.set.getReadyCondition).Should(haveCondition("True Ready"))
	Eventually(func() string { return rf.getRolloutStatus().LastGood }).ShouldNot(BeEmpty())
	return rf
}

// addCluster creates a cluster with its own identity and the label name.
func (rf rolloutFixture) addCluster(name string) *testCluster {
	GinkgoHelper()
	return rf.fixture.createCluster(name, apiOnlyServer2, withOwnIdentity, func(c *testCluster) { c.object.Labels["name"] = name })
}

func (rf rolloutFixture) getCluster(name string) *testCluster {
	GinkgoHelper()
	for _, c := range rf.fixture.clusters {
		if c.object.Name == name {
			return c
		}
	}
	Fail("the fixture has no cluster called " + name)
	return nil
}

// buildVersionedAgent returns the manifest of a Deployment called ${CLUSTER} whose image tag is version.
func buildVersionedAgent(version string) string {
	return strings.Replace(buildDeployment("agent", "agent:"+version), "name: agent\n", "name: ${CLUSTER}\n", 1)
}

// applyVersion replaces the set's source with extraManifests and the agent Deployment at version.
func (rf rolloutFixture) applyVersion(version string, extraManifests ...string) addonsv1.Source {
	GinkgoHelper()
	return rf.fixture.applySource("cni", append(extraManifests, buildVersionedAgent(version))...)
}

// getVersions returns the clusters' versions in creation order, separated by spaces. A cluster without the Deployment
// has the version "-".
func (rf rolloutFixture) getVersions() string {
	var list appsv1.DeploymentList
	Expect(apiOnlyServer2.Client.List(ctx, &list, client.InNamespace(rf.fixture.namespace))).To(Succeed())
	versions := make([]string, len(rf.fixture.clusters))
	for i, c := range rf.fixture.clusters {
		versions[i] = "-"
		for _, d := range list.Items {
			if d.Name == c.object.Name {
				versions[i] = strings.TrimPrefix(d.Spec.Template.Spec.Containers[0].Image, "agent:")
			}
		}
	}
	return strings.Join(versions, " ")
}

// waitForVersions waits until getVersions returns versions.
func (rf rolloutFixture) waitForVersions(versions string) {
	GinkgoHelper()
	Eventually(rf.getVersions).Should(Equal(versions))
}

// waitForStableVersions is like waitForVersions, and also checks that the versions then stay the same.
func (rf rolloutFixture) waitForStableVersions(versions string) {
	GinkgoHelper()
	rf.waitForVersions(versions)
	Consistently(rf.getVersions, "400ms").Should(Equal(versions))
}

func (rf rolloutFixture) setDeploymentStatus(name string, state deploymentState) {
	GinkgoHelper()
	rf.getCluster(name).setDeploymentStatus(name, state)
}

func (rf rolloutFixture) pollBindingReady(name string) func() string {
	return rf.set.pollBindingCondition(rf.getCluster(name), addonsv1.ReadyCondition)
}

func (rf rolloutFixture) getRolloutStatus() addonsv1.RolloutStatus {
	if status := rf.set.getLatest().Status.Rollout; status != nil {
		return *status
	}
	return addonsv1.RolloutStatus{}
}

// getPhase returns the rollout's phase and message as "Phase: message".
func (rf rolloutFixture) getPhase() string {
	status := rf.getRolloutStatus()
	return string(status.Phase) + ": " + status.Message
}

// waitForCompletion waits until the rollout is complete and the last good revision is not previousRevision.
func (rf rolloutFixture) waitForCompletion(previousRevision string) {
	GinkgoHelper()
	Eventually(rf.getRolloutStatus).Should(And(HaveField("Phase", addonsv1.RolloutComplete), HaveField("LastGood", Not(Equal(previousRevision)))))
}

// haltAtSecondCluster rolls out version 2, which succeeds on cluster a and fails on cluster b.
func (rf rolloutFixture) haltAtSecondCluster(extraManifests ...string) {
	GinkgoHelper()
	rf.applyVersion("2", extraManifests...)
	Eventually(rf.getVersions).Should(HavePrefix("2 1"))
	rf.setDeploymentStatus("a", deploymentAvailable)
	Eventually(rf.getVersions).Should(HavePrefix("2 2"))
	rf.setDeploymentStatus("b", deploymentFailed)
	Eventually(rf.getPhase).Should(ContainSubstring("/b failed"))
}

// getAgentWrites returns the manager's write requests for Deployments in the cluster called name.
func (rf rolloutFixture) getAgentWrites(name string) framework.Requests {
	return rf.getCluster(name).link.Writes().WithPath("/deployments/")
}

func (rf rolloutFixture) resetRequests() {
	for _, c := range rf.fixture.clusters {
		c.link.ResetRequests()
	}
}

// listHistory returns the Secrets that store the set's rollout state and revisions.
func (rf rolloutFixture) listHistory() []corev1.Secret {
	var list corev1.SecretList
	Expect(management.Client.List(ctx, &list, client.InNamespace(rf.fixture.namespace),
		client.MatchingLabels{addonsv1.SetNameLabel: rf.set.object.Name})).To(Succeed())
	return list.Items
}
