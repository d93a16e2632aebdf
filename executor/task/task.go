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
	// PlanIsShared takes the place of Plan if the plan is a block, which executors relay to each other.
	PlanIsShared bool `json:"-" msgpack:",omitempty"`
	// Resources are reserved for this task until it ends.
	Resources Resources `json:",omitempty" msgpack:",omitempty"`
}

// Resources lists, by name, the addresses of things that tasks may not share,
// such as {"gpu": {"0", "1"}}.
type Resources map[string][]string

// NumberedResources generates resource addresses for a worker that declares none. There are
// enough for the given number of executors, each of which needs amounts. Workers with
// different numbers get different addresses.
func NumberedResources(amounts map[string]int, executors, worker int) Resources {
	resources := Resources{}
	for name, amount := range amounts {
		for i := range executors * amount {
			resources[name] = append(resources[name], strconv.Itoa(worker*executors*amount+i))
		}
	}
	return resources
}

// Location says who holds a block.
type Location struct {
	// Executor wrote the block, and holds the block too unless Store is set.
	Executor ExecutorID
	// Address is where the block is fetched from.
	Address string
	// Store names a holder of map output that outlives Executor. The outputs in one store are
	// lost together, whichever executors wrote them.
	Store string `json:"-" msgpack:",omitempty"`
}

// Host returns the host in the address. An executor in the driver has none.
func (l Location) Host() string {
	host, _, _ := net.SplitHostPort(l.Address)
	return host
}

// Metrics is what a task did.
type Metrics struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // read by msgpack

	// RunTime is measured on the executor's clock, which is virtual in a simulation.
	RunTime time.Duration `json:"runTimeNanos"`
	// FetchWait is the part of RunTime that was spent waiting for other nodes' blocks.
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
	// Value is a result task's encoded result, if it is small. A larger result is stored on
	// the executor as a block, or dropped if it is over the size limit.
	Value []byte `json:"-" msgpack:",omitempty"`
	// Size is the length of the result, even if Value does not hold it.
	Size int64
	// Fingerprint is a hash of a map output, and is never zero. Two outputs with the same
	// records in the same places have the same fingerprint.
	Fingerprint uint64 `json:"-" msgpack:",omitempty"`
	// Sizes has a map output's SizeClass for each reducer, if the plan asks for it.
	Sizes []byte `json:"-" msgpack:",omitempty"`
	// Summary describes a map output to the planner. It is opaque to the schedulers, and of bounded size.
	Summary []byte `json:"-" msgpack:",omitempty"`
}

// sizeStep is the ratio of one size class to the next.
const sizeStep = 1.1

// SizeClass compresses a size into one byte, on a logarithmic scale with steps of 10%.
func SizeClass(size int64) byte {
	return byte(min(math.Ceil(math.Log1p(float64(size))/math.Log(sizeStep)), math.MaxUint8))
}

// ClassSize returns the approximate size that a SizeClass stands for.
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
	// Memory and Disk are the bytes that the partition now takes.
	Memory, Disk int64
	// EarlierLosses counts the faults that had emptied the executor's cache before this copy was made. So the
	// driver can tell a new copy from a second report of a copy, and which fault has taken a copy.
	EarlierLosses int `msgpack:",omitempty"`
}

// CacheMiss says that a task could not fetch a cached partition from the executor that was
// thought to hold it.
type CacheMiss struct {
	RDD       RDDID
	Partition int
	Executor  ExecutorID
	// Unreachable says that the executor did not answer, and so may still have the partition.
	Unreachable bool `msgpack:",omitempty"`
}

// Update is what computing one partition of one dataset added to accumulators. It is keyed by
// dataset and partition, so it counts once however often the partition is computed.
type Update struct {
	RDD       RDDID
	Partition int
	// Complete is false if the partition was not read to its end.
	Complete bool
	// Sums may be empty, which cancels what an earlier computation of the partition added.
	Sums []Sum `msgpack:",omitempty"`
}

// Sum is an Update's part for one accumulator.
type Sum struct {
	Accumulator int64
	Value       []byte
}

// Count is what one task has added to an attempt counter.
type Count struct{ Counter, N int64 }

// Effects is what a task reports whether it succeeds or fails.
type Effects struct {
	Cache   []CacheChange `msgpack:",omitempty"`
	Misses  []CacheMiss   `msgpack:",omitempty"`
	Updates []Update      `msgpack:",omitempty"`
	Counts  []Count       `json:",omitempty" msgpack:",omitempty"`
}
