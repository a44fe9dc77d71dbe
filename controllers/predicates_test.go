package controllers

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/event"
)

func TestClusterPredicate(t *testing.T) {
	pausedInSpec, initializedInStatus, initializedInCondition := newCluster(), newCluster(), newCluster()
	pausedInSpec.Spec.Paused = new(true)
	initializedInStatus.Status.Initialization.ControlPlaneInitialized = new(true)
	initializedInCondition.Status.Conditions = []metav1.Condition{{Type: clusterv1.ClusterControlPlaneInitializedCondition, Status: metav1.ConditionTrue}}
	for name, c := range map[string]struct {
		changed  *clusterv1.Cluster
		expected bool
	}{
		"an unrelated status field":             {newCluster(changeStatus), false},
		"an unrelated spec field":               {newCluster(changeSpec), false},
		"an unrelated annotation":               {newCluster(addUnrelatedAnnotation), false},
		"the UID":                               {newCluster(changeUID), true},
		"the labels":                            {newCluster(changeLabels), true},
		"the deletion timestamp":                {newCluster(markDeleted), true},
		"the paused annotation":                 {newCluster(markPaused), true},
		"the move annotation":                   {newCluster(markMoved), true},
		"spec.paused":                           {pausedInSpec, true},
		"status.initialization":                 {initializedInStatus, true},
		"the ControlPlaneInitialized condition": {initializedInCondition, true},
	} {
		g, predicate := NewWithT(t), newChangedPredicate(hasClusterChanged)
		g.Expect(predicate.Update(event.UpdateEvent{ObjectOld: newCluster(), ObjectNew: c.changed})).To(Equal(c.expected), name)
		g.Expect(predicate.Update(event.UpdateEvent{ObjectOld: c.changed, ObjectNew: newCluster()})).To(Equal(c.expected), "%s, reverted", name)
		g.Expect(predicate.Update(event.UpdateEvent{ObjectOld: c.changed, ObjectNew: c.changed.DeepCopy()})).To(BeFalse(), "%s, unchanged", name)
	}
}

func TestSetPredicatesIgnoreOnlyStatusUpdates(t *testing.T) {
	for name, c := range map[string]struct {
		change                        metadataChange
		hasChanged, mayReleaseSources bool
	}{
		"the status":          {changeStatus, false, false},
		"the UID":             {changeUID, true, true},
		"the spec":            {changeSpec, true, true},
		"the finalizers":      {addFinalizer, true, true},
		"the labels":          {changeLabels, true, true},
		"an annotation":       {addUnrelatedAnnotation, true, true},
		"the move annotation": {markMoved, true, false},
	} {
		g, update := NewWithT(t), event.UpdateEvent{ObjectOld: newSet("a"), ObjectNew: newSet("a", c.change)}
		g.Expect(newChangedPredicate(hasSetChanged).Update(update)).To(Equal(c.hasChanged), name)
		g.Expect(mayReleaseSources().Update(update)).To(Equal(c.mayReleaseSources), name)
	}
}

func TestChangedPredicateAcceptsDeletionsAndLaterCreations(t *testing.T) {
	g, predicate := NewWithT(t), newChangedPredicate(hasSetChanged)
	g.Expect(predicate.Create(event.CreateEvent{Object: newSet("a"), IsInInitialList: true})).To(BeFalse())
	g.Expect(predicate.Create(event.CreateEvent{Object: newSet("a")})).To(BeTrue())
	g.Expect(predicate.Delete(event.DeleteEvent{Object: newSet("a")})).To(BeTrue())
}

func TestCreationAndMoveOfSetReleaseNoSources(t *testing.T) {
	g, predicate := NewWithT(t), mayReleaseSources()
	g.Expect(predicate.Create(event.CreateEvent{Object: newSet("a")})).To(BeFalse())
	g.Expect(predicate.Delete(event.DeleteEvent{Object: newSet("a", markMoved)})).To(BeFalse())
	g.Expect(predicate.Delete(event.DeleteEvent{Object: newSet("a")})).To(BeTrue())
}
