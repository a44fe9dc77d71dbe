package live

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// kueueQueueLabel marks a Job that Kueue suspends until it has the quota to run.
const kueueQueueLabel = "kueue.x-k8s.io/queue-name"

type jobSpec struct {
	Suspend bool `json:"suspend"`
}

type jobStatus struct {
	commonStatus
	Active int64 `json:"active"`
}

func assessJob(o *typedObject[jobSpec, jobStatus]) Health {
	// FailureTarget is final. It precedes Failed while the pods terminate.
	for _, conditionType := range []batchv1.JobConditionType{batchv1.JobFailed, batchv1.JobFailureTarget} {
		if failure := o.status.Conditions.find(string(conditionType)); failure.isTrue() {
			return Health{Status: Failed, Message: "Job Failed"}.withCause(failure.getCause())
		}
	}
	switch {
	case o.status.Conditions.find(string(batchv1.JobComplete)).isTrue():
		return Health{}
	case o.spec.Suspend && o.status.Active == 0 && o.metadata.Labels[kueueQueueLabel] == "":
		return Health{IsSuspended: true}
	}
	return newProgressing("the Job is not complete")
}

type podStatus struct {
	commonStatus
	Phase                 corev1.PodPhase   `json:"phase"`
	Reason                string            `json:"reason"`
	Message               string            `json:"message"`
	InitContainerStatuses []containerStatus `json:"initContainerStatuses"`
	ContainerStatuses     []containerStatus `json:"containerStatuses"`
}

type containerStatus struct {
	Name  string `json:"name"`
	State struct {
		// Waiting omits the message, which has the current backoff.
		Waiting struct {
			Reason string `json:"reason"`
		} `json:"waiting"`
	} `json:"state"`
}

func assessPod(o *typedObject[noSpec, podStatus]) Health {
	status := &o.status
	switch {
	case status.Phase == corev1.PodSucceeded:
		return Health{}
	case status.Phase == corev1.PodFailed:
		return Health{Status: Failed, Message: "the Pod has failed"}.withCause(cmp.Or(status.Message, status.Reason))
	case status.ObservedGeneration.isStale(o.metadata):
		return status.ObservedGeneration.describeStale(o.metadata)
	case status.Phase == corev1.PodRunning && status.Conditions.find(readyCondition).isTrue():
		return Health{}
	}
	var cause string
	if scheduled := status.Conditions.find(string(corev1.PodScheduled)); scheduled.isFalse() {
		cause = scheduled.getCause()
	}
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		reason := container.State.Waiting.Reason
		waitCause := "container " + container.Name + " is waiting: " + reason
		if reason == "CrashLoopBackOff" || reason == "InvalidImageName" {
			return Health{Status: Failed, Message: waitCause}
		}
		if reason != "" {
			cause = cmp.Or(cause, waitCause)
		}
	}
	return newProgressing("the Pod is %s and not Ready", cmp.Or(status.Phase, corev1.PodPending)).withCause(cause)
}
