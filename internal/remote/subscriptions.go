package remote

import (
	"context"
	"slices"
	"time"

	"github.com/capi-resourceset/resourceset/internal/live"
)

// subscription is the set of scopes that one subscriber watches.
type subscription struct {
	scopes   []live.WatchScope
	onChange func()
}

// SetWatches replaces the scopes that a subscriber watches, and calls onChange whenever an object in them changes.
// Subscribers share watches. A watch stops when it has no subscriber left.
func (c *Connection) SetWatches(subscriberName string, scopes []live.WatchScope, onChange func()) {
	if missedEvents := c.updateSubscription(subscriberName, scopes, onChange); missedEvents {
		onChange()
	}
}

// updateSubscription starts and stops watches to match scopes. It reports whether the subscriber has joined a watch
// that has already synced or failed, because that may have happened after the subscriber last read the watch's state.
func (c *Connection) updateSubscription(subscriberName string, scopes []live.WatchScope, onChange func()) (missedEvents bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	previousScopes := c.subscriptions[subscriberName].scopes
	c.subscriptions[subscriberName] = subscription{scopes: scopes, onChange: onChange}
	for _, scope := range scopes {
		w := c.watches[scope]
		if w == nil {
			w = c.startWatch(scope)
			c.watches[scope] = w
		}
		if !slices.Contains(w.subscriberNames, subscriberName) {
			w.subscriberNames = append(w.subscriberNames, subscriberName)
			missedEvents = missedEvents || w.index.status.Synced || w.index.status.Err != nil
		}
	}
	for _, scope := range previousScopes {
		if w := c.watches[scope]; w != nil && !slices.Contains(scopes, scope) {
			w.subscriberNames = slices.DeleteFunc(w.subscriberNames, func(name string) bool { return name == subscriberName })
			if len(w.subscriberNames) == 0 {
				w.cancel()
				delete(c.watches, scope)
			}
		}
	}
	if len(scopes) == 0 {
		delete(c.subscriptions, subscriberName)
	}
	return missedEvents
}

// WaitForSync waits, for at most timeout, until each watch of a subscriber has synced or failed once.
func (c *Connection) WaitForSync(ctx context.Context, subscriberName string, timeout time.Duration) {
	var firstAttempts []context.Context
	c.mu.Lock()
	for _, scope := range c.subscriptions[subscriberName].scopes {
		firstAttempts = append(firstAttempts, c.watches[scope].firstAttempt)
	}
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for _, attempt := range firstAttempts {
		select {
		case <-attempt.Done():
		case <-ctx.Done():
		}
	}
}

// WatchStatus is the status of one watch.
type WatchStatus struct {
	// Synced is true while the watch's index is known to be complete and current.
	Synced bool
	// Err is set once the watch has failed more than maxToleratedFailures times in a row.
	Err error
	// ObjectCount is the number of objects that exist in the scope.
	ObjectCount int
	// FirstObjectTime is when the watch observed the creation of the first object in an empty scope.
	FirstObjectTime time.Time
	// ChangeCount is the number of changes since the first sync.
	ChangeCount int
}

// WatchStatus returns the status of the watch of scope, or the zero value if scope is not watched.
func (c *Connection) WatchStatus(scope live.WatchScope) WatchStatus {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[scope]; w != nil {
		return w.index.status
	}
	return WatchStatus{}
}

// WatchedSince returns the time since which Lookup has missed no object in scope, not even a deleted one. It is zero
// if the scope is not being watched.
func (c *Connection) WatchedSince(scope live.WatchScope) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[scope]; w != nil {
		return w.index.syncTime
	}
	return time.Time{}
}

// Lookup returns the cached state of an object in scope. known is false if the watch cannot provide it yet.
func (c *Connection) Lookup(scope live.WatchScope, namespace, name string) (state live.State, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[scope]; w != nil {
		return w.index.getState(namespace, name)
	}
	return live.State{}, false
}

// RecordWrite stores the state that a write returned in the index of scope, so that watch latency is not mistaken for
// drift. It also makes a watch that is in backoff retry immediately.
func (c *Connection) RecordWrite(scope live.WatchScope, state live.State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[scope]; w != nil {
		w.index.storeState(state)
		select {
		case w.retryNow <- struct{}{}:
		default:
		}
	}
}
