package parquetfile

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
	"github.com/vonk/vonk/rdd/internal/textfile"
	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

const (
	// A batch has at most batchRows rows and batchRecordBytes of records, so that it stays in the
	// processor's cache. It has fewer rows where the footer says that they hold over batchValueBytes.
	batchRows        = 512
	batchRecordBytes = 32 << 10
	batchValueBytes  = 1 << 20
	// gapBytes is the largest gap of unwanted bytes that is fetched to merge two requests.
	gapBytes = 16 << 10
)

// scan reads the records of one split, a batch at a time.
type scan struct {
	assembly
	file    *file
	fill    filler
	filters []*filter
	groups  []*rowGroup
	// capacity is the most records in a batch, and recordSize the distance between them.
	capacity   int
	recordSize uintptr
	// kept says which rows of the batch meet the conditions, if there are any.
	kept []bool
}

func newScan(split format.Split, record reflect.Type, columns []format.Column) (*scan, error) {
	recordShape, err := shapeOfRecord(record, columns)
	if err != nil {
		return nil, err
	}
	s := &scan{recordSize: record.Size()}
	if s.file, err = open(split); err != nil {
		return nil, err
	}
	root := &binding{assembly: &s.assembly, node: s.file.root, shape: recordShape, path: pathcolumn.NewSetter(split)}
	if recordShape == nil {
		s.fill, err = root.bindRow(columns)
	} else {
		var fill valueFiller
		fill, err = root.bindStruct()
		s.fill = func(dst variables) { fill(dst, nil) }
	}
	if err != nil {
		return nil, err
	}
	s.capacity = min(max(batchRecordBytes/int(record.Size()+uintptr(len(columns))*cellBytes+1), batchRows/16), batchRows)
	if s.filters, err = s.bindFilters(recordColumns{recordShape, columns}); err != nil {
		return nil, err
	}
	if leaf := s.file.root.firstLeaf(); len(s.sources) == 0 && leaf != nil {
		s.sourceOf(leaf) // all fields come from the path, but one column is read to verify the footer's row count
	}
	return s, s.planFetches()
}

// planFetches chooses the row groups and pages that are read.
func (s *scan) planFetches() error {
	groups, err := s.file.groupsInSplit()
	if err != nil {
		return err
	}
	var all []*column.Chunk
	for _, g := range groups {
		if err := s.chooseChunks(g); err != nil {
			return fmt.Errorf("row group %d: %w", g.number, err)
		} else if len(g.wanted) > 0 {
			s.groups, all = append(s.groups, g), append(all, g.chunks...)
		}
	}
	gap := int64(gapBytes)
	if len(s.filters) > 0 { // a gap could be a page that is skipped
		gap = 0
	}
	column.PlanFetches(s.file.split, all, gap)
	return nil
}

func (s *scan) chooseChunks(g *rowGroup) error {
	index, err := s.file.prune(g, s.filters, s.sources)
	for i := 0; err == nil && i < len(s.sources) && len(g.wanted) > 0; i++ {
		leaf := s.sources[i].leaf
		var chunk *column.Chunk
		if chunk, err = s.file.wholeChunk(g, leaf); err != nil {
			return fmt.Errorf("column %q: %w", leaf.path, err)
		}
		g.chunks = append(g.chunks, index.keepWantedPages(chunk, leaf))
	}
	return err
}

// run decodes batch after batch into records, an array with room for s.capacity records. It calls reset to
// zero the array before each batch. It passes emit each range of good records that meet the conditions, until
// emit returns false.
func (s *scan) run(records unsafe.Pointer, reset func(), emit func(from, to int) bool) error {
	for _, g := range s.groups {
		for i, source := range s.sources {
			source.reader.Start(g.chunks[i])
		}
		most := s.rowsInBatch(g)
		for _, wanted := range g.wanted {
			for row := wanted.start; row < wanted.end; row += most {
				if !s.readBatch(row, int(min(most, wanted.end-row))) && s.damage == nil {
					continue
				}
				if reset(); s.damage == nil {
					s.fill(variables{records, s.recordSize, s.rows})
				}
				if more, err := s.emitBatch(g.firstRow+row, emit); err != nil || !more {
					return err
				}
			}
		}
		for _, source := range s.sources {
			if s.fail(source.leaf, source.reader.CheckEnd(g.NumRows)); s.damage != nil {
				return fmt.Errorf("after row %d: %w", g.firstRow+g.NumRows-1, s.damage)
			}
		}
	}
	return nil
}

func (s *scan) rowsInBatch(g *rowGroup) int64 {
	const entryBytes = 8
	var size int64
	for _, chunk := range g.chunks {
		size += chunk.FullBytes + entryBytes*chunk.Entries
	}
	return min(max(batchValueBytes/max(size/g.NumRows, 1), 1), int64(s.capacity))
}

// readBatch reads the leaves of a batch, and reports whether any row meets the conditions. The conditions'
// columns are read first. If no row matches, the other columns are skipped.
func (s *scan) readBatch(row int64, rows int) bool {
	s.startBatch(rows)
	read := func(filtered bool) bool {
		for _, source := range s.sources {
			if source.filtered == filtered && s.damage == nil {
				var err error
				source.batch, err = source.reader.Read(row, rows)
				s.fail(source.leaf, err)
			}
		}
		return s.damage == nil
	}
	return (len(s.filters) == 0 || read(true) && s.applyFilters()) && read(false)
}

func (s *scan) emitBatch(firstRow int64, emit func(from, to int) bool) (more bool, err error) {
	if s.damage != nil {
		return false, fmt.Errorf("from row %d: %w", firstRow, s.damage)
	} else if len(s.filters) == 0 && len(s.bad) == 0 {
		return emit(0, s.rows), nil
	}
	from, texts := 0, sync.OnceValue(func() []string { return s.renderBatch(s.file.root) })
	for i := range s.rows {
		kept := len(s.filters) == 0 || s.kept[i]
		if kept && (len(s.bad) == 0 || s.bad[i] == nil) {
			continue
		}
		if from < i && !emit(from, i) {
			return false, nil
		}
		if from = i + 1; kept {
			bad := textfile.DetailedError{Err: s.bad[i], Row: firstRow + int64(i), Text: func() string { return texts()[i] }}
			if err := s.file.split.Reject(-1, bad); err != nil {
				return false, err
			}
		}
	}
	return emit(from, s.rows), nil
}
