package e2e_test

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The functions in this file substitute for the Deployment and Job controllers, because no pods run.

// updateDeploymentStatuses makes each Deployment in sample available, unless its cluster has an outage.
func (m *model) updateDeploymentStatuses(samplerCtx context.Context, sample *modelSample) {
	for c, objects := range sample.objects {
		m.mu.Lock()
		isAvailable := !c.hasOutage
		m.mu.Unlock()
		for _, object := range objects {
			if d, ok := object.Object.(*appsv1.Deployment); ok && (d.Status.ObservedGeneration != d.Generation || object.isHealthy != isAvailable) {
				d = d.DeepCopy()
				d.Status = newModelDeploymentStatus(d.Generation, isAvailable)
				_ = c.server.Client.Status().Update(samplerCtx, d) // The next sample retries a conflict.
			}
		}
	}
}

func newModelDeploymentStatus(generation int64, isAvailable bool) appsv1.DeploymentStatus {
	status := appsv1.DeploymentStatus{ObservedGeneration: generation, Replicas: 1, UpdatedReplicas: 1, Conditions: []appsv1.DeploymentCondition{
		{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionFalse},
		{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
	}}
	if isAvailable {
		status.ReadyReplicas, status.AvailableReplicas, status.Conditions[0].Status = 1, 1, corev1.ConditionTrue
	}
	return status
}

// modelJobOutcome is how a Job finished. It is empty until then.
type modelJobOutcome string

const (
	modelJobComplete modelJobOutcome = "complete"
	modelJobFailed   modelJobOutcome = "failed"
)

func (m *model) finishJob(c *modelCluster, name string, outcome modelJobOutcome) {
	m.history.record("set Job %s on %s to %s", name, c, outcome)
	m.updateState(func() { c.jobOutcomes[name] = outcome })
	now := metav1.Now()
	status := batchv1.JobStatus{StartTime: &now, Failed: 1}
	conditionTypes := []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}
	if outcome == modelJobComplete {
		status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1}
		conditionTypes = []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}
	}
	for _, conditionType := range conditionTypes {
		status.Conditions = append(status.Conditions, batchv1.JobCondition{Type: conditionType, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	updateStatus(c.server, &batchv1.Job{ObjectMeta: m.fixture.newObjectMeta(name)}, func(job *batchv1.Job) { job.Status = status })
}
