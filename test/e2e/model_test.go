package e2e_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var (
	modelSeed      = flag.Uint64("model.seed", 1, "The model test starts with this seed.")
	modelRuns      = flag.Uint64("model.runs", 1, "The model test runs this many seeds.")
	modelCycles    = flag.Int("model.cycles", 1, "The model test runs each scenario this many times for each seed.")
	modelScenarios = flag.String("model.scenarios", "", "The model and soak tests run only the scenarios that match this regular expression.")
)

// model runs seeded operations against the manager. It derives the expected state from those operations alone, and
// compares it with what the API servers return, so the model*_test.go files must not import the product's internal packages.
//
// The seed determines the operations. It does not determine their timing, or which request gets a random fault.
type model struct {
	fixture *fixture
	random  *rand.Rand
	history modelHistory
	// isSoak enables the scenarios and durations that are too slow for the regular suite.
	isSoak bool
	// disableRestarts makes restartManager do nothing.
	disableRestarts bool
	// injectFaults enables the random request faults on all clusters.
	injectFaults atomic.Bool
	roundCount   int
	// scenarioQueue has the scenarios that remain in the current cycle.
	scenarioQueue []modelScenario

	// mu guards the following fields and the values that they point to. Only the spec's goroutine changes the expected
	// state, so it reads that without mu.
	mu       sync.Mutex
	clusters []*modelCluster
	sets     map[string]*modelSet
	oracle   modelOracle
}

var _ = Describe("Under random edits, label changes, deletes, request failures and restarts", func() {
	for seed := *modelSeed; seed < *modelSeed+*modelRuns; seed++ {
		It(fmt.Sprintf("the manager converges, reports true status and violates no invariant, for seed %d", seed), func() {
			m := newModel(seed, apiOnlyServer1, apiOnlyServer2)
			for range *modelCycles * len(m.listScenarios()) {
				m.runRound()
			}
		})
	}
})

// newModel creates a cluster on each of servers and the permanent sets, and starts the sampler.
func newModel(seed uint64, servers ...*framework.Server) *model {
	m := &model{fixture: newFixture(), random: rand.New(rand.NewPCG(seed, 0)), sets: map[string]*modelSet{}, oracle: newModelOracle()}
	m.history.reportOnFailure(seed)
	for i, server := range servers {
		c := newModelCluster(m.fixture.createCluster(fmt.Sprint("c", i), server), rand.New(rand.NewPCG(seed, uint64(i+1))))
		c.applyManifests(buildConfigMap(adoptedObjectName, "external"))
		c.link.SetHook(m.newHook(c))
		m.clusters = append(m.clusters, c)
	}
	m.startSampler()

	once := m.createSet(&modelSet{name: "once", label: "addons", spec: applyOnceSpec, objects: newModelConfigMaps("1", "once")})
	m.createSet(&modelSet{name: counterSetName, objects: newModelConfigMaps("0", counterSetName)})
	m.createSet(&modelSet{name: agentSetName, objects: newAgentObjects("0", "agent-config"),
		spec: setSpec{Prune: true, Rollout: &addonsv1.Rollout{OnFailure: addonsv1.FailureRollback}}})
	for _, name := range sharingSetNames {
		m.createSet(&modelSet{name: name, label: name, spec: pruneAndDeleteSpec, objects: m.pickSharedObjects()})
	}
	m.waitForConvergence()
	for _, c := range m.clusters {
		m.deleteObject(c, once.objects[0])
		m.relabelCluster(c, pickRandom(m.random, sharingSetNames))
	}
	return m
}

// listScenarios returns the scenarios that this test runs. -model.scenarios can also select those of the soak test.
func (m *model) listScenarios() []modelScenario {
	pattern := must(regexp.Compile(*modelScenarios))
	scenarios := slices.DeleteFunc(listModelScenarios(), func(s modelScenario) bool {
		return !pattern.MatchString(s.name) || (s.isSoakOnly && !m.isSoak && *modelScenarios == "")
	})
	Expect(scenarios).NotTo(BeEmpty(), "no scenario matches -model.scenarios=%s", pattern)
	return scenarios
}

// runRound runs the next scenario on a random cluster, and waits for convergence. Each cycle of rounds has every
// scenario once, in random order.
func (m *model) runRound() {
	if len(m.scenarioQueue) == 0 {
		m.scenarioQueue = m.listScenarios()
	}
	index, target := m.random.IntN(len(m.scenarioQueue)), pickRandom(m.random, m.clusters)
	scenario := m.scenarioQueue[index]
	m.scenarioQueue = slices.Delete(m.scenarioQueue, index, index+1)
	m.roundCount++
	m.history.record("round %d: scenario %s on %s", m.roundCount, scenario.name, target)
	scenario.run(m, target)
	m.waitForConvergence()
	m.deleteRandomBinding()
	m.deleteTemporarySets()
}

func pickRandom[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }
