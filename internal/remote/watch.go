package remote

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
)

const (
	// maxWatchedObjects limits the number of objects that one server can make the manager store for one scope.
	maxWatchedObjects = 50_000
	minWatchBackoff   = 100 * time.Millisecond
	maxWatchBackoff   = 5 * time.Second
	// initialEventsTimeout is how long a watch waits for its initial events before it falls back to a list.
	initialEventsTimeout = 15 * time.Second
	// minStableDuration is how long a watch or a connection must stay open to reset its backoff, however it ends.
	minStableDuration = 10 * time.Second
	// maxToleratedFailures is the number of consecutive failures after which a watch still reports no error.
	maxToleratedFailures = 2
	// A stream without an event for one of these timeouts has stalled, and is restarted. After its first periodic
	// bookmark a server sends one every minute. The first needs a new resource version, which etcd reports for an
	// unchanged resource every 10 minutes by default.
	stallTimeoutAfterBookmark  = 90 * time.Second
	stallTimeoutBeforeBookmark = 15 * time.Minute
)

var errTooManyObjects = errors.Errorf("the server reports more than %d objects", maxWatchedObjects)

// isLimitExceeded reports whether err means that a server exceeded maxBufferedBytes or maxWatchedObjects.
func isLimitExceeded(err error) bool {
	return errors.Is(err, errResponseTooLarge) || errors.Is(err, errTooManyObjects)
}

// watch maintains the index of one scope. Connection.mu guards subscriberNames and index.
type watch struct {
	conn   *Connection
	scope  live.WatchScope
	cancel context.CancelFunc
	// firstAttempt is done when the watch has synced, failed or been cancelled.
	firstAttempt       context.Context
	finishFirstAttempt context.CancelFunc
	// retryNow interrupts the backoff.
	retryNow        chan struct{}
	subscriberNames []string
	index           objectIndex
}

// startWatch returns a watch of scope that runs until it is cancelled or the connection closes.
func (c *Connection) startWatch(scope live.WatchScope) *watch {
	ctx, cancel := context.WithCancel(c.ctx)
	w := &watch{conn: c, scope: scope, cancel: cancel, retryNow: make(chan struct{}, 1)}
	w.firstAttempt, w.finishFirstAttempt = context.WithCancel(ctx)
	go w.runWithBackoff(ctx)
	return w
}

func (w *watch) runWithBackoff(ctx context.Context) {
	var failureCount int
	var backoff time.Duration
	for {
		startTime := time.Now()
		synced, err := w.listAndWatch(ctx)
		if isLimitExceeded(err) {
			w.conn.closeWithError(err)
		}
		if ctx.Err() != nil {
			return
		}
		backoff = computeWatchBackoff(backoff, time.Since(startTime))
		failureCount++
		if synced {
			w.clearSyncTime()
			// The stream may have ended because the server stopped or was replaced.
			w.conn.verifyIdentity()
			failureCount = 0
		}
		if extractRetryAfter(err) > transientErrorTolerance {
			// The index would otherwise count as current for several such delays.
			failureCount += maxToleratedFailures
		}
		w.recordError(err, failureCount)
		w.conn.throttle.waitForPath(ctx, w.newRequest(nil).Path)
		select {
		case <-ctx.Done():
			return
		case <-w.retryNow:
		case <-time.After(wait.Jitter(backoff, 0.5)):
		}
	}
}

// computeWatchBackoff returns the delay after an attempt that ran for watchDuration. previous is 0 for the first one.
func computeWatchBackoff(previous, watchDuration time.Duration) time.Duration {
	if previous == 0 || watchDuration > minStableDuration {
		return minWatchBackoff
	}
	return min(2*previous, maxWatchBackoff)
}

func (w *watch) clearSyncTime() {
	w.conn.mu.Lock()
	defer w.conn.mu.Unlock()
	w.index.syncTime = time.Time{}
}

// recordError updates the index after an attempt has ended with err.
func (w *watch) recordError(err error, failureCount int) {
	w.updateIndex(func(index *objectIndex) bool {
		index.syncTime = time.Time{}
		switch {
		case apierrors.IsNotFound(err):
			// The resource is no longer served, so none of its objects exist.
			changed := !index.status.Synced || index.status.ObjectCount > 0
			*index = objectIndex{status: WatchStatus{Synced: true, ChangeCount: index.status.ChangeCount}}
			return changed
		case failureCount > maxToleratedFailures && index.status.Err == nil:
			index.status.Synced, index.status.Err = false, errors.Wrapf(err, "failed to watch %s", w.scope.Resource.Plural)
			return true
		}
		return false
	})
}

// listAndWatch syncs the index and keeps it current until the stream ends. synced is false if the attempt counts as
// a failure.
func (w *watch) listAndWatch(ctx context.Context) (synced bool, err error) {
	w.conn.mu.Lock()
	w.index.startSync()
	w.conn.mu.Unlock()
	synced, err = w.watchWithInitialEvents(ctx)
	if synced || ctx.Err() != nil || isLimitExceeded(err) || apierrors.IsNotFound(err) || extractRetryAfter(err) > 0 {
		return synced, err
	}
	// Servers before Kubernetes 1.34, and aggregated servers, may not support sendInitialEvents.
	resourceVersion, err := w.listObjects(ctx)
	if err != nil {
		return false, err
	}
	query := w.newQuery()
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("resourceVersion", resourceVersion)
	startTime := time.Now()
	handler := &streamHandler{watch: w, synced: true}
	// A successful list does not clear the error, or the status of a resource that cannot be watched would flap.
	defer time.AfterFunc(time.Second, w.clearError).Stop()
	err = w.streamUntilStalled(ctx, query, handler)
	return time.Since(startTime) > minStableDuration, err
}

