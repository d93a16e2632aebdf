package rdd

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
)

// Mergeable is a type that an Accumulator can add up, starting from its zero
// value. Merge must be associative. It may change and return its receiver.
type Mergeable[T any] interface{ Merge(T) T }

// Accumulator adds up values from tasks, for the driver to read. Each partition
// of each RDD counts once, however often it is computed: the latest complete
// computation replaces the others. One that was cut short, as by Take, counts until
// then. Make it in a definition, or pass it to one.
type Accumulator[T Mergeable[T]] struct{ cell *accumulatorCell }

type accumulatorCell struct {
	app  *application
	id   int64
	name string
}

func newAccumulatorCell(app *application, id int64, name string) *accumulatorCell {
	app.accumulators.inUse.Store(true)
	return &accumulatorCell{app, id, name}
}

// NewAccumulator returns an accumulator of a type that records can be. An error
// goes to Fail.
func NewAccumulator[T Mergeable[T]](sc *Context, name string) Accumulator[T] {
	cell, site := newAccumulatorCell(sc.app, 0, name), callsite.Caller()
	var err error
	cell.id, err = onDriver(sc, site, func() (int64, error) {
		id, all := sc.app.nextID(), &sc.app.accumulators
		all.open(id, name, func(sums [][]byte) string { return fmt.Sprintf("%+v", addUp[T](name, sums)) })
		whenUnreachable(sc.app, cell, func() { all.close(id) })
		_, err := codec.For[T]()
		return id, err
	})
	if err != nil {
		sc.Fail(fmt.Errorf("the accumulator %q at %s: %w", name, site, err))
	}
	return Accumulator[T]{cell}
}

func (a Accumulator[T]) checked() *accumulatorCell {
	if a.cell == nil {
		panic("the accumulator is a zero value: it must reach a definition through its arguments, and not through a variable")
	}
	return a.cell
}

// Name returns the name that the accumulator was given.
func (a Accumulator[T]) Name() string { return a.checked().name }

// Add adds a value. It is safe for concurrent use.
func (a Accumulator[T]) Add(tc *TaskContext, value T) {
	id := a.checked().id
	tc.mu.Lock()
	defer tc.mu.Unlock()
	i := slices.IndexFunc(tc.pending, func(p pendingUpdate) bool { return p.id == id })
	if i < 0 {
		i, tc.pending = len(tc.pending), append(tc.pending, pendingUpdate{id, &partialSum[T]{clone: shuffle.Copier[T]()}})
	}
	tc.pending[i].sum.(*partialSum[T]).add(value)
}

// Value returns the total of the tasks that have ended, merged in order of RDD
// and partition. Only the driver's main program can read it.
func (a Accumulator[T]) Value() T {
	cell := a.checked()
	if !cell.app.onDriver() {
		panic(fmt.Sprintf("only the driver's main program can read the accumulator %q", cell.name))
	}
	sums, _ := cell.app.accumulators.values(cell.id)
	runtime.KeepAlive(cell)
	return addUp[T](cell.name, sums)
}

func addUp[T Mergeable[T]](name string, sums [][]byte) (total T) {
	for _, encoded := range sums {
		value, err := codec.Unmarshal[T](encoded)
		if err != nil {
			panic(fmt.Sprintf("the accumulator %q: %v", name, err))
		}
		total = total.Merge(value)
	}
	return total
}

func (a Accumulator[T]) reference() reference {
	if a.cell == nil {
		return reference{}
	}
	return reference{Valid: true, ID: a.cell.id, Name: a.cell.name}
}

func (a Accumulator[T]) within(s *scope) any {
	if a.cell != nil {
		s.requireOwn(a.cell.app)
	}
	return a
}

func (a Accumulator[T]) resolve(ref reference, b *rebuilding) any {
	if ref.Valid {
		a.cell = newAccumulatorCell(b.program.app, ref.ID, ref.Name)
	}
	return a
}

// Counter is an Accumulator of an int64.
type Counter struct{ sum Accumulator[count] }

type count int64

func (c count) Merge(other count) count { return c + other }

// NewCounter returns a counter at zero.
func NewCounter(sc *Context, name string) Counter { return Counter{NewAccumulator[count](sc, name)} }

// Name returns the name that the counter was given.
func (c Counter) Name() string { return c.sum.Name() }

// Add adds n. It is safe for concurrent use.
func (c Counter) Add(tc *TaskContext, n int64) { c.sum.Add(tc, count(n)) }

// Value returns the total of the tasks that have ended, on the driver.
func (c Counter) Value() int64 { return int64(c.sum.Value()) }

func (c Counter) isSet() bool { return c.sum.cell != nil }

func (c Counter) reference() reference { return c.sum.reference() }
func (c Counter) within(s *scope) any  { return Counter{c.sum.within(s).(Accumulator[count])} }

func (c Counter) resolve(ref reference, b *rebuilding) any {
	return Counter{c.sum.resolve(ref, b).(Accumulator[count])}
}
