package e2e_test

import (
	"strconv"
	"time"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// runSteps runs random steps with random request faults. The soak test runs up to three times stepCount.
func (m *model) runSteps(stepCount int) {
	if m.isSoak {
		stepCount += m.random.IntN(2*stepCount + 1)
	}
	m.injectFaults.Store(true)
	defer m.injectFaults.Store(false)
	for range stepCount {
		m.runRandomStep()
		time.Sleep(time.Duration(m.random.IntN(120)) * time.Millisecond)
		m.failOnViolation()
	}
}

func (m *model) runRandomStep() {
	set, c := m.sets[pickRandom(m.random, sharingSetNames)], pickRandom(m.random, m.clusters)
	switch roll := m.random.IntN(22); {
	case roll < 6:
		m.editSet(set, m.pickSharedObjects())
	case roll < 12:
		m.relabelCluster(c, set.name)
	case roll < 14:
		m.createOrDeleteSet(set)
	case roll < 16:
		m.breakSource(set, pickRandom(m.random, []string{"", "a: ["}))
	case roll < 19:
		m.deleteObject(c, modelObject{name: pickRandom(m.random, sharedObjectNames[1:])})
	case roll < 21:
		m.incrementCounter()
	default:
		m.restartManager()
	}
}

func (m *model) pickSharedObjects() (objects []modelObject) {
	for _, index := range m.random.Perm(len(sharedObjectNames))[:1+m.random.IntN(3)] {
		objects = append(objects, newModelConfigMaps(pickRandom(m.random, []string{"x", "x", "x", "y"}), sharedObjectNames[index])...)
	}
	return objects
}

// relabelCluster adds or removes label, and the label of the permanent ApplyOnce set.
func (m *model) relabelCluster(c *modelCluster, label string) {
	m.setLabels(c, map[string]string{
		label:    pickRandom(m.random, []string{"on", "on", ""}),
		"addons": pickRandom(m.random, []string{"on", "on", "on", ""}),
	})
}

// createOrDeleteSet does nothing between a delete and the following convergence, so that it does not depend on timing.
func (m *model) createOrDeleteSet(set *modelSet) {
	switch {
	case set.isGone:
		m.createSet(&modelSet{name: set.name, label: set.label, spec: set.spec, objects: set.objects, defect: set.defect})
	case !set.isDeleted:
		m.deleteSet(set)
	}
}

// incrementCounter first waits until the sampler has seen the revision of the current value, so that a new revision
// always belongs to the latest value.
func (m *model) incrementCounter() {
	set := m.sets[counterSetName]
	value := must(strconv.Atoi(set.objects[0].value)) + 1
	m.waitUntil("the counter set has a revision for each value", func(*modelSample) error {
		if count := len(m.oracle.counterByRevision); count != value {
			return errors.Errorf("it has had %d revisions for %d values", count, value)
		}
		return nil
	})
	m.editSet(set, newModelConfigMaps(strconv.Itoa(value), counterSetName))
}

// deleteRandomBinding deletes a binding, as a partial restore would, and waits until it is re-created.
func (m *model) deleteRandomBinding() {
	set, c := m.sets[pickRandom(m.random, sharingSetNames)], pickRandom(m.random, m.clusters)
	if !set.selects(c) {
		return
	}
	m.history.record("delete the binding of %s to %s", set.name, c)
	binding := set.testSet.getBinding(c.testCluster)
	Expect(binding).NotTo(BeNil(), "set %s has no binding to %s", set.name, c)
	Expect(management.Client.Delete(ctx, binding)).To(Succeed())
	m.waitUntil("the binding is re-created", func(sample *modelSample) error {
		if latest := sample.findBinding(set, c); latest == nil || latest.UID == binding.UID ||
			!isAppliedOrConflicting(meta.FindStatusCondition(latest.Status.Conditions, addonsv1.ResourcesAppliedCondition)) {
			return errors.Errorf("the binding of %s to %s is missing or not applied", set.name, c)
		}
		return nil
	})
}
