package parquetfile

import (
	"cmp"
	"slices"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

// pageIndex describes the pages of one row group: each page's location, first row and bounds. A writer may
// leave any of these out. An inconsistent index is ignored, since all pages can be read without it.
type pageIndex struct {
	file  *file
	group *rowGroup
	// parts has what has been fetched, by its offset in the file.
	parts map[int64][]byte
}

type byteRange struct{ start, end int64 }

// fetch gets the locations of the sources' pages, and the bounds of those that are filtered.
func (x *pageIndex) fetch(sources []*source) error {
	var wanted []byteRange
	want := func(offset int64, length int32) {
		if offset > 0 && length > 0 && offset <= x.file.split.Size()-int64(length) {
			wanted = append(wanted, byteRange{offset, offset + int64(length)})
		}
	}
	for _, s := range sources {
		if c := &x.group.Columns[s.leaf.index]; s.filtered {
			want(c.ColumnIndexOffset, c.ColumnIndexLength)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	for _, s := range sources {
		c := &x.group.Columns[s.leaf.index]
		want(c.OffsetIndexOffset, c.OffsetIndexLength)
	}
	slices.SortFunc(wanted, func(a, b byteRange) int { return cmp.Compare(a.start, b.start) })
	x.parts = map[int64][]byte{}
	for _, r := range wanted {
		part, err := x.file.indexBytes(r)
		if err != nil {
			return err
		}
		x.parts[r.start] = part
	}
	return nil
}

// indexBytes returns a range of the page index. It reads ahead and caches, because the indexes of all columns
// and row groups lie together.
func (f *file) indexBytes(r byteRange) ([]byte, error) {
	const ahead, mostHeld = 32 << 10, 4
	for _, held := range f.indexBlocks {
		if held.start <= r.start && r.end <= held.start+int64(len(held.data)) {
			return held.data[r.start-held.start : r.end-held.start], nil
		}
	}
	data, err := readRange(f.split, r.start, max(r.end, min(r.start+ahead, f.endOfIndexes(r.start))))
	f.indexBlocks = append(f.indexBlocks[max(len(f.indexBlocks)+1-mostHeld, 0):], indexBlock{r.start, data})
	return data[:r.end-r.start], err
}

type indexBlock struct {
	start int64
	data  []byte
}

// endOfIndexes returns where the footer starts, or 0 if a row group lies between an offset and the footer.
func (f *file) endOfIndexes(offset int64) int64 {
	last := f.footer.RowGroups[len(f.footer.RowGroups)-1]
	if slices.ContainsFunc(last.Columns, func(c meta.ColumnChunk) bool { return c.MetaData.DataPageOffset > offset }) {
		return 0
	}
	return f.footerStart
}

// pages returns the locations of a leaf's pages. It returns nil unless they lie in order within the chunk, and
// cover its rows.
func (x *pageIndex) pages(leaf *node) []meta.PageLocation {
	c := &x.group.Columns[leaf.index]
	var index meta.OffsetIndex
	if part := x.parts[c.OffsetIndexOffset]; part == nil || decodeThrift(part, &index) != nil || len(index.PageLocations) == 0 {
		return nil
	}
	pages, start := index.PageLocations, startOf(&c.MetaData)
	end, row := pages[0].Offset, int64(0)
	for _, p := range pages {
		if p.Offset != end || p.CompressedPageSize <= 0 || p.FirstRowIndex < row || p.FirstRowIndex >= x.group.NumRows {
			return nil
		}
		end, row = end+int64(p.CompressedPageSize), p.FirstRowIndex+1
	}
	if pages[0].FirstRowIndex != 0 || pages[0].Offset < start || end != start+c.MetaData.TotalCompressedSize {
		return nil
	}
	return pages
}

func (x *pageIndex) rowsOf(pages []meta.PageLocation, i int) rowRange {
	if i+1 < len(pages) {
		return rowRange{pages[i].FirstRowIndex, pages[i+1].FirstRowIndex}
	}
	return rowRange{pages[i].FirstRowIndex, x.group.NumRows}
}

func (x *pageIndex) rowsThatMayMatch(test *filter) (rows []rowRange) {
	leaf := test.source.leaf
	var bounds meta.ColumnIndex
	pages, part := x.pages(leaf), x.parts[x.group.Columns[leaf.index].ColumnIndexOffset]
	if n := len(pages); n == 0 || part == nil || decodeThrift(part, &bounds) != nil ||
		len(bounds.NullPages) != n || len(bounds.MinValues) != n || len(bounds.MaxValues) != n {
		return []rowRange{{0, x.group.NumRows}}
	}
	for i := range pages {
		r := x.rowsOf(pages, i)
		// Some writers mark a page as all null when they only lack its bounds, so the null count must confirm
		// the mark.
		if allNull := len(bounds.NullCounts) == len(pages) && bounds.NullCounts[i] == r.end-r.start; bounds.NullPages[i] && allNull ||
			!bounds.NullPages[i] && !test.mayMatch(bounds.MinValues[i], bounds.MaxValues[i]) {
			continue
		}
		if last := len(rows) - 1; last >= 0 && rows[last].end == r.start {
			rows[last].end = r.end
		} else {
			rows = append(rows, r)
		}
	}
	return rows
}

// keepWantedPages narrows a whole chunk down to its dictionary and the pages that have wanted rows.
func (x *pageIndex) keepWantedPages(chunk *column.Chunk, leaf *node) *column.Chunk {
	wanted := x.group.wanted
	if wanted[0] == (rowRange{0, x.group.NumRows}) {
		return chunk
	}
	pages := x.pages(leaf)
	if pages == nil {
		return chunk
	}
	chunk.Spans[0].End = pages[0].Offset
	if chunk.SplitDictionary = chunk.Spans[0].Start < pages[0].Offset; !chunk.SplitDictionary {
		chunk.Spans = nil
	}
	for i, p := range pages {
		rows := x.rowsOf(pages, i)
		for len(wanted) > 0 && wanted[0].end <= rows.start {
			wanted = wanted[1:]
		}
		if len(wanted) > 0 && wanted[0].start < rows.end {
			chunk.Spans = append(chunk.Spans, column.Span{Start: p.Offset, End: p.Offset + int64(p.CompressedPageSize), FirstRow: rows.start})
		}
	}
	return chunk
}
