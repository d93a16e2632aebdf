package csvfile

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/vonk/vonk/rdd/csvfile/internal/cells"
	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

// scan reads the records of one split into a variable, one after another.
type scan struct {
	in      *input
	decoder *decoder
	row     syntax.Record
	// err is why next returned false, or nil at the end of the split.
	err error
}

// newScan takes the variable, and a function that zeroes it. The scan is nil if the file is blank.
func (r reader) newScan(s format.Split, record unsafe.Pointer, zero func()) (*scan, error) {
	in, t, vf, err := r.open(s)
	if t == nil {
		return nil, err
	}
	if err := in.seekRecord(t); err != nil {
		return nil, err
	}
	return &scan{in: in, decoder: &decoder{table: t, nulls: vf.nulls, record: record, isRow: r.record == rowType, zero: zero}}, nil
}

// next sets the variable to the next good record that meets the conditions, if there is such a record.
func (sc *scan) next() bool {
	s, d := sc.in.split, sc.decoder
	for sc.err == nil {
		offset, raw, err := sc.in.next(d.syntax, &sc.row)
		if offset < 0 {
			sc.err = err
			break
		}
		if sc.row.Flaw != syntax.NoFlaw {
			sc.err = rejectFlawed(s, offset, raw, sc.row.Flaw)
		} else if ok, bad := d.decode(&sc.row); bad != nil {
			sc.err = reject(s, offset, raw, bad)
		} else if !ok {
			continue
		} else if err := d.path.Apply(d.base); err != nil {
			sc.err = s.Fail(offset, err)
		} else {
			return true
		}
	}
	return false
}

func reject(s format.Split, offset int64, raw string, err error) error {
	if _, ambiguous := errors.AsType[cells.Ambiguous](err); ambiguous {
		return s.Fail(offset, err)
	}
	return s.Reject(offset, textfile.DetailedError{Err: err, Text: func() string { return strings.TrimRight(raw, "\r\n") }})
}
