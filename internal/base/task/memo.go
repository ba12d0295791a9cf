package task

import "sync"

// Memo computes each key's value once, however many goroutines ask for it. Its zero value is ready for use.
type Memo[K comparable, V any] struct{ values sync.Map }

// Get returns the result for key. Only the first call for a key runs compute; an error is cached like a value.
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

// Clear empties the cache.
func (m *Memo[K, V]) Clear() { m.values.Clear() }

// LatestCache is a cache that keeps the most recently computed value for each key. Its zero value is ready for use.
type LatestCache[K comparable, V any] struct{ values sync.Map }

// Get returns the cached value for key if isValid accepts it. Otherwise it calls compute, and caches the result unless
// compute fails.
func (l *LatestCache[K, V]) Get(key K, isValid func(V) bool, compute func() (V, error)) (V, error) {
	if last, known := l.values.Load(key); known && isValid(last.(V)) {
		return last.(V), nil
	}
	value, err := compute()
	if err == nil {
		l.values.Store(key, value)
	}
	return value, err
}

// RecentCache is a cache like Memo that evicts unused entries. The caller divides time into rounds by calling NextRound, and
// an entry is dropped once a full round passes without a request for it. Its zero value is ready for use.
type RecentCache[K comparable, V any] struct {
	mutex             sync.Mutex
	current, previous map[K]func() V
}

// Value returns the value for key. It calls compute unless the key was already requested in this round or the previous
// one.
func (r *RecentCache[K, V]) Value(key K, compute func() V) V {
	r.mutex.Lock()
	once := r.current[key]
	if once == nil {
		if once = r.previous[key]; once == nil {
			once = sync.OnceValue(compute)
		}
		if r.current == nil {
			r.current = map[K]func() V{}
		}
		r.current[key] = once
	}
	r.mutex.Unlock()
	return once()
}

// NextRound starts a new round, and drops the entries that were not requested in the round that just ended.
func (r *RecentCache[K, V]) NextRound() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.current, r.previous = nil, r.current
}
