package plan_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// newPruneFixture returns a fixture that has installed retainedConfigMap and stale, and now specifies only the former.
func newPruneFixture(t *testing.T, stale ...string) *fixture {
	t.Helper()
	f := newFixture(t, append(stale, retainedConfigMap)...)
	f.setManifests(retainedConfigMap)
	return f
}

func TestPruneProtection(t *testing.T) {
	for name, tc := range map[string]struct{ stale, expected string }{
		"no annotation":                   {staleConfigMap, "delete stale"},
		"prune annotation true":           {withPruneAnnotation(staleConfigMap, "true"), "delete stale"},
		"prune annotation false":          {withPruneAnnotation(staleConfigMap, "false"), "release stale"},
		"misspelled prune annotation":     {withPruneAnnotation(staleConfigMap, "True"), "release stale"},
		"Namespace":                       {parentNamespace, "release parent"},
		"CRD":                             {widgetCRD, "release widgets.example.com"},
		"PersistentVolume":                {persistentVolume, "release volume"},
		"PersistentVolumeClaim":           {volumeClaim, "release claim"},
		"stateful kind with prune: true":  {withPruneAnnotation(volumeClaim, "true"), "delete claim"},
		"stateful kind with prune: false": {withPruneAnnotation(volumeClaim, "false"), "release claim"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newPruneFixture(t, tc.stale)
			f.g.Expect(describeRemovals(f.applyWrites().PlanRemovals(f.peers).Operations)).To(ConsistOf(tc.expected))
			f.desired.Uninstall = true
			f.g.Expect(describeRemovals(f.applyWrites().PlanRemovals(f.peers).Operations)).To(ConsistOf(tc.expected, "delete retained"))
		})
	}
}

func TestPruneProtectionWithoutSuccessfulWrite(t *testing.T) {
	prunableClaim := withPruneAnnotation(volumeClaim, "true")
	for name, tc := range map[string]struct {
		installed string
		setup     func(*fixture)
	}{
		"the annotation is added to an applied ApplyOnce source": {staleConfigMap, func(f *fixture) {
			f.desired.Spec.Strategy = addonsv1.ApplyOnce
			f.setManifests(withPruneAnnotation(staleConfigMap, "false"))
		}},
		"the write that removes prune: false fails": {withPruneAnnotation(staleConfigMap, "false"), func(f *fixture) { f.setManifests(staleConfigMap) }},
		"the write that removes prune: true fails":  {prunableClaim, func(f *fixture) { f.setManifests(volumeClaim) }},
		"the annotation is added to the live object": {staleConfigMap, func(f *fixture) {
			f.desired.Spec.Drift = addonsv1.DriftReport
			f.cluster.statesByName["stale"] = live.State{UID: "stale", PruneDisabled: true}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, tc.installed)
			f.failsWrites = true
			tc.setup(f)
			f.record = f.applyWrites().RecordRemovalResults(nil).Summarize().Record
			f.desired.Uninstall = true
			f.g.Expect(f.applyWrites().PlanRemovals(f.peers).Operations).To(ConsistOf(HaveField("Delete", false)))
		})
	}
}

