package rollout

import (
	"time"

	"github.com/capi-resourceset/resourceset/internal/retry"
)

// statusGracePeriod is how long the status of the members may be stale after a restart, a pause or a restore.
const statusGracePeriod = 30 * time.Second

func (t *transition) progressDeadline() time.Duration {
	return time.Duration(t.input.Policy.ProgressDeadlineSeconds) * time.Second
}

func (t *transition) minReadyDuration() time.Duration {
	return time.Duration(t.input.Policy.MinReadySeconds) * time.Second
}

// requeueAt lowers requeueAfter so that Advance is called again no later than at. A past time has no effect.
func (t *transition) requeueAt(at time.Time) {
	t.requeueAfter = retry.ShortestDelay(t.requeueAfter, at.Sub(t.input.Now))
}

// isPast reports whether input.Now has reached at. If it has not, isPast requests a requeue for that time, so that no
// caller can wait for a timer without scheduling it.
func (t *transition) isPast(at time.Time) bool {
	t.requeueAt(at)
	return !t.input.Now.Before(at)
}

// hasElapsed reports whether period has elapsed since start, and the status of the members has had time to be
// refreshed since input.ResumeTime. It requests a requeue as isPast does.
func (t *transition) hasElapsed(start time.Time, period time.Duration) bool {
	return t.isPast(start.Add(period)) && t.isPast(t.input.ResumeTime.Add(min(period, statusGracePeriod)))
}

func (t *transition) isPastDeadline(admission Admission) bool {
	return t.hasElapsed(admission.Since, t.progressDeadline())
}
