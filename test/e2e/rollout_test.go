package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("A rollout", func() {
	clusterNames := strings.Fields("a b c d e f g h i j")

	It("limits a bad revision to one of ten clusters across manager restarts, and resumes with a fixed revision", func() {
		rf := newRolloutFixture(setSpec{}, clusterNames...)
		lastGood := rf.getRolloutStatus().LastGood
		rf.resetRequests()

		rf.applyVersion("bad")
		rf.waitForVersions("bad 1 1 1 1 1 1 1 1 1")
		Expect(manager.Restart(ctx)).To(Succeed())
		rf.setDeploymentStatus("a", deploymentProgressing)
		Eventually(rf.getPhase).Should(havePhase("Progressing", "/a: Deployment/", "Available: 0/1"))
		rf.setDeploymentStatus("a", deploymentFailed)
		Eventually(rf.set.getAppliedCondition).
			Should(haveCondition("False RolloutHalted", "/a failed", "Deployment/"+rf.fixture.namespace+"/a", "Progress deadline exceeded"))
		Expect(rf.getRolloutStatus()).To(And(HaveField("Updated", int32(1)), HaveField("LastGood", lastGood)))
		Expect(manager.Restart(ctx)).To(Succeed())
		rf.setDeploymentStatus("a", deploymentAvailable)
		Eventually(rf.pollBindingReady("a")).Should(haveCondition("True"))
		rf.waitForStableVersions("bad 1 1 1 1 1 1 1 1 1")
		for _, name := range clusterNames[1:] {
			Expect(rf.getCluster(name).link.Writes()).To(BeEmpty(), name)
		}

		rf.applyVersion("2")
		for i, name := range clusterNames {
			rf.waitForVersions(strings.TrimSpace(strings.Repeat("2 ", i+1) + strings.Repeat("1 ", 9-i)))
			for _, later := range clusterNames[i+1:] {
				Expect(rf.getAgentWrites(later)).To(BeEmpty(), later)
			}
			rf.setDeploymentStatus(name, deploymentAvailable)
			if i == 4 {
				Expect(manager.Restart(ctx)).To(Succeed())
			}
		}
		rf.waitForCompletion(lastGood)
		Eventually(rf.set.getReadyCondition).Should(haveCondition("True Ready", "10/10"))
		managementLink.ResetRequests()
		Consistently(func() framework.Requests { return managementLink.Writes().WithPath(rf.fixture.namespace + "/secrets") }).Should(BeEmpty())
	})

	It("respects maxUnavailable across a leader failover", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b", "c")
		manager.Kill()
		startReplica := func() *framework.Manager {
			m := must(management.StartManager(ctx, framework.ManagerOptions{Installed: true, Flags: []string{
				"--leader-elect", "--leader-elect-lease-duration=6s", "--leader-elect-renew-deadline=5s", "--leader-elect-retry-period=300ms",
			}}))
			DeferCleanup(func() { _ = m.Stop() })
			return m
		}
		leader := startReplica()
		rf.applyVersion("2")
		rf.waitForVersions("2 1 1")
		startReplica()
		leader.Kill()

		rf.setDeploymentStatus("a", deploymentAvailable)
		rf.waitForStableVersions("2 2 1")
		rf.setDeploymentStatus("b", deploymentFailed)
		Eventually(rf.getPhase).Should(havePhase("Halted", "/b failed"))
		Expect(rf.getVersions()).To(Equal("2 2 1"))
	})

	It("updates no cluster before its admission is stored, and only one if the response to that write is lost", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b")
		interceptStateWrite := func(hook framework.Hook) {
			managementLink.ResetRequests()
			managementLink.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".rollout") {
					hook(w, r, forward)
				} else {
					forward.ServeHTTP(w, r)
				}
			})
		}
		interceptStateWrite(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			framework.RespondWithError(w, http.StatusInternalServerError, "no space")
		})
		rf.applyVersion("2")
		Eventually(func() framework.Requests { return managementLink.Writes().WithPath(rf.set.object.Name + ".rollout") }).ShouldNot(BeEmpty())
		rf.waitForStableVersions("1 1")
		interceptStateWrite(func(_ http.ResponseWriter, r *http.Request, forward http.Handler) { framework.DropResponse(r, forward) })
		rf.waitForStableVersions("2 1")
		rf.setDeploymentStatus("a", deploymentAvailable)
		rf.waitForVersions("2 2")
	})

	It("updates the clusters in rollout.first, and then the others within a maxUnavailable percentage", func() {
		firstSelector := newSelector("name", "d")
		rf := newRolloutFixture(setSpec{Rollout: &addonsv1.Rollout{First: &firstSelector, MaxUnavailable: new(intstr.FromString("50%"))}}, "a",
			"b", "c", "d", "e")
		rf.applyVersion("2")
		rf.waitForStableVersions("1 1 1 2 1")
		Eventually(rf.set.getAppliedCondition).Should(haveCondition("Unknown WaitingForRollout", "1/5"))
		rf.setDeploymentStatus("d", deploymentAvailable)
		rf.waitForStableVersions("2 2 1 2 1")
		rf.setDeploymentStatus("b", deploymentAvailable)
		rf.waitForStableVersions("2 2 2 2 1")
	})

	It("restarts the minReadySeconds timer when a cluster stops being Ready", func() {
		rf := newRolloutFixture(setSpec{Rollout: &addonsv1.Rollout{MinReadySeconds: 3600}}, "a", "b")
		rf.applyVersion("2")
		rf.waitForVersions("2 1")
		rf.setDeploymentStatus("a", deploymentAvailable)
		Eventually(rf.getPhase).Should(havePhase("Progressing", "/a: the cluster must stay Ready"))
		rf.waitForStableVersions("2 1")
		rf.setDeploymentStatus("a", deploymentProgressing)
		Eventually(rf.getPhase).Should(havePhase("Progressing", "Available: 0/1"))
		rf.set.updateSpec(func(s *setSpec) { s.Rollout.MinReadySeconds = 2 })
		rf.resetRequests()

		recoveryTime := time.Now()
		rf.setDeploymentStatus("a", deploymentAvailable)
		rf.waitForVersions("2 2")
		Expect(rf.getAgentWrites("b")[0].Time).To(BeTemporally(">=", recoveryTime.Add(2*time.Second)))
	})

	It("halts when the progress deadline is exceeded, and resumes when the reapply annotation changes", func() {
		rf := newRolloutFixture(setSpec{Rollout: &addonsv1.Rollout{ProgressDeadlineSeconds: 1}}, "a", "b")
		rf.applyVersion("2")
		Eventually(rf.set.getAppliedCondition).Should(haveCondition("False RolloutHalted", "/a was not Ready within 1s"))
		rf.set.updateSpec(func(s *setSpec) { s.Rollout.ProgressDeadlineSeconds = 600 })
		rf.set.setAnnotation(addonsv1.ReapplyAnnotation, "1")
		rf.waitForStableVersions("2 1")
		rf.setDeploymentStatus("a", deploymentAvailable)
		rf.waitForVersions("2 2")
	})

	It("does not fail a cluster whose progress deadline expired while the manager was down", func() {
		const deadlineSeconds = 6
		rf := newRolloutFixture(setSpec{}, "a", "b")
		rf.applyVersion("2")
		rf.waitForVersions("2 1")
		rf.setDeploymentStatus("a", deploymentProgressing)
		Eventually(rf.getPhase).Should(havePhase("Progressing", "Available: 0/1"))
		manager.Kill()
		rf.setDeploymentStatus("a", deploymentAvailable)
		rf.set.updateSpec(func(s *setSpec) { s.Rollout.ProgressDeadlineSeconds = deadlineSeconds })
		time.Sleep(deadlineSeconds * time.Second)
		Expect(manager.Restart(ctx)).To(Succeed())
		rf.waitForVersions("2 2")
	})

	It("undoes a revision within maxUnavailable, until the source changes", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b")
		firstRevision := rf.getRolloutStatus().LastGood
		rollOut := func(to, from string) {
			GinkgoHelper()
			rf.waitForStableVersions(to + " " + from)
			rf.setDeploymentStatus("a", deploymentAvailable)
			rf.waitForVersions(to + " " + to)
			rf.setDeploymentStatus("b", deploymentAvailable)
		}
		rf.applyVersion("2")
		rollOut("2", "1")
		rf.waitForCompletion(firstRevision)
		secondRevision := rf.getRolloutStatus().LastGood

		rf.set.setAnnotation(addonsv1.UndoAnnotation, secondRevision+":"+firstRevision)
		rollOut("1", "2")
		rf.waitForCompletion(secondRevision)
		Expect(rf.set.getAppliedCondition()).
			To(haveCondition("False RolledBack", fmt.Sprintf("revision %s is undone, and %s is the target", secondRevision, firstRevision)))
		rf.applyVersion("3")
		rf.waitForVersions("3 1")
	})

	It("shares maxUnavailable between a revision and an edit of a source with a per-cluster name", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b")
		firstRevision := rf.getRolloutStatus().LastGood
		for _, name := range []string{"a", "b"} {
			rf.fixture.applySource(name+"-own", buildConfigMap("own-"+name, "1"))
		}
		rf.set.updateSpec(func(s *setSpec) {
			s.Resources = append(s.Resources, addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: "${CLUSTER}-own"})
		})
		rf.waitForCompletion(firstRevision)
		rf.applyVersion("2")
		rf.waitForVersions("2 1")
		Eventually(rf.getPhase).Should(havePhase("Progressing"))
		target := rf.getRolloutStatus().Target

		rf.fixture.applySource("b-own", buildConfigMap("own-b", "2"))
		Consistently(rf.getCluster("b").pollValue("own-b")).Should(Equal("1"))
		rf.setDeploymentStatus("a", deploymentAvailable)
		Eventually(rf.getCluster("b").pollValue("own-b")).Should(Equal("2"))
		rf.waitForVersions("2 2")
		Expect(rf.set.getLatest().Status.Revision).To(Equal(target))
	})

	DescribeTable("uninstalls within maxUnavailable", func(triggerUninstall func(rolloutFixture)) {
		rf := newRolloutFixture(setSpec{DeletionPolicy: addonsv1.DeletionDelete}, "a", "b", "c")
		setFinalizers := func(name string, finalizers ...string) {
			updateObject(apiOnlyServer2, &appsv1.Deployment{ObjectMeta: rf.fixture.newObjectMeta(name)}, func(d *appsv1.Deployment) { d.Finalizers = finalizers })
		}
		listClustersWithDelete := func() (names []string) {
			for _, c := range rf.fixture.clusters {
				if len(rf.getAgentWrites(c.object.Name).Deletes()) > 0 {
					names = append(names, c.object.Name)
				}
			}
			return names
		}
		setFinalizers("a", "example.com/finalizer")
		setFinalizers("b", "example.com/finalizer")
		triggerUninstall(rf)
		Eventually(listClustersWithDelete).Should(ConsistOf("a"))
		Expect(manager.Restart(ctx)).To(Succeed())
		Consistently(listClustersWithDelete).Should(ConsistOf("a"))
		setFinalizers("a")
		Eventually(listClustersWithDelete).Should(ConsistOf("a", "b"))
		rf.waitForStableVersions("- 1 1")
		setFinalizers("b")
		rf.waitForVersions("- - -")
	},
		Entry("from deselected clusters", func(rf rolloutFixture) {
			rf.set.updateSpec(func(s *setSpec) { s.ClusterSelector = newSelector("no", "match") })
		}),
		Entry("when the set is deleted", func(rf rolloutFixture) { rf.set.delete() }),
	)
})
