package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// Each of these manifests has a unique name, by which the tests identify the object.
const (
	retainedConfigMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: retained, namespace: default}}`
	staleConfigMap    = `{apiVersion: v1, kind: ConfigMap, metadata: {name: stale, namespace: default}}`
	otherConfigMap    = `{apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: default}}`
	parentNamespace   = `{apiVersion: v1, kind: Namespace, metadata: {name: parent}}`
	childConfigMap    = `{apiVersion: v1, kind: ConfigMap, metadata: {name: child, namespace: parent}}`
	volumeClaim       = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: claim, namespace: default}}`
	persistentVolume  = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: volume}}`
	widget            = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: widget, namespace: default}}`
	widgetCRD         = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
	  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true}]}}`
)

func withPruneAnnotation(text, value string) string {
	return strings.Replace(text, "metadata: {", fmt.Sprintf("metadata: {annotations: {%s: %q}, ", addonsv1.PruneAnnotation, value), 1)
}

func withChangedContent(text string) string {
	return strings.Replace(text, "metadata: {", "metadata: {labels: {version: changed}, ", 1)
}

// objectCache avoids parsing the same manifest for each seed. No test in this package is parallel.
var objectCache = map[string]*manifest.Object{}

func loadObject(g *WithT, text string) *manifest.Object {
	if objectCache[text] == nil {
		data := []byte("---\n" + strings.ReplaceAll(text, "\t", ""))
		objects, err := manifest.Load(manifest.Source{Files: []manifest.File{{Name: "a.yaml", Data: data}}})
		g.Expect(err).NotTo(HaveOccurred())
		objectCache[text] = objects[0]
	}
	return objectCache[text]
}

func newResource(group, kind string, namespaced bool) live.Resource {
	return live.Resource{Group: group, Version: "v1", Kind: kind, Plural: strings.ToLower(kind) + "s", Namespaced: namespaced}
}

var builtInResources = []live.Resource{
	newResource("", "Namespace", false), newResource("", "ConfigMap", true), newResource("", "ServiceAccount", true),
	newResource("", "PersistentVolume", false), newResource("", "PersistentVolumeClaim", true), newResource("apps", "Deployment", true),
	newResource("rbac.authorization.k8s.io", "ClusterRole", false), newResource("rbac.authorization.k8s.io", "ClusterRoleBinding", false),
	newResource("apiextensions.k8s.io", "CustomResourceDefinition", false), newResource("admissionregistration.k8s.io", "ValidatingWebhookConfiguration", false),
}

// memoryCluster implements plan.ClusterCache.
type memoryCluster struct {
	discovery *live.Discovery
	// statesByName has the objects that a watch has reported.
	statesByName map[string]live.State
	watchedSince time.Time
}

func newMemoryCluster(customResources ...live.Resource) *memoryCluster {
	return &memoryCluster{discovery: live.NewDiscovery(slices.Concat(builtInResources, customResources)), statesByName: map[string]live.State{}}
}

func (c *memoryCluster) Version() string                        { return "v1.36.3" }
func (c *memoryCluster) Discovery() *live.Discovery             { return c.discovery }
func (c *memoryCluster) WatchedSince(live.WatchScope) time.Time { return c.watchedSince }
func (c *memoryCluster) Lookup(_ live.WatchScope, _, name string) (live.State, bool) {
	state, known := c.statesByName[name]
	return state, known
}

func newDesiredState(name string, rendered render.Result) plan.DesiredState {
	return plan.DesiredState{
		Set: addonsv1.SetReference{Kind: addonsv1.ResourceSetKind, Name: name}, Content: rendered,
		Spec: &addonsv1.ResourceSetSpec{Strategy: addonsv1.Reconcile, Drift: addonsv1.DriftIgnore, Prune: true},
	}
}

func neverFail() bool { return false }

// simulateApply reports each write as successful, unless shouldFail returns true for it.
func simulateApply(phase *plan.ApplyPhase, desired plan.DesiredState, shouldFail func() bool) (next *plan.PrunePhase, failed bool) {
	results := make([]changeset.Result, len(phase.Writes))
	for i, write := range phase.Writes {
		ownership := live.Ownership{Managers: []live.Manager{{Name: desired.Set.FieldManager(), Digest: "fields"}}}
		results[i] = changeset.Result{Action: changeset.Created, CreatedByManager: true, State: live.State{UID: types.UID(write.Key.Name), Ownership: ownership}}
		if shouldFail() {
			results[i], failed = changeset.Result{Err: &changeset.ApplyError{}}, true
		}
	}
	return phase.RecordApplyResults(results, metav1.Time{}).RecordPatchResults(nil), failed
}

// applyAll returns the record after every write of phase has succeeded, without pruning.
func applyAll(phase *plan.ApplyPhase, desired plan.DesiredState) addonsv1.Record {
	prunePhase, _ := simulateApply(phase, desired, neverFail)
	return prunePhase.RecordRemovalResults(nil).Summarize().Record
}

// fixture is the input of a plan for the set "a", which has prune enabled, on a cluster that serves Widgets.
type fixture struct {
	g             *WithT
	desired       plan.DesiredState
	record        addonsv1.Record
	peers         []plan.Peer
	cluster       *memoryCluster
	verifications plan.Verifications
	// failsWrites makes every write of applyWrites fail.
	failsWrites bool
}

// newFixture returns a fixture in which manifests are desired and installed.
func newFixture(t *testing.T, manifests ...string) *fixture {
	t.Helper()
	f := &fixture{g: NewWithT(t), desired: newDesiredState("a", render.Result{}), cluster: newMemoryCluster(newResource("example.com", "Widget", true))}
	f.install(manifests...)
	return f
}

func (f *fixture) newSource(name string, manifests ...string) render.Source {
	var objects []*manifest.Object
	for _, text := range manifests {
		objects = append(objects, loadObject(f.g, text))
	}
	return render.NewResult(render.Ref{Kind: addonsv1.ConfigMapKind, Name: name}, objects).Sources[0]
}

// setManifests replaces the desired content with one source called "main".
func (f *fixture) setManifests(manifests ...string) {
	f.desired.Content = render.Result{Sources: []render.Source{f.newSource("main", manifests...)}}
}

// skipSourceByStatus renders the source "main" with a false condition that reads the Cluster's status.
func (f *fixture) skipSourceByStatus() {
	template, err := render.Compile(addonsv1.Content{Resources: []addonsv1.Source{{Kind: addonsv1.ConfigMapKind, Name: "main", When: "has(cluster.status)"}}})
	f.g.Expect(err).NotTo(HaveOccurred())
	f.desired.Content = template.Render(render.Target{Cluster: &clusterv1.Cluster{}}, nil)
}

func (f *fixture) addSource(source render.Source) {
	f.desired.Content.Sources = append(f.desired.Content.Sources, source)
}

// install makes manifests the desired content, and replaces the record with that of a first, successful apply.
func (f *fixture) install(manifests ...string) {
	f.setManifests(manifests...)
	f.record = applyAll(plan.New(plan.Input{Desired: f.desired, Cluster: f.cluster}), f.desired)
}

// addPeer adds a resolved peer. The result is valid until the next call.
func (f *fixture) addPeer(name string, installed, desired []string) *plan.Peer {
	other := &fixture{g: f.g, desired: newDesiredState(name, render.Result{}), cluster: f.cluster}
	other.install(installed...)
	other.setManifests(desired...)
	f.peers = append(f.peers, plan.Peer{Set: other.desired.Set, Record: other.record, Desired: new(other.desired.ListObjects(other.record))})
	return &f.peers[len(f.peers)-1]
}

// addOwner adds a peer that has installed manifests and still specifies them.
func (f *fixture) addOwner(name string, manifests ...string) *plan.Peer {
	return f.addPeer(name, manifests, manifests)
}

// addPendingOwner adds a peer that specifies manifests and has installed nothing.
func (f *fixture) addPendingOwner(name string, manifests ...string) *plan.Peer {
	return f.addPeer(name, nil, manifests)
}

// addPendingRolloutOwner adds a peer that specifies manifests only in a revision that has not reached the cluster.
func (f *fixture) addPendingRolloutOwner(name string, manifests ...string) {
	peer := f.addPendingOwner(name, manifests...)
	peer.Desired = &plan.DesiredObjects{PendingRollout: peer.Desired.Hashes}
}

func (f *fixture) findEntry(name string) *addonsv1.AppliedObject {
	i := slices.IndexFunc(f.record.Objects, func(entry addonsv1.AppliedObject) bool { return entry.Name == name })
	f.g.Expect(i).NotTo(Equal(-1), "the inventory must contain %s", name)
	return &f.record.Objects[i]
}

func (f *fixture) buildPlan() *plan.ApplyPhase {
	return plan.New(plan.Input{Desired: f.desired, Record: f.record, Peers: f.peers, Cluster: f.cluster, Verifications: f.verifications})
}

func (f *fixture) applyWrites() *plan.PrunePhase {
	phase, _ := simulateApply(f.buildPlan(), f.desired, func() bool { return f.failsWrites })
	return phase
}

// simulateRemovals reports each removal as successful.
func simulateRemovals(phase *plan.PrunePhase, removals []changeset.Removal) *plan.FinalPhase {
	results := make([]changeset.Result, len(removals))
	for i, removal := range removals {
		results[i].Action = changeset.Released
		if removal.Delete {
			results[i].Action = changeset.Deleted
		}
	}
	return phase.RecordRemovalResults(results)
}

// describeRemovals returns "delete NAME", "release NAME" or "release NAME to MANAGER" for each removal.
func describeRemovals(removals []changeset.Removal) (descriptions []string) {
	for _, removal := range removals {
		description := "release " + removal.Key.Name
		if removal.Delete {
			description = "delete " + removal.Key.Name
		}
		if removal.NextManager != "" {
			description += " to " + removal.NextManager
		}
		descriptions = append(descriptions, description)
	}
	return descriptions
}

func listEntryNames(record addonsv1.Record) (names []string) {
	for _, entry := range record.Objects {
		names = append(names, entry.Name)
	}
	return names
}

// matchIssue matches a list of one issue whose "Reason: Message" matches pattern, or an empty list if pattern is empty.
func matchIssue(pattern string) OmegaMatcher {
	if pattern == "" {
		return BeEmpty()
	}
	return ConsistOf(WithTransform(func(issue plan.Issue) string { return issue.Reason + ": " + issue.Message }, MatchRegexp(pattern)))
}
