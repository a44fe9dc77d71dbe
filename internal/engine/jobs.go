package engine

import (
	"context"
	"slices"
	"time"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
)

// jobWatchTimeout limits how long writes wait for the watch of Jobs.
const jobWatchTimeout = time.Second

// watchExpiringJobs starts the watch of Jobs before one is written that could finish and expire before it has synced.
func (s *syncScope) watchExpiringJobs(ctx context.Context, writes []changeset.Write) {
	i := slices.IndexFunc(writes, func(write changeset.Write) bool { return write.Object.Expires })
	if i < 0 || s.request.DryRun {
		return
	}
	scope := live.WatchScope{Resource: writes[i].Resource}
	s.addRetryWatch(scope)
	if !slices.Contains(s.state.watchScopes, scope) {
		s.setWatches(append(slices.Clip(s.state.watchScopes), scope))
		s.conn.WaitForSync(ctx, s.applier.FieldManager, jobWatchTimeout)
	}
}

// skipFailingJobs skips each write of a Job that expires and is likely to fail, because every attempt costs two updates
// of the record. It reports whether one is skipped for the retry of a write that it requires.
func (s *syncScope) skipFailingJobs(ctx context.Context, writes []changeset.Write) (waitsForRetry bool) {
	isFailing := func(i int) bool { return writes[i].SkipReason != nil || s.previousRetries[writes[i].Key].err != nil }
	for i, write := range writes {
		if !write.Object.Expires || write.SkipReason != nil || s.request.DryRun {
			continue
		}
		if j := slices.IndexFunc(write.Requires, isFailing); j >= 0 {
			writes[i].SkipReason = &changeset.ApplyError{Class: changeset.Blocked, Message: "the object is waiting for " + writes[write.Requires[j]].Key.String()}
			waitsForRetry = true
		} else if previous, _ := s.getRetryState(write.Key, write.Object, formatLiveID(write)); previous.err != nil && previous.err.Class != changeset.Transient {
			validator := s.applier.WithDryRun()
			validator.Recreate, write.Requires, write.After = s.applier.Recreate, nil, nil
			writes[i].SkipReason = validator.ApplyObjects(ctx, []changeset.Write{write})[0].Err
		}
	}
	return waitsForRetry
}
