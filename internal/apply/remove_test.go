package apply

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

const (
	setManager  = "resourceset.cni"
	peerManager = "resourceset.csi"
)

var (
	creationTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

	webhookKey    = manifest.Key{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration", Name: "a"}
	widgetKey     = manifest.Key{Group: "example.com", Kind: "Widget", Namespace: "ns", Name: "a"}
	deploymentKey = manifest.Key{Group: "apps", Kind: "Deployment", Namespace: "ns", Name: "a"}
	configMapKey  = manifest.Key{Kind: "ConfigMap", Namespace: "ns", Name: "a"}
	crdKey        = manifest.Key{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: "widgets.example.com"}
	namespaceKey  = manifest.Key{Kind: "Namespace", Name: "ns"}
)

// newEntry returns a managedFields entry for fields, written at delay after the object's creation.
func newEntry(manager string, delay time.Duration, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationApply,
		Time: new(metav1.NewTime(creationTime.Add(delay))), FieldsV1: metav1.NewFieldsV1(fields),
	}
}

func TestSelectRemovalAction(t *testing.T) {
	const fields = `{"f:data":{}}`
	type entries = []metav1.ManagedFieldsEntry
	atCreation, later := newEntry(setManager, 0, fields), newEntry(setManager, time.Hour, fields)
	// Each row lists the inventory states that allow a delete. Any other combination must release the object.
	onlyRecorded := []string{"same UID, created"}
	recordedOrNewUID := []string{"same UID, created", "other UID, created", "other UID, adopted", "no UID, created", "no UID, adopted"}
	inventories := map[string]changeset.Removal{
		"same UID, created": {UID: "live", Created: true}, "same UID, adopted": {UID: "live"},
		"other UID, created": {UID: "old", Created: true}, "other UID, adopted": {UID: "old"},
		"no UID, created": {Created: true}, "no UID, adopted": {},
	}
	for _, tc := range []struct {
		name          string
		entries       entries
		deletableWith []string
	}{
		{"set at creation", entries{atCreation}, recordedOrNewUID},
		{"set at creation, kubectl later", entries{atCreation, newEntry("kubectl", time.Hour, fields)}, recordedOrNewUID},
		{"set at creation, root owner later", entries{atCreation, newEntry(changeset.RootOwnerManager(setManager), time.Hour, fields)}, recordedOrNewUID},
		{"set later", entries{later}, onlyRecorded},
		{"helm at creation, set later", entries{newEntry("helm", 0, fields), later}, onlyRecorded},
		{"helm and set at creation", entries{newEntry("helm", 0, fields), atCreation}, onlyRecorded},
		{"shared with a set", entries{atCreation, newEntry(peerManager, time.Hour, fields)}, nil},
		{"shared with a global set", entries{atCreation, newEntry("globalresourceset.cni", 0, fields)}, nil},
		{"only another set", entries{newEntry(peerManager, 0, fields)}, nil},
		{"only helm", entries{newEntry("helm", 0, fields)}, nil},
		{"no manager", nil, nil},
	} {
		for _, prune := range []struct {
			annotations  map[string]string
			allowsDelete bool
		}{
			{nil, true},
			{map[string]string{addonsv1.PruneAnnotation: "true"}, true},
			{map[string]string{addonsv1.PruneAnnotation: "false"}, false},
			{map[string]string{addonsv1.PruneAnnotation: "True"}, false},
			{map[string]string{addonsv1.PruneAnnotation: ""}, false},
		} {
			t.Run(fmt.Sprint(tc.name, " ", prune.annotations), func(t *testing.T) {
				g := NewWithT(t)
				state, err := live.StateFromMetadata(&metav1.ObjectMeta{
					UID: "live", CreationTimestamp: metav1.NewTime(creationTime), Annotations: prune.annotations, ManagedFields: tc.entries,
				})
				g.Expect(err).NotTo(HaveOccurred())
				for name, removal := range inventories {
					g.Expect(selectRemovalAction(removal, state, setManager, nil)).To(Equal(changeset.Released), "%s, without Delete", name)
					removal.Delete = true
					expected := changeset.Released
					if prune.allowsDelete && slices.Contains(tc.deletableWith, name) {
						expected = changeset.Deleted
					}
					g.Expect(selectRemovalAction(removal, state, setManager, sets.New[types.UID]("old"))).To(Equal(expected), name)
					g.Expect(selectRemovalAction(removal, state, setManager, sets.New(state.UID))).To(Equal(changeset.Unchanged), "%s, retained", name)
				}
			})
		}
	}
}

