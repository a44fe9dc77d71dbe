package e2e_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

func buildExpiringJob(image string, ttlSeconds int) string {
	return buildManifest("batch/v1", "Job", "migrate", fmt.Sprintf(
		"spec: {ttlSecondsAfterFinished: %d, template: {spec: {restartPolicy: Never, containers: [{name: app, image: %q}]}}}", ttlSeconds, image))
}

// finishExpiringJob waits for the Job, gives it the condition result, and waits until the TTL controller has deleted it.
func (c *testCluster) finishExpiringJob(result batchv1.JobConditionType) {
	GinkgoHelper()
	hasJob := c.pollHasObject(buildExpiringJob("any", 0))
	Eventually(hasJob).Should(BeTrue())
	updateStatus(c.server, &batchv1.Job{ObjectMeta: c.fixture.newObjectMeta("migrate")}, func(job *batchv1.Job) {
		now, interimType := metav1.Now(), batchv1.JobFailureTarget
		job.Status = batchv1.JobStatus{StartTime: &now, Failed: 1}
		if result == batchv1.JobComplete {
			job.Status, interimType = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1}, batchv1.JobSuccessCriteriaMet
		}
		for _, conditionType := range []batchv1.JobConditionType{interimType, result} {
			job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: conditionType, Status: corev1.ConditionTrue, LastTransitionTime: now})
		}
	})
	Eventually(hasJob).Should(BeFalse())
}

// restartManagerAndResync restarts the manager, and waits until it has connected to c and is idle.
func (c *testCluster) restartManagerAndResync() {
	GinkgoHelper()
	manager.Kill()
	c.link.ResetRequests()
	Expect(manager.Restart(ctx)).To(Succeed())
	Eventually(c.link.Requests).ShouldNot(BeEmpty())
	c.fixture.waitUntilIdle()
}

