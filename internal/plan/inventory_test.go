package plan_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
)

func TestWriteResultDeterminesWhetherTheObjectMayBeDeleted(t *testing.T) {
	type flags struct{ created, hasRootOwner, pruneProtected bool }
	for name, tc := range map[string]struct {
		result   changeset.Result
		expected flags
	}{
		"the same object":              {changeset.Result{State: live.State{UID: "retained"}}, flags{created: true, hasRootOwner: true}},
		"recreated by the set":         {changeset.Result{State: live.State{UID: "new"}, CreatedByManager: true}, flags{created: true}},
		"recreated by another manager": {changeset.Result{State: live.State{UID: "new"}}, flags{}},
		"annotated by another manager": {
			changeset.Result{State: live.State{UID: "retained", PruneDisabled: true}}, flags{created: true, hasRootOwner: true, pruneProtected: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, retainedConfigMap)
			f.findEntry("retained").HasRootOwner = true
			f.setManifests(withChangedContent(retainedConfigMap))
			ownerPhase := f.buildPlan().RecordApplyResults([]changeset.Result{tc.result}, metav1.Time{})
			entry := ownerPhase.RecordPatchResults(nil).RecordRemovalResults(nil).Summarize().Record.Objects[0]
			f.g.Expect(flags{entry.Created, entry.HasRootOwner, entry.PruneProtected}).To(Equal(tc.expected))
		})
	}
}

func TestIntentRecordsWhoCreatedAnUnrecordedObject(t *testing.T) {
	for manager, expected := range map[string]bool{"resourceset.a": true, "helm": false} {
		f, creationTime := newFixture(t), metav1.Unix(1, 0)
		f.setManifests(retainedConfigMap)
		state, err := live.StateFromMetadata(&metav1.ObjectMeta{
			UID: "existing", CreationTimestamp: creationTime, ManagedFields: []metav1.ManagedFieldsEntry{{Manager: manager, Time: &creationTime}},
		})
		f.g.Expect(err).NotTo(HaveOccurred())
		phase := f.buildPlan()
		phase.Writes[0].Live = &state
		f.g.Expect(phase.BuildIntent(time.Time{}).Objects).To(ConsistOf(And(HaveField("UID", state.UID), HaveField("Created", expected))), manager)
	}
}

func TestWriteForbidsRecreatingAProtectedObject(t *testing.T) {
	for text, expected := range map[string]bool{
		retainedConfigMap: false,
		withPruneAnnotation(retainedConfigMap, "false"): true,
		volumeClaim:                              true,
		withPruneAnnotation(volumeClaim, "true"): true,
	} {
		f := newFixture(t)
		f.setManifests(text)
		f.g.Expect(f.buildPlan().Writes).To(ConsistOf(HaveField("PruneProtected", expected)), text)
	}
}
