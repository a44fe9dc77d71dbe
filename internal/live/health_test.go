package live_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/capi-resourceset/resourceset/internal/live"
)

const (
	deploymentKind  = "Deployment.apps"
	statefulSetKind = "StatefulSet.apps"
	daemonSetKind   = "DaemonSet.apps"
	jobKind         = "Job.batch"
	claimKind       = "PersistentVolumeClaim"
	budgetKind      = "PodDisruptionBudget.policy"
	apiServiceKind  = "APIService.apiregistration.k8s.io"
	widgetKind      = "Widget.example.com"

	twoAvailable = "observedGeneration: 2, replicas: 2, readyReplicas: 2, availableReplicas: 2"
	twoScheduled = "observedGeneration: 2, desiredNumberScheduled: 2, currentNumberScheduled: 2"
	onDelete     = "updateStrategy: {type: OnDelete}"
	timedOut     = "conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]"
	quotaFailure = "conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: exceeded quota}]"
)

// healthCase describes an object at generation 2. spec and status are YAML flow mappings without the braces.
type healthCase struct {
	name, kind, spec, status string
	expected                 live.HealthStatus
	message                  string
}

func (c healthCase) buildFields() string {
	return "metadata: {name: x, generation: 2}, spec: {" + c.spec + "}, status: {" + c.status + "}"
}

