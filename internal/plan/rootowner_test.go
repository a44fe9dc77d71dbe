package plan_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

const rootOwnerUID types.UID = "root"

func newRootOwnerFixture(t *testing.T, manifests ...string) *fixture {
	t.Helper()
	f := newFixture(t, manifests...)
	f.desired.Spec.RootOwner, f.record.RootOwnerUID = true, rootOwnerUID
	return f
}

// startOwnerPhase records no write as successful.
func (f *fixture) startOwnerPhase() *plan.OwnerPhase {
	return f.buildPlan().RecordApplyResults(nil, metav1.Time{})
}

// planPatches returns the RootOwnerUID of each patch by object name, after the root owner was seen to have uid.
func (f *fixture) planPatches(uid types.UID) map[string]types.UID {
	phase := f.startOwnerPhase()
	phase.RecordRootOwner(uid)
	uidsByName := map[string]types.UID{}
	for _, patch := range phase.PlanPatches() {
		uidsByName[patch.Key.Name] = patch.RootOwnerUID
	}
	return uidsByName
}

func TestRootOwnerGuards(t *testing.T) {
	for kind, c := range parentCases {
		for name, tc := range map[string]struct {
			setup             func(*fixture)
			expectedReference bool
		}{
			"no guard applies":            {func(*fixture) {}, true},
			"rootOwner is disabled":       {func(f *fixture) { f.desired.Spec.RootOwner = false }, false},
			"it was adopted":              {func(f *fixture) { f.findEntry(c.parentName).Created = false }, false},
			"it is protected":             {func(f *fixture) { f.findEntry(c.parentName).PruneProtected = true }, false},
			"it was never applied":        {func(f *fixture) { f.findEntry(c.parentName).Hash = "" }, false},
			"it contains an orphan":       {func(f *fixture) { f.findEntry(c.parentName).ContainsRetainedObjects = true }, false},
			"its child is protected":      {func(f *fixture) { f.findEntry(c.childName).PruneProtected = true }, false},
			"a peer shares its child":     {func(f *fixture) { f.addOwner("b", c.child) }, false},
			"a peer owns it":              {func(f *fixture) { f.addOwner("b", c.parent) }, false},
			"a peer is its pending owner": {func(f *fixture) { f.addPendingOwner("b", c.parent) }, false},
		} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				f := newRootOwnerFixture(t, c.parent, c.child)
				tc.setup(f)
				withoutReference := f.planPatches(rootOwnerUID)
				f.findEntry(c.parentName).HasRootOwner = true
				withReference := f.planPatches(rootOwnerUID)
				if tc.expectedReference {
					f.g.Expect(withoutReference).To(HaveKeyWithValue(c.parentName, rootOwnerUID))
					f.g.Expect(withReference).NotTo(HaveKey(c.parentName))
				} else {
					f.g.Expect(withoutReference).NotTo(HaveKey(c.parentName))
					f.g.Expect(withReference).To(HaveKeyWithValue(c.parentName, BeEmpty()))
				}
			})
		}
	}
}

func TestNeedsRootOwner(t *testing.T) {
	for name, tc := range map[string]struct {
		setup    func(*fixture)
		expected bool
	}{
		"an object lacks the reference":  {func(*fixture) {}, true},
		"every object has the reference": {func(f *fixture) { f.findEntry("retained").HasRootOwner = true }, false},
		"no object may have a reference": {func(f *fixture) { f.findEntry("retained").Created = false }, false},
		"it has not been created":        {func(f *fixture) { f.findEntry("retained").Created, f.record.RootOwnerUID = false, "" }, true},
		"rootOwner is disabled":          {func(f *fixture) { f.desired.Spec.RootOwner, f.record.RootOwnerUID = false, "" }, false},
		"the set is uninstalled":         {func(f *fixture) { f.desired.Uninstall = true }, false},
		"a dependency is not Ready":      {func(f *fixture) { f.desired.DependencyBlock = &plan.Issue{} }, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRootOwnerFixture(t, retainedConfigMap)
			tc.setup(f)
			f.g.Expect(f.startOwnerPhase().NeedsRootOwner()).To(Equal(tc.expected))
		})
	}
}

func TestReferencesAreAddedOnlyToAVerifiedRootOwner(t *testing.T) {
	f := newRootOwnerFixture(t, retainedConfigMap)
	f.g.Expect(f.startOwnerPhase().PlanPatches()).To(BeEmpty())
}

func TestReferencesAreNotPatchedDuringUninstall(t *testing.T) {
	f := newRootOwnerFixture(t, retainedConfigMap)
	f.desired.Uninstall = true
	f.g.Expect(f.planPatches(rootOwnerUID)).To(BeEmpty())
}

func TestReferencesAreReplacedIfTheRootOwnerWasRecreated(t *testing.T) {
	f := newRootOwnerFixture(t, retainedConfigMap)
	f.findEntry("retained").HasRootOwner = true
	f.g.Expect(f.planPatches("recreated")).To(Equal(map[string]types.UID{"retained": "recreated"}))
}

func TestShouldDeleteRootOwner(t *testing.T) {
	failure := changeset.Result{Err: &changeset.ApplyError{}}
	for name, tc := range map[string]struct {
		setup func(*fixture)
		// result is the result of every patch and removal.
		result   changeset.Result
		expected bool
	}{
		"rootOwner is enabled":                                {setup: func(f *fixture) { f.findEntry("retained").Created = false }},
		"rootOwner is disabled, and the reference is removed": {setup: func(f *fixture) { f.desired.Spec.RootOwner = false }, expected: true},
		"rootOwner is disabled, and the patch fails":          {setup: func(f *fixture) { f.desired.Spec.RootOwner = false }, result: failure},
		"there is no root owner": {setup: func(f *fixture) {
			f.desired.Spec.RootOwner, f.record.RootOwnerUID, f.findEntry("retained").HasRootOwner = false, "", false
		}},
		"uninstall is complete":   {setup: func(f *fixture) { f.desired.Uninstall = true }, expected: true},
		"uninstall is incomplete": {setup: func(f *fixture) { f.desired.Uninstall = true }, result: failure},
		"uninstall is complete, and the UID was never recorded": {
			setup: func(f *fixture) { f.desired.Uninstall, f.record = true, addonsv1.Record{} }, expected: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRootOwnerFixture(t, retainedConfigMap)
			f.findEntry("retained").HasRootOwner = true
			tc.setup(f)
			results := []changeset.Result{tc.result}
			ownerPhase := f.startOwnerPhase()
			prunePhase := ownerPhase.RecordPatchResults(results[:len(ownerPhase.PlanPatches())])
			finalPhase := prunePhase.RecordRemovalResults(results[:len(prunePhase.PlanRemovals(f.peers).Operations)])
			f.g.Expect(finalPhase.ShouldDeleteRootOwner()).To(Equal(tc.expected))
		})
	}
}
