package remote

import (
	"context"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// maxRetryAfter caps the delay that a server can request.
	maxRetryAfter = time.Minute
	// defaultRetryAfter is the delay after a 429 for one of serverPaths that has no Retry-After.
	defaultRetryAfter = time.Second
)

// serverPaths are the paths that no set can make fail, so their responses describe the whole server.
var serverPaths = []string{readinessPath, versionPath, coreDiscoveryPath, groupDiscoveryPath, identityPath}

// throttle stores the Retry-After delays of one cluster. It is safe for concurrent use.
//
// A delay applies to its request's path, so that one object cannot block other sets. It applies to every path if the
// server is overloaded: it has rejected one of serverPaths, or a second path during the delay of the first.
type throttle struct {
	mu              sync.Mutex
	clusterDeadline time.Time
	pathDelays      map[string]pathDelay
}

type pathDelay struct {
	deadline time.Time
	// suggestsOverload is false if the response named a cause that is specific to the path.
	suggestsOverload bool
}

// recordError starts the delay that err, the response to a request for path, asks for.
func (t *throttle) recordError(path string, err error) {
	delay, isServerPath := extractRetryAfter(err), slices.Contains(serverPaths, path)
	if delay == 0 && isServerPath && extractStatusCode(err) == http.StatusTooManyRequests {
		delay = defaultRetryAfter
	}
	if delay == 0 {
		return
	}
	next := pathDelay{deadline: time.Now().Add(delay), suggestsOverload: !hasPathSpecificCause(err)}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.pathDelays, func(_ string, d pathDelay) bool { return time.Until(d.deadline) <= 0 })
	if next.suggestsOverload && (isServerPath || t.hasOverloadOutside(path)) && next.deadline.After(t.clusterDeadline) {
		t.clusterDeadline = next.deadline
	}
	if t.pathDelays == nil {
		t.pathDelays = map[string]pathDelay{}
	}
	if next.deadline.After(t.pathDelays[path].deadline) {
		t.pathDelays[path] = next
	}
}

// hasOverloadOutside reports whether the delay of another path suggests overload. The caller holds t.mu.
func (t *throttle) hasOverloadOutside(path string) bool {
	for otherPath, delay := range t.pathDelays {
		if otherPath != path && delay.suggestsOverload {
			return true
		}
	}
	return false
}

// hasPathSpecificCause reports whether err comes from the watch cache of one resource, or from an admission webhook.
// Either can last until a set writes the fix, so neither may delay other requests.
func hasPathSpecificCause(err error) bool {
	return strings.Contains(err.Error(), "storage is (re)initializing") || strings.Contains(err.Error(), "denied the request")
}

// getDelay returns the time until a request for path may be sent, or 0.
func (t *throttle) getDelay(path string) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return max(0, time.Until(t.clusterDeadline), time.Until(t.pathDelays[path].deadline))
}

// waitForPath blocks until a request for path may be sent, or until ctx is done.
func (t *throttle) waitForPath(ctx context.Context, path string) {
	for delay := t.getDelay(path); delay > 0 && ctx.Err() == nil; delay = t.getDelay(path) {
		waitForDelay(ctx, delay)
	}
}

func waitForDelay(ctx context.Context, delay time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
}

// extractRetryAfter returns the delay that a 429 or 503 in err asks for, at most maxRetryAfter, or 0.
func extractRetryAfter(err error) time.Duration {
	if code := extractStatusCode(err); code != http.StatusTooManyRequests && code != http.StatusServiceUnavailable {
		return 0
	}
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}

// notSentError is the 429 that a Connection returns instead of sending a request during a Retry-After delay.
type notSentError struct{ *apierrors.StatusError }

func (e notSentError) Unwrap() error { return e.StatusError }

func newNotSentError(delay time.Duration) error {
	// The message omits delay, so that a status that quotes it does not change with each attempt.
	const message = "the request was not sent, because the API server has asked for a delay (Retry-After)"
	return notSentError{apierrors.NewTooManyRequests(message, int(math.Ceil(delay.Seconds())))}
}

// IsNotSent reports whether err is for a request that was not sent because of an earlier response's Retry-After.
// Such an error wraps an *apierrors.StatusError with code 429 and the remaining delay.
func IsNotSent(err error) bool { return errors.As(err, &notSentError{}) }