var builtInCases = []healthCase{
	{"available", deploymentKind, "replicas: 2, template: {spec: {replicas: 9}}", twoAvailable + ", updatedReplicas: 2", live.Healthy, ""},
	{"available at an earlier generation", deploymentKind, "replicas: 0", "observedGeneration: 1", live.Progressing, "latest observed generation is 1"},
	{"new", deploymentKind, "", "", live.Progressing, "Replicas: 0/1"},
	{"scaled to 0", deploymentKind, "replicas: 0", "observedGeneration: 2", live.Healthy, ""},
	{"in an update", deploymentKind, "replicas: 2", twoAvailable + ", updatedReplicas: 1", live.Progressing, "Updated: 1/2"},
	{"with an old pod", deploymentKind, "", twoAvailable + ", updatedReplicas: 1", live.Progressing, "Pending termination: 1"},
	{"with an unavailable pod", deploymentKind, "", "replicas: 1, updatedReplicas: 1, readyReplicas: 1", live.Progressing, "Available: 0/1"},
	{"not Available", deploymentKind, "replicas: 0", "conditions: [{type: Available, status: 'False'}]", live.Progressing, "Available condition is False"},
	{"over quota", deploymentKind, "", quotaFailure, live.Progressing, "Replicas: 0/1: exceeded quota"},
	{"past its deadline", deploymentKind, "", timedOut, live.Failed, "Progress deadline exceeded"},
	{"past its deadline at an earlier generation", deploymentKind, "", "observedGeneration: 1, " + timedOut, live.Progressing, "generation"},
	{"paused with old pods", deploymentKind, "replicas: 2, paused: true", twoAvailable, live.Healthy, ""},
	{"paused with no pods", deploymentKind, "paused: true", "observedGeneration: 2", live.Progressing, "Available: 0/1: the Deployment is paused"},
	{"with a malformed spec", deploymentKind, "replicas: many", "", live.Progressing, "spec.replicas has an unexpected type"},

	{"starting", statefulSetKind, "", "observedGeneration: 2, replicas: 1", live.Progressing, "Ready: 0/1"},
	{"at an earlier generation", statefulSetKind, "replicas: 0", "observedGeneration: 1", live.Progressing, "generation"},
	{"updated", statefulSetKind, "replicas: 2", twoAvailable + ", updatedReplicas: 2", live.Healthy, ""},
	{"in an update", statefulSetKind, "replicas: 2", twoAvailable + ", updatedReplicas: 1", live.Progressing, "Updated: 1/2"},
	{"within minReadySeconds", statefulSetKind, "minReadySeconds: 9", "replicas: 1, readyReplicas: 1, updatedReplicas: 1", live.Progressing, "Available: 0/1"},
	{"OnDelete with no ready pod", statefulSetKind, onDelete, "observedGeneration: 2, replicas: 1", live.Progressing, "Ready: 0/1"},
	{"OnDelete with old pods", statefulSetKind, "replicas: 2, " + onDelete, twoAvailable, live.Healthy, ""},
	{"updated down to its partition", statefulSetKind, "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}", twoAvailable + ", updatedReplicas: 1", live.Healthy, ""},
	{"above its partition", statefulSetKind, "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}", twoAvailable, live.Progressing, "Updated: 0/1"},

	{"not yet observed", daemonSetKind, "", "desiredNumberScheduled: 0", live.Progressing, "observedGeneration"},
	{"at an earlier generation", daemonSetKind, "", "observedGeneration: 1", live.Progressing, "generation"},
	{"with no desired pods", daemonSetKind, "", "observedGeneration: 2", live.Unscheduled, "no Nodes"},
	{"half available", daemonSetKind, "", twoScheduled + ", updatedNumberScheduled: 2, numberAvailable: 1", live.Progressing, "Available: 1/2"},
	{"available", daemonSetKind, "", twoScheduled + ", updatedNumberScheduled: 2, numberAvailable: 2, numberReady: 2", live.Healthy, ""},
	{"with old pods", daemonSetKind, "", twoScheduled + ", numberAvailable: 2, numberReady: 2", live.Progressing, "Updated: 0/2"},
	{"OnDelete with old pods", daemonSetKind, onDelete, twoScheduled + ", numberAvailable: 2, numberReady: 2", live.Healthy, ""},
	{"OnDelete with no available pod", daemonSetKind, onDelete, twoScheduled, live.Progressing, "Available: 0/2"},

	{"available", "ReplicaSet.apps", "replicas: 2", twoAvailable, live.Healthy, ""},
	{"over quota", "ReplicaSet.apps", "", quotaFailure, live.Progressing, "exceeded quota"},
	{"with no available pod", "ReplicationController", "", "observedGeneration: 2, replicas: 1", live.Progressing, "Available: 0/1"},

	{"running", jobKind, "", "active: 1", live.Progressing, "not complete"},
	{"being suspended", jobKind, "suspend: true", "active: 1", live.Progressing, "not complete"},
	{"complete", jobKind, "", "conditions: [{type: Complete, status: 'True'}]", live.Healthy, ""},
	{"failed", jobKind, "suspend: true", "conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]", live.Failed, "Job Failed: DeadlineExceeded"},
	{"about to fail", jobKind, "", "conditions: [{type: FailureTarget, status: 'True'}]", live.Failed, "Job Failed"},
	{"never run", "CronJob.batch", "", "", live.Healthy, ""},

	{"ready", "Pod", "", "phase: Running, conditions: [{type: Ready, status: 'True'}]", live.Healthy, ""},
	{"ready at an earlier generation", "Pod", "", "observedGeneration: 1, phase: Running, conditions: [{type: Ready, status: 'True'}]", live.Progressing, "generation"},
	{"running", "Pod", "", "phase: Running", live.Progressing, "Running and not Ready"},
	{"succeeded", "Pod", "", "observedGeneration: 1, phase: Succeeded", live.Healthy, ""},
	{"evicted", "Pod", "", "phase: Failed, reason: Evicted", live.Failed, "has failed: Evicted"},
	{"unschedulable", "Pod", "", "phase: Pending, conditions: [{type: PodScheduled, status: 'False', message: no Nodes}]", live.Progressing, "no Nodes"},
	{"without its image", "Pod", "", "containerStatuses: [{name: a, state: {waiting: {reason: ErrImagePull}}}]", live.Progressing, "container a is waiting: ErrImagePull"},
	{"in a crash loop", "Pod", "", "initContainerStatuses: [{name: a, state: {waiting: {reason: CrashLoopBackOff}}}]", live.Failed, "CrashLoopBackOff"},
	{"with a null container", "Pod", "", "phase: Running, containerStatuses: [null]", live.Progressing, "not Ready"},
	{"with a malformed container", "Pod", "", "phase: Running, containerStatuses: [{name: a, state: 7}]", live.Progressing,
		"status cannot be read: status.containerStatuses.0.state has an unexpected type"},

	{"bound", claimKind, "storageClassName: disk", "phase: Bound", live.Healthy, ""},
	{"lost", claimKind, "", "phase: Lost", live.Failed, "lost its PersistentVolume"},
	{"pending without a class", claimKind, "", "phase: Pending", live.Progressing, "not Bound"},
	{"pending on a named volume", claimKind, "storageClassName: disk, volumeName: a", "phase: Pending", live.Progressing, "not Bound"},

	{"allowing no disruption", budgetKind, "", "observedGeneration: 2, conditions: [{type: DisruptionAllowed, status: 'False', reason: InsufficientPods}]", live.Healthy, ""},
	{"at an earlier generation", budgetKind, "", "observedGeneration: 1", live.Progressing, "generation"},
	{"that cannot be computed", budgetKind, "", "conditions: [{type: DisruptionAllowed, reason: SyncFailed, message: no scale}]", live.Progressing, "no scale"},

	{"new", apiServiceKind, "", "", live.Progressing, "not available"},
	{"unavailable", apiServiceKind, "", "conditions: [{type: Available, status: 'False', message: no endpoints}]", live.Progressing, "not available: no endpoints"},
	{"available", apiServiceKind, "", "conditions: [{type: Available, status: 'True'}]", live.Healthy, ""},
	{"without an address", "Service", "type: LoadBalancer", "loadBalancer: {}", live.Healthy, ""},
}

