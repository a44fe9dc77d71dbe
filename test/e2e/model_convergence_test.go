package e2e_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// maxBackoffDelay is how long the manager may wait before it retries after a fault has ended.
const maxBackoffDelay = 25 * time.Second

// waitUntil waits until check passes for a sample that started after the call. check runs with m.mu held. It fails the
// spec at the first violation. Its timeout is longer than any delay of a claim, so that a false claim is reported as one.
func (m *model) waitUntil(description string, check func(*modelSample) error) {
	GinkgoHelper()
	startTime, timeout := time.Now(), maxBackoffDelay+2**modelLoadAllowance
	if m.oracle.isManagerDown || slices.ContainsFunc(m.clusters, func(c *modelCluster) bool { return c.isImpaired }) {
		timeout += documentedFreezeDelay
	}
	for {
		err := m.checkLatestSample(startTime, check)
		if err != nil && time.Since(startTime) > timeout {
			m.updateState(func() { m.addViolation("no progress: waited %s until %s: %v", timeout, description, err) })
		}
		m.failOnViolation()
		if err == nil {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (m *model) checkLatestSample(notBefore time.Time, check func(*modelSample) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch sample := m.oracle.latestSample; {
	case m.oracle.sampleErr != nil:
		return m.oracle.sampleErr
	case sample == nil || sample.startTime.Before(notBefore):
		return errors.New("there is no new sample")
	default:
		return check(sample)
	}
}

// waitForTrue waits until the condition of set is True.
func (m *model) waitForTrue(set *modelSet, conditionType string) {
	GinkgoHelper()
	m.waitUntil(conditionType+" is True", func(sample *modelSample) error { return sample.checkTrue(set, conditionType) })
}

// waitForContent waits until each of clusters has the objects of set.
func (m *model) waitForContent(set *modelSet, clusters ...*modelCluster) {
	GinkgoHelper()
	m.waitUntil("set "+set.name+" is applied", func(sample *modelSample) error {
		for _, c := range clusters {
			for _, object := range set.objects {
				if difference := m.describeWrongContent(sample, set, c, object); difference != "" {
					return errors.Errorf("%s, and the set has %s", difference, sample.describeCondition(set, addonsv1.ResourcesAppliedCondition))
				}
			}
		}
		return nil
	})
}

// waitForConvergence repairs the sources of the sharing sets, and waits until the manager is idle in the expected state.
// Broken temporary sets stay broken, so it also fails if one of them blocks another set.
func (m *model) waitForConvergence() {
	GinkgoHelper()
	for _, name := range sharingSetNames {
		if set := m.sets[name]; set.defect != "" {
			m.editSet(set, set.objects)
		}
	}
	for isStable := false; !isStable; {
		m.waitUntil("the state converges", m.checkConverged)
		m.fixture.waitUntilIdle()
		m.waitUntil("there is a new sample", func(sample *modelSample) error {
			isStable = m.checkConverged(sample) == nil
			return nil
		})
	}
	m.failOnViolation()
	m.history.record("converged")
	m.updateState(func() {
		maps.DeleteFunc(m.sets, func(_ string, set *modelSet) bool { return set.isTemporary && set.isDeleted })
		for _, set := range m.sets {
			set.isGone = set.isDeleted
		}
		for _, c := range m.clusters {
			c.protectedNames, c.isRestored = sets.KeySet(m.computeDesiredValues(c)), false
		}
	})
}

func (m *model) checkConverged(sample *modelSample) error {
	var errs []error
	for claim := range m.oracle.falseClaims {
		errs = append(errs, errors.New(claim.String()))
	}
	for _, set := range m.listSets() {
		errs = append(errs, m.checkFinalStatus(sample, set))
	}
	for _, c := range m.clusters {
		errs = append(errs, m.checkDesiredObjects(sample, c), m.checkOtherObjects(sample, c))
	}
	return utilerrors.NewAggregate(errs)
}

func (m *model) checkFinalStatus(sample *modelSample, set *modelSet) error {
	applied := sample.findCondition(set, addonsv1.ResourcesAppliedCondition)
	switch {
	case set.isDeleted && sample.sets[set.name] != nil:
		return errors.Errorf("the deleted set %s has %s", set.name, sample.describeCondition(set, addonsv1.ResourcesAppliedCondition))
	case set.isDeleted, set.defect != "", slices.ContainsFunc(m.clusters, set.isBlockedByJob):
		return nil
	case isAppliedOrConflicting(applied) && applied.Status == metav1.ConditionFalse && m.mayConflict(set):
		return nil
	case set.objects[0].kind == "Job":
		return sample.checkTrue(set, addonsv1.ResourcesAppliedCondition)
	}
	if live := sample.sets[set.name]; live != nil && set.spec.Rollout != nil {
		if status := live.Status.Rollout; status == nil || status.LastGood != live.Status.Revision {
			return errors.Errorf("the rollout of set %s is not complete: %+v", set.name, status)
		}
	}
	return sample.checkTrue(set, addonsv1.ReadyCondition)
}

func isAppliedOrConflicting(applied *metav1.Condition) bool {
	return applied != nil && (applied.Status == metav1.ConditionTrue || applied.Reason == addonsv1.ConflictReason)
}

// mayConflict reports whether another set has other content for an object of set, on a cluster that both select.
func (m *model) mayConflict(set *modelSet) bool {
	return slices.ContainsFunc(m.clusters, func(c *modelCluster) bool {
		values := m.computeDesiredValues(c)
		return set.selects(c) && slices.ContainsFunc(set.objects, func(object modelObject) bool { return values[object.name].Len() > 1 })
	})
}

// checkDesiredObjects checks that each desired object on c has the value of one of its sets.
func (m *model) checkDesiredObjects(sample *modelSample, c *modelCluster) error {
	for name, values := range m.computeDesiredValues(c) {
		live, exists := sample.objects[c][name]
		if !values.Has(live.value) && (exists || m.oracle.firstUIDs[modelObjectKey{c, name}] == "") {
			return errors.Errorf("%s on %s has the value %q, expected one of %q", name, c, live.value, sets.List(values))
		}
	}
	return nil
}

// checkOtherObjects checks that c has no managed object outside every inventory, and none that should be deleted.
func (m *model) checkOtherObjects(sample *modelSample, c *modelCluster) error {
	desiredValues, trackedNames := m.computeDesiredValues(c), sets.New[string]()
	for _, binding := range sample.bindings {
		for _, entry := range binding.Spec.Objects {
			if binding.Spec.ClusterName == c.object.Name {
				trackedNames.Insert(entry.Name)
			}
		}
	}
	// A set with a conflict does not prune.
	hasConflict := slices.ContainsFunc(sharedObjectNames, func(name string) bool { return desiredValues[name].Len() > 1 })
	for name, live := range sample.objects[c] {
		description := fmt.Sprintf("%s on %s", name, c)
		switch _, isManaged := live.GetLabels()[addonsv1.ManagedLabel]; {
		case c.restoredUIDs.Has(live.GetUID()):
		case isManaged && !trackedNames.Has(name):
			return errors.Errorf("%s has the managed label, but is in no inventory", description)
		case desiredValues[name] != nil, name == adoptedObjectName, hasConflict && slices.Contains(sharedObjectNames, name):
		default:
			return errors.Errorf("%s is in no set, but is not deleted", description)
		}
	}
	return nil
}
