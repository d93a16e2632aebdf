package rdd

import (
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// RDD is a dataset of records of type T, divided into partitions, that is
// computed when an action needs it. It is a small handle: pass it by value.
//
// Transformations return no error. A bad argument is reported by the first
// action, with the file and line of the call.
type RDD[T any] struct {
	_ [0]*T // keeps an RDD from being converted to an RDD of another type
	h handle
}

// Go compiles every method of RDD[T] for each T that a program uses, whether or not the method is
// called. So each is a line or two, over untyped code in the internal packages. For the same reason,
// the helpers in this package pass handles, and neither they nor the methods are inlined.
type handle = replay.Handle

// Pair is a record with a key.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// KV makes a Pair.
func KV[K, V any](key K, value V) Pair[K, V] { return Pair[K, V]{key, value} }

// Lineage lists the steps that r is made of, one to a line, each before those it
// reads. It runs nothing, so it shows partitions and shuffles only for what an
// action has used already.
//
//go:noinline
func (r RDD[T]) Lineage() string { return lineage.Text(r.h.Dataset()) }

// LineageDOT is Lineage as a graph for Graphviz, with shuffles as bold edges.
//
//go:noinline
func (r RDD[T]) LineageDOT() string { return lineage.DOT(r.h.Dataset()) }

func (r *RDD[T]) argument() replay.Argument { return replay.DatasetArgument(&r.h, records.TypeOf[T]()) }
