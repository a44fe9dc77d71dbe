package e2e_test

import (
	"slices"

	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// runFailedJob creates a set with a Job and a set that depends on it. The Job fails on target, completes on the other
// clusters, and is then deleted as the TTL controller would delete it.
func (m *model) runFailedJob(target *modelCluster) {
	job := modelObject{"Job", m.newRoundName("job"), "setup"}
	dependency := m.createSet(&modelSet{name: job.name, objects: []modelObject{job}, isTemporary: true,
		spec: setSpec{Strategy: pickRandom(m.random, []addonsv1.Strategy{addonsv1.ApplyOnce, addonsv1.Reconcile})}})
	name := m.newRoundName("dependent")
	dependent := m.createSet(&modelSet{name: name, objects: newModelConfigMaps("1", name), requiredJob: job.name, isTemporary: true,
		spec: setSpec{DependsOn: []addonsv1.Dependency{{Name: dependency.testSet.object.Name}}}})
	m.runSteps(3)
	m.waitForTrue(dependency, addonsv1.ResourcesAppliedCondition)

	others := slices.DeleteFunc(slices.Clone(m.clusters), func(c *modelCluster) bool { return c == target })
	for _, c := range others {
		m.finishJob(c, job.name, modelJobComplete)
	}
	m.waitForContent(dependent, others...)
	isUnobserved := m.random.IntN(3) == 0
	if isUnobserved {
		m.impairCluster(target, "disconnect")
		target.link.Disconnect()
	}
	m.finishJob(target, job.name, modelJobFailed)
	m.runSteps(2)
	for _, c := range m.clusters {
		m.deleteObject(c, job)
	}
	if isUnobserved {
		m.recoverCluster(target)
	}
	m.restartManager()
}

// runWorkloadOutage makes the Deployment on target unavailable, outside a rollout.
func (m *model) runWorkloadOutage(target *modelCluster) {
	m.setOutage(target, true)
	m.runSteps(6)
	m.waitForOutageStatus(target)
	m.setOutage(target, false)
}

// waitForOutageStatus waits until the agent set claims no health. The oracle limits how long that may take.
func (m *model) waitForOutageStatus(target *modelCluster) {
	m.waitUntil("the status reflects the outage", func(sample *modelSample) error {
		agent := m.sets[agentSetName]
		if sample.objects[target][agentSetName].isHealthy || sample.isTrue(agent, addonsv1.ReadyCondition) || sample.isTrue(agent, addonsv1.HealthyCondition) {
			return errors.Errorf("set %s has %s", agent.name, sample.describeCondition(agent, addonsv1.ReadyCondition))
		}
		return nil
	})
}
