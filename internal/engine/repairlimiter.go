package engine

import (
	"fmt"
	"time"

	"golang.org/x/time/rate"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

const (
	// repairBurst and repairInterval configure the per-object token bucket that limits drift repair.
	repairBurst    = 8
	repairInterval = 30 * time.Second
	// repairStablePeriod is how long an object must have no drift after a repair before Drifted is cleared.
	repairStablePeriod = 5 * time.Second
)

// repairLimiter limits the repairs of one object, which another controller may keep changing.
type repairLimiter struct {
	tokens *rate.Limiter
	// reportUntil is when Drifted is cleared if the object does not drift again.
	reportUntil time.Time
	lastDrift   plan.Drift
}

type repairLimiters map[manifest.Key]*repairLimiter

// countRepair takes a token for a repair that has succeeded. One that fails or waits is no sign of recurring drift.
func (s *syncScope) countRepair(key manifest.Key) {
	if s.state.repairLimiters == nil {
		s.state.repairLimiters = repairLimiters{}
	}
	limiter := s.state.repairLimiters[key]
	if limiter == nil {
		limiter = &repairLimiter{tokens: rate.NewLimiter(rate.Every(repairInterval), repairBurst)}
		s.state.repairLimiters[key] = limiter
	}
	limiter.tokens.Allow()
}

// limitRepair returns the reason to skip a repair of key, if there is no token for it.
func (s *syncScope) limitRepair(key manifest.Key, drift plan.Drift) *changeset.ApplyError {
	limiter := s.state.repairLimiters[key]
	if limiter == nil || limiter.tokens.Tokens() >= 1 {
		return nil
	}
	delay := time.Duration((1 - limiter.tokens.Tokens()) * float64(repairInterval))
	limiter.reportUntil, limiter.lastDrift = time.Now().Add(delay+repairStablePeriod), drift
	s.requeueAfter(delay)
	return &changeset.ApplyError{Class: changeset.Blocked, Message: "the object is waiting for its next repair"}
}

// reportRepeatedDrift adds a failure for each object whose repair is limited, and drops the limiters that are full again.
func (s *syncScope) reportRepeatedDrift(repairs map[manifest.Key]plan.Drift) {
	for key, limiter := range s.state.repairLimiters {
		_, hasDrifted := repairs[key]
		remaining := time.Until(limiter.reportUntil)
		if remaining > 0 && (remaining <= repairStablePeriod || hasDrifted) {
			s.requeueAfter(remaining)
			s.result.Issues = append(s.result.Issues, plan.Issue{
				Reason: addonsv1.DriftedReason, Failed: true,
				Message: formatRepeatedDrift(key, limiter.lastDrift),
			})
		} else if limiter.tokens.Tokens() >= repairBurst {
			delete(s.state.repairLimiters, key)
		}
	}
}

func formatRepeatedDrift(key manifest.Key, drift plan.Drift) string {
	message := fmt.Sprintf("%s: %s; the drift recurs, so repair is limited to once every %s", key, drift.Description, repairInterval)
	if drift.IgnoreRule != "" {
		message += "; to accept the change, add to spec.ignoreDifferences: " + drift.IgnoreRule
	}
	return message
}
