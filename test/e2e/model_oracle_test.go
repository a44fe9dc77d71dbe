package e2e_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	"k8s.io/apimachinery/pkg/types"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// modelOracle is what the model has concluded from its samples. model.mu guards it.
type modelOracle struct {
	latestSample *modelSample
	// sampleErr is the error of the last attempt to read a sample.
	sampleErr  error
	violations []string
	// falseClaims has the claims that every sample has contradicted since the given time.
	falseClaims   map[falseClaim]falseClaimAge
	isManagerDown bool
	// firstUIDs has the first instance of each object that must be created only once.
	firstUIDs map[modelObjectKey]types.UID
	// counterByRevision maps each revision of the counter set to its value.
	counterByRevision map[string]int
}

type modelObjectKey struct {
	cluster *modelCluster
	name    string
}

func newModelOracle() modelOracle {
	return modelOracle{firstUIDs: map[modelObjectKey]types.UID{}, counterByRevision: map[string]int{}}
}

// addViolation requires m.mu.
func (m *model) addViolation(format string, args ...any) {
	if violation := fmt.Sprintf(format, args...); !slices.Contains(m.oracle.violations, violation) {
		m.oracle.violations = append(m.oracle.violations, violation)
		m.history.record("VIOLATION: %s", violation)
	}
}

func (m *model) failOnViolation() {
	GinkgoHelper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.oracle.violations) > 0 {
		Fail(fmt.Sprintf("Violations in round %d:\n%s", m.roundCount, strings.Join(m.oracle.violations, "\n")))
	}
}

// checkSample checks every invariant against sample. It requires m.mu.
func (m *model) checkSample(sample *modelSample) {
	m.oracle.latestSample = sample
	for c, objects := range sample.objects {
		for name, object := range objects {
			m.recordInstance(c, name, object.GetUID())
		}
	}
	for _, set := range m.sets {
		m.checkDependent(sample, set)
		m.checkRollout(sample, set)
	}
	m.checkCounter(sample)
	m.checkClaims(sample)
}

// recordInstance reports a second instance of an object that must be created only once. It requires m.mu.
func (m *model) recordInstance(c *modelCluster, name string, uid types.UID) {
	for _, set := range m.sets {
		if !slices.ContainsFunc(set.objects, func(object modelObject) bool { return object.name == name && set.createsOnce(object) }) {
			continue
		}
		if firstUID, found := m.oracle.firstUIDs[modelObjectKey{c, name}]; !found {
			m.oracle.firstUIDs[modelObjectKey{c, name}] = uid
		} else if uid != firstUID {
			m.addViolation("created twice: %s of set %s on %s has had the UIDs %s and %s", name, set.name, c, firstUID, uid)
		}
	}
}

// checkDelete reports a delete request for the object called name, unless a set is allowed to send it.
func (m *model) checkDelete(c *modelCluster, name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case name == adoptedObjectName:
		m.addViolation("wrong delete: %s on %s, which no set created", name, c)
	case c.protectedNames.Has(name):
		m.addViolation("wrong delete: %s on %s, which a set has selected at all times since the last convergence", name, c)
	}
	for _, set := range m.sets {
		if !set.isDeleted && set.spec.DeletionPolicy != addonsv1.DeletionDelete && set.hasObject(name) {
			m.addViolation("wrong delete: %s on %s, which is in set %s with deletionPolicy Orphan", name, c, set.name)
		}
	}
}

func (m *model) checkDependent(sample *modelSample, set *modelSet) {
	for c, objects := range sample.objects {
		for _, object := range set.objects {
			if _, exists := objects[object.name]; exists && set.isBlockedByJob(c) {
				m.addViolation("dependent installed: set %s created %s on %s, where the Job %s of its dependency has the outcome %q",
					set.name, object.name, c, set.requiredJob, c.jobOutcomes[set.requiredJob])
			}
		}
	}
}

// checkRollout reports any stopped rollout. Every revision is valid, no Deployment fails during a rollout, and every
// fault ends before the progress deadline.
func (m *model) checkRollout(sample *modelSample, set *modelSet) {
	if live := sample.sets[set.name]; live != nil && live.Status.Rollout != nil {
		if status := live.Status.Rollout; status.Phase == addonsv1.RolloutHalted || status.Phase == addonsv1.RolloutRolledBack {
			m.addViolation("rollout stopped: set %s has a valid revision, but phase %s: %s", set.name, status.Phase, status.Message)
		}
	}
}

// checkCounter allows no delay: if ResourcesApplied is True for a revision, every cluster already has that value or a
// later one, because the sample read the clusters after the set.
func (m *model) checkCounter(sample *modelSample) {
	live := sample.sets[counterSetName]
	if live == nil || live.Status.Revision == "" {
		return
	}
	claimedValue, found := m.oracle.counterByRevision[live.Status.Revision]
	if !found {
		claimedValue = len(m.oracle.counterByRevision)
		m.oracle.counterByRevision[live.Status.Revision] = claimedValue
	}
	if !sample.isTrue(m.sets[counterSetName], addonsv1.ResourcesAppliedCondition) {
		return
	}
	for c, objects := range sample.objects {
		if value, err := strconv.Atoi(objects[counterSetName].value); !c.isRestored && (err != nil || value < claimedValue) {
			m.addViolation("premature status: set %s has ResourcesApplied=True for the value %d, but %s has %q",
				counterSetName, claimedValue, c, objects[counterSetName].value)
		}
	}
}
