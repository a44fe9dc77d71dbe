package e2e_test

import (
	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// runBrokenPeers creates sets whose defects must not delay any apply, prune or uninstall of another set. They are
// still broken when the round converges.
func (m *model) runBrokenPeers(*modelCluster) {
	name := m.newRoundName("finished")
	finished := m.createSet(&modelSet{name: name, spec: applyOnceSpec, objects: newModelConfigMaps("1", name), isTemporary: true})
	name = m.newRoundName("rejected")
	m.createBrokenSet(&modelSet{name: name, defect: "the API server rejects its object"}, buildConfigMap(name, "1")+"  invalid key: x\n")
	name = m.newRoundName("waiting")
	m.createBrokenSet(&modelSet{name: name, defect: "its dependency does not exist", spec: setSpec{DependsOn: []addonsv1.Dependency{{Name: "missing"}}}},
		buildConfigMap(name, "1"))

	m.waitForTrue(finished, addonsv1.ReadyCondition)
	m.history.record("delete source %s", finished.name)
	m.updateState(func() { finished.defect = "its source does not exist" })
	m.fixture.deleteSource(finished.name)
	m.startRollout(m.newRoundName("agent-config"))
	m.runSteps(6)
}

// runUnreadablePeer creates a Reconcile set whose source cannot be parsed. That may delay the deletes of other
// sets, but not their writes or a rollout that prunes.
func (m *model) runUnreadablePeer(*modelCluster) {
	peer := m.createBrokenSet(&modelSet{name: m.newRoundName("unreadable"), defect: "its source cannot be parsed"}, "a: [")
	m.startRollout(m.newRoundName("agent-config"))
	m.incrementCounter()
	m.runSteps(4)
	m.waitForContent(m.sets[counterSetName], m.clusters...)
	m.waitForContent(m.sets[agentSetName], m.clusters...)
	m.deleteSet(peer)
}

// createBrokenSet creates a temporary set whose source is text, and waits until it reports its defect.
func (m *model) createBrokenSet(set *modelSet, text string) *modelSet {
	set.isTemporary = true
	m.fixture.applySource(set.name, text)
	m.createSet(set)
	m.waitUntil("set "+set.name+" has a status", func(sample *modelSample) error {
		if sample.findCondition(set, addonsv1.ResourcesAppliedCondition) == nil {
			return errors.New("it has no ResourcesApplied condition")
		}
		return nil
	})
	return set
}
