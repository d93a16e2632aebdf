package shuffle

// valueMeter estimates the memory that the user's combined values point to. The values are
// measured each time the input has quadrupled, and extrapolated in between.
type valueMeter struct {
	records int64
	// These are from the last measurement: its result, and the counts of records and of buffered bytes.
	size, measuredAt, buffered int64
	perRecord                  float64
}

func (m *valueMeter) isDue() bool { return m.records >= 4*m.measuredAt }

func (m *valueMeter) measure(size, buffered int64) {
	m.perRecord = float64(max(size-m.size, 0)) / float64(max(m.records-m.measuredAt, 1))
	m.size, m.measuredAt, m.buffered = size, m.records, buffered
}

func (m *valueMeter) estimate(buffered int64) int64 {
	return m.size + int64(m.perRecord*float64(m.records-m.measuredAt)) + buffered - m.buffered
}

// mayOverestimate reports whether measuring again could find much less than the estimate.
func (m *valueMeter) mayOverestimate(buffered int64) bool { return buffered-m.buffered > m.size }
