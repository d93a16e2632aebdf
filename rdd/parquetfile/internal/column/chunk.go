package column

import (
	"hash/crc32"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

// chunkWriter holds the finished pages of a column until their row group ends.
type chunkWriter struct {
	pages [][]byte
	// The offsets in locations count from the first data page.
	locations []meta.PageLocation
	index     meta.ColumnIndex
	// bounds has the minimum and maximum of each page. unbounded says that some page has values but no bounds,
	// and then none are written.
	bounds    Values
	unbounded bool
	metadata  meta.ColumnMetaData
}

// packPage compresses a page and adds its header. It also counts the page in the chunk's metadata.
func (w *Writer) packPage(header meta.PageHeader, encoding meta.Encoding, body []byte) (page []byte, err error) {
	f, d := w.file, &w.chunk.metadata
	if f.compressed, err = f.codec.Encode(f.compressed[:0], body); err != nil {
		return nil, err
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(f.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(f.compressed))
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	page = slices.Concat(encoded, f.compressed)

	d.TotalUncompressedSize += int64(len(encoded) + len(body))
	d.TotalCompressedSize += int64(len(page))
	f.groupBytes += int64(len(page))
	if !slices.Contains(d.Encoding, encoding) {
		d.Encoding = append(d.Encoding, encoding)
	}
	// Readers that filter by the dictionary learn here whether every page uses it.
	if last := len(d.EncodingStats) - 1; last < 0 || d.EncodingStats[last].PageType != header.Type || d.EncodingStats[last].Encoding != encoding {
		d.EncodingStats = append(d.EncodingStats, meta.PageEncodingStats{PageType: header.Type, Encoding: encoding})
	}
	d.EncodingStats[len(d.EncodingStats)-1].Count++
	return page, err
}

// addDataPage writes version 1, which every reader knows.
func (w *Writer) addDataPage(body []byte, encoding meta.Encoding, firstRow int64, entries, nulls int) error {
	c := &w.chunk
	offset := c.metadata.TotalCompressedSize
	page, err := w.packPage(meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(meta.DataPageHeader{
		NumValues: int32(entries), Encoding: encoding, DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE,
		Statistics: meta.Statistics{NullCount: int64(nulls)},
	})}, encoding, body)
	c.pages = append(c.pages, page)
	c.locations = append(c.locations, meta.PageLocation{Offset: offset, CompressedPageSize: int32(len(page)), FirstRowIndex: firstRow})
	c.metadata.NumValues += int64(entries)
	c.metadata.Statistics.NullCount += int64(nulls)

	low, high := []byte{}, []byte{}
	if nulls < entries {
		low, high = w.boundPage()
	}
	c.index.MinValues, c.index.MaxValues = append(c.index.MinValues, low), append(c.index.MaxValues, high)
	c.index.NullPages, c.index.NullCounts = append(c.index.NullPages, nulls == entries), append(c.index.NullCounts, int64(nulls))
	return err
}

// boundPage returns the minimum and maximum of the open page, and saves them for the chunk's statistics.
func (w *Writer) boundPage() (low, high []byte) {
	c := &w.chunk
	bounds, ok := w.leaf.extremes(&w.values, w.order)
	if ok && w.leaf.Type == meta.ByteArray {
		ok = shorten(bounds.Bytes, w.order)
	}
	if !ok {
		c.unbounded = true
		return nil, nil
	}
	c.bounds.Numbers = append(c.bounds.Numbers, bounds.Numbers...)
	for _, bound := range bounds.Bytes {
		c.bounds.Bytes = append(c.bounds.Bytes, strings.Clone(bound))
	}
	return w.leaf.encodeBounds(&bounds)
}

// pageIndex is the two indexes of a chunk, encoded. The bounds are nil if they are not known.
type pageIndex struct{ bounds, locations []byte }

// endChunk writes the chunk to the file, and starts the next.
func (w *Writer) endChunk() (metadata meta.ColumnMetaData, index pageIndex, err error) {
	c, f := &w.chunk, w.file
	if slices.Contains(c.metadata.Encoding, meta.RLEDictionary) {
		page, err := w.packPage(meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(meta.DictionaryPageHeader{
			NumValues: int32(w.dictionary.values.Len()), Encoding: meta.Plain,
		})}, meta.Plain, w.leaf.appendPlain(nil, &w.dictionary.values))
		if err != nil {
			return metadata, index, err
		}
		c.metadata.DictionaryPageOffset = f.offset
		f.write(page)
	}
	metadata = c.metadata
	metadata.Type, metadata.PathInSchema, metadata.Codec = w.leaf.Type, w.path, f.codec.CompressionCodec()
	metadata.Encoding, metadata.DataPageOffset = append(metadata.Encoding, meta.RLE), f.offset
	for i, page := range c.pages {
		c.locations[i].Offset += metadata.DataPageOffset
		f.write(page)
	}
	if !c.unbounded && c.bounds.Len() > 0 {
		bounds, _ := w.leaf.extremes(&c.bounds, w.order)
		metadata.Statistics.MinValue, metadata.Statistics.MaxValue = w.leaf.encodeBounds(&bounds)
	}
	if index.locations, err = thrift.Marshal(new(thrift.CompactProtocol), &meta.OffsetIndex{PageLocations: c.locations}); err == nil && !c.unbounded {
		index.bounds, err = thrift.Marshal(new(thrift.CompactProtocol), &c.index)
	}
	w.chunk, w.dictionary, w.dictionaryEnded = chunkWriter{}, dictionary{}, false
	return metadata, index, err
}
