package shuffle

const (
	// meterWindow is how many records a repeatMeter judges at a time.
	meterWindow = 32 << 10
	// trialWindows is how long combining is tried before it may be given up.
	trialWindows = 8
	// One key in sampleEvery is remembered, up to maxSamples.
	sampleEvery = 32
	maxSamples  = 128 << 10
)

// repeatMeter tells a map task whether its keys repeat enough to be worth combining.
// It samples keys by their hash, so it sees all records of a sampled key, and notices
// repeats even while nothing is combined. Its verdict depends only on the keys and
// their order, so a task that runs again agrees with itself.
type repeatMeter struct {
	// givenUp says that records should not be looked up.
	givenUp bool
	// seen has part of the hash of each sampled key.
	seen map[uint32]struct{}
	// records and newSamples count within the current window.
	records, newSamples int
	// windows counts the windows since givenUp last changed.
	windows int
}

// note takes the hashes of keys that may be new. Keys that are known to have come
// before can be left out.
func (m *repeatMeter) note(hashes []uint64) {
	for _, hash := range hashes {
		if hash%sampleEvery != 0 {
			continue
		}
		if m.seen == nil || len(m.seen) == maxSamples {
			m.seen = map[uint32]struct{}{}
		}
		before := len(m.seen)
		m.seen[uint32(hash/sampleEvery)] = struct{}{}
		m.newSamples += len(m.seen) - before
	}
}

// left returns the number of records up to the end of the window.
func (m *repeatMeter) left() int { return meterWindow - m.records }

// count takes at most left records, once their keys have been noted. Combining stops
// when nine in ten have a new key, and starts again when under two in three do.
func (m *repeatMeter) count(records int) {
	if m.records += records; m.records < meterWindow {
		return
	}
	newKeys := m.newSamples * sampleEvery
	m.records, m.newSamples = 0, 0
	m.windows++
	if m.givenUp && newKeys < meterWindow*2/3 || !m.givenUp && m.windows >= trialWindows && newKeys > meterWindow*9/10 {
		m.givenUp, m.windows = !m.givenUp, 0
	}
}
