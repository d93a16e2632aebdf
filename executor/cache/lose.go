package cache

import "github.com/vonk/vonk/executor/blocks"

// Lose discards every partition, in memory and on disk, as an injected fault. The driver is
// not told: it finds out when a task misses a partition.
func (s *Store) Lose() {
	s.mu.Lock()
	for s.recent.Len() > 0 {
		s.budget.Give(s.unlink(s.recent.Back()).size)
	}
	s.losses++
	s.mu.Unlock()
	s.disk.Lose(blocks.Cache)
}
