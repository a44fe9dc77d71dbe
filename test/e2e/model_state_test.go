package e2e_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

const (
	// counterSetName is the set that applies an increasing number to every cluster, and the name of its ConfigMap.
	counterSetName = "counter"
	// agentSetName is the set with spec.rollout, and the name of its Deployment.
	agentSetName = "agent"
	// adoptedObjectName is the ConfigMap that exists before any set, so no set may delete it.
	adoptedObjectName = "adopted"
)

// The sharing sets prune, and choose their objects from sharedObjectNames, which causes sharing, conflicts and transfers
// of ownership.
var (
	sharingSetNames   = []string{"red", "green", "blue"}
	sharedObjectNames = []string{adoptedObjectName, "o1", "o2", "o3", "o4", "o5"}
)

// modelObject is an object of a set. Objects of different kinds have different names.
type modelObject struct {
	kind, name string
	// value is data.value of a ConfigMap, or the image of a Deployment or Job.
	value string
}

func newModelConfigMaps(value string, names ...string) (objects []modelObject) {
	for _, name := range names {
		objects = append(objects, modelObject{"ConfigMap", name, value})
	}
	return objects
}

func newAgentObjects(version, configMapName string) []modelObject {
	return []modelObject{{"Deployment", agentSetName, "agent:" + version}, {"ConfigMap", configMapName, version}}
}

func (o modelObject) String() string { return o.name + "=" + o.value }

func (o modelObject) buildManifest() string {
	switch o.kind {
	case "Deployment":
		return buildDeployment(o.name, o.value)
	case "Job":
		// The TTL is long, so that only the model deletes the Job.
		return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec:
  ttlSecondsAfterFinished: 3600
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: %s}]}}
`, o.name, o.value)
	default:
		return buildConfigMap(o.name, o.value)
	}
}

// modelSet is the expected state of a set. Its only source has the same name.
type modelSet struct {
	name string
	// label is the Cluster label that the set selects. If it is empty, the set selects all clusters.
	label   string
	spec    setSpec
	objects []modelObject
	// defect, if not empty, is why the set cannot be applied.
	defect string
	// requiredJob is the name of the Job in the set that this set depends on.
	requiredJob string
	// isTemporary marks a set that is deleted at the end of its round.
	isTemporary bool
	// isDeleted is true from the delete request on. isGone is true from the following convergence on.
	isDeleted, isGone bool
	testSet           *testSet
}

func (s *modelSet) selects(c *modelCluster) bool {
	return !s.isDeleted && (s.label == "" || c.labels[s.label] != "")
}

// createsOnce reports whether the set must not create object again after it is deleted.
func (s *modelSet) createsOnce(object modelObject) bool {
	return s.spec.Strategy == addonsv1.ApplyOnce || object.kind == "Job"
}

func (s *modelSet) hasObject(name string) bool {
	return slices.ContainsFunc(s.objects, func(object modelObject) bool { return object.name == name })
}

// isBlockedByJob reports whether the set's dependency has a Job that has not completed on c.
func (s *modelSet) isBlockedByJob(c *modelCluster) bool {
	return s.requiredJob != "" && c.jobOutcomes[s.requiredJob] != modelJobComplete
}

// modelCluster is the expected state of a cluster.
type modelCluster struct {
	*testCluster
	faults *modelFaults
	labels map[string]string
	// protectedNames has the objects that some set has had in its desired state at all times since the last convergence.
	protectedNames sets.Set[string]
	// restoredUIDs has the instances that a restore wrote. They can belong to a set that is no longer installed.
	restoredUIDs sets.Set[types.UID]
	// isRestored is true from a restore until the following convergence.
	isRestored  bool
	jobOutcomes map[string]modelJobOutcome
	// hasOutage makes the cluster's Deployments unavailable.
	hasOutage bool
	// isImpaired is true while the manager cannot observe the cluster. recoveryTime is when that last ended.
	isImpaired   bool
	recoveryTime time.Time
}

func newModelCluster(c *testCluster, random *rand.Rand) *modelCluster {
	return &modelCluster{
		testCluster: c, faults: &modelFaults{random: random}, labels: maps.Clone(selectedLabels),
		restoredUIDs: sets.New[types.UID](), jobOutcomes: map[string]modelJobOutcome{},
	}
}

func (c *modelCluster) String() string { return c.object.Name }

// listSets returns the sets in order of name.
func (m *model) listSets() (list []*modelSet) {
	for _, name := range slices.Sorted(maps.Keys(m.sets)) {
		list = append(list, m.sets[name])
	}
	return list
}

// computeDesiredValues maps the name of each object that should be applied to c to its values in the sets that have it.
func (m *model) computeDesiredValues(c *modelCluster) map[string]sets.Set[string] {
	values := map[string]sets.Set[string]{}
	for _, set := range m.sets {
		if set.selects(c) && !set.isBlockedByJob(c) {
			for _, object := range set.objects {
				values[object.name] = sets.New(object.value).Union(values[object.name])
			}
		}
	}
	return values
}

// updateState calls mutate to change the expected state. Call it before the manager can observe the change.
func (m *model) updateState(mutate func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	mutate()
	for _, c := range m.clusters {
		c.protectedNames = c.protectedNames.Intersection(sets.KeySet(m.computeDesiredValues(c)))
	}
}
