package filesource

import (
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/batches"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/quarantine"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/steps"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

// Split is an open split, in the task that reads it.
type Split struct {
	*textfile.Opened
	// Step.Stopped ends the reading of the partition.
	Step *steps.Context
}

// CountRecord comes before each record.
func (s Split) CountRecord() {
	s.Step.Task.Poll()
	s.Step.Task.Metrics.InputRecords++
	s.countBytes()
}

func (s Split) countBytes() {
	if read := s.TakeRead(); read > 0 {
		s.Step.Task.Buffered += read
		s.Step.Task.Metrics.InputBytes += read
	}
}

// BeginRecord is CountRecord for a format that may go on when it was told to stop.
func (s Split) BeginRecord() bool {
	if !s.Step.TryEmit() {
		s.Step.Task.Poll()
		return false
	}
	s.CountRecord()
	return true
}

// emitBatches gives a consumer the records of a format that reads them a batch at a time.
func (s Split) emitBatches(read batches.Read, recordType *records.Type, out records.Consumer) error {
	t, yield, size := s.Step.Task, recordType.Untyped(out), recordType.Reflect.Size()
	return read(s.Opened, func(first unsafe.Pointer, n int) bool {
		t.Poll()
		s.countBytes()
		for i := range uintptr(n) {
			t.Poll()
			if t.Metrics.InputRecords++; !yield(records.Pointer(unsafe.Add(first, i*size))) {
				s.Step.Stopped = true
				return false
			}
		}
		return true
	})
}

// EachLine stops when consume returns false.
func (s Split) EachLine(lines *textfile.Lines, consume func(string) bool) {
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		if s.CountRecord(); !consume(line) {
			s.Step.Stopped = true
			return
		}
	}
}

// ReadWith says how a task gives the records of one split to a consumer.
func (s *Source) ReadWith(read func(Split, records.Consumer) error) {
	s.Dataset.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		step := &steps.Context{Task: t, Dataset: s.Dataset, Partition: partition}
		splits, options := lineage.FetchList[textfile.Split](t, s.Dataset, partition), s.Options
		options.MaxLine, options.Prefetcher = s.Dataset.Graph.Settings.MaxLine, options.Prefetch(t, splits)
		defer options.Prefetcher.Close()
		for i := 0; i < len(splits) && !step.Stopped; i++ {
			s.readSplit(step, splits[i], options, func(opened *textfile.Opened) error { return read(Split{Opened: opened, Step: step}, out) })
		}
		if s.CountSkipped != nil || s.CountDamaged != nil {
			step.ReportUpdates()
		}
	}
}

func (s *Source) readSplit(step *steps.Context, split textfile.Split, options textfile.Options, read func(*textfile.Opened) error) {
	t := step.Task
	check := func(err error) {
		t.CheckKilled() // a kill also breaks requests to a bucket
		t.Check(err)
	}
	var quarantined *quarantine.Writer
	if split.Quarantine != (store.Path{}) {
		quarantined = s.quarantineAt(split.Quarantine).NewWriter(t, split, int64(t.ID))
		defer quarantined.Abort()
	}
	if split.Damage != "" {
		if s.CountDamaged != nil {
			s.CountDamaged(step, 1)
		}
		if quarantined != nil {
			check(quarantined.AddFile(split.Damage))
			check(quarantined.Commit(true))
		}
		return
	}

	opened, err := split.Open(t, options)
	check(err)
	defer opened.Close()
	if quarantined != nil {
		opened.KeepBad = quarantined.AddRecord
	}
	err = read(opened)
	step.CheckNotRecovered()
	if check(opened.Outcome(err)); quarantined != nil {
		check(quarantined.Commit(!step.Stopped))
	}
	if t.Metrics.InputBytes += opened.TakeRead(); opened.Skipped > 0 && s.CountSkipped != nil {
		s.CountSkipped(step, opened.Skipped)
	}
}
