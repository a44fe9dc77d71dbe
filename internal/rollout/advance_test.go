package rollout_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/rollout"
)

const (
	progressing = addonsv1.RolloutProgressing
	complete    = addonsv1.RolloutComplete
	halted      = addonsv1.RolloutHalted
	rolledBack  = addonsv1.RolloutRolledBack

	day = 24 * time.Hour
)

func TestComputeBudget(t *testing.T) {
	for _, tc := range []struct {
		maxUnavailable         string
		clusterCount, expected int
	}{{"1", 10, 1}, {"3", 2, 3}, {"10%", 9, 1}, {"10%", 29, 2}, {"100%", 7, 7}, {"50%", 0, 1}} {
		policy := addonsv1.Rollout{MaxUnavailable: new(intstr.Parse(tc.maxUnavailable))}
		NewWithT(t).Expect(rollout.ComputeBudget(policy, tc.clusterCount)).To(Equal(tc.expected), "%s of %d", tc.maxUnavailable, tc.clusterCount)
	}
}

func TestResolveUndo(t *testing.T) {
	state := &rollout.State{History: []rollout.Revision{{Name: "1"}, {Name: "2"}}}
	for undo, expected := range map[string]string{"": "2", "2:1": "1", "3:1": "2", "2:unknown": "2", "2": "2", ":1": "2"} {
		NewWithT(t).Expect(state.ResolveUndo("2", undo)).To(Equal(expected), undo)
	}
}

