package textfile

import (
	"errors"
	"fmt"
)

// BadRecord is a record that was rejected.
type BadRecord struct {
	// Line and Row count from 1, and are 0 where they are not known. Offset is in the file's text, or else negative.
	Line, Row, Offset int64
	Reason, Text      string
}

// DetailedError is the error for a bad record whose text is not simply the line at its offset.
type DetailedError struct {
	Err error
	// Row is for a file that has no lines.
	Row int64
	// Text is called only if the record is quarantined, and only before Reject returns.
	Text func() string
}

func (d DetailedError) Error() string {
	if d.Row > 0 {
		return fmt.Sprintf("row %d: %v", d.Row, d.Err)
	}
	return d.Err.Error()
}

func (d DetailedError) Unwrap() error { return d.Err }

// Reject counts a bad record and passes it to KeepBad, if bad records are being skipped. Otherwise it acts as
// Fail.
func (o *Opened) Reject(offset int64, err error) error {
	if !o.options.SkipBad {
		return o.Fail(offset, err)
	}
	if o.Skipped++; o.KeepBad == nil {
		return nil
	}
	bad := BadRecord{Offset: offset, Reason: err.Error()}
	if offset >= 0 {
		var lookupErr error
		if bad.Line, bad.Text, lookupErr = o.lineAt(offset); lookupErr != nil {
			return o.keepFirst(&o.storeErr, lookupErr)
		}
		bad.Offset += o.mark
	}
	if d, ok := errors.AsType[DetailedError](err); ok {
		bad.Row, bad.Reason, bad.Text = d.Row, d.Err.Error(), d.Text()
	}
	return o.keepFirst(&o.storeErr, o.KeepBad(bad))
}

// IgnoreBadRecords skips bad records without keeping them, for a pass that only looks for damaged files.
func (o *Opened) IgnoreBadRecords() { o.options.SkipBad, o.KeepBad = true, nil }

// lineFinder finds the numbers and texts of bad lines. It reads the split a second time, trailing the format's
// reader, and only as far as the last bad record.
type lineFinder struct {
	lines *Lines
	// text is the line that was read last. Its number is 0 if the lines are not counted.
	text    string
	number  int64
	counted bool
}

// lineAt returns the line that has an offset.
func (o *Opened) lineAt(offset int64) (number int64, text string, err error) {
	f := &o.finder
	if f.lines == nil || offset < f.lines.Offset() {
		again := o.reopen()
		start, _ := o.Bounds()
		if *f = (lineFinder{counted: start <= countedBytes}); f.counted {
			f.lines = again.linesFrom(0, offset+1)
		} else {
			f.lines = again.NewLines()
		}
	}
	f.lines.end = offset + 1
	for line, ok := f.lines.Next(); ok; line, ok = f.lines.Next() {
		if f.text = line; f.counted {
			f.number++
		}
	}
	// Any damage further on is left for the format's reader to report. Only a failure of the store could hide
	// the line.
	return f.number, f.text, f.lines.opened.storeErr
}
