package engine

import (
	"testing"

	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

func TestWithNextSequence(t *testing.T) {
	for name, tc := range map[string]struct {
		change           func(*addonsv1.Record)
		expectedSequence int64
	}{
		"nothing":            {func(*addonsv1.Record) {}, 7},
		"outdated sequence":  {func(r *addonsv1.Record) { r.Sequence = 3 }, 7},
		"revision":           {func(r *addonsv1.Record) { r.Revision = "changed" }, 7},
		"rollout":            {func(r *addonsv1.Record) { r.FromRollout = true }, 7},
		"Kubernetes version": {func(r *addonsv1.Record) { r.KubernetesVersion = "v1.37.0" }, 7},
		"empty list for nil": {func(r *addonsv1.Record) { r.Objects[0].DroppedFields = []string{} }, 7},
		"inventory entry":    {func(r *addonsv1.Record) { r.Objects[0].ApplyPending = true }, 8},
		"removed object":     {func(r *addonsv1.Record) { r.Objects = nil }, 8},
		"source":             {func(r *addonsv1.Record) { r.Sources[0].ReadyOnce = true }, 8},
		"root owner":         {func(r *addonsv1.Record) { r.RootOwnerUID = "root" }, 8},
		"reapply annotation": {func(r *addonsv1.Record) { r.Reapplied.Set = "1" }, 8},
	} {
		next := newRecord()
		tc.change(&next)
		expected := next
		expected.Sequence = tc.expectedSequence
		NewWithT(t).Expect(withNextSequence(newRecord(), next)).To(Equal(expected), name)
	}
}
