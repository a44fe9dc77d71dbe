package cli_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("status of a cluster that loses its readiness", func() {
	buildDaemonSet := func() string { return strings.Replace(deploymentYAML(""), "Deployment", "DaemonSet", 1) }
	setReadyCount := func(readyCount int32) {
		GinkgoHelper()
		var daemonSet appsv1.DaemonSet
		Expect(workload.Client.Get(ctx, newObjectKey("web"), &daemonSet)).To(Succeed())
		daemonSet.Status = appsv1.DaemonSetStatus{
			ObservedGeneration: daemonSet.Generation, DesiredNumberScheduled: 3, CurrentNumberScheduled: 3, UpdatedNumberScheduled: 3,
			NumberReady: readyCount, NumberAvailable: readyCount, NumberUnavailable: 3 - readyCount,
		}
		Expect(workload.Client.Status().Update(ctx, &daemonSet)).To(Succeed())
	}
	runStatus := func() commandResult { return runCLI("status") }
	expectOutageAndRecovery := func(healthyRow string) {
		GinkgoHelper()
		Eventually(runStatus).Should(exitWith(0, healthyRow))
		setReadyCount(0)
		Eventually(runStatus).Should(exitWith(0, `Unhealthy +1/1 +one +.*DaemonSet/`+namespace+`/web`))
		Expect(runCLI("status", "-o", "yaml")).To(exitWith(0, "state: Unhealthy\n", "reason: Degraded\n"))
		setReadyCount(3)
		Eventually(runStatus).Should(exitWith(0, healthyRow))
	}
	BeforeEach(func() {
		addCluster("one")
		createSetAndWait(buildDaemonSet())
		setReadyCount(3)
	})

	It("is Unhealthy on the current revision", func() { expectOutageAndRecovery(`Ready +1/1 +one`) })

	It("is Unhealthy after a rollback", func() {
		mergePatch(management.Server, getSet(), `{"spec": {"rollout": {"onFailure": "Rollback"}}}`)
		getRolloutStatus := func() *addonsv1.RolloutStatus { return getSet().Status.Rollout }
		Eventually(getRolloutStatus).Should(And(Not(BeNil()), HaveField("LastGood", Not(BeEmpty()))))
		invalid := strings.Replace(deploymentYAML(""), "spec:\n", "spec:\n  replicas: -1\n", 1)
		Expect(runWithStdin(buildDaemonSet()+invalid, "create", namespace, "-f", "-")).To(exitWith(0))
		Eventually(getRolloutStatus).Should(HaveField("Phase", addonsv1.RolloutRolledBack))
		expectOutageAndRecovery(`Waiting +1/1 +one`)
	})
})
