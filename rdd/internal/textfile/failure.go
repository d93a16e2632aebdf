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

// positionedError is an error that already names its file.
type positionedError struct{ error }

func (p positionedError) Unwrap() error { return p.error }

type damaged struct{ error }

func (d damaged) Unwrap() error { return d.error }

// Damaged marks an error as meaning that a file is corrupt or truncated. A sound file with unexpected contents
// is not damaged.
func Damaged(err error) error { return damaged{err} }

// Damage takes the error of the split's reader, and returns why the file is damaged. It clears that failure,
// so that Outcome does not report it. The reason is empty if the read succeeded, or failed for another reason.
func (o *Opened) Damage(err error) (reason string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.storeErr != nil:
	case o.contentErr != nil:
		reason, o.contentErr = o.contentErr.Error(), nil
	case errors.As(err, &damaged{}):
		reason = err.Error()
	}
	return reason
}

// keepFirst stores err in first, unless an earlier error is there. Outcome reports it even if the format
// swallows the error.
func (o *Opened) keepFirst(first *error, err error) error {
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a stream that broke
		o.mu.Lock()
		defer o.mu.Unlock()
		if *first == nil {
			*first = err
		}
	}
	return err
}

// Outcome takes the error of the split's reader, and returns the task's error. Only a failure of the store is
// retried.
func (o *Opened) Outcome(err error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.storeErr != nil {
		return fmt.Errorf("reading %s: %w", o.Path(), o.storeErr)
	}
	if o.contentErr != nil {
		err = o.contentErr
	}
	if err != nil && !errors.As(err, &positionedError{}) {
		err = fmt.Errorf("reading %s: %w", o.Path(), err)
	}
	return executor.Hopeless(err)
}

// Fail adds the file's name to an error, and the line that has the offset.
func (o *Opened) Fail(offset int64, err error) error {
	return positionedError{fmt.Errorf("%s: %w", o.position(offset), err)}
}

// reopen returns a second view of the split, whose failures and bytes are not counted as the split's.
func (o *Opened) reopen() *Opened {
	return &Opened{split: o.split, options: o.options, file: o.file, whole: o.whole, mark: o.mark, bufferSize: o.bufferSize}
}

func (o *Opened) position(offset int64) string {
	if offset < 0 {
		return o.Path()
	}
	if offset <= countedBytes {
		l, number := o.reopen().linesFrom(0, offset+1), 0
		for ; l.offset <= offset && l.err == nil && (!l.atEOF || l.rest != ""); number++ {
			l.skipLine()
		}
		if l.err == nil {
			return fmt.Sprintf("%s:%d", o.Path(), max(number, 1))
		}
	}
	return fmt.Sprintf("%s at byte %d", o.Path(), offset+o.mark)
}
