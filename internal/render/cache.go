package render

import (
	"runtime"
	"sync"
	"weak"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// preparedSourceCache caches the prepared sources of one Template. An entry is deleted when its Input is garbage
// collected, so old versions and the inputs of deleted clusters do not accumulate, and two versions that are in use at
// the same time do not evict each other.
type preparedSourceCache struct{ entries sync.Map }

type cacheKey struct {
	input       weak.Pointer[Input]
	sourceIndex int
}

type cacheEntry struct {
	mutex    sync.Mutex
	prepared *preparedSource
	err      error
	// copiedUsage outlasts a refusal by the Quota, so that a retry need not make the copies to know their size.
	copiedUsage *manifest.Usage
}

// load returns the result of prepare, and retains it only if the Quota of in has memory for its copies.
func (e *cacheEntry) load(in *Input, prepare func() (*preparedSource, error)) (*preparedSource, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.prepared != nil || e.err != nil {
		return e.prepared, e.err
	}
	prepare = sync.OnceValues(prepare)
	if e.copiedUsage == nil {
		prepared, err := prepare()
		if e.err = err; err != nil {
			return nil, err
		}
		e.copiedUsage = new(prepared.copiedUsage)
	}
	release, err := in.reserveCopy(*e.copiedUsage)
	if err != nil {
		return nil, err
	}
	e.prepared, e.err = prepare()
	runtime.AddCleanup(e, func(release func()) { release() }, release)
	return e.prepared, e.err
}

// getOrPrepare returns the result of prepare for in and s, which is cached unless the Quota of in refuses it.
func (c *preparedSourceCache) getOrPrepare(in *Input, s *compiledSource, prepare func(*Input, *addonsv1.CopyTarget) (*preparedSource, error)) (*preparedSource, error) {
	key := cacheKey{input: weak.Make(in), sourceIndex: s.index}
	found, loaded := c.entries.LoadOrStore(key, &cacheEntry{})
	if !loaded {
		// The pointer is weak so that a long-lived Input does not keep the caches of old templates reachable.
		owner := weak.Make(c)
		runtime.AddCleanup(in, func(key cacheKey) {
			if c := owner.Value(); c != nil {
				c.entries.Delete(key)
			}
		}, key)
	}
	entry := found.(*cacheEntry) // The map contains only *cacheEntry values.
	return entry.load(in, func() (*preparedSource, error) { return prepare(in, s.spec.CopyTo) })
}
