package task

// Plan is what all tasks of a set share. It holds no code: an executor gets the code by
// rebuilding the lineage from Origin.
type Plan struct {
	// RDD is the dataset whose partitions the tasks compute.
	RDD    RDDID
	Origin Origin
	// Action tells a result task what to do with the records. It is opaque to
	// the schedulers, and nil for a map task, which writes Shuffle.
	Action  []byte
	Shuffle ShuffleID
	// Reducers is the number of partitions that a map task writes.
	Reducers int
	// WantSizes makes a map task report how much it wrote for each reducer.
	WantSizes bool
	// Datasets describes RDD and its ancestors through narrow dependencies, up to those that are CacheOnly.
	Datasets []Dataset
	// Inputs locates the shuffles that those datasets read.
	Inputs []ShuffleInput
}

// Origin says where an executor finds a dataset's code. It is opaque to the
// schedulers.
type Origin struct{ Call, Position int }

// Dataset is what the driver has decided about one RDD.
type Dataset struct {
	ID         RDDID
	Partitions int
	Storage    Storage
	// Version rises when a shuffle that the dataset reads comes out differently. Partitions
	// that were cached under an older version are inconsistent with newer ones.
	Version int
	// CachedAt has, for each partition, an index into Holders or Missing. It is nil if no
	// partition is cached.
	CachedAt []int
	Holders  []Location
	// Checkpoint is the folder to read the dataset from, if it has one.
	Checkpoint string
	// Slices has what each partition reads of the dataset's shuffle. It is nil if each reads the reducer with its number.
	Slices []Slice
	// CacheOnly says that the plan leaves out the dataset's inputs, because the dataset lies far
	// behind a fully cached dataset. A task that has to compute it reports a failed fetch.
	CacheOnly bool
}

// Holder returns an executor that had a partition cached when the set was made.
func (d Dataset) Holder(partition int) (_ Location, ok bool) {
	if d.CachedAt == nil || d.CachedAt[partition] == Missing {
		return Location{}, false
	}
	return d.Holders[d.CachedAt[partition]], true
}

// Storage says where a dataset's partitions are cached. If both fields are set, partitions go
// to disk when memory runs out.
type Storage struct {
	Memory bool `json:"memory"`
	Disk   bool `json:"disk"`
}

// ShuffleInput says where the outputs of one shuffle were when the set was made. It takes a
// few bytes for each map partition, however many reducers there are.
type ShuffleInput struct {
	Shuffle ShuffleID
	Holders []Location
	// Maps is indexed by map partition.
	Maps []MapOutput
}

// MapOutput locates the output of one map partition.
type MapOutput struct {
	// Holder indexes Holders, or is Missing.
	Holder int
	// Task is the attempt that wrote the output, and names its block.
	Task ID
}

// Missing is the holder of an output that does not exist.
const Missing = -1
