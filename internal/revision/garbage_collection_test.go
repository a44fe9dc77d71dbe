package revision

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/rollout"
)

func TestPlanGCAction(t *testing.T) {
	set := &addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "cni", UID: "current-uid"}}
	dottedSet := &addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "cni.v2", UID: "dotted-uid"}}
	globalSet := &expv1.GlobalResourceSet{ObjectMeta: metav1.ObjectMeta{Name: "cni", UID: "global-uid"}}

	owners := []metav1.OwnerReference{{APIVersion: "addons.cluster.x-k8s.io/v1alpha1", Kind: "ResourceSet", Name: "cni", UID: "current-uid"}}
	staleOwners := []metav1.OwnerReference{{APIVersion: "addons.cluster.x-k8s.io/v1alpha1", Kind: "ResourceSet", Name: "cni", UID: "previous-uid"}}

	history := []rollout.Revision{{Name: "older"}, {Name: "target"}}
	state := &rollout.State{Target: "target", History: history, ObservedContentChange: true}
	initialState := &rollout.State{Target: "target", History: history}

	for _, tc := range []struct {
		name       string
		set        addonsv1.Set
		state      *rollout.State
		secretName string
		owners     []metav1.OwnerReference
		expected   gcAction
	}{
		{"retains the rollout state", set, state, "resourceset.cni.rollout", owners, gcSkip},
		{"retains the target revision", set, state, "resourceset.cni.target.0", owners, gcSkip},
		{"retains every chunk of a listed revision", set, state, "resourceset.cni.older.12", owners, gcSkip},
		{"deletes an unlisted revision", set, state, "resourceset.cni.unlisted.0", owners, gcDelete},
		{"deletes an unlisted revision that has no owner", set, state, "resourceset.cni.unlisted.1", nil, gcDelete},
		{"retains an unlisted revision before the first content change", set, initialState, "resourceset.cni.unlisted.0", owners, gcSkip},

		{"deletes the rollout state if state is nil", set, nil, "resourceset.cni.rollout", owners, gcDelete},
		{"deletes a revision if state is nil", set, nil, "resourceset.cni.target.0", owners, gcDelete},

		{"sets the missing owner of the rollout state", set, state, "resourceset.cni.rollout", nil, gcSetOwner},
		{"sets the missing owner of a listed revision", set, state, "resourceset.cni.older.0", nil, gcSetOwner},
		{"sets the missing owner of a retained unlisted revision", set, initialState, "resourceset.cni.unlisted.0", nil, gcSetOwner},
		{"replaces an owner with a stale UID", set, state, "resourceset.cni.target.0", staleOwners, gcSetOwner},

		{"skips a labelled Secret with an unrelated name", set, nil, "credentials", nil, gcSkip},
		{"skips a set whose name starts with this set's name", set, nil, "resourceset.cni-extra.rollout", nil, gcSkip},
		{"skips a GlobalResourceSet of the same name", set, nil, "globalresourceset.cni.rollout", nil, gcSkip},
		{"skips a ResourceSet of the same name", globalSet, nil, "resourceset.cni.rollout", owners, gcSkip},

		{"retains the rollout state of a set with a dot in its name", dottedSet, state, "resourceset.cni.v2.rollout", newOwnerReferences(dottedSet), gcSkip},
		{"retains a revision of a set with a dot in its name", dottedSet, state, "resourceset.cni.v2.target.0", newOwnerReferences(dottedSet), gcSkip},

		{"sets no owner for a GlobalResourceSet", globalSet, state, "globalresourceset.cni.target.0", nil, gcSkip},
		{"removes any owner for a GlobalResourceSet", globalSet, state, "globalresourceset.cni.target.0", owners, gcSetOwner},
		{"deletes an unlisted revision of a GlobalResourceSet", globalSet, state, "globalresourceset.cni.unlisted.0", nil, gcDelete},
	} {
		t.Run(tc.name, func(t *testing.T) {
			secret := &metav1.ObjectMeta{Name: tc.secretName, OwnerReferences: tc.owners}
			NewWithT(t).Expect(planGCAction(tc.set, tc.state, secret)).To(Equal(tc.expected))
		})
	}
}

func TestPlanGCActionParsesSecretsThatStoreWrites(t *testing.T) {
	g := NewWithT(t)
	set := &addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "cni", UID: "uid"}}
	store := Store{Set: set}
	state := &rollout.State{History: []rollout.Revision{{Name: "listed"}}, ObservedContentChange: true}

	g.Expect(planGCAction(set, state, store.newSecret(RolloutStateID(set), nil))).To(Equal(gcSkip))
	g.Expect(planGCAction(set, state, store.newSecret(newChunkID(set, "listed", 0), nil))).To(Equal(gcSkip))
	g.Expect(planGCAction(set, state, store.newSecret(newChunkID(set, "unlisted", 0), nil))).To(Equal(gcDelete))
}