// scenarios each start with clusters a, b and c Ready on revision 1, and a budget of 1.
var scenarios = map[string]func(*simulator){
	"each cluster stays Ready for minReadySeconds before the next is admitted": func(sim *simulator) {
		sim.input.Policy.MinReadySeconds = 60
		sim.rollOut("2", 69*time.Second)
		sim.expectState(progressing, "2 1 1")
		sim.runFor(time.Second)
		sim.expectState(progressing, "2 2 1")
	},
	"an exceeded progress deadline halts the rollout": func(sim *simulator) {
		sim.rollOut("slow", progressDeadline-time.Second)
		sim.expectState(progressing, "slow 1 1")
		sim.runFor(time.Second)
		sim.expectState(halted, "slow 1 1")
		sim.g.Expect(sim.state.Cause).To(Equal("cluster a was not Ready within 10m0s: pods crash"))
	},
	"the failed cluster gets the fix first": func(sim *simulator) {
		sim.getCluster("c").first = true
		sim.rollOut("bad", day)
		sim.getCluster("c").first = false
		sim.rollOut("2", time.Second)
		sim.expectState(progressing, "1 1 2")
	},
	"a rollback includes verified clusters": func(sim *simulator) {
		sim.input.Policy.OnFailure = addonsv1.FailureRollback
		sim.rollOut("2", 11*time.Second)
		sim.getCluster("b").unhealthy = true
		sim.runFor(day)
		sim.expectState(rolledBack, "1 1 1")
	},
	"regressions do not increase the budget of the next rollout": func(sim *simulator) {
		sim.rollOut("2", 21*time.Second)
		sim.getCluster("a").unhealthy, sim.getCluster("b").unhealthy = true, true
		sim.runFor(time.Second)
		sim.rollOut("bad", day)
		sim.expectState(halted, "bad 2 2")
	},
	"a revision that was Ready everywhere becomes LastGood even if the next one follows immediately": func(sim *simulator) {
		sim.rollOut("2", 29*time.Second)
		sim.input.Now = sim.input.Now.Add(time.Second)
		sim.rollOut("bad", day)
		sim.g.Expect(sim.state.LastGood).To(Equal("2"))
	},
	"an unavailable canary blocks the other clusters until it has passed": func(sim *simulator) {
		sim.getCluster("c").first, sim.getCluster("c").paused = true, true
		sim.rollOut("2", day)
		sim.expectState(progressing, "1 1 1")
		sim.getCluster("c").paused = false
		sim.runFor(day)
		sim.expectState(complete, "2 2 2")
	},
	"an unavailable canary is skipped once another has passed": func(sim *simulator) {
		sim.getCluster("b").first, sim.getCluster("c").first, sim.getCluster("c").paused = true, true, true
		sim.rollOut("2", day)
		sim.expectState(complete, "2 2 1")
	},
	"a canary selector that matches nothing holds the rollout": func(sim *simulator) {
		sim.input.Policy.First = &metav1.LabelSelector{}
		sim.rollOut("2", day)
		sim.expectState(progressing, "1 1 1")
	},
	"a canary that has passed still counts after it loses its label": func(sim *simulator) {
		sim.input.Policy.First, sim.getCluster("c").first = &metav1.LabelSelector{}, true
		sim.rollOut("2", 11*time.Second)
		sim.getCluster("c").first = false
		sim.runFor(day)
		sim.expectState(complete, "2 2 2")
	},
	"a cluster that has the target already can pass as a canary": func(sim *simulator) {
		sim.rollOut("2", 11*time.Second)
		sim.getCluster("a").paused, sim.input.Policy.First = true, &metav1.LabelSelector{}
		sim.rollOut("3", time.Second)
		sim.getCluster("a").paused = false
		sim.input.Revision, sim.getCluster("a").first = "2", true
		sim.runFor(day)
		sim.expectState(complete, "2 2 2")
	},
	"a cluster in mid-update waits for the canary of the next revision": func(sim *simulator) {
		sim.getCluster("c").first = true
		sim.rollOut("2", 11*time.Second)
		sim.rollOut("3", time.Second)
		sim.expectState(progressing, "2 1 3")
	},
	"an uninstall and an input update share the budget": func(sim *simulator) {
		sim.getCluster("a").uninstall, sim.getCluster("a").uninstallBlocked = true, true
		sim.runFor(time.Second)
		sim.editInputs("x", time.Second)
		sim.expectState(complete, "1 1 1")
	},
	"input updates keep to the budget, canaries first": func(sim *simulator) {
		sim.getCluster("c").first = true
		sim.editInputs("x", time.Second)
		sim.expectState(progressing, "1 1 1+x")
		sim.runFor(10 * time.Second)
		sim.expectState(progressing, "1+x 1 1+x")
		sim.runFor(day)
		sim.expectState(complete, "1+x 1+x 1+x")
	},
	"a failed input update halts the others until it is fixed, and is not rolled back": func(sim *simulator) {
		sim.input.Policy.OnFailure, sim.input.Policy.MaxUnavailable = addonsv1.FailureRollback, new(intstr.FromInt32(2))
		sim.getCluster("a").first = true
		sim.editInputs("bad", day)
		sim.expectState(halted, "1+bad 1 1")
		sim.editInputs("x", time.Second)
		sim.expectState(halted, "1+x 1 1")
		sim.runFor(day)
		sim.expectState(complete, "1+x 1+x 1+x")
	},
	"input updates go on while a revision is halted": func(sim *simulator) {
		sim.rollOut("bad", day)
		sim.editInputs("x", day)
		sim.expectState(halted, "bad+x 1+x 1+x")
	},
	"a cluster that was unhealthy gets its input update last, and halts nothing": func(sim *simulator) {
		sim.getCluster("a").unhealthy = true
		sim.editInputs("x", time.Second)
		sim.expectState(progressing, "1 1+x 1")
		sim.runFor(day)
		sim.expectState(complete, "1+x 1+x 1+x")
	},
	"no revision is verified while every cluster is unavailable": func(sim *simulator) {
		for _, c := range sim.clusters {
			c.unreachable = true
		}
		sim.rollOut("bad", day)
		sim.g.Expect(sim.state.LastGood).To(Equal("1"))
		for _, c := range sim.clusters {
			c.unreachable = false
		}
		sim.runFor(day)
		sim.expectState(halted, "bad 1 1")
	},
	"a cluster that becomes available again can halt a complete rollout": func(sim *simulator) {
		sim.getCluster("a").paused, sim.getCluster("b").paused = true, true
		sim.rollOut("2", day)
		sim.expectState(complete, "1 1 2")
		sim.getCluster("a").paused, sim.getCluster("b").paused = false, false
		sim.runFor(time.Second)
		sim.getCluster("a").unhealthy = true
		sim.runFor(day)
		sim.expectState(halted, "2 1 2")
	},
	"a cluster that is paused while admitted uses the budget until the deadline": func(sim *simulator) {
		sim.rollOut("2", time.Second)
		sim.getCluster("a").paused = true
		sim.runFor(progressDeadline - 2*time.Second)
		sim.expectState(progressing, "2 1 1")
		sim.runFor(day)
		sim.expectState(complete, "2 2 2")
	},
	"unhealthy clusters wait for the result of the healthy ones, regardless of the budget": func(sim *simulator) {
		sim.input.Policy.MaxUnavailable = new(intstr.FromInt32(3))
		sim.getCluster("a").unhealthy = true
		sim.rollOut("slow", day)
		sim.expectState(halted, "1 slow slow")
	},
	"an unhealthy canary halts the rollout, and a resumed one waits until it has passed": func(sim *simulator) {
		sim.getCluster("b").first, sim.getCluster("b").unhealthy = true, true
		sim.rollOut("2", day)
		sim.expectState(halted, "1 2 1")
		sim.input.Reapply = "1"
		sim.runFor(day)
		sim.expectState(progressing, "1 2 1")
		sim.getCluster("b").unhealthy = false
		sim.runFor(day)
		sim.expectState(complete, "2 2 2")
	},
	"a reapply halts again if the cause remains": func(sim *simulator) {
		sim.rollOut("bad", day)
		sim.input.Reapply = "1"
		sim.runFor(day)
		sim.expectState(halted, "bad 1 1")
	},
	"stale status does not exceed the deadline after a restart": func(sim *simulator) {
		sim.rollOut("2", time.Second)
		sim.input.Now = sim.input.Now.Add(day)
		sim.input.ResumeTime, sim.getCluster("a").changedAt = sim.input.Now, sim.input.Now
		sim.runFor(day)
		sim.expectState(complete, "2 2 2")
	},
	"stale status does not verify a cluster after a restart": func(sim *simulator) {
		sim.input.Policy.MinReadySeconds = 60
		sim.rollOut("2", 11*time.Second)
		sim.input.Now = sim.input.Now.Add(day)
		sim.input.ResumeTime = sim.input.Now
		sim.runFor(time.Second)
		sim.getCluster("a").unhealthy = true
		sim.runFor(day)
		sim.expectState(halted, "2 1 1")
	},
	"a state that is restored before its clusters keeps its admissions": func(sim *simulator) {
		sim.rollOut("slow", time.Second)
		clusters := sim.clusters
		sim.clusters, sim.input.ResumeTime = nil, sim.input.Now
		sim.runFor(10 * time.Second)
		sim.clusters = clusters
		sim.runFor(day)
		sim.expectState(halted, "slow 1 1")
	},
	"a deleted cluster releases its admission": func(sim *simulator) {
		sim.rollOut("2", time.Second)
		sim.clusters = sim.clusters[1:]
		sim.runFor(day)
		sim.expectState(complete, "2 2")
	},
	"with a lost history, no cluster is updated until the content changes": func(sim *simulator) {
		sim.state = rollout.State{}
		sim.rollOut("2", day)
		sim.g.Expect(sim.formatRevisions()).To(Equal("1 1 1"))
		sim.rollOut("3", day)
		sim.expectState(complete, "3 3 3")
	},
	"a blocked uninstall blocks other uninstalls indefinitely, and updates until the deadline": func(sim *simulator) {
		sim.getCluster("a").uninstall, sim.getCluster("a").uninstallBlocked, sim.getCluster("b").uninstall = true, true, true
		sim.rollOut("2", progressDeadline-time.Second)
		sim.expectState(progressing, "1 1 1")
		sim.runFor(day)
		sim.expectState(complete, "1 1 2")
	},
	"an uninstall whose cluster becomes unreachable blocks others until the deadline": func(sim *simulator) {
		sim.getCluster("a").uninstall, sim.getCluster("a").uninstallBlocked, sim.getCluster("b").uninstall = true, true, true
		sim.runFor(time.Second)
		sim.getCluster("a").unreachable = true
		sim.runFor(progressDeadline - 2*time.Second)
		sim.g.Expect(sim.clusters).To(HaveLen(3))
		sim.runFor(time.Second)
		sim.g.Expect(sim.clusters).To(HaveLen(2))
	},
	"the history keeps ten revisions, and older ones that are in use": func(sim *simulator) {
		sim.getCluster("c").paused = true
		sim.rollOut("2", day)
		for i := range 20 {
			sim.rollOut(fmt.Sprint("bad", i), day)
		}
		sim.g.Expect(sim.state.History).To(HaveLen(12))
		sim.g.Expect(sim.state.History[:3]).To(HaveExactElements(HaveField("Name", "1"), HaveField("Name", "2"), HaveField("Name", "bad10")))
	},
}

func TestAdvance(t *testing.T) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) { scenario(newSimulator(t, "a", "b", "c")) })
	}
}
