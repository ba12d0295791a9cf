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

// Clear forgets all values.
func (m *Memo[K, V]) Clear() { m.values.Clear() }

// Latest keeps the last value of each key. Its zero value is ready for use.
type Latest[K comparable, V any] struct{ values sync.Map }

// Get returns the key's last value if that still fits, and else computes and keeps a new one.
func (l *Latest[K, V]) Get(key K, fits func(V) bool, compute func() (V, error)) (V, error) {
	if last, known := l.values.Load(key); known && fits(last.(V)) {
		return last.(V), nil
	}
	value, err := compute()
	if err == nil {
		l.values.Store(key, value)
	}
	return value, err
}

// Recent is a Memo that forgets what a whole round has not asked for. Its zero value is ready for use.
type Recent[K comparable, V any] struct {
	mutex       sync.Mutex
	now, before map[K]func() V
}

// Value returns the key's value, and calls compute if nobody has in this round or the last.
func (r *Recent[K, V]) Value(key K, compute func() V) V {
	r.mutex.Lock()
	once := r.now[key]
	if once == nil {
		if once = r.before[key]; once == nil {
			once = sync.OnceValue(compute)
		}
		if r.now == nil {
			r.now = map[K]func() V{}
		}
		r.now[key] = once
	}
	r.mutex.Unlock()
	return once()
}

// NextRound starts a round.
func (r *Recent[K, V]) NextRound() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.now, r.before = nil, r.now
}
