package differential_test

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

const freshFieldManager = "fresh-install"

func (r *round) checkFinalState() {
	deadline := time.Now().Add(*settleTimeout)
	histories := filter(r.histories, (*history).isActive)
	forEachConcurrently(histories, func(h *history) {
		if h.isDropped() {
			if problem := waitUntilEmpty(deadline, func() string { return r.checkRemoval(h) }); problem != "" {
				h.recordFailure("wrong removal", problem)
			}
			if historyServer.getObject(h.getLastManifest()) == nil {
				return
			}
		}
		if diff := h.diffFinalState(h.installFresh()); diff != "" {
			h.recordFailure("differs from a fresh install", diff)
		}
	})
}

// checkRemoval returns "" if the dropped object was deleted or released, whichever its creator requires.
func (r *round) checkRemoval(h *history) string {
	// An earlier set's managedFields entry protects an object, also from adoption: Own.
	mustDelete := h.installer == sameSet || (r.set.object.Spec.Adoption == addonsv1.AdoptionOwn && h.installer != earlierSet)
	// A set inherits the right to delete an object from an earlier set only while that set's binding exists.
	mayDelete := mustDelete || h.installer == earlierSet
	isSetEntry := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == r.set.getFieldManager() }
	switch live := historyServer.getObject(h.getLastManifest()); {
	case live == nil && !mayDelete:
		return "the object was deleted, although the set did not create it"
	case live != nil && mustDelete:
		return "the object was not deleted"
	case live != nil && slices.ContainsFunc(live.GetManagedFields(), isSetEntry):
		return "the released object has the set's managedFields entry"
	// An earlier set owns the label too, and Orphan leaves it.
	case live != nil && h.installer != earlierSet && live.GetLabels()[addonsv1.ManagedLabel] != "":
		return "the released object has the label " + addonsv1.ManagedLabel
	}
	return ""
}

// installFresh does not use a set, so that a fault of the manager cannot affect both sides of the comparison.
func (h *history) installFresh() *object {
	manifest := omitNulls(h.getLastManifest())
	mergeTree(manifest.Object, h.foreignFields)
	if manifest.GetKind() != "CustomResourceDefinition" {
		return must(freshServer.createObject(manifest, freshFieldManager))
	}
	// The CRD was created for the dry runs. An update replaces all of its content.
	manifest.SetResourceVersion(freshServer.getObject(manifest).GetResourceVersion())
	return must(freshServer.getResource(manifest).Update(ctx, manifest, metav1.UpdateOptions{FieldManager: freshFieldManager}))
}

func (r *round) checkNoWrites() {
	link.ResetRequests()
	// A change of the set's metadata causes a reconcile that has nothing to do.
	patch := formatJSON(nestValue("true", "metadata", "annotations", "example.com/settled"))
	Expect(management.Client.Patch(ctx, r.set.object, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
	time.Sleep(time.Second)
	// Nothing waits for the record's copy in the workload cluster, so its last write may still be due.
	writes := link.Writes()
	if len(writes) > 1 || len(writes.WithoutPath(r.set.buildRecord().GetName())) > 0 {
		r.failures = append(r.failures, failure{"writes when settled", fmt.Sprint(writes)})
	}
}
