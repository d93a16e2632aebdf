package lineage

// Estimate is a guess at the encoded bytes of a whole dataset. It guides adaptive planning, and no
// result depends on it.
type Estimate struct {
	// Most is what the dataset has if no step has dropped a record.
	Likely, Most float64
	// FromKeyed says that the dataset has the partitions of an ancestor that was divided by hash.
	FromKeyed bool
}

// Exactly returns the estimate of a dataset whose size is known.
func Exactly(bytes int64) Estimate {
	known := float64(max(bytes, 1)) // zero stands for no estimate
	return Estimate{Likely: known, Most: known}
}

// Shuffle is the shuffle that a dataset will read its first parent through.
type Shuffle struct {
	Dataset  *Dataset
	Reducers int
}

// Unmeasured is the error of a ComputeLayout that needs the sizes of some shuffles. The planner runs
// their map stages, and then calls ComputeLayout again.
type Unmeasured []Shuffle

func (Unmeasured) Error() string { return "some shuffles have not been measured" }

// Summaries returns what each map task of the dataset's shuffle has said of its output.
func (d *Dataset) Summaries() (summaries [][]byte, isMeasured bool) {
	if stored := d.summaries.Load(); stored != nil {
		return *stored, true
	}
	return nil, false
}

// SetSummaries keeps the first summaries that it is given, so concurrent actions decide alike.
func (d *Dataset) SetSummaries(summaries [][]byte) { d.summaries.CompareAndSwap(nil, &summaries) }
