package remote

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// poolEntry is the state of one cluster for the configs that have one digest. Pool.mu guards the fields that change.
type poolEntry struct {
	cluster types.NamespacedName
	// initialConfig opens each connection. latestConfig differs from it at most in its token.
	initialConfig, latestConfig *rest.Config
	token                       bearerToken
	// tokenChanged interrupts the delay before the next probe.
	tokenChanged chan struct{}
	throttle     *throttle
	cancel       context.CancelFunc
	subscribers  map[string]*subscriberState
	// firstProbe is done when the first probe has a result or the entry is cancelled.
	firstProbe       context.Context
	finishFirstProbe context.CancelFunc
	conn             *Connection
	outage           outage
	// connectionCount is the number of connections that have opened.
	connectionCount int
}

type subscriberState struct {
	Subscriber
	// lastResult is the result that the subscriber last received or was notified of.
	lastResult connectResult
	// throttleTimer, if not nil, calls OnChange at the end of a Retry-After delay.
	throttleTimer *time.Timer
}

// connectResult has a connection, an error, or neither while a failure is not confirmed.
type connectResult struct {
	conn *Connection
	err  error
}

func (r connectResult) isEqual(other connectResult) bool {
	if r.err != nil && other.err != nil {
		return r.err.Error() == other.err.Error()
	}
	return r.err == nil && other.err == nil && r.conn == other.conn
}

// setSubscriber adds or updates subscriber.
func (e *poolEntry) setSubscriber(subscriber Subscriber) *subscriberState {
	state := e.subscribers[subscriber.Name]
	if state == nil {
		state = &subscriberState{}
		e.subscribers[subscriber.Name] = state
	}
	state.Subscriber = subscriber
	return state
}

// updateToken makes later requests use the token of config, which has the entry's digest.
func (e *poolEntry) updateToken(config *rest.Config) {
	e.latestConfig = config
	if config.BearerToken == e.token.load() {
		return
	}
	e.token.store(config.BearerToken)
	select {
	case e.tokenChanged <- struct{}{}:
	default:
	}
	// If config is outdated, a subscriber that has read the current one restores its token.
	e.notifySubscribers()
}

// notifySubscribers calls OnChange of each subscriber in the background.
func (e *poolEntry) notifySubscribers() {
	for _, subscriber := range e.subscribers {
		go subscriber.OnChange()
	}
}

// computeResult withholds the connection from the first failure on, because its cached state may be stale.
func (e *poolEntry) computeResult(subscriber *subscriberState) connectResult {
	switch {
	case e.outage.isConfirmed, e.outage.lastErr != nil && e.connectionCount == 0 && !subscriber.ExpectsReachable:
		return connectResult{err: e.outage.lastErr}
	case e.outage.lastErr == nil && e.conn != nil && e.conn.Err() == nil:
		return connectResult{conn: e.conn}
	}
	return connectResult{}
}

// deliverResult returns the result for subscriber. It withholds the connection during a Retry-After delay for the
// cluster or for the subscriber's first read, because each retry of the subscriber would fail.
func (e *poolEntry) deliverResult(subscriber *subscriberState) connectResult {
	subscriber.lastResult = e.computeResult(subscriber)
	subscriber.stopThrottleTimer()
	if delay := e.throttle.getDelay(subscriber.Prefetch.Path); delay > 0 && subscriber.lastResult.conn != nil {
		subscriber.throttleTimer = time.AfterFunc(delay, subscriber.OnChange)
		return connectResult{}
	}
	return subscriber.lastResult
}

func (s *subscriberState) stopThrottleTimer() {
	if s.throttleTimer != nil {
		s.throttleTimer.Stop()
		s.throttleTimer = nil
	}
}

// collectCallbacks returns OnChange of each subscriber for which there is a new connection or a new error.
func (e *poolEntry) collectCallbacks() (callbacks []func()) {
	for _, subscriber := range e.subscribers {
		if result := e.computeResult(subscriber); !result.isEqual(connectResult{}) && !result.isEqual(subscriber.lastResult) {
			subscriber.lastResult = result
			callbacks = append(callbacks, subscriber.OnChange)
		}
	}
	return callbacks
}

func (e *poolEntry) findReconnectCallback() func() {
	for _, subscriber := range e.subscribers {
		if subscriber.OnReconnect != nil {
			return subscriber.OnReconnect
		}
	}
	return nil
}
