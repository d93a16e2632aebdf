// Package rdd is what Vonk programs import: typed, partitioned datasets that are
// computed in parallel and recovered from their lineage.
//
//	var wordCounts = rdd.Define("word-counts", func(sc *rdd.Context, path string) rdd.RDD[rdd.Pair[string, int]] {
//		words := rdd.FlatMapSeq(rdd.TextFile(sc, path), strings.FieldsSeq)
//		ones := rdd.Map(words, func(w string) rdd.Pair[string, int] { return rdd.KV(w, 1) })
//		return rdd.ReduceByKey(ones, func(a, b int) int { return a + b })
//	})
//
//	func main() {
//		rdd.Main(func(ctx context.Context, sc *rdd.Context) error {
//			return wordCounts(sc, "books/").SaveAsTextFile(ctx, "counts/")
//		})
//	}
//
// Transformations such as [Map] only describe a step. An action such as
// [RDD.Collect] runs the steps that it needs, and reports any error.
//
// # Three rules
//
// Your functions run concurrently, and may run more than once for a record. All
// tasks in a process share the same closures.
//
// Lineage is built inside [Define]. Executors run your binary and call the same
// definition with the same arguments, so its body must do the same every time.
// Only on local[N] may you build RDDs anywhere.
//
// Records that are shuffled, cached or returned are made of numbers, strings,
// times, arrays, slices, maps, pointers, structs with exported fields, and types
// with their own marshaler. Keys hold no pointer or time. Anything else is
// refused before a task starts, with the name of the field.
package rdd
