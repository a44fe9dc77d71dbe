package plan_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// parentCase is a prunable Namespace or CRD, and an object that its deletion cascades to.
type parentCase struct{ parent, parentName, child, childName string }

var parentCases = map[string]parentCase{
	"Namespace": {withPruneAnnotation(parentNamespace, "true"), "parent", childConfigMap, "child"},
	"CRD":       {withPruneAnnotation(widgetCRD, "true"), "widgets.example.com", widget, "widget"},
}

func TestCascadePrevention(t *testing.T) {
	for kind, c := range parentCases {
		for name, tc := range map[string]struct {
			isChildInstalled bool
			setup            func(*fixture)
			expected         string
		}{
			"it has no child":                        {false, func(*fixture) {}, "delete"},
			"the child is deleted too":               {true, func(*fixture) {}, "delete"},
			"a peer has only unrelated objects":      {true, func(f *fixture) { f.addOwner("b", otherConfigMap) }, "delete"},
			"the child is still desired":             {true, func(f *fixture) { f.setManifests(retainedConfigMap, c.child) }, "release"},
			"the child is protected":                 {true, func(f *fixture) { f.findEntry(c.childName).PruneProtected = true }, "release"},
			"the child was adopted":                  {true, func(f *fixture) { f.findEntry(c.childName).Created = false }, "release"},
			"a peer has recorded a child":            {false, func(f *fixture) { f.addPeer("b", []string{c.child}, nil) }, "release"},
			"a peer specifies a child":               {false, func(f *fixture) { f.addPendingOwner("b", c.child) }, "release"},
			"a peer has a child in its next rollout": {false, func(f *fixture) { f.addPendingRolloutOwner("b", c.child) }, "release"},
		} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				stale := []string{c.parent}
				if tc.isChildInstalled {
					stale = append(stale, c.child)
				}
				f := newPruneFixture(t, stale...)
				tc.setup(f)
				f.g.Expect(describeRemovals(f.applyWrites().PlanRemovals(f.peers).Operations)).To(ContainElement(tc.expected + " " + c.parentName))
			})
		}
	}
}

func TestChildrenAreTheRemovalsThatTheParentCascadesTo(t *testing.T) {
	for kind, c := range parentCases {
		t.Run(kind, func(t *testing.T) {
			f := newPruneFixture(t, c.parent, c.child, staleConfigMap)
			removals := f.applyWrites().PlanRemovals(f.peers).Operations
			f.g.Expect(removals).To(HaveLen(3))
			for _, removal := range removals {
				if removal.Key.Name == c.parentName {
					f.g.Expect(removal.Children.UnsortedList()).To(ConsistOf(plan.KeyOf(f.findEntry(c.childName))))
				} else {
					f.g.Expect(removal.Children).To(BeEmpty())
				}
			}
		})
	}
}

func TestOrphanedChildProtectsItsParentInLaterPlans(t *testing.T) {
	for kind, c := range parentCases {
		for childAction, expected := range map[changeset.Action]string{changeset.Deleted: "delete", changeset.Released: "release", changeset.Unchanged: "release"} {
			t.Run(kind+"/"+string(childAction), func(t *testing.T) {
				f := newPruneFixture(t, c.parent, c.child)
				f.setManifests(retainedConfigMap, c.parent)
				phase := f.applyWrites()
				f.g.Expect(describeRemovals(phase.PlanRemovals(f.peers).Operations)).To(ConsistOf("delete " + c.childName))
				f.record = phase.RecordRemovalResults([]changeset.Result{{Action: childAction}}).Summarize().Record
				f.g.Expect(f.findEntry(c.parentName).ContainsRetainedObjects).To(Equal(expected == "release"))

				f.desired.Uninstall = true
				f.g.Expect(describeRemovals(f.applyWrites().PlanRemovals(f.peers).Operations)).To(ConsistOf(expected+" "+c.parentName, "delete retained"))
			})
		}
	}
}

func TestNamespaceCascadeDependsOnTheScopeOfTheKind(t *testing.T) {
	namespace := parentCases["Namespace"].parent
	t.Run("an unserved kind may be namespaced", func(t *testing.T) {
		f := newPruneFixture(t, namespace, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: child, namespace: parent}}`)
		f.cluster.discovery = live.NewDiscovery(builtInResources, "example.com")
		f.g.Expect(describeRemovals(f.applyWrites().PlanRemovals(f.peers).Operations)).To(ConsistOf("release parent"))
	})
	t.Run("the namespace of a cluster-scoped object is ignored", func(t *testing.T) {
		f := newPruneFixture(t, namespace)
		f.addPendingOwner("b", `{apiVersion: v1, kind: PersistentVolume, metadata: {name: volume, namespace: parent}}`)
		f.g.Expect(describeRemovals(f.applyWrites().PlanRemovals(f.peers).Operations)).To(ConsistOf("delete parent"))
	})
}

func TestLaterRemovalDoesNotClearContainsRetainedObjects(t *testing.T) {
	f := newPruneFixture(t, parentNamespace, staleConfigMap)
	f.setManifests(retainedConfigMap, parentNamespace)
	f.desired.Spec.Prune, f.findEntry("parent").ContainsRetainedObjects = false, true
	phase := f.applyWrites()
	f.record = simulateRemovals(phase, phase.PlanRemovals(f.peers).Operations).Summarize().Record
	f.g.Expect(listEntryNames(f.record)).To(ConsistOf("parent", "retained"))
	f.g.Expect(f.findEntry("parent").ContainsRetainedObjects).To(BeTrue())
}
