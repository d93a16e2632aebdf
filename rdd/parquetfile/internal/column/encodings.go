package column

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	meta "github.com/parquet-go/parquet-go/format"
)

// valueReader appends the next n values of a page.
type valueReader func(dst *Values, n int) error

// valuesOf returns a reader for the encoded values of a page with that many entries.
func (r *Reader) valuesOf(encoding meta.Encoding, data []byte, entries int) (read valueReader, err error) {
	switch {
	case encoding == meta.Plain, len(data) == 0: // a page of nulls needs no values, in any encoding
	case encoding == meta.RLEDictionary, encoding == meta.PlainDictionary: //nolint:staticcheck // older files use it
		if data[0] > 32 {
			return nil, Damaged("a page claims dictionary indexes of %d bits", data[0])
		}
		r.indexes.reset(data[1:], int(data[0]))
		return r.dictionaryReader(&r.dictionary), nil
	case encoding == meta.RLE && r.leaf.Type == meta.Boolean:
		runs, _, err := cutSized(data)
		r.indexes.reset(runs, 1)
		return r.dictionaryReader(&Values{Numbers: []int64{0, 1}}), err
	default:
		data, err = r.leaf.toPlain(encoding, data, entries)
	}
	return (&plainReader{leaf: r.leaf, data: data}).read, err
}

// cutSized splits off a length-prefixed section.
func cutSized(data []byte) (section, rest []byte, err error) {
	if len(data) < lengthBytes || int(binary.LittleEndian.Uint32(data)) > len(data)-lengthBytes {
		return nil, nil, errShortPage
	}
	end := lengthBytes + int(binary.LittleEndian.Uint32(data))
	return data[lengthBytes:end], data[end:], nil
}

func (r *Reader) dictionaryReader(dictionary *Values) valueReader {
	return func(dst *Values, n int) (err error) {
		if r.leaf.HasBytes() {
			dst.Bytes, err = lookUp(dst.Bytes, dictionary.Bytes, &r.indexes, n)
		} else {
			dst.Numbers, err = lookUp(dst.Numbers, dictionary.Numbers, &r.indexes, n)
		}
		return err
	}
}

// lookUp appends the dictionary's value for each of the next n indexes.
func lookUp[T int64 | string](values, dictionary []T, indexes *hybrid, n int) ([]T, error) {
	values, unset := extend(values, n)
	for len(unset) > 0 {
		some, err := indexes.peek(len(unset))
		if err != nil {
			return nil, err
		}
		if !gather(unset, dictionary, some) {
			return nil, Damaged("a page points outside its dictionary of %d values", len(dictionary))
		}
		indexes.drop(len(some))
		unset = unset[len(some):]
	}
	return values, nil
}

// gather is a function of its own so that its loop keeps everything in registers.
//
//go:noinline
func gather[T int64 | string](values, dictionary []T, indexes []int32) bool {
	values = values[:len(indexes)]
	for i, index := range indexes {
		if uint(index) >= uint(len(dictionary)) {
			return false
		}
		values[i] = dictionary[index]
	}
	return true
}

// toPlain has parquet-go decode a whole page in one of the rarer encodings.
func (l Leaf) toPlain(encoding meta.Encoding, data []byte, entries int) (plain []byte, err error) {
	if err := checkDeltaCounts(encoding, data, entries); err != nil {
		return nil, err
	}
	var text []byte
	var offsets []uint32
	switch {
	case encoding == meta.DeltaBinaryPacked && l.Type == meta.Int32:
		var numbers []int32
		numbers, err = new(delta.BinaryPackedEncoding).DecodeInt32(nil, data)
		plain = unsafecast.Slice[byte](numbers)
	case encoding == meta.DeltaBinaryPacked && l.Type == meta.Int64:
		var numbers []int64
		numbers, err = new(delta.BinaryPackedEncoding).DecodeInt64(nil, data)
		plain = unsafecast.Slice[byte](numbers)
	case encoding == meta.ByteStreamSplit && l.width() > 0:
		plain, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(nil, data, l.width())
	case encoding == meta.DeltaByteArray && l.Type == meta.FixedLenByteArray:
		plain, err = new(delta.ByteArrayEncoding).DecodeFixedLenByteArray(nil, data, l.Length)
	case encoding == meta.DeltaByteArray && l.Type == meta.ByteArray:
		text, offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(nil, data, nil)
	case encoding == meta.DeltaLengthByteArray && l.Type == meta.ByteArray:
		text, offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(nil, data, nil)
	default:
		return nil, fmt.Errorf("the encoding %v (number %d) is not supported for %v", encoding, encoding, l.Type)
	}
	if err != nil {
		return nil, Damaged("%v", err)
	}
	for i := 1; i < len(offsets); i++ {
		value := text[offsets[i-1]:offsets[i]]
		plain = append(binary.LittleEndian.AppendUint32(plain, uint32(len(value))), value...)
	}
	return plain, nil
}

// deltaSeries is how many series of delta-packed numbers a page starts with.
var deltaSeries = map[meta.Encoding]int{meta.DeltaBinaryPacked: 1, meta.DeltaLengthByteArray: 1, meta.DeltaByteArray: 2}

// checkDeltaCounts validates the count in each delta-packed series, because parquet-go allocates whatever
// count a series claims.
func checkDeltaCounts(encoding meta.Encoding, data []byte, entries int) error {
	number := func() uint64 {
		n, size := binary.Uvarint(data)
		data = data[max(size, -size):]
		return n
	}
	skip := func(size uint64) []byte {
		skipped := data[:min(size, uint64(len(data)))]
		data = data[len(skipped):]
		return skipped
	}
	for range deltaSeries[encoding] {
		blockSize, miniblocks, count, _ := number(), number(), number(), number()
		if count > uint64(entries) || miniblocks == 0 || miniblocks > blockSize {
			return Damaged("a page of %d entries claims %d values, in blocks of %d", entries, count, blockSize)
		}
		for done := uint64(1); done < count && len(data) > 0; {
			number() // the block's least delta
			for _, width := range skip(miniblocks) {
				if done < count {
					skip(blockSize / miniblocks * uint64(width) / 8)
					done += blockSize / miniblocks
				}
			}
		}
	}
	return nil
}
