package task

import "sync"

// Memo computes each key's value once, however many goroutines ask for it. Its zero value is ready for use.
type Memo[K comparable, V any] struct{ values sync.Map }

// Get returns the key's value, and calls compute if nobody has yet.
func (m *Memo[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	once, known := m.values.Load(key)
	if !known {
		once, _ = m.values.LoadOrStore(key, sync.OnceValues(compute))
	}
	return once.(func() (V, error))()
}

// Value is Get for a computation that cannot fail.
func (m *Memo[K, V]) Value(key K, compute func() V) V {
	value, _ := m.Get(key, func() (V, error) { return compute(), nil })
	return value
}
