package apply

import (
	"sync"
	"time"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// InFlightWrites has the writes that are waiting for the server. The zero value is ready to use.
type InFlightWrites struct {
	mu         sync.Mutex
	startTimes map[manifest.Key]time.Time
}

// track adds the write of key until finish is called. w may be nil.
func (w *InFlightWrites) track(key manifest.Key) (finish func()) {
	if w == nil {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.startTimes == nil {
		w.startTimes = map[manifest.Key]time.Time{}
	}
	w.startTimes[key] = time.Now()
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.startTimes, key)
	}
}

// ListOlderThan returns the objects whose write has taken more than duration so far.
func (w *InFlightWrites) ListOlderThan(duration time.Duration) (keys []manifest.Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, startTime := range w.startTimes {
		if time.Since(startTime) > duration {
			keys = append(keys, key)
		}
	}
	return keys
}
