package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// schemaPropagationDelay is how long after a CRD update the API server is assumed to validate with the new schema.
const schemaPropagationDelay = time.Second

// schemaCheck schedules the dry run of objects with dropped fields.
type schemaCheck struct {
	inputFingerprint string
	// dueTime is zero once the dry run for inputFingerprint is done.
	dueTime time.Time
}

// retryDroppedFields checks by dry run, after each CRD change and each reconnect, whether the server now accepts the
// fields that were dropped.
func (s *syncScope) retryDroppedFields(ctx context.Context, phase *plan.FinalPhase) {
	writes := phase.WritesWithDroppedFields()
	if s.request.DryRun || len(writes) == 0 {
		return
	}
	s.addRetryWatch(allCRDs)
	check := &s.state.schemaCheck
	fingerprint := fmt.Sprint(s.conn.WatchStatus(allCRDs).ChangeCount, s.request.Desired.Spec.UnknownFields)
	if fingerprint != check.inputFingerprint {
		*check = schemaCheck{inputFingerprint: fingerprint, dueTime: time.Now().Add(schemaPropagationDelay)}
	}
	if check.dueTime.IsZero() {
		return
	}
	if delay := time.Until(check.dueTime); delay > 0 {
		s.requeueAfter(delay)
		return
	}
	check.dueTime = time.Time{}
	for i, result := range s.applier.WithDryRun().ApplyObjects(ctx, writes) {
		if result.Err != nil && result.Err.Class == changeset.Transient {
			*check = schemaCheck{}
			s.requeueAfter(schemaPropagationDelay)
		} else if phase.RecordDryRunResult(writes[i].Key, result) {
			s.requeueAfter(0)
		}
	}
}
