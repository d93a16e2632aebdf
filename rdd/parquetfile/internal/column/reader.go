package column

import (
	"bytes"

	meta "github.com/parquet-go/parquet-go/format"
)

// skipRows is how many rows are decoded at a time when seeking within a page.
const skipRows = 1024

var (
	errFewerRows = Damaged("the column has fewer rows than its row group")
	errOutOfStep = Damaged("the column is out of step with the others")
)

// Chunk is one column of a row group.
type Chunk struct {
	Codec meta.CompressionCodec
	// Entries and FullBytes, the uncompressed size, come from the footer.
	Entries, FullBytes int64
	// Spans has the pages that may be read, in order: the whole chunk, or else its dictionary
	// page and some of its data pages.
	Spans []Span
	// SplitDictionary says that the first span has only the dictionary.
	SplitDictionary bool
}

// Reader reads one column, chunk by chunk.
type Reader struct {
	leaf Leaf
	// chunk.Spans has only the spans that are not finished. offset is that of the next page in the first of
	// them.
	chunk  Chunk
	offset int64
	// row is the next row to start, counted from the start of the chunk.
	row        int64
	dictionary Values

	// The rest is about the current page.
	entriesLeft                       int
	repetitions, definitions, indexes hybrid
	values                            valueReader
	full                              []byte

	batch Batch
}

// NewReader returns a reader that has no chunk yet.
func NewReader(leaf Leaf) *Reader { return &Reader{leaf: leaf} }

// Start moves on to a chunk, whose fetches have been planned.
func (r *Reader) Start(c *Chunk) {
	for i := range r.chunk.Spans {
		r.chunk.Spans[i].release()
	}
	r.chunk, r.offset, r.row, r.entriesLeft = *c, c.Spans[0].Start, c.Spans[0].FirstRow, 0
	r.dictionary.reset()
}

// Read returns a range of rows, counted from the start of the chunk. The range must come after that of the
// previous call. The batch is valid until the next call.
func (r *Reader) Read(firstRow int64, rows int) (*Batch, error) {
	return &r.batch, Guard(func() error {
		if err := r.seek(firstRow); err != nil {
			return err
		}
		return r.readRows(rows)
	})
}

// CheckEnd fails if all the rows of the row group have been read, and the chunk has more.
func (r *Reader) CheckEnd(rows int64) error {
	return Guard(func() error {
		if r.row != rows {
			return nil
		}
		more, err := r.fillPage()
		if more {
			return Damaged("the column has more rows than its row group")
		}
		return err
	})
}

