package scheduler

// Request is the argument of a reconcile. One that does not come from a Queue has no worker slot, and is valid too.
type Request[K comparable] struct {
	Key      K
	Priority Priority
	slot     *workerSlot
}

// workerSlot is referenced by pointer, because a Request must be comparable.
type workerSlot struct {
	// release may be called any number of times.
	release func()
}

// ReleaseWorker releases the request's worker slot, once only inventory and status updates remain. A request at
// PriorityFanOut drops to PriorityLow, so that those updates do not delay the same change on other clusters.
func (r *Request[K]) ReleaseWorker() {
	if r.slot != nil {
		r.slot.release()
	}
	if r.Priority == PriorityFanOut {
		r.Priority = PriorityLow
	}
}