func TestGetRemovalStage(t *testing.T) {
	for key, expected := range map[manifest.Key]removalStage{
		{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicy"}: stageAdmission,
		{Group: "example.com", Kind: "Namespace"}:                                  stageCustomResources,
		{Group: "batch", Kind: "Job"}:                                              stageWorkloads,
		{Group: "apiregistration.k8s.io", Kind: "APIService"}:                      stageWorkloads,
		{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}:                  stageOtherBuiltIns,
		crdKey:       stageCRDs,
		namespaceKey: stageNamespaces,
	} {
		NewWithT(t).Expect(getRemovalStage(key)).To(Equal(expected), key.Kind)
	}
}

func TestRunRemovalStages(t *testing.T) {
	keysInOrder := []manifest.Key{webhookKey, widgetKey, deploymentKey, configMapKey, crdKey, namespaceKey}
	children := map[manifest.Key]sets.Set[manifest.Key]{crdKey: sets.New(widgetKey), namespaceKey: sets.New(widgetKey, deploymentKey, configMapKey)}
	failure := changeset.Result{Err: &changeset.ApplyError{Class: changeset.Waiting, Message: "failed"}}
	blocked := "the deletion is waiting for " + widgetKey.String() + " to be deleted"
	for _, tc := range []struct {
		name        string
		releaseOnly manifest.Key
		// results overrides the result of remove, which is otherwise Deleted or, without Delete, Released.
		results map[manifest.Key]changeset.Result
		// expected has the action or error message for each key in keysInOrder.
		expected []string
	}{
		{name: "all deleted", expected: []string{"deleted", "deleted", "deleted", "deleted", "deleted", "deleted"}},
		{name: "a failed delete blocks later deletes, but not releases",
			releaseOnly: configMapKey, results: map[manifest.Key]changeset.Result{widgetKey: failure},
			expected: []string{"deleted", "failed", blocked, "released", blocked, blocked}},
		{name: "a failed release blocks nothing, and retains its parents",
			releaseOnly: widgetKey, results: map[manifest.Key]changeset.Result{widgetKey: failure},
			expected: []string{"deleted", "failed", "deleted", "deleted", "released", "released"}},
		{name: "a child that the delete guard releases retains only its own parent",
			results:  map[manifest.Key]changeset.Result{configMapKey: {Action: changeset.Released}},
			expected: []string{"deleted", "deleted", "deleted", "released", "deleted", "released"}},
		{name: "an unchanged child retains its parents",
			results:  map[manifest.Key]changeset.Result{widgetKey: {Action: changeset.Unchanged}},
			expected: []string{"deleted", "unchanged", "deleted", "deleted", "released", "released"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var removals []changeset.Removal
			for _, key := range slices.Backward(keysInOrder) {
				removals = append(removals, changeset.Removal{Target: changeset.Target{Key: key}, Delete: key != tc.releaseOnly, Children: children[key]})
			}
			var mu sync.Mutex
			var callOrder []int
			results := runRemovalStages(removals, func(removal changeset.Removal) changeset.Result {
				mu.Lock()
				defer mu.Unlock()
				callOrder = append(callOrder, slices.Index(keysInOrder, removal.Key))
				if result, found := tc.results[removal.Key]; found {
					return result
				}
				if removal.Delete {
					return changeset.Result{Action: changeset.Deleted}
				}
				return changeset.Result{Action: changeset.Released}
			})
			var actual []string
			for _, result := range slices.Backward(results) {
				if result.Err != nil {
					actual = append(actual, result.Err.Message)
				} else {
					actual = append(actual, string(result.Action))
				}
			}
			g := NewWithT(t)
			g.Expect(actual).To(Equal(tc.expected))
			g.Expect(slices.IsSorted(callOrder)).To(BeTrue(), "call order: %v", callOrder)
		})
	}
}
