// Package retry provides bounded retries, polling and delay arithmetic.
//
// It replaces client-go's retry package, which returns nil for a call that fails with a cancelled
// context. An interrupted removal would then count as successful.
package retry

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	maxAttempts    = 5
	initialBackoff = 10 * time.Millisecond
)

// OnError calls operation until it succeeds or isRetriable rejects its error, at most maxAttempts times and with
// exponential backoff. It returns the last error.
func OnError(isRetriable func(error) bool, operation func() error) error {
	err := operation()
	backoff := initialBackoff
	for attempt := 1; err != nil && attempt < maxAttempts && isRetriable(err); attempt++ {
		time.Sleep(backoff)
		backoff *= 2
		err = operation()
	}
	return err
}

// OnConflict is OnError for conflict errors, which concurrent writes cause.
func OnConflict(operation func() error) error { return OnError(apierrors.IsConflict, operation) }

// ShortestDelay returns the shorter of a and b, ignoring a value that is not positive. It returns 0 if neither is.
func ShortestDelay(a, b time.Duration) time.Duration {
	if a <= 0 || b <= 0 {
		return max(a, b, 0)
	}
	return min(a, b)
}
