package retry

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

const (
	minPollInterval = 100 * time.Millisecond
	// maxElapsedPollInterval limits the part of the interval that grows with the total elapsed time.
	maxElapsedPollInterval = time.Second
)

// Poll calls condition until it returns done or an error that is not transient. If ctx ends first, Poll returns its
// cause, together with the error of the last completed call if there was one.
func Poll(ctx context.Context, condition func(context.Context) (done bool, err error)) error {
	var lastErr error
	startTime := time.Now()
	for ctx.Err() == nil {
		callTime := time.Now()
		done, err := condition(ctx)
		switch {
		case done:
			return err
		case ctx.Err() != nil: // err only reports the cancellation, so it does not replace lastErr.
		case err != nil && !IsTransient(err):
			return err
		default:
			lastErr = err
		}
		select {
		case <-ctx.Done():
		case <-time.After(computePollInterval(time.Since(callTime), time.Since(startTime))):
		}
	}
	if lastErr != nil {
		return errors.Wrap(lastErr, context.Cause(ctx).Error())
	}
	return context.Cause(ctx)
}

// computePollInterval grows with callDuration, so that a large number of clusters is not listed continuously.
func computePollInterval(callDuration, elapsed time.Duration) time.Duration {
	return max(minPollInterval, 2*callDuration, min(elapsed/10, maxElapsedPollInterval))
}

// IsTransient reports whether err is a network error, or comes from a server that is overloaded or restarting.
func IsTransient(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		code := status.Status().Code
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
	}
	var urlErr *url.Error
	var opErr *net.OpError
	return errors.As(err, &urlErr) || errors.As(err, &opErr) ||
		errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}
