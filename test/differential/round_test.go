package differential_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

const (
	builtInCount       = 70
	customTypeCount    = 2
	resourcesPerCustom = 12
)

// round is a batch of independent histories that share a set. It depends only on the seed, its number and the corpus.
type round struct {
	number          int
	set, earlierSet *testSet
	customTypes     []*customType
	// histories has those of the CRDs first.
	histories []*history
	// failures are those that belong to no single history.
	failures []failure
}

func newRound(number int) *round {
	adoption := addonsv1.AdoptionShare
	if number%3 == 0 {
		adoption = addonsv1.AdoptionOwn
	}
	return &round{
		number:     number,
		set:        newTestSet(fmt.Sprintf("round%d-set", number), adoption),
		earlierSet: newTestSet(fmt.Sprintf("round%d-earlier", number), addonsv1.AdoptionShare),
	}
}

func (r *round) run(subjects subjectPool) {
	if err := r.playHistories(subjects); err != nil {
		r.failures = append(r.failures, failure{"set not applied", err.Error()})
	} else {
		r.checkFinalState()
		r.checkNoWrites()
	}
	r.deleteObjects()
}

func (r *round) playHistories(subjects subjectPool) error {
	if err := r.installCustomTypes(); err != nil {
		return err
	}
	r.generateHistories(subjects)
	if err := r.installAndAdopt(); err != nil {
		return err
	}
	for step := 1; step <= stepCount; step++ {
		r.editByHand(step)
		for _, t := range r.customTypes {
			if step == t.removeStep && t.history.isActive() {
				t.migrateStorage()
			}
		}
		if err := r.set.applyStep(r.histories, step); err != nil {
			return err
		}
	}
	return nil
}

// newIdentity returns the name and the random source of the next history. No name is a substring of another.
func (r *round) newIdentity() (string, *rand.Rand) {
	index := len(r.histories)
	return fmt.Sprintf("r%d-h%03d", r.number, index), rand.New(rand.NewPCG(*seed, uint64(r.number)<<32|uint64(index)))
}

func (r *round) installCustomTypes() error {
	for i := range customTypeCount {
		name, random := r.newIdentity()
		t := generateCustomType(random, name, i%2 == 0)
		r.customTypes, r.histories = append(r.customTypes, t), append(r.histories, t.history)
		// The dry runs need both versions.
		must(freshServer.createObject(t.buildCRD(oldVersion, newVersion), freshFieldManager))
	}
	installObjects(r.histories)
	if err := r.set.applyStep(r.histories, 0); err != nil {
		return err
	}
	for _, t := range r.customTypes {
		t.waitUntilServed(freshServer)
		t.waitUntilServed(historyServer)
	}
	return nil
}

func (r *round) generateHistories(subjects subjectPool) {
	for i := range builtInCount + customTypeCount*resourcesPerCustom {
		h := &history{foreignFields: tree{}}
		h.name, h.random = r.newIdentity()
		if i >= builtInCount {
			h.customType = r.customTypes[i%customTypeCount]
		}
		r.histories = append(r.histories, h)
	}
	forEachConcurrently(r.histories[customTypeCount:], func(h *history) {
		if h.customType != nil {
			h.generateContents(h.customType.generateSubject(h.random))
		} else {
			h.generateContents(subjects.pickSubject(h.random))
		}
	})
}

func (r *round) installAndAdopt() error {
	histories := r.histories[customTypeCount:]
	if err := r.earlierSet.applyStep(selectByInstaller(histories, earlierSet), 0); err != nil {
		return err
	}
	installObjects(histories)
	r.earlierSet.orphanObjects()

	templates := map[*history]tree{}
	for _, h := range histories {
		if h.isActive() && h.installer != sameSet && getPodSpec(h.contents[0]) != nil {
			templates[h] = getTree(historyServer.getObject(h.contents[0]).Object, "spec", "template")
		}
	}
	if err := r.set.applyStep(r.histories, 0); err != nil {
		return err
	}
	forEachConcurrently(filter(histories, (*history).isActive), func(h *history) {
		if template := templates[h]; template != nil {
			if diff := diffTrees(template, getTree(historyServer.getObject(h.contents[0]).Object, "spec", "template")); diff != "" {
				h.recordFailure("adoption changed the pod template", diff)
			}
		}
		if h.customType != nil {
			// This adds a managedFields entry that names the old version.
			Expect(historyServer.patchObject(h.contents[0], nestValue("Running", "status", "phase"), "operator", "status")).To(Succeed())
		}
	})
	return nil
}

// editByHand waits for the repairs, because a changed field that the set drops before it is repaired belongs to the
// manager that changed it.
func (r *round) editByHand(step int) {
	var mutex sync.Mutex
	expectedStates := map[*history]*object{}
	histories := filter(r.histories[customTypeCount:], func(h *history) bool {
		return h.isActive() && h.contents[step-1] != nil && h.random.IntN(4) == 0
	})
	forEachConcurrently(histories, func(h *history) {
		expected := h.editByHand(step, r.set.getFieldManager())
		mutex.Lock()
		defer mutex.Unlock()
		expectedStates[h] = expected
	})
	deadline := time.Now().Add(*settleTimeout)
	forEachConcurrently(filter(histories, func(h *history) bool { return expectedStates[h] != nil }), func(h *history) {
		expected := expectedStates[h]
		if diff := waitUntilEmpty(deadline, func() string { return diffObjects(expected, historyServer.getObject(expected)) }); diff != "" {
			h.recordFailure("hand edit not repaired", fmt.Sprintf("in step %d; failures of the set: %q\n%s", step, r.set.readFailureMessages(), diff))
		}
	})
}

// deleteObjects deletes each object by name, because no namespace controller runs.
func (r *round) deleteObjects() {
	for _, set := range []*testSet{r.set, r.earlierSet} {
		set.orphanObjects()
		historyServer.deleteObject(set.buildMarker())
		historyServer.deleteObject(set.buildRecord())
	}
	// The server deletes custom resources with their CRD.
	forEachConcurrently(filter(r.histories, func(h *history) bool { return h.customType == nil }), func(h *history) {
		historyServer.deleteObject(h.contents[0])
		freshServer.deleteObject(h.contents[0])
	})
	link.ResetRequests()
}
