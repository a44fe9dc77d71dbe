package e2e_test

import (
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
)

// runLabelFlap deselects target while the first write of an ApplyOnce set and of a pruning set is in flight. While it is
// deselected, the object of the former is deleted and that of the latter is removed from its source.
func (m *model) runLabelFlap(target *modelCluster) {
	const roundTrip = 200 * time.Millisecond
	label, onceName, prunedName := m.newRoundName("flap"), m.newRoundName("flap-once"), m.newRoundName("flap-pruned")
	once := m.createSet(&modelSet{name: onceName, label: label, spec: applyOnceSpec, objects: newModelConfigMaps("1", onceName), isTemporary: true})
	pruning := m.createSet(&modelSet{name: prunedName, label: label, spec: setSpec{Prune: true}, objects: newModelConfigMaps("1", prunedName), isTemporary: true})

	m.history.record("set the round trip to %s to %s", target, roundTrip)
	target.link.SetRoundTrip(roundTrip)
	m.waitForWrite(target, onceName, func() { m.setLabels(target, map[string]string{label: "on"}) }, func() {})
	m.setLabels(target, map[string]string{label: ""})
	m.waitForContent(once, target)
	time.Sleep(time.Duration(1+m.random.IntN(3)) * roundTrip)
	target.link.SetRoundTrip(0)

	m.deleteObject(target, once.objects[0])
	m.editSet(pruning, newModelConfigMaps("1", m.newRoundName("flap-retained")))
	m.setLabels(target, map[string]string{label: "on"})
	m.runSteps(3)
}

// waitForWrite calls trigger, and returns when a write of the object called name reaches the link to c. The link calls
// beforeWrite before it handles that write.
func (m *model) waitForWrite(c *modelCluster, name string, trigger, beforeWrite func()) {
	var hasArrived atomic.Bool
	c.faults.onWrite.Store(new(func(writtenName string) {
		if writtenName == name {
			beforeWrite()
			hasArrived.Store(true)
		}
	}))
	defer c.faults.onWrite.Store(nil)
	trigger()
	Eventually(hasArrived.Load).WithPolling(5*time.Millisecond).Should(BeTrue(), "the link to %s has received no write of %s", c, name)
}
