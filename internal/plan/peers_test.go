package plan_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/render"
)

func TestUnresolvedPeers(t *testing.T) {
	// Peer 0 owns otherConfigMap, peer 1 shares retainedConfigMap, and peer 2 has no inventory.
	for name, tc := range map[string]struct {
		setup    func(*fixture)
		expected []int
	}{
		"nothing has changed":            {func(*fixture) {}, nil},
		"an unshared object is created":  {func(f *fixture) { f.setManifests(retainedConfigMap, staleConfigMap, widget) }, nil},
		"an unshared object is updated":  {func(f *fixture) { f.setManifests(retainedConfigMap, withChangedContent(staleConfigMap)) }, nil},
		"an object of a peer is applied": {func(f *fixture) { f.setManifests(retainedConfigMap, staleConfigMap, otherConfigMap) }, []int{0}},
		"a shared object is updated":     {func(f *fixture) { f.setManifests(withChangedContent(retainedConfigMap), staleConfigMap) }, []int{1}},
		"a shared object is repaired": {func(f *fixture) {
			f.desired.Spec.Drift = addonsv1.DriftRepair
			f.cluster.statesByName["retained"] = live.State{NotFound: true}
		}, []int{1}},
		"an object is stale": {func(f *fixture) { f.setManifests(retainedConfigMap) }, nil},
		"an object is stale and a peer depends on the set": {func(f *fixture) {
			f.setManifests(retainedConfigMap)
			f.peers[2].IsDependent = true
		}, []int{0, 1, 2}},
		"the set is uninstalled":   {func(f *fixture) { f.desired.Uninstall = true }, nil},
		"the set has a root owner": {func(f *fixture) { f.desired.Spec.RootOwner = true }, []int{0, 1, 2}},
		"one peer is already resolved": {func(f *fixture) {
			f.desired.Spec.RootOwner, f.peers[1].Desired = true, &plan.DesiredObjects{}
		}, []int{0, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, retainedConfigMap, staleConfigMap)
			f.addOwner("b", otherConfigMap).Desired = nil
			f.addOwner("c", retainedConfigMap).Desired = nil
			f.addOwner("d").Desired = nil
			tc.setup(f)
			f.g.Expect(f.buildPlan().UnresolvedPeers()).To(Equal(tc.expected))
			for _, i := range tc.expected {
				f.peers[i].Desired = new(plan.DesiredObjectsFromInventory(f.peers[i].Record))
			}
			f.g.Expect(f.buildPlan().UnresolvedPeers()).To(BeEmpty())
		})
	}
}

func TestUnresolvedPeerIsAssumedToRetainItsInventory(t *testing.T) {
	f := newFixture(t)
	f.setManifests(withChangedContent(otherConfigMap))
	peer := f.addOwner("b", otherConfigMap)
	peer.Desired = nil
	f.g.Expect(f.buildPlan().Writes).To(BeEmpty())
	peer.Desired = &plan.DesiredObjects{}
	f.g.Expect(f.buildPlan().Writes).To(ConsistOf(HaveField("Takeovers", ContainElement(HaveField("Manager", "resourceset.b")))))
}

func TestCreatedFlagIsSharedOnlyForTheSameUID(t *testing.T) {
	for name, tc := range map[string]struct {
		modifyPeerEntry func(*addonsv1.AppliedObject)
		expected        bool
	}{
		"the peer created the object":        {func(*addonsv1.AppliedObject) {}, true},
		"the peer adopted the object":        {func(entry *addonsv1.AppliedObject) { entry.Created = false }, false},
		"the peer created a previous object": {func(entry *addonsv1.AppliedObject) { entry.UID = "previous" }, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, retainedConfigMap)
			f.findEntry("retained").Created = false
			tc.modifyPeerEntry(&f.addOwner("b", retainedConfigMap).Record.Objects[0])
			f.g.Expect(f.buildPlan().BuildIntent(time.Time{}).Objects).To(ConsistOf(HaveField("Created", tc.expected)))
		})
	}
}

func TestFindPendingOwner(t *testing.T) {
	for name, tc := range map[string]struct {
		setup func(*fixture)
		// expected is the name of the pending owner, or empty.
		expected string
	}{
		"no peers":                           {func(*fixture) {}, ""},
		"a peer specifies other objects":     {func(f *fixture) { f.addPendingOwner("b", otherConfigMap) }, ""},
		"a peer specifies an object":         {func(f *fixture) { f.addPendingOwner("b", staleConfigMap) }, "b"},
		"a peer has it in a pending rollout": {func(f *fixture) { f.addPendingRolloutOwner("b", staleConfigMap) }, "b"},
		"the peer has taken it over":         {func(f *fixture) { f.addOwner("b", staleConfigMap) }, ""},
		"another peer owns it": {func(f *fixture) {
			f.addPendingOwner("b", staleConfigMap)
			f.addOwner("c", staleConfigMap)
		}, ""},
		"a new peer is incomplete":        {func(f *fixture) { f.addOwner("b").Desired.IncompleteReason = "unreadable" }, "b"},
		"an installed peer is incomplete": {func(f *fixture) { f.addOwner("b", otherConfigMap).Desired.IncompleteReason = "unreadable" }, ""},
		"the record has no objects": {func(f *fixture) {
			f.record = addonsv1.Record{}
			f.addOwner("b").Desired.IncompleteReason = "unreadable"
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, retainedConfigMap, staleConfigMap)
			tc.setup(f)
			name, found := plan.FindPendingOwningPeer(f.record, f.peers)
			f.g.Expect(strings.TrimPrefix(name, "ResourceSet/")).To(Equal(tc.expected))
			f.g.Expect(found).To(Equal(tc.expected != ""))
		})
	}
}

func TestListObjects(t *testing.T) {
	// The set has installed staleConfigMap, and its source now contains otherConfigMap instead.
	for name, tc := range map[string]struct {
		setup                    func(*fixture)
		expected                 []string
		expectedIncompleteReason string
	}{
		"Reconcile":                   {func(*fixture) {}, []string{"other"}, ""},
		"uninstall":                   {func(f *fixture) { f.desired.Uninstall = true }, nil, ""},
		"an applied ApplyOnce source": {func(f *fixture) { f.desired.Spec.Strategy = addonsv1.ApplyOnce }, []string{"stale"}, ""},
		"a source that is skipped by a status condition": {func(f *fixture) {
			f.skipSourceByStatus()
		}, []string{"stale"}, ""},
		"an unusable source": {func(f *fixture) {
			f.addSource(render.Source{Ref: render.Ref{Kind: addonsv1.SecretKind, Name: "second"}, Err: errors.New("unreadable")})
		}, []string{"other", "stale"}, "Secret/second cannot be used"},
		"a rendering error": {func(f *fixture) { f.desired.Content = render.Result{Errs: []error{errors.New("invalid")}} }, []string{"stale"}, "invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, staleConfigMap)
			f.setManifests(otherConfigMap)
			tc.setup(f)
			objects := f.desired.ListObjects(f.record)
			var names []string
			for _, name := range []string{"other", "stale"} {
				if objects.Hashes[manifest.Key{Kind: "ConfigMap", Namespace: "default", Name: name}] != "" {
					names = append(names, name)
				}
			}
			f.g.Expect(names).To(Equal(tc.expected))
			f.g.Expect(objects.IncompleteReason).To(Equal(tc.expectedIncompleteReason))
		})
	}
}
