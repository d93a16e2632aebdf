package rdd

import (
	"fmt"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/quarantine"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

// splitReader reads one split, and reports whether the task wants more records.
type splitReader func(*textfile.Opened) (more bool, err error)

// read is a task's work on the splits of its partition.
func (s *fileSource) read(t *executor.Task, partition int, read splitReader) {
	tc := &TaskContext{Context: t.Context, task: t, dataset: s.dataset, partition: partition}
	splits, options := shippedList[textfile.Split](t, s.dataset, partition), s.options
	options.MaxLine, options.Prefetcher = s.dataset.app.settings.MaxLine, options.Prefetch(t, splits)
	defer options.Prefetcher.Close()
	for i := 0; i < len(splits) && !tc.stopped; i++ {
		tc.stopped = !s.readSplit(tc, splits[i], options, read)
	}
	if s.skipped.isSet() || s.damaged.isSet() {
		tc.flushUpdates()
	}
}

func (s *fileSource) readSplit(tc *TaskContext, split textfile.Split, options textfile.Options, read splitReader) (more bool) {
	t := tc.task
	check := func(err error) {
		t.CheckKilled() // a kill also breaks requests to a bucket
		t.Check(err)
	}
	var setAside *quarantine.Writer
	if split.Quarantine != (store.Path{}) {
		setAside = s.quarantineAt(split.Quarantine).NewWriter(t, split, int64(t.ID))
		defer setAside.Abort()
	}
	if split.Damage != "" {
		if s.damaged.isSet() {
			s.damaged.Add(tc, 1)
		}
		if setAside != nil {
			check(setAside.AddFile(split.Damage))
			check(setAside.Commit(true))
		}
		return true
	}

	opened, err := split.Open(t, options)
	check(err)
	defer opened.Close()
	if setAside != nil {
		opened.KeepBad = setAside.AddRecord
	}
	more, err = read(opened)
	t.CheckFailed()
	if check(opened.Outcome(err)); setAside != nil {
		check(setAside.Commit(more))
	}
	if t.Metrics.InputBytes += opened.TakeRead(); opened.Skipped > 0 && s.skipped.isSet() {
		s.skipped.Add(tc, opened.Skipped)
	}
	return more
}

// countInput comes before each record.
func countInput(t *executor.Task, split *textfile.Opened) {
	t.Poll()
	t.Metrics.InputRecords++
	if read := split.TakeRead(); read > 0 {
		t.Buffered += read
		t.Metrics.InputBytes += read
	}
}

// yieldState guards the later steps against a format that goes on when it should not.
type yieldState uint8

const (
	yieldOpen yieldState = iota
	// yieldBusy lasts while a later step has the record. It stays if that step panics.
	yieldBusy
	yieldStopped
)

// outcome takes what the format returned.
func (y yieldState) outcome(t *executor.Task, d *dataset, err error) (more bool, _ error) {
	if t.CheckFailed(); y == yieldBusy {
		t.Check(fmt.Errorf("%s recovered from the panic of a later step, which would have lost records", d.name()))
	}
	return y == yieldOpen, err
}
