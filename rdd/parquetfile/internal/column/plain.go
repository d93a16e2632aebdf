package column

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"
	meta "github.com/parquet-go/parquet-go/format"
)

// lengthBytes is the size of the length that comes before a plain BYTE_ARRAY.
const lengthBytes = 4

var errShortPage = Damaged("a page has fewer values than its header says")

// extend lengthens a list by n elements, and also returns the new elements.
func extend[T any](list []T, n int) (longer, added []T) {
	longer = slices.Grow(list, n)[:len(list)+n]
	return longer, longer[len(list):]
}

// plainReader reads values that are stored one after another.
type plainReader struct {
	leaf Leaf
	data []byte
	// bit is the place of the next BOOLEAN.
	bit int
}

func (p *plainReader) read(dst *Values, n int) error {
	size := n * p.leaf.width()
	switch {
	case p.leaf.Type == meta.Boolean:
		return p.readBooleans(dst, n)
	case p.leaf.Type == meta.ByteArray:
		return p.readByteArrays(dst, n)
	case size > len(p.data):
		return errShortPage
	case p.leaf.HasBytes():
		for all, width := string(p.data[:size]), p.leaf.width(); n > 0; n-- {
			dst.Bytes, all = append(dst.Bytes, all[:width]), all[width:]
		}
	default:
		var numbers []int64
		dst.Numbers, numbers = extend(dst.Numbers, n)
		widen(numbers, p.data[:size], p.leaf.Type)
	}
	p.data = p.data[size:]
	return nil
}

func widen(numbers []int64, plain []byte, stored meta.Type) {
	switch stored {
	case meta.Int32:
		for i := range numbers {
			numbers[i] = int64(int32(binary.LittleEndian.Uint32(plain[4*i:])))
		}
	case meta.Float:
		for i := range numbers {
			numbers[i] = int64(math.Float64bits(float64(math.Float32frombits(binary.LittleEndian.Uint32(plain[4*i:])))))
		}
	default:
		copy(unsafecast.Slice[byte](numbers), plain) // Vonk runs only on little-endian machines
	}
}

func (p *plainReader) readBooleans(dst *Values, n int) error {
	if p.bit+n > 8*len(p.data) {
		return errShortPage
	}
	for end := p.bit + n; p.bit < end; p.bit++ {
		dst.Numbers = append(dst.Numbers, int64(p.data[p.bit/8]>>(p.bit%8)&1))
	}
	return nil
}

// readByteArrays makes one copy for all n values, because the page's buffer is used again.
func (p *plainReader) readByteArrays(dst *Values, n int) error {
	size := 0
	for range n {
		if size+lengthBytes > len(p.data) {
			return errShortPage
		}
		size += lengthBytes + int(binary.LittleEndian.Uint32(p.data[size:]))
	}
	if size > len(p.data) {
		return errShortPage
	}
	dst.Bytes, p.data = cutByteArrays(dst.Bytes, slices.Clone(p.data[:size])), p.data[size:]
	return nil
}

// cutByteArrays appends strings that share the memory of plain.
func cutByteArrays(values []string, plain []byte) []string {
	text := unsafe.String(unsafe.SliceData(plain), len(plain))
	for at := 0; at < len(plain); {
		start := at + lengthBytes
		at = start + int(binary.LittleEndian.Uint32(plain[at:]))
		values = append(values, text[start:at])
	}
	return values
}

func appendByteArray(plain []byte, value string) []byte {
	return append(binary.LittleEndian.AppendUint32(plain, uint32(len(value))), value...)
}

// appendPlain is the reverse of plainReader.
func (l Leaf) appendPlain(plain []byte, v *Values) []byte {
	switch l.Type {
	case meta.Boolean:
		for i, n := range v.Numbers {
			if i%8 == 0 {
				plain = append(plain, 0)
			}
			plain[len(plain)-1] |= byte(n) << (i % 8)
		}
	case meta.Int32:
		for _, n := range v.Numbers {
			plain = binary.LittleEndian.AppendUint32(plain, uint32(n))
		}
	case meta.Float:
		for _, x := range unsafecast.Slice[float64](v.Numbers) {
			plain = binary.LittleEndian.AppendUint32(plain, math.Float32bits(float32(x)))
		}
	case meta.Int64, meta.Double:
		plain = append(plain, unsafecast.Slice[byte](v.Numbers)...)
	case meta.ByteArray:
		for _, value := range v.Bytes {
			plain = appendByteArray(plain, value)
		}
	default:
		for _, value := range v.Bytes {
			plain = append(plain, value...)
		}
	}
	return plain
}
