package controllers

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
)

func TestChangeOfTargetInvalidatesWritesAndDeletes(t *testing.T) {
	type target = management.SetCluster
	const selected = management.Selected
	planned := target{Set: newSet("a"), Cluster: newCluster(), Selection: selected}
	for name, c := range map[string]struct {
		latest                      target
		isWriteValid, isDeleteValid bool
	}{
		"no change":            {latest: planned, isWriteValid: true, isDeleteValid: true},
		"status updates":       {latest: target{Set: newSet("a", changeStatus), Cluster: newCluster(changeStatus), Selection: selected}, isWriteValid: true, isDeleteValid: true},
		"other Cluster labels": {latest: target{Set: newSet("a"), Cluster: newCluster(changeLabels), Selection: selected}, isWriteValid: true},
		"another Cluster spec": {latest: target{Set: newSet("a"), Cluster: newCluster(changeSpec), Selection: selected}, isWriteValid: true},
		"other Cluster annotations": {
			latest: target{Set: newSet("a"), Cluster: newCluster(func(o metav1.Object) { o.SetAnnotations(map[string]string{"a": "b"}) }), Selection: selected}, isWriteValid: true,
		},
		"deselection":         {latest: target{Set: newSet("a"), Cluster: newCluster(), Selection: management.Deselected}},
		"a pause":             {latest: target{Set: newSet("a"), Cluster: newCluster(), Selection: selected, PausedMessage: "paused"}},
		"an edited set":       {latest: target{Set: newSet("a", changeSpec), Cluster: newCluster(), Selection: selected}},
		"a recreated set":     {latest: target{Set: newSet("a", changeUID), Cluster: newCluster(), Selection: selected}},
		"a recreated Cluster": {latest: target{Set: newSet("a"), Cluster: newCluster(changeUID), Selection: selected}},
		"a missing set":       {latest: target{Cluster: newCluster()}},
		"a missing Cluster":   {latest: target{Set: newSet("a")}},
	} {
		g := NewWithT(t)
		g.Expect(isWriteStillValid(planned, c.latest)).To(Equal(c.isWriteValid), "a write after %s", name)
		g.Expect(isDeleteStillValid(planned, c.latest, nil, nil)).To(Equal(c.isDeleteValid), "a delete after %s", name)
	}
}

func TestNewOrChangedPeerInvalidatesDeletes(t *testing.T) {
	type sets = []addonsv1.Set
	own := newSet("a")
	target := management.SetCluster{Set: own, Cluster: newCluster(), Selection: management.Deselected}
	for name, c := range map[string]struct {
		latestSets sets
		isValid    bool
	}{
		"no change":        {sets{newSet("b"), own}, true},
		"a status update":  {sets{own, newSet("b", changeStatus)}, true},
		"a removed peer":   {sets{own}, true},
		"a new peer":       {sets{own, newSet("b"), newSet("c")}, false},
		"an edited peer":   {sets{own, newSet("b", changeSpec)}, false},
		"a recreated peer": {sets{own, newSet("b", changeUID)}, false},
		"a paused peer":    {sets{own, newSet("b", markPaused)}, false},
	} {
		NewWithT(t).Expect(isDeleteStillValid(target, target, sets{own, newSet("b")}, c.latestSets)).To(Equal(c.isValid), name)
	}
}
