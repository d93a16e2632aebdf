package adaptive

import "github.com/vonk/vonk/executor/task"

// span is a range of reducers or of maps, with the number of tasks that read the range.
type span struct {
	from, to int
	bytes    float64
	tasks    int
	// isHeavy is set for a single element that several tasks will share.
	isHeavy bool
}

// spansOf returns a span for each heavy element, and one for each run of other elements. Each has one task.
func spansOf(bytes []float64, isHeavy func(i int) bool) (spans []span) {
	for i, size := range bytes {
		if heavy := isHeavy(i); heavy || len(spans) == 0 || spans[len(spans)-1].isHeavy {
			spans = append(spans, span{from: i, tasks: 1, isHeavy: heavy})
		}
		last := &spans[len(spans)-1]
		last.to, last.bytes = i+1, last.bytes+size
	}
	return spans
}

// allot gives spans more tasks, until they have that many in all. Each goes where the tasks are largest.
func allot(spans []span, tasks int) {
	spare, total := tasks, 1.0
	for _, s := range spans {
		spare, total = spare-s.tasks, total+s.bytes
	}
	for i, s := range spans { // most tasks are given at once
		spans[i].tasks = max(s.tasks, int(s.bytes/total*float64(spare)))
		tasks -= spans[i].tasks
	}
	for ; tasks > 0; tasks-- {
		largest := &spans[0]
		for i := range spans {
			if s := &spans[i]; s.bytes*float64(largest.tasks) > largest.bytes*float64(s.tasks) {
				largest = s
			}
		}
		largest.tasks++
	}
}

// cut divides a span into a range of about equal bytes for each of its tasks. A range may be empty.
func (s span) cut(bytes []float64, use func(from, to int)) {
	from, before := s.from, 0.0
	for i := 1; i < s.tasks; i++ {
		to := from
		for ; to < s.to && before+bytes[to]/2 < s.bytes*float64(i)/float64(s.tasks); to++ {
			before += bytes[to]
		}
		use(from, to)
		from = to
	}
	use(from, s.to)
}

// share divides a reducer into a slice for each of several tasks, in map order. A slice is a range of maps or,
// where a single map has too much, a range of that map's bytes.
func (s *sizes) share(reducer, tasks int) (slices []task.Slice) {
	bytes, total := s.byMap(reducer), 0.0
	for _, size := range bytes {
		total += size
	}
	// Fewer than half as many maps as tasks are heavy, so there is a task for each span.
	spans := spansOf(bytes, func(i int) bool { return tasks >= len(bytes) || bytes[i]*float64(tasks) > 2*(total+1) })
	allot(spans, tasks)
	for _, maps := range spans {
		slice := task.Slice{FromReducer: reducer, ToReducer: reducer + 1, FromMap: maps.from, ToMap: maps.to, ToByte: task.LastByte}
		if maps.to-maps.from > 1 {
			maps.cut(bytes, func(from, to int) {
				slice.FromMap, slice.ToMap = from, to
				slices = append(slices, slice)
			})
			continue
		}
		for i := 1; i < maps.tasks; i++ {
			slice.ToByte = int64(maps.bytes * float64(i) / float64(maps.tasks))
			slices, slice.FromByte = append(slices, slice), slice.ToByte
		}
		slice.ToByte = task.LastByte
		slices = append(slices, slice)
	}
	return slices
}