// seek moves forward to a row. It skips whole spans and pages where it can, and decodes only the rest.
func (r *Reader) seek(row int64) error {
	if r.chunk.SplitDictionary {
		if more, err := r.fillPage(); more {
			return Damaged("the page index leaves out the column's first page")
		} else if err != nil {
			return err
		}
		r.chunk.SplitDictionary = false
	}
	for len(r.chunk.Spans) > 1 && r.chunk.Spans[1].FirstRow <= row {
		if err := r.nextSpan(); err != nil {
			return err
		}
	}
	for r.row < row {
		var err error
		if r.entriesLeft == 0 && r.leaf.MaxRepetition == 0 && !r.atSpanEnd() {
			err = r.skipOrLoadPage(row)
		} else if r.leaf.MaxRepetition == 0 && int64(r.entriesLeft) <= row-r.row && r.entriesLeft > 0 {
			r.row, r.entriesLeft = r.row+int64(r.entriesLeft), 0
		} else {
			err = r.readRows(int(min(row-r.row, skipRows)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skipOrLoadPage is for a column outside any list, where a page's header counts its rows.
func (r *Reader) skipOrLoadPage(row int64) error {
	p, err := r.nextHeader()
	if err != nil {
		return err
	} else if p.entries == 0 || r.row+int64(p.entries) > row {
		return r.load(&p)
	}
	r.row += int64(p.entries)
	return nil
}

func (r *Reader) atSpanEnd() bool { return r.offset >= r.chunk.Spans[0].End }

func (r *Reader) nextSpan() error {
	done, next := &r.chunk.Spans[0], &r.chunk.Spans[1]
	if done.End == next.Start && r.atSpanEnd() && r.entriesLeft == 0 && r.row != next.FirstRow {
		return Damaged("the page index disagrees with the pages about their rows")
	}
	done.release()
	r.chunk.Spans, r.offset, r.row, r.entriesLeft = r.chunk.Spans[1:], next.Start, next.FirstRow, 0
	return nil
}

// fillPage loads pages until one has entries, and reports whether the current span had such a page.
func (r *Reader) fillPage() (bool, error) {
	for r.entriesLeft == 0 && !r.atSpanEnd() {
		p, err := r.nextHeader()
		if err == nil {
			err = r.load(&p)
		}
		if err != nil {
			return false, err
		}
	}
	return r.entriesLeft > 0, nil
}

func (r *Reader) readRows(rows int) error {
	b := &r.batch
	b.reset()
	b.Definitions, b.Repetitions = b.Definitions[:0], b.Repetitions[:0]
	// In a list, the last row may go on in the next page.
	for end := r.row + int64(rows); r.row < end || r.leaf.MaxRepetition > 0; {
		more, err := r.fillPage()
		switch {
		case err != nil:
		case more && r.leaf.MaxRepetition == 0:
			n := int(min(end-r.row, int64(r.entriesLeft)))
			r.row += int64(n)
			err = r.readEntries(n)
		case more:
			var done bool
			if done, err = r.readRepeated(end); done {
				return err
			}
		case r.row == end:
			return nil
		case len(r.chunk.Spans) > 1 && r.chunk.Spans[1].FirstRow == r.row:
			err = r.nextSpan()
		default:
			err = errFewerRows
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readRepeated reads some entries of the current page. It reports whether it has reached the start of the row
// numbered end.
func (r *Reader) readRepeated(end int64) (done bool, err error) {
	levels, err := r.repetitions.peek(r.entriesLeft)
	if err != nil {
		return false, err
	}
	b, n := &r.batch, 0
	for ; n < len(levels) && (levels[n] != 0 || r.row < end); n++ {
		if levels[n] == 0 {
			r.row++
		} else if len(b.Repetitions) == 0 || int(levels[n]) > r.leaf.MaxRepetition {
			return false, errOutOfStep
		}
		b.Repetitions = append(b.Repetitions, uint8(levels[n]))
	}
	if int64(len(b.Repetitions)) > max(r.chunk.Entries, alwaysAllowedBytes) {
		return false, Damaged("a page has more values than its column")
	}
	r.repetitions.drop(n)
	return n < len(levels), r.readEntries(n)
}

// readEntries adds the definition levels and values of the next entries to the batch.
func (r *Reader) readEntries(n int) error {
	b, highest := &r.batch, r.leaf.MaxDefinition
	r.entriesLeft -= n
	flat := r.leaf.MaxRepetition == 0
	if highest == 0 || flat && len(b.Definitions) == 0 && r.definitions.skipRun(highest, n) {
		return r.values(&b.Values, n)
	}
	for len(b.Definitions) < b.Len() { // the levels of the batch's earlier pages were left out
		b.Definitions = append(b.Definitions, uint8(highest))
	}
	start := len(b.Definitions)
	for len(b.Definitions) < start+n {
		levels, err := r.definitions.peek(start + n - len(b.Definitions))
		if err != nil {
			return err
		}
		for _, level := range levels {
			if int(level) > highest {
				return Damaged("a page has the definition level %d, where the highest is %d", level, highest)
			}
			b.Definitions = append(b.Definitions, uint8(level))
		}
		r.definitions.drop(len(levels))
	}
	err := r.values(&b.Values, bytes.Count(b.Definitions[start:], []byte{uint8(highest)}))
	if flat && len(b.Definitions) == b.Len() {
		b.Definitions = b.Definitions[:0]
	}
	return err
}
