package rollout_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/rollout"
)

const progressDeadline = 600 * time.Second

// cluster is a simulated cluster. A revision named "bad…" fails on it, and one named "slow…" never becomes Ready.
type cluster struct {
	name, revision string
	// input is the applied version of an input whose name varies by cluster, and desiredInput its current one.
	input, desiredInput string
	first, uninstall    bool
	paused, unreachable bool
	// unhealthy prevents it from being Ready on any revision, and uninstallBlocked from being uninstalled.
	unhealthy, uninstallBlocked bool
	// updated is true once it has changed from one revision to another.
	updated   bool
	changedAt time.Time
}

func (c *cluster) isUnavailable() bool { return c.paused || c.unreachable }

// simulator calls Advance as the controllers do, with simulated clusters and a simulated clock (input.Now).
type simulator struct {
	g        *WithT
	input    rollout.Input
	state    rollout.State
	clusters []*cluster
	// startupDelay is how long a cluster takes to become Ready after a change.
	startupDelay time.Duration
	requeueAfter time.Duration
}

// newSimulator returns a simulator whose clusters are all Ready on revision "1".
func newSimulator(t *testing.T, names ...string) *simulator {
	sim := &simulator{g: NewWithT(t), startupDelay: 10 * time.Second, input: rollout.Input{
		Policy:   addonsv1.Rollout{MaxUnavailable: new(intstr.FromInt32(1)), ProgressDeadlineSeconds: int32(progressDeadline / time.Second)},
		Revision: "1", Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
	}}
	for _, name := range names {
		sim.clusters = append(sim.clusters, &cluster{name: name})
	}
	sim.runFor(time.Minute)
	return sim
}

func (sim *simulator) getCluster(name string) *cluster {
	return sim.clusters[slices.IndexFunc(sim.clusters, func(c *cluster) bool { return c.name == name })]
}

func (sim *simulator) buildMember(c *cluster) rollout.Member {
	m := rollout.Member{Name: c.name, First: c.first, Uninstall: c.uninstall, Paused: c.paused, Unreachable: c.unreachable, HealthUnknown: c.paused}
	if !c.uninstall {
		m.Revision, m.FromRollout = c.revision, c.revision != ""
	}
	bad, readyAt := strings.HasPrefix(c.revision, "bad") || strings.HasPrefix(c.input, "bad"), c.changedAt.Add(sim.startupDelay)
	healthy := !c.isUnavailable() && !c.unhealthy && !bad && !strings.HasPrefix(c.revision, "slow") && !sim.input.Now.Before(readyAt)
	current := c.revision == sim.state.DesiredRevision(c.name, c.revision)
	m.Ready, m.Unhealthy, m.Failed = current && healthy, !healthy && !c.paused, current && !c.paused && (bad || c.unreachable)
	m.AwaitsAdmission = current && !c.isUnavailable() && c.input != c.desiredInput
	m.Ready = m.Ready && !m.AwaitsAdmission
	m.ReadySince, m.Message = readyAt, "pods crash"
	return m
}

// advanceState calls Advance once, and round-trips the state through JSON, as a restart would.
func (sim *simulator) advanceState() {
	sim.input.Members = nil
	for _, c := range sim.clusters {
		sim.input.Members = append(sim.input.Members, sim.buildMember(c))
	}
	input := sim.input
	if slices.ContainsFunc(sim.clusters, func(c *cluster) bool { return c.first }) {
		input.Policy.First = &metav1.LabelSelector{}
	}
	next, requeueAfter := rollout.Advance(sim.state, input)
	stored, err := json.Marshal(next)
	sim.g.Expect(err).NotTo(HaveOccurred())
	sim.state, sim.requeueAfter = rollout.State{}, requeueAfter
	sim.g.Expect(json.Unmarshal(stored, &sim.state)).To(Succeed())
}

// syncCluster updates or uninstalls c as the state requires, like the binding controller.
func (sim *simulator) syncCluster(c *cluster) {
	desired := sim.state.DesiredRevision(c.name, c.revision)
	switch {
	case c.isUnavailable():
	case c.uninstall:
		if sim.state.IsUninstallAdmitted(c.name) && !c.uninstallBlocked {
			sim.clusters = slices.DeleteFunc(slices.Clone(sim.clusters), func(other *cluster) bool { return other == c })
		}
	case desired != c.revision:
		c.revision, c.changedAt, c.updated = desired, sim.input.Now, c.revision != ""
	case c.input != c.desiredInput && sim.state.MayUpdateInputs(c.name):
		c.input, c.changedAt = c.desiredInput, sim.input.Now
	}
}

// runFor advances the clock by duration. It calls Advance only when a cluster changes or a requeue is due, so that
// a missing requeue shows as a rollout that makes no progress.
func (sim *simulator) runFor(duration time.Duration) {
	for end := sim.input.Now.Add(duration); ; {
		before := sim.state
		sim.advanceState()
		revisions := sim.formatRevisions()
		for _, c := range sim.clusters {
			sim.syncCluster(c)
		}
		if !before.Equal(&sim.state) || revisions != sim.formatRevisions() {
			continue
		}
		next := end.Add(1)
		if sim.requeueAfter > 0 {
			next = sim.input.Now.Add(sim.requeueAfter)
		}
		for _, c := range sim.clusters {
			if readyAt := c.changedAt.Add(sim.startupDelay); readyAt.After(sim.input.Now) && readyAt.Before(next) {
				next = readyAt
			}
		}
		if next.After(end) {
			sim.input.Now = end
			return
		}
		sim.input.Now = next
	}
}

// rollOut sets the desired revision and runs for duration.
func (sim *simulator) rollOut(revision string, duration time.Duration) {
	sim.input.Revision = revision
	sim.runFor(duration)
}

// editInputs sets the desired input of every cluster and runs for duration.
func (sim *simulator) editInputs(input string, duration time.Duration) {
	for _, c := range sim.clusters {
		c.desiredInput = input
	}
	sim.runFor(duration)
}

// formatRevisions returns the revision of each cluster, with "+" and its input if it has one, separated by spaces.
func (sim *simulator) formatRevisions() string {
	revisions := make([]string, len(sim.clusters))
	for i, c := range sim.clusters {
		revisions[i] = strings.TrimSuffix(c.revision+"+"+c.input, "+")
	}
	return strings.Join(revisions, " ")
}

func (sim *simulator) expectState(phase addonsv1.RolloutPhase, revisions string) {
	sim.g.THelper()
	sim.g.Expect(string(sim.state.ReportedPhase()) + ": " + sim.formatRevisions()).To(Equal(string(phase) + ": " + revisions))
}
