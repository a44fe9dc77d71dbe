package remote

import (
	"context"
	"net/http"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// An identity check is sent after 30 to 40 seconds without a response. With the minFailureCount timeouts that follow,
	// a server that hangs is reported within a minute. The jitter spreads the checks of clusters that connected together.
	minIdleDuration  = 30 * time.Second
	idleJitterFactor = 1.0 / 3
	// identityRetryInterval is the minimum time between the starts of a failed identity check and the next.
	identityRetryInterval = 2 * time.Second
	// transientErrorTolerance is how long a server may fail with transient errors before that counts as an outage.
	transientErrorTolerance = 2 * probeTimeout
)

// recordLiveness postpones the next periodic identity check.
func (c *Connection) recordLiveness() { c.lastResponseTime.Store(new(time.Now())) }

// monitorLiveness verifies the cluster's identity whenever the connection is idle, until it closes. TCP keepalives and
// HTTP/2 pings cannot replace that, because a proxy that terminates TLS responds to them.
func (c *Connection) monitorLiveness() {
	for c.Err() == nil {
		lastResponseTime := c.lastResponseTime.Load()
		waitForDelay(c.ctx, wait.Jitter(minIdleDuration, idleJitterFactor)-time.Since(*lastResponseTime))
		if c.lastResponseTime.Load() == lastResponseTime {
			c.verifyIdentity()
		}
	}
}

// verifyIdentity returns when the server has responded with ClusterUID, or the connection has closed. Concurrent calls
// share their requests.
func (c *Connection) verifyIdentity() {
	<-c.identityChecks.DoChan("", func() (any, error) {
		err := c.retryIdentityCheck()
		if extractStatusCode(err) != 0 {
			// Every later request returns this error. If it wrapped a 404, each object would appear to be deleted.
			err = errors.New(describeCause(err))
		}
		if err != nil {
			c.closeWithError(err)
		}
		return nil, err
	})
}

// retryIdentityCheck repeats checkIdentity after a timeout or a 5xx, for transientErrorTolerance. It repeats it after a
// 429 without a limit, because a reconnect would add to the server's load.
func (c *Connection) retryIdentityCheck() error {
	var firstFailureTime time.Time
	for {
		c.throttle.waitForPath(c.ctx, identityPath)
		if err := c.Err(); err != nil {
			return err
		}
		startTime := time.Now()
		err := c.checkIdentity()
		if c.onIdentityCheck != nil && !IsNotSent(err) {
			c.onIdentityCheck(err)
		}
		switch {
		case !isTransientResponse(err) && !errors.Is(err, errNoResponse):
			return err
		case extractStatusCode(err) == http.StatusTooManyRequests:
			firstFailureTime = time.Time{}
		case firstFailureTime.IsZero():
			firstFailureTime = startTime
		case time.Since(firstFailureTime) >= transientErrorTolerance:
			return err
		}
		waitForDelay(c.ctx, identityRetryInterval-time.Since(startTime))
	}
}

// checkIdentity sends one request. Unlike in Do, a timeout does not close the connection.
func (c *Connection) checkIdentity() error {
	ctx, cancel := context.WithTimeout(c.ctx, probeTimeout)
	defer cancel()
	namespace, err := decodeSystemNamespace(c.readResponse(ctx, newIdentityRequest()))
	switch {
	case err != nil && ctx.Err() != nil && c.Err() == nil:
		return c.newTimeoutError(probeTimeout)
	case err == nil && namespace.UID != c.ClusterUID:
		return errors.New("a different cluster responds at this address")
	}
	return err
}

// isTransientResponse reports whether err is a 429 or a 5xx.
func isTransientResponse(err error) bool {
	code := extractStatusCode(err)
	if notReady := (notReadyError{}); errors.As(err, &notReady) {
		code = notReady.statusCode
	}
	return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
}
