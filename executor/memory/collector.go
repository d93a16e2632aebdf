package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// runtimeOverhead is what Go and Vonk need with no data at all.
const runtimeOverhead = 16 << 20

// minForHugePages is the smallest size that gets huge pages. With them, memory is taken and
// returned 2 MiB at a time, which is too coarse for a small budget.
const minForHugePages = 512 << 20

// SteerCollector sets the garbage collector to keep the process near size bytes, until restore
// is called. It does nothing if the user has set GOMEMLIMIT or GOGC.
//
// If the live heap outgrows size, the limit rises with it. Otherwise the collector would run
// continuously and free nothing.
func SteerCollector(size int64) (restore func()) {
	if os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" {
		return func() {}
	}
	if size >= minForHugePages {
		preferHugePages(size)
	}
	s := &steering{floor: size + runtimeOverhead}
	limit, percent := debug.SetMemoryLimit(s.floor), debug.SetGCPercent(400)
	s.afterNextCycle()
	return func() {
		s.over.Store(true)
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	}
}

type steering struct {
	floor int64
	over  atomic.Bool
}

func (s *steering) afterNextCycle() {
	runtime.AddCleanup(new([32]byte), func(s *steering) {
		if s.over.Load() {
			return
		}
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetMemoryLimit(max(s.floor, int64(live[0].Value.Uint64())*4/3+runtimeOverhead))
		s.afterNextCycle()
	}, s)
}
