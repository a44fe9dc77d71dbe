package plan_test

import (
	"testing"

	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/merge"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// newOwnedState returns a state of retainedConfigMap in which manager owns the fields that simulateApply records.
func newOwnedState(manager, lastEditor string) live.State {
	return live.State{UID: "retained", Ownership: live.Ownership{LastEditor: lastEditor, Managers: []live.Manager{{Name: manager, Digest: "fields"}}}}
}

var editedValue = []merge.Difference{{Pointer: "/data/value", Manager: "kubectl"}}

// compareAndPlan reports differences for each comparison that a plan requests, and returns the next plan.
func (f *fixture) compareAndPlan(differences ...merge.Difference) *plan.ApplyPhase {
	phase := f.buildPlan()
	results := make([]changeset.Comparison, len(phase.Comparisons))
	for i, write := range phase.Comparisons {
		results[i] = changeset.Comparison{State: f.cluster.statesByName[write.Key.Name], Comparison: merge.Comparison{Differences: differences}}
	}
	f.verifications = phase.RecordComparisons(results)
	return f.buildPlan()
}

func TestObjectIsComparedOnlyInAStateThatWasNotVerified(t *testing.T) {
	f := newFixture(t, retainedConfigMap)
	state := newOwnedState("resourceset.a", "")
	f.desired.Spec.Drift, f.cluster.statesByName["retained"] = addonsv1.DriftRepair, state
	f.g.Expect(f.buildPlan().Comparisons).To(HaveLen(1), "a record without a verified state")
	f.g.Expect(f.compareAndPlan().Comparisons).To(BeEmpty())

	summary := f.applyWrites().RecordRemovalResults(nil).Summarize()
	f.verifications = summary.Verifications
	f.g.Expect(f.buildPlan().Comparisons).To(BeEmpty(), "the result is cached")
	f.verifications, f.record = nil, summary.Record
	f.g.Expect(f.buildPlan().Comparisons).To(BeEmpty(), "the result is in the record")
	f.g.Expect(plan.New(plan.Input{Desired: f.desired, Record: f.record, Cluster: f.cluster, DistrustsRecord: true}).Comparisons).To(HaveLen(1))

	state.Fingerprint[0]++
	f.cluster.statesByName["retained"] = state
	f.g.Expect(f.buildPlan().Comparisons).To(HaveLen(1), "the object has changed")
}

func TestVerifiedStateOfASecretDoesNotDependOnItsContent(t *testing.T) {
	var verifiedStates []string
	for i, password := range []string{"one", "two"} {
		f := newFixture(t)
		f.cluster = newMemoryCluster(newResource("", "Secret", true))
		f.install("{apiVersion: v1, kind: Secret, metadata: {name: retained}, stringData: {password: " + password + "}}")
		state := newOwnedState("resourceset.a", "")
		state.Fingerprint[0] = byte(i)
		f.desired.Spec.Drift, f.cluster.statesByName["retained"] = addonsv1.DriftRepair, state
		f.compareAndPlan()
		verifiedStates = append(verifiedStates, f.applyWrites().RecordRemovalResults(nil).Summarize().Record.Objects[0].VerifiedState)
	}
	NewWithT(t).Expect(verifiedStates[0]).To(And(Not(BeEmpty()), Equal(verifiedStates[1])))
}

func TestDriftDetection(t *testing.T) {
	editedByKubectl := live.Ownership{LastEditor: "kubectl"}
	setExpires := func(f *fixture) { f.findEntry("retained").Expires = true }
	for name, tc := range map[string]struct {
		state live.State
		// differences is the result of a comparison, if the plan requests one.
		differences []merge.Difference
		setup       func(*fixture)
		// expectedDescription is a part of the description, or empty if there is no drift.
		expectedDescription, expectedManager string
	}{
		"another manager added a field": {state: newOwnedState("resourceset.a", "kubectl")},
		"a field was edited": {
			state: newOwnedState("resourceset.a", "later"), differences: editedValue,
			expectedDescription: "changed, last by kubectl, at /data/value", expectedManager: "kubectl",
		},
		"the set's own manager wrote another value": {
			state: newOwnedState("resourceset.a", ""), differences: []merge.Difference{{Pointer: "/data/value"}}, expectedDescription: "was changed at /data/value",
		},
		"every field was removed":         {state: live.State{UID: "retained"}, expectedDescription: "was changed"},
		"deleted":                         {state: live.State{NotFound: true, Ownership: editedByKubectl}, expectedDescription: "was deleted"},
		"terminating":                     {state: live.State{UID: "retained", Terminating: true, Ownership: editedByKubectl}, expectedDescription: "is terminating"},
		"replaced":                        {state: live.State{UID: "new", Ownership: editedByKubectl}, expectedDescription: "replaced by kubectl", expectedManager: "kubectl"},
		"replaced by an unknown manager":  {state: live.State{UID: "new"}, expectedDescription: "replaced by another object"},
		"an expiring object is deleted":   {state: live.State{NotFound: true}, setup: setExpires},
		"a peer applied the same content": {state: newOwnedState("resourceset.a", ""), setup: func(f *fixture) { f.addOwner("b", retainedConfigMap) }},
		"a peer applied other content": {state: newOwnedState("resourceset.b", ""), expectedDescription: "was changed", setup: func(f *fixture) {
			f.addPeer("b", []string{withChangedContent(retainedConfigMap)}, nil)
		}},
		"drift is ignored":        {state: live.State{NotFound: true}, setup: func(f *fixture) { f.desired.Spec.Drift = addonsv1.DriftIgnore }},
		"the source is ApplyOnce": {state: live.State{NotFound: true}, setup: func(f *fixture) { f.desired.Spec.Strategy = addonsv1.ApplyOnce }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, retainedConfigMap)
			f.desired.Spec.Drift, f.cluster.statesByName["retained"] = addonsv1.DriftRepair, tc.state
			if tc.setup != nil {
				tc.setup(f)
			}
			phase := f.compareAndPlan(tc.differences...)
			if tc.expectedDescription == "" {
				f.g.Expect(phase.Writes).To(BeEmpty())
				f.g.Expect(phase.Repairs).To(BeEmpty())
				return
			}
			f.g.Expect(phase.Writes).To(HaveLen(1))
			f.g.Expect(phase.Repairs).To(HaveKeyWithValue(phase.Writes[0].Key,
				And(HaveField("Description", ContainSubstring(tc.expectedDescription)), HaveField("Manager", tc.expectedManager))))
		})
	}
}

