package accumulators

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/executor/task"
)

// Mergeable is rdd.Mergeable.
type Mergeable[T any] interface{ Merge(T) T }

// Pending is what one step has added to accumulators, while it computes one partition.
// It is safe for concurrent use.
type Pending struct {
	mu   sync.Mutex
	sums []pendingSum
}

type pendingSum struct {
	id  int64
	sum interface {
		encode() ([]byte, error)
		addTo(p *Pending, id int64)
	}
}

// Add adds a value to the accumulator with an id.
func Add[T Mergeable[T]](p *Pending, id int64, value T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := p.find(id)
	if i < 0 {
		i, p.sums = len(p.sums), append(p.sums, pendingSum{id, &typedSum[T]{clone: shuffle.Copier[T]()}})
	}
	sum := p.sums[i].sum.(*typedSum[T])
	if sum.next = value; sum.clone != nil {
		sum.clone(&sum.arena, &sum.next)
	}
	sum.total = sum.total.Merge(sum.next)
}

func (p *Pending) find(id int64) int {
	return slices.IndexFunc(p.sums, func(s pendingSum) bool { return s.id == id })
}

type typedSum[T Mergeable[T]] struct {
	total, next T
	// clone, if set, keeps Merge from accumulating into the caller's value.
	clone func(*codec.Arena, *T)
	arena codec.Arena
}

func (s *typedSum[T]) encode() ([]byte, error) {
	encoded, err := codec.Marshal(s.total)
	return encoded, cmp.Or(s.arena.Err, err)
}

func (s *typedSum[T]) addTo(p *Pending, id int64) { Add(p, id, s.total) }

// MoveTo adds the sums to those of another Pending, and leaves p empty.
func (p *Pending) MoveTo(other *Pending) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pending := range p.sums {
		pending.sum.addTo(other, pending.id)
	}
	p.sums = p.sums[:0]
}

// Report puts the sums in an update, and gives that to the task. The task reports its updates even
// if it goes on to fail: by then the partition may be in the cache, never to be computed again.
func (p *Pending) Report(t *executor.Task, update task.Update) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pending := range p.sums {
		encoded, err := pending.sum.encode()
		t.Check(executor.Hopeless(err))
		update.Sums = append(update.Sums, task.Sum{Accumulator: pending.id, Value: encoded})
	}
	report(t, update)
}

func report(t *executor.Task, update task.Update) {
	// A step such as Cartesian computes one partition again and again, and only the last time counts.
	for i, earlier := range slices.Backward(t.Updates) {
		if earlier.RDD == update.RDD {
			if update.Complete && earlier.Partition == update.Partition {
				t.Updates = slices.Delete(t.Updates, i, i+1)
			}
			break
		}
	}
	t.Updates = append(t.Updates, update)
}

// Merge merges the encoded sums of the accumulator with a name.
func Merge[T Mergeable[T]](name string, sums [][]byte) (total T) {
	for _, encoded := range sums {
		value, err := codec.Unmarshal[T](encoded)
		if err != nil {
			panic(fmt.Sprintf("the accumulator %q: %v", name, err))
		}
		total = total.Merge(value)
	}
	return total
}