// TestPruneGuards covers the guards that prevent every removal. Without them, staleConfigMap would be deleted.
func TestPruneGuards(t *testing.T) {
	for name, tc := range map[string]struct {
		setup func(*fixture)
		// isStale is false if the object is not even considered stale.
		isStale       bool
		expectedIssue string
	}{
		"a write fails": {isStale: true, setup: func(f *fixture) {
			f.setManifests(withChangedContent(retainedConfigMap))
			f.failsWrites = true
		}},
		"a repair fails": {isStale: true, setup: func(f *fixture) {
			f.desired.Spec.Drift, f.failsWrites = addonsv1.DriftRepair, true
			f.cluster.statesByName["retained"] = live.State{NotFound: true}
		}},
		"a desired kind is not served": {isStale: true, setup: func(f *fixture) {
			f.setManifests(retainedConfigMap, widget)
			f.cluster = newMemoryCluster()
		}},
		"a write is blocked by a dependency": {isStale: true, expectedIssue: "^WaitingForDependency", setup: func(f *fixture) {
			f.setManifests(withChangedContent(retainedConfigMap))
			f.desired.DependencyBlock = &plan.Issue{Reason: addonsv1.WaitingForDependencyReason}
		}},
		"a write conflicts with a peer": {isStale: true, expectedIssue: "^Conflict: .*ResourceSet/b owns", setup: func(f *fixture) {
			f.setManifests(withChangedContent(retainedConfigMap))
			f.addOwner("b", retainedConfigMap)
		}},
		"another source is unusable": {isStale: true, expectedIssue: "^SourceFailed: unreadable", setup: func(f *fixture) {
			f.addSource(render.Source{Ref: render.Ref{Kind: addonsv1.ConfigMapKind, Name: "second"}, Err: errors.New("unreadable")})
		}},
		"rendering fails as a whole": {isStale: true, expectedIssue: "^SourceFailed: invalid", setup: func(f *fixture) {
			f.desired.Content = render.Result{Errs: []error{errors.New("invalid")}}
		}},
		"its source is unusable": {expectedIssue: "^SourceFailed: unreadable", setup: func(f *fixture) {
			source := &f.desired.Content.Sources[0]
			source.Objects, source.Err = nil, errors.New("unreadable")
		}},
		"two sources have differing copies of an object": {expectedIssue: "^SourceFailed", setup: func(f *fixture) {
			f.addSource(f.newSource("second", withChangedContent(retainedConfigMap)))
		}},
		"its source is an applied ApplyOnce source": {setup: func(f *fixture) { f.desired.Spec.Strategy = addonsv1.ApplyOnce }},
		"its source is skipped by a status condition": {setup: func(f *fixture) {
			f.skipSourceByStatus()
		}},
		"it has moved to another source": {setup: func(f *fixture) { f.addSource(f.newSource("second", staleConfigMap)) }},
		"a dependent peer has objects to prune": {isStale: true, expectedIssue: "^Removing: .*ResourceSet/b, which depends", setup: func(f *fixture) {
			peer := f.addPeer("b", []string{otherConfigMap}, nil)
			peer.IsDependent, peer.Prunes = true, true
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newPruneFixture(t, staleConfigMap)
			tc.setup(f)
			phase := f.applyWrites()
			f.g.Expect(phase.CheckPreconditions()).To(BeFalse())
			f.g.Expect(phase.PlanRemovals(f.peers)).To(BeZero())
			summary := phase.RecordRemovalResults(nil).Summarize()
			f.g.Expect(listEntryNames(summary.Record)).To(ConsistOf("retained", "stale"))
			f.g.Expect(summary.HasStaleObjects).To(Equal(tc.isStale))
			f.g.Expect(summary.Issues).To(matchIssue(tc.expectedIssue))
		})
	}
}

func TestRemovalOfStaleObject(t *testing.T) {
	addIncompletePeer := func(f *fixture) { f.addOwner("b", otherConfigMap).Desired.IncompleteReason = "unreadable" }
	for name, tc := range map[string]struct {
		setup func(*fixture)
		// expected is empty if the object must stay in the inventory.
		expected      []string
		expectedIssue string
	}{
		"prune is enabled":  {expected: []string{"delete stale"}, setup: func(*fixture) {}},
		"prune is disabled": {expected: []string{"release stale"}, setup: func(f *fixture) { f.desired.Spec.Prune = false }},
		"uninstall ignores prune and the content": {expected: []string{"delete retained", "delete stale"}, setup: func(f *fixture) {
			f.desired.Spec.Prune, f.desired.Uninstall = false, true
		}},
		"an ApplyOnce source is removed": {expected: []string{"delete retained", "delete stale"}, setup: func(f *fixture) {
			f.desired.Spec.Strategy, f.desired.Content = addonsv1.ApplyOnce, render.Result{}
		}},
		"an ApplyOnce source is applied again": {expected: []string{"delete stale"}, setup: func(f *fixture) {
			f.desired.Spec.Strategy, f.desired.Reapply.Set = addonsv1.ApplyOnce, "1"
		}},
		"a reapply of an ApplyOnce source is pending": {expected: []string{"delete stale"}, setup: func(f *fixture) {
			f.desired.Spec.Strategy, f.record.Sources[0].ApplyPending = addonsv1.ApplyOnce, true
		}},
		"a write of an ApplyOnce source is pending": {expected: []string{"delete stale"}, setup: func(f *fixture) {
			f.desired.Spec.Strategy, f.findEntry("retained").ApplyPending = addonsv1.ApplyOnce, true
		}},
		"a peer has other objects": {expected: []string{"delete stale"}, setup: func(f *fixture) { f.addOwner("b", otherConfigMap) }},
		"a peer owns it":           {expected: []string{"release stale to resourceset.b"}, setup: func(f *fixture) { f.addOwner("b", staleConfigMap) }},
		"a peer owns it and another specifies it": {expected: []string{"release stale to resourceset.c"}, setup: func(f *fixture) {
			f.addPendingOwner("b", staleConfigMap)
			f.addOwner("c", staleConfigMap)
		}},
		"a peer specifies it":                      {setup: func(f *fixture) { f.addPendingOwner("b", staleConfigMap) }},
		"a peer specifies it in a pending rollout": {setup: func(f *fixture) { f.addPendingRolloutOwner("b", staleConfigMap) }},
		"a peer specifies it, and prune is disabled": {setup: func(f *fixture) {
			f.desired.Spec.Prune = false
			f.addPendingOwner("b", staleConfigMap)
		}},
		"a peer specifies it during uninstall": {expected: []string{"delete retained"}, expectedIssue: "^Removing: .*ResourceSet/b to take over", setup: func(f *fixture) {
			f.desired.Uninstall = true
			f.addPendingOwner("b", staleConfigMap)
		}},
		"a peer is incomplete": {expectedIssue: "^Removing: .*ResourceSet/b is known: unreadable", setup: addIncompletePeer},
		"an incomplete peer does not block a release": {expected: []string{"release stale"}, setup: func(f *fixture) {
			f.desired.Spec.Prune = false
			addIncompletePeer(f)
		}},
		"a peer is unresolved": {expectedIssue: "^Removing: .*not resolved", setup: func(f *fixture) { f.addOwner("b", otherConfigMap).Desired = nil }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newPruneFixture(t, staleConfigMap)
			tc.setup(f)
			phase := f.applyWrites()
			f.g.Expect(phase.CheckPreconditions()).To(BeTrue())
			removals := phase.PlanRemovals(f.peers).Operations
			f.g.Expect(describeRemovals(removals)).To(Equal(tc.expected))
			summary := simulateRemovals(phase, removals).Summarize()
			f.g.Expect(summary.Record.Objects).To(HaveLen(len(f.record.Objects) - len(tc.expected)))
			f.g.Expect(summary.Issues).To(matchIssue(tc.expectedIssue))
		})
	}
}

