package rollout_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/rollout"
)

// forEachSeed tests property on simulators of random size and policy. The name of each subtest contains its seed.
func forEachSeed(t *testing.T, property func(*simulator, *rand.Rand)) {
	for seed := range uint64(50) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			sim := newSimulator(t, strings.Split("abcdefghijkl"[:2+random.IntN(11)], "")...)
			sim.input.Policy.MaxUnavailable = new(intstr.Parse(chooseRandom(random, "1", "1", "2", "3", "30%")))
			sim.input.Policy.MinReadySeconds = chooseRandom[int32](random, 0, 30, 900)
			sim.input.Policy.OnFailure = chooseRandom(random, addonsv1.FailureHalt, addonsv1.FailureRollback)
			for _, c := range sim.clusters {
				c.first = random.IntN(5) == 0
			}
			property(sim, random)
		})
	}
}

func chooseRandom[T any](random *rand.Rand, choices ...T) T {
	return choices[random.IntN(len(choices))]
}

// injectRandomEvent simulates one event that can occur at any time.
func (sim *simulator) injectRandomEvent(random *rand.Rand) {
	c := chooseRandom(random, sim.clusters...)
	switch random.IntN(14) {
	case 0:
		c.paused = !c.paused
	case 1:
		c.unreachable = !c.unreachable
	case 2:
		c.unhealthy = !c.unhealthy
	case 3:
		sim.input.Revision = fmt.Sprint(chooseRandom(random, "good", "good", "bad", "slow"), random.Uint32())
	case 4:
		sim.input.Reapply = fmt.Sprint(random.Uint32())
	case 5:
		sim.input.Now = sim.input.Now.Add(time.Duration(random.IntN(1000)) * time.Second)
		sim.input.ResumeTime = sim.input.Now
	case 6:
		sim.clusters = append(sim.clusters, &cluster{name: fmt.Sprint("new", random.Uint32())})
	case 7:
		c.uninstall = c != sim.clusters[0]
	default:
		sim.input.Now = sim.input.Now.Add(chooseRandom(random, time.Second, 20*time.Second, 2*time.Minute))
	}
}

// runRandomEvents repeatedly injects an event, calls Advance and then check, and syncs a random subset of the clusters.
func (sim *simulator) runRandomEvents(random *rand.Rand, check func(before rollout.State)) {
	for range 150 {
		sim.injectRandomEvent(random)
		before := sim.state
		sim.advanceState()
		check(before)
		for _, c := range sim.clusters {
			if random.IntN(3) > 0 {
				sim.syncCluster(c)
			}
		}
	}
}

// isDisrupted reports whether c must be updated or uninstalled, or was healthy and is starting up on the target.
func (sim *simulator) isDisrupted(c *cluster) bool {
	if c.uninstall {
		return sim.state.IsUninstallAdmitted(c.name) && sim.input.Now.Sub(sim.state.Admitted[c.name].Since) < progressDeadline
	}
	starting := c.updated && !c.unhealthy && !c.isUnavailable() && c.revision == sim.state.Target && sim.input.Now.Before(c.changedAt.Add(sim.startupDelay))
	return starting || (c.revision != "" && sim.state.DesiredRevision(c.name, c.revision) != c.revision)
}

func TestAdmissionsNeverExceedBudget(t *testing.T) {
	admissionCount := 0
	forEachSeed(t, func(sim *simulator, random *rand.Rand) {
		sim.runRandomEvents(random, func(before rollout.State) {
			disrupted := slices.DeleteFunc(slices.Clone(sim.clusters), func(c *cluster) bool { return !sim.isDisrupted(c) })
			// An admission carried over from the previous rollout disrupts no additional cluster.
			if slices.ContainsFunc(disrupted, func(c *cluster) bool {
				return before.Admitted[c.name].Since.IsZero() && !c.uninstall && c.revision != sim.state.Target && !sim.state.IsStopped()
			}) {
				admissionCount++
				sim.g.Expect(len(disrupted)).To(BeNumerically("<=", rollout.ComputeBudget(sim.input.Policy, len(sim.clusters))))
			}
		})
	})
	NewWithT(t).Expect(admissionCount).To(BeNumerically(">", 200))
}

func TestBadRevisionNeverBecomesLastGood(t *testing.T) {
	forEachSeed(t, func(sim *simulator, random *rand.Rand) {
		sim.runRandomEvents(random, func(rollout.State) {
			sim.g.Expect(sim.state.LastGood).To(Or(Equal("1"), HavePrefix("good")))
			sim.g.Expect(sim.state.HasRevision(sim.state.LastGood)).To(BeTrue())
		})
	})
}

func TestBadRevisionAffectsAtMostBudget(t *testing.T) {
	forEachSeed(t, func(sim *simulator, random *rand.Rand) {
		for _, c := range sim.clusters[1:] {
			c.paused, c.unreachable, c.unhealthy = random.IntN(5) == 0, random.IntN(5) == 0, random.IntN(5) == 0
		}
		sim.input.Revision = chooseRandom(random, "bad", "slow")
		affected := map[string]bool{}
		for range 100 {
			c := chooseRandom(random, sim.clusters...)
			// Clusters become available again at any time, and the manager restarts.
			c.paused, c.unreachable = false, false
			if random.IntN(10) == 0 {
				sim.input.ResumeTime = sim.input.Now
			}
			sim.advanceState()
			sim.syncCluster(c)
			if c.revision == sim.input.Revision {
				affected[c.name] = true
			}
			sim.input.Now = sim.input.Now.Add(20 * time.Second)
		}
		sim.runFor(day)
		sim.g.Expect(sim.state.IsStopped()).To(BeTrue())
		sim.g.Expect(len(affected)).To(BeNumerically("<=", rollout.ComputeBudget(sim.input.Policy, len(sim.clusters))))
	})
}

func TestRolloutAlwaysTerminates(t *testing.T) {
	forEachSeed(t, func(sim *simulator, random *rand.Rand) {
		sim.runRandomEvents(random, func(rollout.State) {})
		// Verifying a revision requires one healthy, reachable cluster. The others stay as they are.
		sim.clusters = append(sim.clusters, &cluster{name: "healthy", revision: sim.state.LastGood, first: true})
		sim.rollOut("final", 10*day)
		if sim.state.IsStopped() {
			failedCluster := sim.getCluster(strings.Fields(sim.state.Cause)[1])
			sim.g.Expect(failedCluster.unhealthy || failedCluster.unreachable).To(BeTrue(), sim.state.Cause)
			return
		}
		sim.g.Expect(sim.state.Phase).To(Equal(complete))
		sim.g.Expect(sim.state.LastGood).To(Equal("final"))
		sim.g.Expect(slices.DeleteFunc(sim.clusters, (*cluster).isUnavailable)).To(HaveEach(
			WithTransform(func(c *cluster) string { return c.revision }, Equal("final"))))
	})
}
