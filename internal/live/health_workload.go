package live

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
)

// workloadSpec has the spec fields of Deployments, StatefulSets, DaemonSets, ReplicaSets and ReplicationControllers.
type workloadSpec struct {
	Replicas        *int64 `json:"replicas"`
	MinReadySeconds int64  `json:"minReadySeconds"`
	Paused          bool   `json:"paused"`
	UpdateStrategy  struct {
		Type          string `json:"type"`
		RollingUpdate struct {
			Partition int64 `json:"partition"`
		} `json:"rollingUpdate"`
	} `json:"updateStrategy"`
}

func (s *workloadSpec) getReplicas() int64 { return ptr.Deref(s.Replicas, 1) }

// isOnDelete reports whether the controller leaves existing pods at their revision.
func (s *workloadSpec) isOnDelete() bool {
	return s.UpdateStrategy.Type == string(appsv1.OnDeleteStatefulSetStrategyType)
}

type replicaStatus struct {
	commonStatus
	Replicas          int64 `json:"replicas"`
	UpdatedReplicas   int64 `json:"updatedReplicas"`
	ReadyReplicas     int64 `json:"readyReplicas"`
	AvailableReplicas int64 `json:"availableReplicas"`
}

// getReplicaFailure returns why pods cannot be created or deleted, such as a quota, or an empty string.
func (s *replicaStatus) getReplicaFailure() string {
	if failure := s.Conditions.find(string(appsv1.ReplicaSetReplicaFailure)); failure.isTrue() {
		return failure.getCause()
	}
	return ""
}

type daemonSetStatus struct {
	commonStatus
	Desired   int64 `json:"desiredNumberScheduled"`
	Current   int64 `json:"currentNumberScheduled"`
	Updated   int64 `json:"updatedNumberScheduled"`
	Available int64 `json:"numberAvailable"`
	Ready     int64 `json:"numberReady"`
}

// podCount is a number of pods that must reach required.
type podCount struct {
	name             string
	actual, required int64
}

// checkPodCounts describes the first of counts that is too low or, if there is none, any surplus pods.
func checkPodCounts(surplusCount int64, counts ...podCount) Health {
	for _, count := range counts {
		if count.actual < count.required {
			return newProgressing("%s: %d/%d", count.name, count.actual, count.required)
		}
	}
	if surplusCount > 0 {
		return newProgressing("Pending termination: %d", surplusCount)
	}
	return Health{}
}

func assessDeployment(o *typedObject[workloadSpec, replicaStatus]) Health {
	status, replicas := &o.status, o.spec.getReplicas()
	switch {
	case status.ObservedGeneration.isStale(o.metadata):
		return status.ObservedGeneration.describeStale(o.metadata)
	case status.Conditions.find(progressingCondition).Reason == deadlineExceededReason:
		return Health{Status: Failed, Message: "Progress deadline exceeded"}.withCause(status.getReplicaFailure())
	case o.spec.Paused:
		// The controller neither starts nor finishes an update.
		return checkPodCounts(0, podCount{"Available", status.AvailableReplicas, replicas}).withCause("the Deployment is paused")
	}
	health := checkPodCounts(status.Replicas-replicas,
		podCount{"Replicas", status.Replicas, replicas},
		podCount{"Updated", status.UpdatedReplicas, replicas},
		podCount{"Available", status.AvailableReplicas, replicas},
	)
	if available := status.Conditions.find(availableCondition); health.Status == Healthy && available.isFalse() {
		return available.describe(Progressing)
	}
	return health.withCause(status.getReplicaFailure())
}

func assessStatefulSet(o *typedObject[workloadSpec, replicaStatus]) Health {
	status, replicas := &o.status, o.spec.getReplicas()
	if status.ObservedGeneration.isStale(o.metadata) {
		return status.ObservedGeneration.describeStale(o.metadata)
	}
	updated := podCount{name: "Updated", actual: status.UpdatedReplicas}
	if !o.spec.isOnDelete() {
		updated.required = replicas - o.spec.UpdateStrategy.RollingUpdate.Partition
	}
	available := podCount{name: "Available", actual: status.AvailableReplicas}
	if o.spec.MinReadySeconds > 0 {
		available.required = replicas
	}
	return checkPodCounts(status.Replicas-replicas,
		podCount{"Replicas", status.Replicas, replicas}, podCount{"Ready", status.ReadyReplicas, replicas}, available, updated)
}

func assessDaemonSet(o *typedObject[workloadSpec, daemonSetStatus]) Health {
	status := &o.status
	switch {
	case !status.ObservedGeneration.isSet:
		// All counts of a new DaemonSet are 0.
		return newProgressing("the DaemonSet has no status.observedGeneration yet")
	case status.ObservedGeneration.isStale(o.metadata):
		return status.ObservedGeneration.describeStale(o.metadata)
	case status.Desired == 0:
		return Health{Status: Unscheduled, Message: "the cluster has no Nodes yet"}
	}
	updated := podCount{name: "Updated", actual: status.Updated}
	if !o.spec.isOnDelete() {
		updated.required = status.Desired
	}
	return checkPodCounts(0, podCount{"Current", status.Current, status.Desired}, updated,
		podCount{"Available", status.Available, status.Desired}, podCount{"Ready", status.Ready, status.Desired})
}

// assessReplicaSet also assesses a ReplicationController, which has the same fields.
func assessReplicaSet(o *typedObject[workloadSpec, replicaStatus]) Health {
	status, replicas := &o.status, o.spec.getReplicas()
	if status.ObservedGeneration.isStale(o.metadata) {
		return status.ObservedGeneration.describeStale(o.metadata)
	}
	return checkPodCounts(status.Replicas-replicas,
		podCount{"Replicas", status.Replicas, replicas}, podCount{"Available", status.AvailableReplicas, replicas},
	).withCause(status.getReplicaFailure())
}
