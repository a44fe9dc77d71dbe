package live_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/live"
)

// buildConditions returns a conditions field. Each of items is "Type=Status", optionally followed by ", " and more fields.
func buildConditions(items ...string) string {
	var encoded []string
	for _, item := range items {
		head, otherFields, _ := strings.Cut(item, ", ")
		conditionType, status, _ := strings.Cut(head, "=")
		encoded = append(encoded, fmt.Sprintf("{type: %s, status: %q, %s}", conditionType, status, otherFields))
	}
	return "conditions: [" + strings.Join(encoded, ", ") + "]"
}

func newCustomCase(status string, expected live.HealthStatus, message string) healthCase {
	return healthCase{name: status, kind: widgetKind, status: status, expected: expected, message: message}
}

var customCases = []healthCase{
	newCustomCase("", live.Unreported, "no status"),
	newCustomCase("parents: [], conditions: null, detail: {}", live.Unreported, "no status"),
	newCustomCase("endpoints: [{count: 0}]", live.Healthy, ""),
	newCustomCase("observedGeneration: 2", live.Healthy, ""),
	newCustomCase("observedGeneration: -1", live.Progressing, "latest observed generation is -1"),
	newCustomCase("observedGeneration: '2'", live.Healthy, ""),
	newCustomCase("observedGeneration: '1'", live.Progressing, "latest observed generation is 1"),
	newCustomCase("observedGeneration: 7f9c", live.Healthy, ""),

	newCustomCase(buildConditions("Ready=True, observedGeneration: 2", "Paused=False", "Degraded=False", "Stalled=False"), live.Healthy, ""),
	newCustomCase(buildConditions("Synced=False", "Ready=False, message: no issuer"), live.Progressing, "the Ready condition is False: no issuer"),
	newCustomCase(buildConditions("Ready=Unknown"), live.Progressing, "Ready condition is Unknown"),
	newCustomCase("conditions: [{type: Ready, status: true}]", live.Healthy, ""),
	newCustomCase(buildConditions("Available=False"), live.Progressing, "Available"),
	newCustomCase(buildConditions("Healthy=False"), live.Progressing, "Healthy"),
	newCustomCase(buildConditions("Ready=True", "Synced=False"), live.Progressing, "Synced"),
	newCustomCase(buildConditions("Accepted=True", "Programmed=False"), live.Progressing, "Programmed"),
	newCustomCase(buildConditions("Available=True", "Degraded=True, reason: NoQuorum"), live.Progressing, "Degraded condition is True: NoQuorum"),
	newCustomCase(buildConditions("Ready=True", "Reconciling=True"), live.Progressing, "Reconciling"),
	newCustomCase(buildConditions("Ready=False", "Stalled=True"), live.Failed, "Stalled"),
	newCustomCase(buildConditions("Failed=True"), live.Failed, "Failed"),

	newCustomCase(buildConditions("Available=True", "Progressing=True, reason: Upgrading"), live.Progressing, "Upgrading"),
	newCustomCase(buildConditions("Progressing=True, reason: PodsNotAvailable"), live.Progressing, "PodsNotAvailable"),
	newCustomCase(buildConditions("Available=True", "Progressing=True, reason: NewReplicaSetAvailable"), live.Healthy, ""),
	newCustomCase(buildConditions("Ready=True", "Progressing=True"), live.Healthy, ""),
	newCustomCase(buildConditions("Available=True", "Progressing=False"), live.Healthy, ""),
	newCustomCase(timedOut, live.Failed, "ProgressDeadlineExceeded"),

	newCustomCase(buildConditions("Ready=True, observedGeneration: 1"), live.Progressing, "earlier generation"),
	newCustomCase(buildConditions("Ready=True, observedGeneration: '1'"), live.Progressing, "earlier generation"),
	newCustomCase(buildConditions("Ready=True, observedGeneration: 0"), live.Healthy, ""),
	newCustomCase(buildConditions("Stalled=True, observedGeneration: 1"), live.Progressing, "earlier generation"),
	newCustomCase(buildConditions("Accepted=True, observedGeneration: 2", "Programmed=True, observedGeneration: 1"), live.Progressing, "earlier generation"),
	newCustomCase(buildConditions("Ready=True, observedGeneration: 2", "Installed=True, observedGeneration: 1"), live.Healthy, ""),
	newCustomCase(buildConditions("Available=True", "Degraded=False, observedGeneration: 1"), live.Healthy, ""),

	newCustomCase("parents: [{"+buildConditions("Accepted=True", "ResolvedRefs=True")+"}]", live.Healthy, ""),
	newCustomCase("parents: [{"+buildConditions("Accepted=True")+"}, {parentRef: {name: edge}, "+buildConditions("Accepted=False")+"}]",
		live.Progressing, "parent edge: the Accepted condition is False"),
	newCustomCase("ancestors: [{ancestorRef: {name: edge}, "+buildConditions("Accepted=True, observedGeneration: 1")+"}]", live.Progressing, "ancestor edge"),
	newCustomCase(buildConditions("Programmed=True")+", listeners: [{name: tls, "+buildConditions("ResolvedRefs=False")+"}]", live.Progressing, "listener tls"),
	newCustomCase("parents: [a, b], listeners: 2, state: {code: 1}", live.Healthy, ""),

	newCustomCase("phase: Running", live.Healthy, ""),
	newCustomCase("phase: Pending", live.Progressing, "status.phase is Pending"),
	newCustomCase("state: failed, message: no disk", live.Failed, "status.state is failed: no disk"),
	newCustomCase("phase: Failed, "+buildConditions("Degraded=False"), live.Failed, "status.phase"),
	newCustomCase("phase: Pending, "+buildConditions("Ready=True"), live.Healthy, ""),

	newCustomCase("conditions: fine", live.Progressing, "status.conditions has an unexpected type"),
}

func TestCustomResourceHealth(t *testing.T) { runHealthCases(t, customCases) }

func TestCustomResourceFieldsMayHaveAnyType(t *testing.T) {
	for fields, expected := range map[string]live.HealthStatus{
		"spec: {}":                      live.Unreported,
		"spec: [a, list], status: null": live.Unreported,
		"spec: text, status: {" + buildConditions("Ready=True") + "}": live.Healthy,
		"status: text": live.Progressing,
	} {
		NewWithT(t).Expect(decodeState(t, newResource(widgetKind), fields).Health.Status).To(Equal(expected), fields)
	}
}

func TestCustomResourceWithBuiltInKindName(t *testing.T) {
	health := decodeState(t, newResource("Job.example.com"), "status: {"+buildConditions("Ready=True")+"}").Health
	NewWithT(t).Expect(health).To(BeZero())
}
