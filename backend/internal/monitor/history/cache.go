package history

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/eventlog"
	"github.com/vonk/vonk/backend/internal/monitor/status"
)

// Each status.Store bounds its own size, so these two limits bound the server's memory.
const (
	maxCachedLogs      = 5
	maxConcurrentLoads = 2
)

// A growing log is reloaded from its start. After each load the server waits reloadBackoff times as long
// as the load took, so one log costs at most a fifth of a core.
const reloadBackoff = 4

// loadedLog is the content of a log, as far as it could be read.
type loadedLog struct {
	store *status.Store
	// readErr is why reading stopped before the end of the file, if it did.
	readErr error
	stamp   stamp
	// live says that the log was still growing when it was read, so its pages refresh themselves.
	live bool
	// nextReload is the earliest time at which a growing log is read again.
	nextReload time.Time
}

// cacheEntry holds one loaded log. Its mutex makes concurrent requests for the log share one load.
type cacheEntry struct {
	file string
	mu   sync.Mutex
	loadedLog
}

// cacheEntry returns the file's entry. If it has to add one to a full cache, it evicts the least recently
// used.
func (h *History) cacheEntry(file string) *cacheEntry {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &cacheEntry{file: file}
	if i := slices.IndexFunc(h.cache, func(s *cacheEntry) bool { return s.file == file }); i >= 0 {
		s = h.cache[i]
		h.cache = slices.Delete(h.cache, i, i+1)
	} else if len(h.cache) == maxCachedLogs {
		h.cache = slices.Delete(h.cache, 0, 1)
	}
	h.cache = append(h.cache, s)
	return s
}

func (h *History) load(e entry) loadedLog {
	s, growing := h.cacheEntry(e.File), e.growing()
	s.mu.Lock()
	defer s.mu.Unlock()
	tooSoon := growing && e.Size > s.stamp.Size && time.Now().Before(s.nextReload)
	if s.store != nil && s.live == growing && (s.stamp == e.stamp || tooSoon) {
		return s.loadedLog
	}
	h.loading <- struct{}{}
	defer func() { <-h.loading }()
	start, config := time.Now(), status.Config{}
	var latest time.Time
	if growing { // a store with a clock is live; this clock stops at the log's latest event
		config.Clock = func() time.Time { return latest }
	}
	s.loadedLog = loadedLog{store: status.New(config), stamp: e.stamp, live: growing}
	s.readErr = readFile(h.dir, e.File, func(r io.Reader) error {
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
	s.nextReload = time.Now().Add(reloadBackoff * time.Since(start))
	return s.loadedLog
}
