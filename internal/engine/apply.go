package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/apply"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

const (
	// supersededPollInterval is how often a sync that is still writing checks whether its inputs have changed.
	supersededPollInterval = time.Second
	// slowWriteThreshold is the duration from which a write is reported while it is still in flight.
	slowWriteThreshold = 5 * time.Second
)

// applyObjects stores the intent, and then sends the plan's writes.
func (s *syncScope) applyObjects(ctx context.Context, phase *plan.ApplyPhase) (*plan.OwnerPhase, error) {
	for _, unserved := range phase.Unserved {
		s.recordApplyError(unserved.Object.Key, unserved.Object, "", unserved.Err)
	}
	var results []changeset.Result
	if writes := phase.Writes; len(writes) > 0 {
		for i := range writes {
			s.prepareWrite(&writes[i], phase.Repairs)
		}
		s.watchExpiringJobs(ctx, writes)
		hasWaitingJob := s.skipFailingJobs(ctx, writes)
		s.applier.ReadLiveState(ctx, writes)
		if err := s.saveRecord(ctx, phase.BuildIntent(time.Now())); err != nil {
			return nil, err
		}
		results = s.sendWrites(ctx, writes)
		s.removeHolders(ctx, phase, results)
		s.handleWriteResults(ctx, phase, results)
		if hasWaitingJob && s.result.ChangedCount+s.result.RepairedCount > 0 {
			s.requeueAfter(0)
		}
		if s.request.Coordinator != nil {
			s.request.Coordinator.ReleaseWorker()
		}
	}
	return phase.RecordApplyResults(results, metav1.NewTime(time.Now().Truncate(time.Second))), nil
}

// sendWrites cancels the writes if the request is superseded. Otherwise a write that hangs in a webhook would block
// the edit that fixes the webhook.
func (s *syncScope) sendWrites(ctx context.Context, writes []changeset.Write) []changeset.Result {
	if s.request.Guard == nil {
		return s.applier.ApplyObjects(ctx, writes)
	}
	s.applier.InFlight = &apply.InFlightWrites{}
	writeCtx, cancel := context.WithCancel(ctx)
	var poller sync.WaitGroup
	defer poller.Wait()
	defer cancel()
	poller.Go(func() {
		defer cancel()
		isReported := false
		isSuperseded := func(context.Context) (bool, error) {
			isReported = isReported || s.reportSlowWrites(ctx)
			return s.request.Guard.IsSuperseded(ctx), nil
		}
		s.result.Deferred = wait.PollUntilContextCancel(writeCtx, supersededPollInterval, false, isSuperseded) == nil
	})
	return s.applier.ApplyObjects(writeCtx, writes)
}

// reportSlowWrites reports whether there were any. It omits a retry, whose last error is more informative.
func (s *syncScope) reportSlowWrites(ctx context.Context) bool {
	var issues []plan.Issue
	for _, key := range s.applier.InFlight.ListOlderThan(slowWriteThreshold) {
		if _, isRetry := s.previousRetries[key]; !isRetry {
			issues = append(issues, plan.Issue{Reason: addonsv1.WaitingForObjectReason, Message: fmt.Sprintf(
				"%s: the API server has not responded to the write within %s; an admission webhook may be hanging", key, slowWriteThreshold)})
		}
	}
	if len(issues) > 0 && s.request.OnSlowWrites != nil {
		s.request.OnSlowWrites(ctx, issues)
	}
	return len(issues) > 0
}

func (s *syncScope) handleWriteResults(ctx context.Context, phase *plan.ApplyPhase, results []changeset.Result) {
	for i, result := range results {
		write := phase.Writes[i]
		drift, isRepair := phase.Repairs[write.Key]
		switch {
		case result.Err != nil:
			// The repair may have taken effect, in which case no later sync logs it.
			if _, isRetry := s.previousRetries[write.Key]; isRepair && !isRetry && result.Err.Class != changeset.Blocked {
				s.logRepair(ctx, "Failed to repair drift", write, drift)
			}
			s.handleWriteError(write, result.Err)
		case isRepair:
			s.result.RepairedCount++
			s.countRepair(write.Key)
			s.logRepair(ctx, "Repaired drift", write, drift)
		default:
			s.result.ChangedCount++
		}
	}
}

func (s *syncScope) logRepair(ctx context.Context, message string, write changeset.Write, drift plan.Drift) {
	if !s.request.DryRun {
		logr.FromContextOrDiscard(ctx).Info(message, "object", write.Key.String(), "manager", drift.Manager, "drift", drift.Description)
	}
}
