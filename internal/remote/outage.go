package remote

import (
	"time"

	"github.com/pkg/errors"
)

const (
	// minFailureCount is the number of consecutive failures that confirms an outage.
	minFailureCount = 3
	// minOutageDuration keeps probes that fail immediately, as refused ones do, from confirming a momentary outage.
	minOutageDuration = 2 * time.Second
)

// outage describes the consecutive failures of one cluster's probes and identity checks. It is zero after a success.
type outage struct {
	startTime    time.Time
	failureCount int
	lastErr      error
	// isConfirmed is true once the failures have lasted long enough to be reported for a cluster that was up.
	isConfirmed bool
	// mayHaveRestarted is false while every failure was a 401, which a server that keeps running returns too.
	mayHaveRestarted bool
}

// recordResult adds the result of a probe or an identity check.
func (o *outage) recordResult(err error) {
	if err == nil {
		*o = outage{}
		return
	}
	if o.failureCount == 0 {
		o.startTime = time.Now()
	}
	o.failureCount++
	o.lastErr = err
	o.mayHaveRestarted = o.mayHaveRestarted || !errors.Is(err, errUnauthorized)
	minDuration := minOutageDuration
	if isTransientResponse(err) {
		minDuration = transientErrorTolerance
	}
	// No probe follows soon after an exceeded limit.
	o.isConfirmed = o.isConfirmed || isLimitExceeded(err) || (o.failureCount >= minFailureCount && time.Since(o.startTime) >= minDuration)
}

// recordDisconnect adds the error that closed the connection, unless identity checks have already counted as failures.
func (o *outage) recordDisconnect(err error) {
	if o.failureCount == 0 || isLimitExceeded(err) {
		o.recordResult(err)
	}
}
