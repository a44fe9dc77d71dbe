package e2e_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("A rollout on a server with transient errors", func() {
	const cause = "etcdserver: request timed out"
	// startFailingRollout rolls out version 2 while cluster a responds to requests for Deployments with status.
	startFailingRollout := func(status int, onFailure addonsv1.FailurePolicy) rolloutFixture {
		GinkgoHelper()
		rf := newRolloutFixture(setSpec{Rollout: &addonsv1.Rollout{OnFailure: onFailure}}, "a", "b")
		rf.getCluster("a").link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if strings.Contains(r.URL.Path, "/deployments/") {
				framework.RespondWithError(w, status, cause)
				return
			}
			forward.ServeHTTP(w, r)
		})
		rf.applyVersion("2")
		Eventually(rf.pollBindingReady("a")).Should(haveCondition("False ApplyFailed", cause))
		Consistently(rf.getPhase).Should(havePhase("Progressing", cause))
		Expect(rf.getVersions()).To(Equal("1 1"))
		return rf
	}

	DescribeTable("continues when they end", func(status int, onFailure addonsv1.FailurePolicy) {
		rf := startFailingRollout(status, onFailure)
		lastGood := rf.getRolloutStatus().LastGood
		rf.getCluster("a").link.SetHook(nil)
		rf.waitForVersions("2 1")
		rf.setDeploymentStatus("a", deploymentAvailable)
		rf.waitForVersions("2 2")
		rf.setDeploymentStatus("b", deploymentAvailable)
		rf.waitForCompletion(lastGood)
	},
		Entry("with status 500, instead of rolling back", http.StatusInternalServerError, addonsv1.FailureRollback),
		Entry("with status 429, instead of halting", http.StatusTooManyRequests, addonsv1.FailureHalt),
	)

	It("stops at progressDeadlineSeconds, and reports the cause", func() {
		rf := startFailingRollout(http.StatusServiceUnavailable, addonsv1.FailureHalt)
		rf.set.updateSpec(func(s *setSpec) { s.Rollout.ProgressDeadlineSeconds = 1 })
		Eventually(rf.getPhase).Should(havePhase("Halted", "/a was not Ready within 1s", cause))
		Expect(rf.getVersions()).To(Equal("1 1"))
	})

	It("halts immediately for a value of the wrong type, which the API server also rejects with status 500", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b")
		rf.fixture.applySource("cni", strings.Replace(buildVersionedAgent("2"), "replicas: 1", "replicas: many", 1))
		Eventually(rf.getPhase).Should(havePhase("Halted", "/a failed", "replicas"))
	})
})
