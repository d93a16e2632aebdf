package history

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/vonk/vonk/backend/internal/eventlog"
	"github.com/vonk/vonk/backend/internal/monitor/status"
)

// Each store forgets what is past its own limits, so these two bound the memory.
const (
	mostKept    = 5
	mostLoading = 2
)

// restFactor keeps a growing log, which is read again whole, to a fifth of a core.
const restFactor = 4

// loaded is a log as far as it could be read.
type loaded struct {
	store *status.Store
	// damage is why the reading stopped before the end.
	damage error
	stamp  stamp
	// followed is whether its pages refresh themselves.
	followed bool
	// rested is when it may be read again.
	rested time.Time
}

// slot makes those who want the same log wait for one reading of it.
type slot struct {
	file string
	mu   sync.Mutex
	loaded
}

// slot returns the file's, and drops the one that has gone unused for longest.
func (h *History) slot(file string) *slot {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &slot{file: file}
	if i := slices.IndexFunc(h.slots, func(s *slot) bool { return s.file == file }); i >= 0 {
		s = h.slots[i]
		h.slots = slices.Delete(h.slots, i, i+1)
	} else if len(h.slots) == mostKept {
		h.slots = slices.Delete(h.slots, 0, 1)
	}
	h.slots = append(h.slots, s)
	return s
}

func (h *History) load(e entry) loaded {
	s, growing := h.slot(e.File), e.growing()
	s.mu.Lock()
	defer s.mu.Unlock()
	resting := growing && e.Size > s.stamp.Size && time.Now().Before(s.rested)
	if s.store != nil && s.followed == growing && (s.stamp == e.stamp || resting) {
		return s.loaded
	}
	h.loading <- struct{}{}
	defer func() { <-h.loading }()
	start, config := time.Now(), status.Config{}
	var latest time.Time
	if growing { // a clock makes a store live, and this one claims no more than the log does
		config.Clock = func() time.Time { return latest }
	}
	s.loaded = loaded{store: status.New(config), stamp: e.stamp, followed: growing}
	s.damage = read(h.dir, e.File, func(r io.Reader) error {
		for event, err := range eventlog.Read(r) {
			if err != nil {
				return err
			}
			if s.store.Add(event); event.Time.After(latest) {
				latest = event.Time
			}
		}
		return nil
	})
	s.rested = time.Now().Add(restFactor * time.Since(start))
	return s.loaded
}