func TestDependentPeer(t *testing.T) {
	installed, afterPrune := []string{otherConfigMap, widget}, []string{otherConfigMap}
	for name, tc := range map[string]struct {
		installed, desired []string
		setup              func(*fixture, *plan.Peer)
		expectedToBlock    bool
	}{
		"it is only pruning":               {installed: installed, desired: afterPrune, expectedToBlock: true},
		"it has nothing to prune":          {installed: installed, desired: installed},
		"it also has an object to create":  {installed: installed, desired: []string{otherConfigMap, childConfigMap}},
		"it also has an object to update":  {installed: installed, desired: []string{withChangedContent(otherConfigMap)}},
		"it retains a cluster-scoped kind": {installed: []string{persistentVolume, widget}, desired: []string{persistentVolume}, expectedToBlock: true},
		"it has an unconfirmed write":      {installed: installed, desired: afterPrune, setup: func(_ *fixture, peer *plan.Peer) { peer.Record.Objects[0].ApplyPending = true }},
		"it does not prune":                {installed: installed, desired: afterPrune, setup: func(_ *fixture, peer *plan.Peer) { peer.Prunes = false }},
		"it is not a dependent":            {installed: installed, desired: afterPrune, setup: func(_ *fixture, peer *plan.Peer) { peer.IsDependent = false }},
		"it waits for a pending owner":     {installed: installed, desired: afterPrune, setup: func(f *fixture, _ *plan.Peer) { f.addPendingOwner("c", widget) }},
		"this set does not prune":          {installed: installed, desired: afterPrune, setup: func(f *fixture, _ *plan.Peer) { f.desired.Spec.Prune = false }},
		"uninstall, it has objects":        {installed: installed, desired: installed, setup: func(f *fixture, _ *plan.Peer) { f.desired.Uninstall = true }, expectedToBlock: true},
		"uninstall, it has no objects":     {setup: func(f *fixture, _ *plan.Peer) { f.desired.Uninstall = true }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newPruneFixture(t, staleConfigMap)
			peer := f.addPeer("b", tc.installed, tc.desired)
			peer.IsDependent, peer.Prunes = true, true
			if tc.setup != nil {
				tc.setup(f, peer)
			}
			f.g.Expect(f.applyWrites().CheckPreconditions()).To(Equal(!tc.expectedToBlock))
		})
	}
}