func TestDriftReportFailsWithoutWriting(t *testing.T) {
	f := newFixture(t, retainedConfigMap)
	f.desired.Spec.Drift, f.cluster.statesByName["retained"] = addonsv1.DriftReport, newOwnedState("resourceset.a", "kubectl")
	f.g.Expect(f.compareAndPlan(editedValue...).Writes).To(BeEmpty())
	issues := f.applyWrites().RecordRemovalResults(nil).Summarize().Issues
	f.g.Expect(issues).To(And(matchIssue("^Drifted: ConfigMap/default/retained: .*kubectl"), HaveEach(HaveField("Failed", true))))
}

func TestDriftIsRepairedWhileADependencyIsNotReady(t *testing.T) {
	f := newFixture(t, retainedConfigMap)
	f.desired.Spec.Drift, f.cluster.statesByName["retained"] = addonsv1.DriftRepair, live.State{NotFound: true}
	f.desired.DependencyBlock = &plan.Issue{Reason: addonsv1.WaitingForDependencyReason}
	f.g.Expect(f.buildPlan().Writes).To(HaveLen(1))
}

func TestDriftCheckIsPendingUntilTheWatchReports(t *testing.T) {
	f := newFixture(t, retainedConfigMap)
	f.desired.Spec.Drift = addonsv1.DriftRepair
	f.g.Expect(f.buildPlan().Writes).To(BeEmpty())
	f.g.Expect(f.applyWrites().RecordRemovalResults(nil).Summarize().DriftCheckPending).To(BeTrue())
	f.cluster.statesByName["retained"] = newOwnedState("resourceset.a", "")
	f.g.Expect(f.applyWrites().RecordRemovalResults(nil).Summarize().DriftCheckPending).To(BeTrue(), "the values are not compared yet")
	f.compareAndPlan()
	f.g.Expect(f.applyWrites().RecordRemovalResults(nil).Summarize().DriftCheckPending).To(BeFalse())
}
