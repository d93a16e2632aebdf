// Package task holds the plain data that schedulers and executors share: ids,
// what to run, and how it went. It is part of the engine: programs use package
// rdd.
//
// Read it in the order of a task's life. The DAGScheduler makes a [Plan] for a stage,
// which locates the stage's input. The TaskScheduler sends a [Description] for each
// partition. The executor answers with a [Result] or a [Failure], and in either case
// with [Metrics] and [Effects].
package task

import (
	"fmt"
	"math"
	"net"
	"strconv"
	"time"
)

// Each kind of id counts from zero within one application.
type (
	// ID names one attempt at one partition.
	ID int64
	// JobID names a job.
	JobID int
	// StageID names a stage.
	StageID int
	// RDDID names a dataset.
	RDDID int
	// ShuffleID names a shuffle.
	ShuffleID int
	// ExecutorID names an executor. A replacement gets a new one.
	ExecutorID int
)

// Node returns the executor's name in fault plans, reports and simulations.
func (id ExecutorID) Node() string { return "executor/" + strconv.Itoa(int(id)) }

// StageAttempt names one submission of a stage, and so one task set.
type StageAttempt struct {
	Stage   StageID
	Attempt int
}

func (s StageAttempt) String() string { return fmt.Sprintf("%d.%d", s.Stage, s.Attempt) }

// Description tells an executor to run one partition of a stage.
type Description struct {
	ID        ID
	Set       StageAttempt
	Partition int
	// Attempt counts earlier launches of this partition in this set.
	Attempt int
	// Plan is the set's encoded Plan. Only the set's first task on each executor
	// carries it.
	Plan []byte `json:"-" msgpack:",omitempty"`
	// Resources is the task's alone until it ends.
	Resources Resources `json:",omitempty" msgpack:",omitempty"`
}

// Resources lists, by name, the addresses of things that tasks may not share,
// such as {"gpu": {"0", "1"}}.
type Resources map[string][]string

// NumberedResources makes up addresses for a worker that states none: enough for some
// executors that each need amounts, and apart from those of every other such worker.
func NumberedResources(amounts map[string]int, executors, worker int) Resources {
	resources := Resources{}
	for name, amount := range amounts {
		for i := range executors * amount {
			resources[name] = append(resources[name], strconv.Itoa(worker*executors*amount+i))
		}
	}
	return resources
}

// Location says which executor holds a block, and where it listens.
type Location struct {
	Executor ExecutorID
	Address  string
}

// Host returns the host in the address. An executor in the driver has none.
func (l Location) Host() string {
	host, _, _ := net.SplitHostPort(l.Address)
	return host
}

// Metrics is what a task did.
type Metrics struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // read by msgpack

	// RunTime is on the clock of the executor's world.
	RunTime time.Duration `json:"runTimeNanos"`
	// FetchWait is the part of that which went on waiting for other nodes' blocks.
	FetchWait time.Duration `json:"fetchWaitNanos,omitempty"`

	InputBytes          int64 `json:"inputBytes,omitempty"`
	InputRecords        int64 `json:"inputRecords,omitempty"`
	ShuffleReadBytes    int64 `json:"shuffleReadBytes,omitempty"`
	ShuffleReadRecords  int64 `json:"shuffleReadRecords,omitempty"`
	ShuffleWriteBytes   int64 `json:"shuffleWriteBytes,omitempty"`
	ShuffleWriteRecords int64 `json:"shuffleWriteRecords,omitempty"`
	SpillBytes          int64 `json:"spillBytes,omitempty"`
	PeakMemory          int64 `json:"peakMemory,omitempty"`
	OutputBytes         int64 `json:"outputBytes,omitempty"`
	OutputRecords       int64 `json:"outputRecords,omitempty"`
}

// Result is what a successful task leaves behind.
type Result struct {
	// Value is a result task's encoded result, if it is small. A larger one
	// waits on the executor as a block, unless it is too large to be wanted.
	Value []byte `json:"-" msgpack:",omitempty"`
	// Size is the length of the result, wherever that is.
	Size int64
	// Fingerprint is the same for two map outputs that have the same records in the
	// same places, and is never zero.
	Fingerprint uint64 `json:"-" msgpack:",omitempty"`
	// Sizes has a map output's SizeClass for each reducer, if the plan asks for it.
	Sizes []byte `json:"-" msgpack:",omitempty"`
}

// sizeStep is the ratio of one size class to the next.
const sizeStep = 1.1

// SizeClass puts a number of bytes in one byte, to within a tenth.
func SizeClass(size int64) byte {
	return byte(min(math.Ceil(math.Log1p(float64(size))/math.Log(sizeStep)), math.MaxUint8))
}

// ClassSize undoes SizeClass.
func ClassSize(class byte) float64 { return classSizes[class] }

var classSizes = func() (sizes [math.MaxUint8 + 1]float64) {
	for class := range sizes {
		sizes[class] = math.Pow(sizeStep, float64(class)) - 1
	}
	return sizes
}()

// Inline reports whether Value is the whole result.
func (r Result) Inline() bool { return int64(len(r.Value)) == r.Size }

// CacheChange says that an executor has gained or lost a cached partition.
type CacheChange struct {
	RDD       RDDID
	Version   int
	Partition int
	Cached    bool
	// Memory and Disk are the bytes that it now takes.
	Memory, Disk int64
}

// CacheMiss says that another executor could not give a partition that it was
// thought to have.
type CacheMiss struct {
	RDD       RDDID
	Partition int
	Executor  ExecutorID
}

// Update is what computing one partition of one dataset added to accumulators.
// Being keyed like that, it counts once however often the partition is computed.
type Update struct {
	RDD       RDDID
	Partition int
	// Complete is false if the partition was not read to its end.
	Complete bool
	// Sums may be empty, which takes back what an earlier computation added.
	Sums []Sum `msgpack:",omitempty"`
}

// Sum is an Update's part for one accumulator.
type Sum struct {
	Accumulator int64
	Value       []byte
}

// Effects is what a task leaves behind even if it fails.
type Effects struct {
	Cache   []CacheChange `msgpack:",omitempty"`
	Misses  []CacheMiss   `msgpack:",omitempty"`
	Updates []Update      `msgpack:",omitempty"`
}