func TestStaleObjectOfUnservedKind(t *testing.T) {
	t.Run("is dropped from the inventory if the kind no longer exists", func(t *testing.T) {
		f := newPruneFixture(t, widget)
		f.cluster = newMemoryCluster()
		phase := f.applyWrites()
		f.g.Expect(phase.PlanRemovals(f.peers)).To(And(HaveField("Operations", BeEmpty()), HaveField("WaitsForAPIService", false)))
		f.g.Expect(listEntryNames(phase.RecordRemovalResults(nil).Summarize().Record)).To(ConsistOf("retained"))
	})
	t.Run("stays in the inventory while its API group is unavailable", func(t *testing.T) {
		f := newPruneFixture(t, widget, staleConfigMap)
		f.cluster.discovery = live.NewDiscovery(builtInResources, "example.com")
		phase := f.applyWrites()
		removals := phase.PlanRemovals(f.peers)
		f.g.Expect(removals.WaitsForAPIService).To(BeTrue())
		f.g.Expect(describeRemovals(removals.Operations)).To(ConsistOf("delete stale"))
		summary := simulateRemovals(phase, removals.Operations).Summarize()
		f.g.Expect(listEntryNames(summary.Record)).To(ConsistOf("retained", "widget"))
		f.g.Expect(summary.Issues).To(matchIssue("^Removing: .*APIService of example.com"))
	})
	t.Run("is removed at the version that the refreshed discovery serves", func(t *testing.T) {
		f := newPruneFixture(t, widget)
		phase := f.applyWrites()
		resource := newResource("example.com", "Widget", true)
		resource.Version = "v2"
		f.cluster.discovery = newMemoryCluster(resource).discovery
		f.g.Expect(phase.PlanRemovals(f.peers).Operations).To(ConsistOf(HaveField("Resource", resource)))
	})
}

func TestRemovalCarriesInventoryValues(t *testing.T) {
	f := newPruneFixture(t, staleConfigMap, otherConfigMap)
	f.findEntry("other").Created, f.findEntry("other").Sensitive = false, true
	f.g.Expect(f.applyWrites().PlanRemovals(f.peers).Operations).To(ConsistOf(
		And(HaveField("UID", types.UID("stale")), HaveField("Created", true), HaveField("Sensitive", false)),
		And(HaveField("UID", types.UID("other")), HaveField("Created", false), HaveField("Sensitive", true)),
	))
}

func TestFailedRemovalStaysInInventory(t *testing.T) {
	f := newPruneFixture(t, staleConfigMap)
	phase := f.applyWrites()
	f.g.Expect(phase.PlanRemovals(f.peers).Operations).To(HaveLen(1))
	summary := phase.RecordRemovalResults([]changeset.Result{{Err: &changeset.ApplyError{}}}).Summarize()
	f.g.Expect(listEntryNames(summary.Record)).To(ConsistOf("retained", "stale"))
	f.g.Expect(summary.HasStaleObjects).To(BeTrue())
}

func TestRetainedUIDs(t *testing.T) {
	for name, tc := range map[string]struct {
		setup    func(*fixture)
		expected []types.UID
	}{
		"a removed object is excluded":          {func(*fixture) {}, []types.UID{"retained"}},
		"also if a peer has it by the same key": {func(f *fixture) { f.addOwner("b", staleConfigMap) }, []types.UID{"retained"}},
		"this set has its UID by another key":   {func(f *fixture) { f.findEntry("retained").UID = "stale" }, []types.UID{"stale"}},
		"a peer has its UID by another key": {
			func(f *fixture) { f.addOwner("b", otherConfigMap).Record.Objects[0].UID = "stale" }, []types.UID{"retained", "stale"},
		},
		"its removal is postponed": {func(f *fixture) { f.addPendingOwner("b", staleConfigMap) }, []types.UID{"retained", "stale"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newPruneFixture(t, staleConfigMap)
			tc.setup(f)
			f.g.Expect(f.applyWrites().PlanRemovals(f.peers).RetainedUIDs.UnsortedList()).To(ConsistOf(tc.expected))
		})
	}
}

func TestAffectedObjectsAreTheWritesAndTheStaleObjects(t *testing.T) {
	f := newPruneFixture(t, staleConfigMap)
	f.setManifests(retainedConfigMap, otherConfigMap)
	f.g.Expect(f.buildPlan().ListAffectedObjects()).To(And(
		HaveLen(2), HaveKeyWithValue(HaveField("Name", "stale"), BeEmpty()), HaveKeyWithValue(HaveField("Name", "other"), Not(BeEmpty()))))
}
