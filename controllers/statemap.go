package controllers

import "sync"

// stateMap has the in-memory state that one reconcile of a key leaves for the next. It is safe for concurrent use,
// but a value must be used only by the reconcile of its key. The zero value is ready to use.
type stateMap[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]*V
}

func (m *stateMap[K, V]) getOrCreate(key K) *V {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[K]*V{}
	}
	if m.values[key] == nil {
		m.values[key] = new(V)
	}
	return m.values[key]
}

func (m *stateMap[K, V]) has(key K) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values[key] != nil
}

func (m *stateMap[K, V]) delete(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.values, key)
}
