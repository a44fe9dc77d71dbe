package e2e_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// Each operation in this file records itself in the history, updates the expected state, and then changes the servers.

// createSet writes the source of set, unless set.defect says that it is already broken, and creates the set.
func (m *model) createSet(set *modelSet) *modelSet {
	m.history.record("create set %s with %v %s", set.name, set.objects, set.defect)
	m.updateState(func() { m.sets[set.name] = set })
	if set.defect == "" {
		m.writeSource(set)
	}
	spec := set.spec
	if spec.AllClusters = set.label == ""; !spec.AllClusters {
		spec.ClusterSelector = newSelector(set.label, "on")
	}
	set.testSet = m.fixture.createSet(set.name, spec, addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: set.name})
	return set
}

// newRoundName returns prefix with a suffix that no other round uses.
func (m *model) newRoundName(prefix string) string { return fmt.Sprintf("%s-%d", prefix, m.roundCount) }

// deleteSet deletes set with deletionPolicy Delete.
func (m *model) deleteSet(set *modelSet) {
	m.history.record("delete set %s", set.name)
	m.updateState(func() { set.isDeleted = true })
	if set.spec.DeletionPolicy != addonsv1.DeletionDelete {
		set.testSet.updateSpec(func(spec *setSpec) { spec.DeletionPolicy = addonsv1.DeletionDelete })
	}
	set.testSet.delete()
}

func (m *model) deleteTemporarySets() {
	for _, set := range m.listSets() {
		if set.isTemporary && !set.isDeleted {
			m.deleteSet(set)
		}
	}
}

// editSet replaces the source of set with a valid one that has objects.
func (m *model) editSet(set *modelSet, objects []modelObject) {
	m.history.record("edit source %s to %v", set.name, objects)
	m.updateState(func() { set.objects, set.defect = objects, "" })
	m.writeSource(set)
}

func (m *model) writeSource(set *modelSet) {
	var documents []string
	for _, object := range set.objects {
		documents = append(documents, object.buildManifest())
	}
	m.fixture.applySource(set.name, documents...)
}

// breakSource replaces the source of set with text, which has no valid object. set.objects must not be pruned.
func (m *model) breakSource(set *modelSet, text string) {
	m.history.record("replace source %s with %q", set.name, text)
	m.updateState(func() { set.defect = fmt.Sprintf("its source is %q", text) })
	m.fixture.applySource(set.name, text)
}

// startRollout gives the agent set a new version, in which its ConfigMap is called configMapName.
func (m *model) startRollout(configMapName string) {
	m.editSet(m.sets[agentSetName], newAgentObjects(fmt.Sprint(m.roundCount), configMapName))
}

// startImageRollout starts a rollout that prunes nothing.
func (m *model) startImageRollout() { m.startRollout(m.sets[agentSetName].objects[1].name) }

func (m *model) isSelectorLabel(label string) bool {
	return slices.ContainsFunc(m.listSets(), func(set *modelSet) bool { return set.label == label })
}

// setLabels changes the labels of c. It removes those with an empty value, and those of sets that no longer exist.
func (m *model) setLabels(c *modelCluster, changes map[string]string) {
	m.updateState(func() {
		maps.Copy(c.labels, changes)
		maps.DeleteFunc(c.labels, func(label, value string) bool { return value == "" || !m.isSelectorLabel(label) })
	})
	m.history.record("set the labels of %s to %v", c, c.labels)
	c.setLabels(c.labels)
}

// deleteObject deletes object from c if it exists, bypassing the manager.
func (m *model) deleteObject(c *modelCluster, object modelObject) {
	m.history.record("delete %s on %s", object.name, c)
	if live := c.getObject(object.buildManifest()); live != nil {
		// The sampler may not have seen this instance yet.
		m.updateState(func() { m.recordInstance(c, object.name, live.GetUID()) })
		Expect(client.IgnoreNotFound(c.server.Client.Delete(ctx, live, client.PropagationPolicy(metav1.DeletePropagationBackground)))).To(Succeed())
	}
}

func (m *model) restartManager() {
	if m.disableRestarts {
		return
	}
	m.history.record("restart the manager")
	m.updateState(func() { m.oracle.isManagerDown = true })
	Expect(manager.Restart(ctx)).To(Succeed())
	m.updateState(func() { m.oracle.isManagerDown = false })
}

// impairCluster records that the manager cannot observe c, for the reason in description.
func (m *model) impairCluster(c *modelCluster, description string) {
	m.history.record("impair %s: %s", c, description)
	m.updateState(func() { c.isImpaired = true })
}

// recoverCluster ends every fault of the link to c.
func (m *model) recoverCluster(c *modelCluster) {
	m.history.record("recover %s", c)
	c.faults.reset()
	Expect(c.link.Resume()).To(Succeed())
	m.updateState(func() { c.isImpaired, c.recoveryTime = false, time.Now() })
}

func (m *model) setOutage(c *modelCluster, hasOutage bool) {
	m.history.record("set the Deployments of %s to available=%t", c, !hasOutage)
	m.updateState(func() { c.hasOutage = hasOutage })
}
