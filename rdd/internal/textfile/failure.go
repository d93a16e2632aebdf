package textfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/vonk/vonk/executor"
)

// countedBytes is how much of a file is read again to give an error its line's
// number. Further in, the error has an offset.
const countedBytes = 256 << 20

// placed is an error that names its file.
type placed struct{ error }

func (p placed) Unwrap() error { return p.error }

// note keeps the first failure of a kind, so that a format cannot swallow it.
func (o *Opened) note(first *error, err error) error {
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a stream that broke
		o.mu.Lock()
		defer o.mu.Unlock()
		if *first == nil {
			*first = err
		}
	}
	return err
}

// Outcome returns how reading the split ended, given what its reader returned. Only
// a failure of the store is worth a retry.
func (o *Opened) Outcome(err error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.storeErr != nil {
		return fmt.Errorf("reading %s: %w", o.Path(), o.storeErr)
	}
	if o.contentErr != nil {
		err = o.contentErr
	}
	if err != nil && !errors.As(err, &placed{}) {
		err = fmt.Errorf("reading %s: %w", o.Path(), err)
	}
	return executor.Hopeless(err)
}

// Reject counts a bad record if such are skipped, and is Fail otherwise.
func (o *Opened) Reject(offset int64, err error) error {
	if !o.options.SkipBad {
		return o.Fail(offset, err)
	}
	o.Skipped++
	return nil
}

// Fail adds the file's name to an error, and the line that has the offset.
func (o *Opened) Fail(offset int64, err error) error {
	return placed{fmt.Errorf("%s: %w", o.position(offset), err)}
}

func (o *Opened) position(offset int64) string {
	if offset < 0 {
		return o.Path()
	}
	if offset <= countedBytes {
		// Its failures are not the split's.
		again := &Opened{split: o.split, options: o.options, file: o.file, whole: o.whole, mark: o.mark, bufferSize: o.bufferSize}
		l, number := again.linesFrom(0, offset+1), 0
		for ; l.offset <= offset && l.err == nil && (!l.atEOF || l.rest != ""); number++ {
			l.skipLine()
		}
		if l.err == nil {
			return fmt.Sprintf("%s:%d", o.Path(), max(number, 1))
		}
	}
	return fmt.Sprintf("%s at byte %d", o.Path(), offset+o.mark)
}
