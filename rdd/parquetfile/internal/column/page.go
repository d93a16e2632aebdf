package column

import (
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

const (
	// likelyHeaderBytes is enough for any page header without long statistics.
	likelyHeaderBytes = 1 << 10
	maxHeaderBytes    = 16 << 20
	// alwaysAllowedBytes is the uncompressed size that a page may claim even if the footer gives its chunk a
	// smaller size.
	alwaysAllowedBytes = 16 << 20
)

// page is a page whose header has been read.
type page struct {
	meta.PageHeader
	// body is the offset of what follows the header.
	body    int64
	entries int
}

// nextHeader reads the header of the next page of the current span, and moves past that page.
func (r *Reader) nextHeader() (p page, err error) {
	span := &r.chunk.Spans[0]
	for wanted := int64(likelyHeaderBytes); ; wanted *= 8 {
		held, err := span.from(r.offset, min(wanted, span.End-r.offset))
		if err != nil {
			return p, err
		}
		p = page{}
		source := new(thrift.CompactProtocol).NewReaderFromBytes(held[:min(wanted, int64(len(held)))])
		if err = thrift.NewDecoder(source).Decode(&p.PageHeader); err == nil {
			p.body = r.offset + int64(source.BytesRead())
			break
		} else if wanted >= min(maxHeaderBytes, span.End-r.offset) {
			return p, Damaged("the header of a page cannot be read: %v", err)
		}
	}
	switch p.Type {
	case meta.DataPage:
		p.entries = int(p.DataPageHeader.V.NumValues)
	case meta.DataPageV2:
		p.entries = int(p.DataPageHeaderV2.V.NumValues)
	}
	switch stored, full := int64(p.CompressedPageSize), int64(p.UncompressedPageSize); {
	case stored < 0 || stored > span.End-p.body || full < 0 || full > max(r.chunk.FullBytes, alwaysAllowedBytes):
		return p, Damaged("a page claims %d bytes, and %d when decompressed, which is more than its column has", stored, full)
	case p.entries < 0:
		return p, Damaged("a page claims %d values", p.entries)
	}
	r.offset = p.body + int64(p.CompressedPageSize)
	return p, nil
}

// load decompresses a page. A data page becomes the current page, and a dictionary page becomes the
// dictionary.
func (r *Reader) load(p *page) error {
	if p.Type != meta.DictionaryPage && p.entries == 0 {
		return nil
	}
	held, err := r.chunk.Spans[0].from(p.body, int64(p.CompressedPageSize))
	if err != nil {
		return err
	}
	stored := held[:p.CompressedPageSize]
	switch {
	case p.CRC != 0 && uint32(p.CRC) != crc32.ChecksumIEEE(stored):
		return Damaged("a page does not match its checksum")
	case p.Type == meta.DictionaryPage:
		return r.loadDictionary(p, stored)
	case p.Type == meta.DataPage:
		err = r.loadVersion1(p, stored)
	default:
		err = r.loadVersion2(p, stored)
	}
	r.entriesLeft = p.entries
	return err
}

func (r *Reader) decompress(stored []byte, size int) ([]byte, error) {
	if r.chunk.Codec == meta.Uncompressed || len(stored) == 0 {
		return stored, nil
	}
	decompressor, known := decompressors[r.chunk.Codec]
	if !known {
		return nil, fmt.Errorf("the codec %v is not supported", r.chunk.Codec)
	}
	r.full = slices.Grow(r.full[:0], size+bitpack.PaddingInt64)[:size]
	if err := decompressor(r.full, stored); err != nil {
		return nil, Damaged("a page cannot be decompressed: %v", err)
	}
	return r.full, nil
}

func (r *Reader) loadDictionary(p *page, stored []byte) error {
	header := p.DictionaryPageHeader.V
	data, err := r.decompress(stored, int(p.UncompressedPageSize))
	switch {
	case err != nil:
		return err
	case header.Encoding != meta.Plain && header.Encoding != meta.PlainDictionary, header.NumValues < 0, r.dictionary.Len() > 0: //nolint:staticcheck // older files use it
		return Damaged("a dictionary page is not plain, or is not the column's first")
	}
	return (&plainReader{leaf: r.leaf, data: data}).read(&r.dictionary, int(header.NumValues))
}

// loadVersion1 takes a page whose levels are compressed along with its values.
func (r *Reader) loadVersion1(p *page, stored []byte) error {
	header := &p.DataPageHeader.V
	data, err := r.decompress(stored, int(p.UncompressedPageSize))
	if err == nil {
		data, err = cutLevels(&r.repetitions, data, r.leaf.MaxRepetition, header.RepetitionLevelEncoding, p.entries)
	}
	if err == nil {
		data, err = cutLevels(&r.definitions, data, r.leaf.MaxDefinition, header.DefinitionLevelEncoding, p.entries)
	}
	if err == nil {
		r.values, err = r.valuesOf(header.Encoding, data, p.entries)
	}
	return err
}

func levelWidth(maxLevel int) int { return bits.Len(uint(maxLevel)) }

func cutLevels(levels *hybrid, data []byte, maxLevel int, encoding meta.Encoding, entries int) (rest []byte, err error) {
	width := levelWidth(maxLevel)
	switch packedSize := bitpack.ByteCount(uint(width * entries)); {
	case maxLevel == 0:
		levels.reset(nil, 0)
		return data, nil
	case encoding == meta.RLE:
		runs, rest, err := cutSized(data)
		levels.reset(runs, width)
		return rest, err
	case encoding == meta.BitPacked && packedSize <= len(data):
		levels.resetBitPacked(data, width, entries)
		return data[packedSize:], nil
	}
	return nil, Damaged("the levels of a page are cut off, or in the encoding %v", encoding)
}

// loadVersion2 takes a page whose levels are never compressed.
func (r *Reader) loadVersion2(p *page, stored []byte) (err error) {
	header := &p.DataPageHeaderV2.V
	middle := int(header.RepetitionLevelsByteLength)
	end := middle + int(header.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > min(len(stored), int(p.UncompressedPageSize)) {
		return Damaged("a page of %d bytes claims levels of %d", len(stored), end)
	}
	r.repetitions.reset(stored[:middle], levelWidth(r.leaf.MaxRepetition))
	r.definitions.reset(stored[middle:end], levelWidth(r.leaf.MaxDefinition))
	data := stored[end:]
	if !header.IsCompressed.Valid || header.IsCompressed.V {
		data, err = r.decompress(data, int(p.UncompressedPageSize)-end)
	}
	if err == nil {
		r.values, err = r.valuesOf(header.Encoding, data, p.entries)
	}
	return err
}
