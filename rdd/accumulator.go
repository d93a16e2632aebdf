package rdd

import (
	"fmt"
	"reflect"

	"github.com/vonk/vonk/rdd/internal/accumulators"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// Mergeable is a type that an Accumulator can add up, starting from its zero
// value. Merge must be associative. It may change and return its receiver.
type Mergeable[T any] interface{ Merge(T) T }

// Accumulator adds up values from tasks, for the driver to read. Each partition
// of each RDD counts once, however often it is computed: the latest complete
// computation replaces the others. A computation that was cut short, as by Take, counts
// until then. Make an accumulator in a definition, or pass it to one.
type Accumulator[T Mergeable[T]] struct {
	_ [0]*T // keeps an Accumulator from being converted to one of another type
	a *replay.Accumulator
}

// NewAccumulator returns an accumulator of a type that records can be. An error
// goes to Fail.
func NewAccumulator[T Mergeable[T]](sc *Context, name string) Accumulator[T] {
	return Accumulator[T]{a: sc.replay.NewAccumulator(name, reflect.TypeFor[T](), func(sums [][]byte) string {
		return fmt.Sprintf("%+v", accumulators.Merge[T](name, sums))
	})}
}

func mustBeSet(a *replay.Accumulator) *replay.Accumulator {
	if a == nil {
		panic("the accumulator is a zero value: it must reach a definition through its arguments, and not through a variable")
	}
	return a
}

// Name returns the name that the accumulator was given.
func (a Accumulator[T]) Name() string { return mustBeSet(a.a).Name }

// Add adds a value. It is safe for concurrent use.
func (a Accumulator[T]) Add(tc *TaskContext, value T) {
	accumulators.Add(&tc.step.Updates, mustBeSet(a.a).ID, value)
}

// Value returns the total of the tasks that have ended, merged in order of RDD
// and partition. Only the driver's main program can read it.
func (a Accumulator[T]) Value() T { return accumulators.Merge[T](a.Name(), a.a.Sums()) }

func (a *Accumulator[T]) argument() replay.Argument { return replay.AccumulatorArgument(&a.a) }

// Counter is an Accumulator of an int64.
type Counter struct{ a *replay.Accumulator }

type count int64

func (c count) Merge(other count) count { return c + other }

// NewCounter returns a counter at zero.
//
//go:noinline
func NewCounter(sc *Context, name string) Counter { return Counter{NewAccumulator[count](sc, name).a} }

// NewAttemptCounter returns a counter of what really happened, such as calls to a
// service. It counts every attempt at a partition, including attempts that failed or
// were killed. A task reports when it ends. So tasks that die with their executor are
// not counted, and tasks that a failed job has killed are counted just after the job.
//
//go:noinline
func NewAttemptCounter(sc *Context, name string) Counter {
	c := NewCounter(sc, name)
	c.a.CountsAttempts = true
	return c
}

// Name returns the name that the counter was given.
func (c Counter) Name() string { return mustBeSet(c.a).Name }

// Add adds n. It is safe for concurrent use.
func (c Counter) Add(tc *TaskContext, n int64) { c.add(&tc.step, n) }

//go:noinline
func (c Counter) add(step *steps.Context, n int64) {
	if mustBeSet(c.a).CountsAttempts {
		accumulators.AddToAttempt(step.Task, &c.a.ID, n)
		return
	}
	accumulators.Add(&step.Updates, c.a.ID, count(n))
}

// Value returns the total of the tasks that have ended, on the driver.
//
//go:noinline
func (c Counter) Value() int64 { return int64(accumulators.Merge[count](c.Name(), c.a.Sums())) }

func (c *Counter) argument() replay.Argument { return replay.AccumulatorArgument(&c.a) }
