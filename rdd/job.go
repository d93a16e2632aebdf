package rdd

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
)

// Job is an action that has been built and not yet run. An action that takes a
// function is built inside a definition, like a transformation, so that
// executors have the function too.
type Job[R any] struct {
	op  string
	on  input
	run func(*action) (R, error)
}

// Run runs the job. It can be run again, and concurrently.
func (j Job[R]) Run(ctx context.Context) (none R, _ error) {
	if j.on == nil {
		return none, errors.New("the Job is a zero value")
	}
	return act(ctx, j.op, j.on, j.run)
}

func (j *Job[R]) failWith(err error) { *j = Job[R]{on: failed[R](err)} }

// summarize is the step behind the jobs that boil records down: each partition
// yields a few values, and the driver finishes from all of them, in order.
func summarize[T, P, R any](op string, r RDD[T], valid bool, each func(*executor.Task, iter.Seq[T]) []P, finish func([]P) (R, error)) Job[R] {
	partial, parent := derive[P](op, r), r.node
	partial.node.require(valid, nilFunction)
	partial.node.compute = func(t *executor.Task, partition int) iter.Seq[P] {
		return func(yield func(P) bool) { yieldAll(each(t, parent.iterate(t, partition)), yield) }
	}
	return Job[R]{op, partial, func(a *action) (none R, _ error) {
		partials, err := gather(a, partial, nil, -1)
		if err != nil {
			return none, err
		}
		return onDriverSafely(a, func() (R, error) { return finish(partials) })
	}}
}

// Top returns the n greatest records by compare, greatest first.
func Top[T any](r RDD[T], n int, compare func(a, b T) int) Job[[]T] {
	return least("Top", r, n, compare != nil, func(a, b T) int { return compare(b, a) })
}

// TakeOrdered returns the n least records by compare, least first. Equal ones
// keep their order.
func TakeOrdered[T any](r RDD[T], n int, compare func(a, b T) int) Job[[]T] {
	return least("TakeOrdered", r, n, compare != nil, compare)
}

func least[T any](op string, r RDD[T], n int, valid bool, compare func(a, b T) int) Job[[]T] {
	trim := func(records []T) []T {
		slices.SortStableFunc(records, compare)
		return records[:min(n, len(records))]
	}
	job := summarize(op, r, valid, func(t *executor.Task, records iter.Seq[T]) (best []T) {
		c, err := codec.For[T]()
		t.Check(err)
		var arena codec.Arena
		// Once best has been trimmed, its n-th record is the one to beat.
		trimmed := false
		for record := range records {
			if n == 0 || trimmed && compare(record, best[n-1]) >= 0 {
				continue
			}
			best = append(best, record)
			if c.Clone(&arena, &best[len(best)-1]); len(best)/2 > n {
				best, trimmed = trim(best), true
			}
		}
		t.Check(executor.Hopeless(arena.Err))
		return trim(best)
	}, func(all []T) ([]T, error) { return trim(all), nil })
	d, _ := job.on.parts()
	d.require(n >= 0, "cannot take %d records", n)
	return job
}

// onDriverSafely fails the action, and not the program, if a user's function panics.
func onDriverSafely[R any](a *action, f func() (R, error)) (_ R, err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("%s: panic on the driver: %v\n%s", a.name, panicked, callsite.Stack())
		}
	}()
	return f()
}