func TestBuiltInHealth(t *testing.T) { runHealthCases(t, builtInCases) }

func TestHealthDependsOnMetadata(t *testing.T) {
	const (
		terminating  = "metadata: {deletionTimestamp: '2000-01-01T00:00:00Z'}, "
		complete     = "status: {conditions: [{type: Complete, status: 'True'}]}"
		pendingClaim = "spec: {storageClassName: disk}, status: {phase: Pending}"
		notBound     = "the claim is not Bound"
	)
	for _, tc := range []struct {
		kind, fields string
		expected     live.Health
	}{
		{jobKind, terminating + complete, live.Health{}},
		{jobKind, terminating + "status: {conditions: [{type: Failed, status: 'True'}]}", live.Health{Status: live.Failed, Message: "Job Failed"}},
		{jobKind, "spec: {suspend: true}", live.Health{IsSuspended: true}},
		{jobKind, "spec: {suspend: true}, " + complete, live.Health{}},
		{jobKind, "metadata: {labels: {kueue.x-k8s.io/queue-name: a}}, spec: {suspend: true}", live.Health{Status: live.Progressing, Message: "the Job is not complete"}},
		{claimKind, pendingClaim, live.Health{Status: live.Unclaimed, Message: notBound, StorageClass: "disk"}},
		{claimKind, "metadata: {annotations: {volume.beta.kubernetes.io/storage-class: old}}, " + pendingClaim,
			live.Health{Status: live.Unclaimed, Message: notBound, StorageClass: "old"}},
		{claimKind, "metadata: {annotations: {volume.kubernetes.io/selected-node: a}}, " + pendingClaim, live.Health{Status: live.Progressing, Message: notBound}},
	} {
		NewWithT(t).Expect(decodeState(t, newResource(tc.kind), tc.fields).Health).To(Equal(tc.expected), tc.fields)
	}
}

func runHealthCases(t *testing.T, cases []healthCase) {
	for _, tc := range cases {
		t.Run(tc.kind+" "+tc.name, func(t *testing.T) {
			g, health := NewWithT(t), decodeState(t, newResource(tc.kind), tc.buildFields()).Health
			g.Expect(health.Status).To(Equal(tc.expected), health.Message)
			g.Expect(health.Message).To(ContainSubstring(tc.message))
			if tc.expected == live.Healthy {
				g.Expect(health).To(BeZero())
			}
		})
	}
}

func newResource(kind string) live.Resource {
	groupKind := schema.ParseGroupKind(kind)
	return live.Resource{Group: groupKind.Group, Version: "v1", Kind: groupKind.Kind}
}

// encodeFields converts a YAML flow mapping without the braces to JSON.
func encodeFields(t testing.TB, fields string) []byte {
	object, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return object
}

func decodeState(t *testing.T, resource live.Resource, fields string) live.State {
	state, err := live.DecodeState(resource, encodeFields(t, fields))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return state
}