// watchWithInitialEvents receives the existing objects and their changes in one stream, until that ends.
func (w *watch) watchWithInitialEvents(ctx context.Context) (synced bool, err error) {
	query := w.newQuery()
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("sendInitialEvents", "true")
	query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchNotOlderThan))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	handler := &streamHandler{watch: w, syncTimer: time.AfterFunc(initialEventsTimeout, cancel)}
	defer handler.syncTimer.Stop()
	err = w.streamUntilStalled(ctx, query, handler)
	return handler.synced, err
}

// streamUntilStalled passes the events of one stream to handler. It ends a stream that has stalled, which identity
// checks cannot detect: a proxy may route them to another API server.
func (w *watch) streamUntilStalled(ctx context.Context, query url.Values, handler *streamHandler) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stallTimeout := wait.Jitter(stallTimeoutBeforeBookmark, idleJitterFactor)
	stallTimer := time.AfterFunc(stallTimeout, cancel)
	defer stallTimer.Stop()
	return w.conn.StreamEvents(ctx, w.newRequest(query), func(eventType apiwatch.EventType, object []byte) (bool, error) {
		switch {
		case eventType != apiwatch.Bookmark:
			// A bookmark does not show liveness, because the watch cache sends it even while etcd hangs.
			w.conn.recordLiveness()
		case handler.synced:
			stallTimeout = stallTimeoutAfterBookmark
		}
		stallTimer.Reset(stallTimeout)
		return handler.handleEvent(eventType, object)
	})
}

func (w *watch) newQuery() url.Values {
	switch {
	case w.scope.All:
		return url.Values{}
	case w.scope.Name != "":
		return NewNameQuery(w.scope.Name)
	}
	return url.Values{"labelSelector": {addonsv1.ManagedLabel + "=true"}}
}

// NewNameQuery returns a query that selects the object called name in a collection.
func NewNameQuery(name string) url.Values {
	return url.Values{"fieldSelector": {fields.OneTermEqualSelector("metadata.name", name).String()}}
}

func (w *watch) newRequest(query url.Values) Request {
	request := Request{Path: w.scope.Resource.Path(w.scope.Namespace, ""), Query: query}
	if w.scope.All || !w.scope.Resource.NeedsContent() {
		request.Accept = AcceptMetadataOnly
	}
	return request
}

// listObjects syncs the index from a paginated list, and returns the resource version of the list.
func (w *watch) listObjects(ctx context.Context) (resourceVersion string, err error) {
	var states []live.State
	request := w.newRequest(w.newQuery())
	request.Accept = strings.Replace(request.Accept, "Metadata;", "MetadataList;", 1)
	resourceVersion, err = w.conn.listPages(ctx, request, func(object []byte) error {
		state, err := w.decodeState(object)
		states = append(states, state)
		return err
	})
	if err == nil {
		w.syncIndex(states, resourceVersion)
	}
	return resourceVersion, err
}

func (w *watch) syncIndex(states []live.State, resourceVersion string) {
	w.updateIndex(func(index *objectIndex) bool {
		index.replaceStates(states, resourceVersion)
		return true
	})
}

func (w *watch) clearError() {
	w.updateIndex(func(index *objectIndex) bool {
		hadError := index.status.Err != nil
		index.status.Err = nil
		return hadError
	})
}

// updateIndex calls mutate under the connection's lock, and notifies the subscribers if it reports a change.
func (w *watch) updateIndex(mutate func(*objectIndex) (changed bool)) {
	var callbacks []func()
	w.conn.mu.Lock()
	if mutate(&w.index) {
		for _, name := range w.subscriberNames {
			callbacks = append(callbacks, w.conn.subscriptions[name].onChange)
		}
	}
	w.conn.mu.Unlock()
	w.finishFirstAttempt()
	for _, onChange := range callbacks {
		onChange()
	}
}

func (w *watch) decodeState(object []byte) (live.State, error) {
	if !w.scope.All {
		return live.DecodeState(w.scope.Resource, object)
	}
	meta, err := live.DecodeMetadata(object)
	return live.State{Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, Generation: meta.Generation}, err
}

// streamHandler applies the events of one stream to the index of a watch.
type streamHandler struct {
	watch  *watch
	synced bool
	// syncTimer cancels the stream unless the initial events end first.
	syncTimer *time.Timer
	// initialStates buffers the initial events until the bookmark that ends them.
	initialStates []live.State
}

func (h *streamHandler) handleEvent(eventType apiwatch.EventType, object []byte) (done bool, err error) {
	if eventType == apiwatch.Bookmark {
		meta, err := live.DecodeMetadata(object)
		if !h.synced && meta.Annotations[metav1.InitialEventsAnnotationKey] == "true" {
			h.syncTimer.Stop()
			h.watch.syncIndex(h.initialStates, meta.ResourceVersion)
			h.watch.clearError()
			h.synced, h.initialStates = true, nil
		}
		return false, err
	}
	state, err := h.watch.decodeState(object)
	if err != nil {
		return false, err
	}
	state.NotFound = eventType == apiwatch.Deleted
	objectCount := len(h.initialStates)
	if h.synced {
		h.watch.updateIndex(func(index *objectIndex) bool {
			objectCount = len(index.objects)
			return index.storeState(state)
		})
	} else {
		h.initialStates = append(h.initialStates, state)
	}
	if objectCount > maxWatchedObjects {
		return false, errTooManyObjects
	}
	return false, nil
}
