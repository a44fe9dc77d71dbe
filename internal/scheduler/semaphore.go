package scheduler

import "sync"

// PrioritySemaphore limits concurrency, and admits its waiters by priority. A server that received all their requests
// at once would ignore their priorities.
type PrioritySemaphore struct {
	mu        sync.Mutex
	freeCount int
	waiters   [PriorityHigh + 1][]chan struct{}
}

// NewPrioritySemaphore returns a semaphore with size permits.
func NewPrioritySemaphore(size int) *PrioritySemaphore { return &PrioritySemaphore{freeCount: size} }

// Acquire blocks until it has a permit. The caller must call Release.
func (s *PrioritySemaphore) Acquire(priority Priority) {
	s.mu.Lock()
	if s.freeCount > 0 {
		s.freeCount--
		s.mu.Unlock()
		return
	}
	granted := make(chan struct{})
	s.waiters[priority] = append(s.waiters[priority], granted)
	s.mu.Unlock()
	<-granted
}

// Release passes the permit to the first waiter of the highest priority.
func (s *PrioritySemaphore) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for priority := PriorityHigh; priority >= PriorityLow; priority-- {
		if waiters := s.waiters[priority]; len(waiters) > 0 {
			close(waiters[0])
			s.waiters[priority] = waiters[1:]
			return
		}
	}
	s.freeCount++
}