var _ = Describe("A Job with ttlSecondsAfterFinished", func() {
	var f *fixture
	var c *testCluster
	var jobName string
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", serverWithControllers)
		jobName = "Job/" + f.namespace + "/migrate"
	})
	createJobSet := func(strategy addonsv1.Strategy, ttlSeconds int) *testSet {
		return f.createSet("schema", setSpec{Strategy: strategy}, f.applySource("schema", buildExpiringJob("migrate:1", ttlSeconds)))
	}
	createDependent := func(set *testSet) *testSet {
		spec := setSpec{DependsOn: []addonsv1.Dependency{{Name: set.object.Name}}}
		return f.createSet("app", spec, f.applySource("app", buildConfigMap("app", "1")))
	}
	reapplySet := func(set *testSet) { set.setAnnotation(addonsv1.ReapplyAnnotation, "1") }
	hasJob := func() bool { return c.hasObject(buildExpiringJob("any", 0)) }

	DescribeTable("keeps its failure after its deletion and a restart, and blocks dependents", func(strategy addonsv1.Strategy, rerunJob func(*testSet)) {
		set := createJobSet(strategy, 0).waitUntilApplied()
		dependent := createDependent(set)
		c.finishExpiringJob(batchv1.JobFailed)
		f.waitUntilIdle()
		Eventually(set.getReadyCondition).Should(haveCondition("False Unhealthy", jobName))

		c.restartManagerAndResync()
		Consistently(set.getReadyCondition).Should(haveCondition("False Unhealthy", jobName))
		Expect(set.getCondition(addonsv1.HealthyCondition)).To(haveCondition("False Unhealthy", jobName))
		Expect(dependent.getAppliedCondition()).To(haveCondition("Unknown WaitingForDependency", set.object.Name))
		Expect(c.getValue("app")).To(Equal(notFound))
		Expect(hasJob()).To(BeFalse())

		rerunJob(set)
		Eventually(set.getReadyCondition).Should(haveCondition("False Progressing", jobName))
		c.finishExpiringJob(batchv1.JobComplete)
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
		Eventually(c.pollValue("app")).Should(Equal("1"))
	},
		Entry("until a reapply under ApplyOnce", addonsv1.ApplyOnce, reapplySet),
		Entry("until an edit under Reconcile", addonsv1.Reconcile, func(*testSet) { f.applySource("schema", buildExpiringJob("migrate:2", 0)) }))

	DescribeTable("has an unknown outcome if it expires while the manager is down", func(strategy addonsv1.Strategy) {
		set := createJobSet(strategy, 0).waitUntilApplied()
		createDependent(set)
		manager.Kill()
		c.finishExpiringJob(batchv1.JobFailed)
		c.restartManagerAndResync()
		Eventually(set.getReadyCondition).Should(haveCondition("Unknown OutcomeUnknown", jobName))
		Consistently(c.pollValue("app")).Should(Equal(notFound))
		Expect(hasJob()).To(BeFalse())

		reapplySet(set)
		c.finishExpiringJob(batchv1.JobComplete)
		Eventually(c.pollValue("app")).Should(Equal("1"))
	}, Entry("under ApplyOnce", addonsv1.ApplyOnce), Entry("under Reconcile", addonsv1.Reconcile))

	Context("whose create request gets no response", func() {
		// disconnectAtCreate starts an outage at the first write of the Job, so that no watch reports the Job either.
		// The server receives that write only if isDelivered is true.
		disconnectAtCreate := func(isDelivered bool) (disconnected chan struct{}) {
			disconnected = make(chan struct{})
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if !framework.NewRequest(r).IsWrite() || !strings.Contains(r.URL.Path, "/jobs") {
					forward.ServeHTTP(w, r)
					return
				}
				body, _ := io.ReadAll(r.Body)
				c.link.SetHook(nil)
				c.link.Disconnect()
				close(disconnected)
				if isDelivered {
					r = r.WithContext(context.WithoutCancel(r.Context()))
					r.Body = io.NopCloser(bytes.NewReader(body))
					framework.DropResponse(r, forward)
				}
			})
			return disconnected
		}

		DescribeTable("does not run again after it has expired, until a reapply", func(strategy addonsv1.Strategy, duringOutage func()) {
			const ttlSeconds = 1
			disconnected := disconnectAtCreate(true)
			set := createJobSet(strategy, ttlSeconds)
			Eventually(disconnected).Should(BeClosed())
			// The condition's timestamp is truncated to seconds, so the TTL controller can delete the Job early.
			ttlElapsed := time.After(ttlSeconds * time.Second)
			c.finishExpiringJob(batchv1.JobComplete)
			<-ttlElapsed
			duringOutage()
			Expect(c.link.Resume()).To(Succeed())

			Eventually(func(g Gomega) {
				Expect(hasJob()).To(BeFalse(), "the Job was created a second time")
				g.Expect(set.getAppliedCondition()).To(haveCondition("Unknown", jobName, "reapply"))
			}).Should(Succeed())
			Consistently(hasJob).Should(BeFalse())
			Expect(set.getReadyCondition()).To(haveCondition("Unknown", jobName))

			reapplySet(set)
			set.waitUntilApplied()
			c.finishExpiringJob(batchv1.JobComplete)
			Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
		},
			Entry("under Reconcile", addonsv1.Reconcile, func() {}),
			Entry("under ApplyOnce, with a restart", addonsv1.ApplyOnce, func() { Expect(manager.Restart(ctx)).To(Succeed()) }))

		DescribeTable("is applied after an outage that is shorter than the TTL", func(isDelivered bool) {
			disconnected := disconnectAtCreate(isDelivered)
			set := createJobSet(addonsv1.ApplyOnce, 3600)
			Eventually(disconnected).Should(BeClosed())
			Eventually(hasJob).Should(Equal(isDelivered))
			Expect(c.link.Resume()).To(Succeed())
			Eventually(set.getReadyCondition).Should(haveCondition("False Progressing", jobName))
			Expect(set.getAppliedCondition()).To(haveCondition("True Applied"))
			Expect(hasJob()).To(BeTrue())
		}, Entry("if the request was lost", false), Entry("if the response was lost", true))
	})
})
