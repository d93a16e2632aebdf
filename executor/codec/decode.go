package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"time"
	"unsafe"
)

var errDamaged = errors.New("encoded data is damaged")

// slabWords is the size of the shared allocations that short slices of numbers
// are cut from.
const slabWords = 1 << 10

// Reader hands out encoded values.
type Reader struct {
	// Err is the first failure. Values decoded since are useless.
	Err error
	// Handle returns what replaces Writer.Handles[i], of the same type as zero.
	Handle func(i int, zero any) any
	// Allocated estimates the bytes that decoded values hold beside the data.
	Allocated int

	data []byte
	at   int
	slab []uint64
	// typed has a slab for each type of slice, other than of numbers, that has been decoded.
	typed []typedSlab
	depth int
}

type typedSlab struct {
	step *step
	free unsafe.Pointer
	left int
}

// NewReader reads data, which must never change afterwards.
func NewReader(data []byte) *Reader { return &Reader{data: data} }

// Reset moves on to other data.
func (r *Reader) Reset(data []byte) { r.data, r.at = data, 0 }

// More reports whether there is something left to decode.
func (r *Reader) More() bool { return r.at < len(r.data) }

// Len returns the number of bytes that are left to decode.
func (r *Reader) Len() int { return len(r.data) - r.at }

func (r *Reader) fail(err error) {
	if r.at = len(r.data); r.Err == nil {
		r.Err = err
	}
}

func (r *Reader) uvarint() uint64 {
	if r.at < len(r.data) && r.data[r.at] < 0x80 {
		r.at++
		return uint64(r.data[r.at-1])
	}
	if rest := r.data[r.at:]; len(rest) >= 8 {
		// Up to eight bytes need no loop: drop what follows the last, then close the gaps.
		word := binary.LittleEndian.Uint64(rest)
		if last := ^word & 0x8080808080808080; last != 0 {
			r.at += bits.TrailingZeros64(last)/8 + 1
			word &= last ^ (last - 1)
			word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
			word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
			return word&0x000000000fffffff | word&0x0fffffff00000000>>4
		}
	}
	n, width := binary.Uvarint(r.data[r.at:])
	if width <= 0 {
		r.fail(errDamaged)
		return 0
	}
	r.at += width
	return n
}

func (r *Reader) varint() int64 {
	n := r.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.data)-r.at) {
		r.fail(errDamaged)
		return nil
	}
	r.at += int(n)
	return r.data[r.at-int(n) : r.at]
}

func (r *Reader) string() string {
	if b := r.take(r.uvarint()); len(b) > 0 {
		return unsafe.String(&b[0], len(b))
	}
	return ""
}

// length reads what Writer.length wrote. Every element takes at least a byte,
// so a damaged count cannot cause a huge allocation.
func (r *Reader) length() (n int, present bool) {
	count := r.uvarint()
	if count > uint64(len(r.data)-r.at)+1 {
		r.fail(errDamaged)
		return 0, false
	}
	return int(count) - 1, count > 0
}

func (p *plan) decode(r *Reader, base unsafe.Pointer) {
	for i := range p.steps {
		s := &p.steps[i]
		at := unsafe.Add(base, s.offset)
		switch s.kind {
		case stepString:
			if rest := r.data[r.at:]; len(rest) > 0x80 && rest[0]-1 < 0x7f { // short, and not empty
				r.at += 1 + int(rest[0])
				*(*string)(at) = unsafe.String(&rest[1], rest[0])
			} else {
				*(*string)(at) = r.string()
			}
		case stepInt64:
			*(*int64)(at) = r.varint()
		case stepUint64:
			*(*uint64)(at) = r.uvarint()
		case stepRaw:
			switch raw := r.take(uint64(s.size)); len(raw) { // the commonest sizes need no call
			case 8:
				*(*[8]byte)(at) = [8]byte(raw)
			case 4:
				*(*[4]byte)(at) = [4]byte(raw)
			default:
				copy(unsafe.Slice((*byte)(at), s.size), raw)
			}
		case stepRawSlice:
			*(*sliceHeader)(at) = r.rawSlice(s.size)
		case stepSlice:
			s.decodeSlice(r, at)
		case stepArray:
			s.elem.decodeEach(r, at, int(s.size))
		case stepPointer:
			*(*unsafe.Pointer)(at) = s.decodeTarget(r)
		case stepMap:
			s.decodeMap(r, reflect.NewAt(s.typ, at).Elem())
		case stepTime:
			*(*time.Time)(at) = r.time()
		case stepMarshaler:
			s.unmarshal(r, reflect.NewAt(s.typ, at))
		case stepHandle:
			s.decodeHandle(r, reflect.NewAt(s.typ, at).Elem())
		case stepPad:
			r.take(1)
		}
	}
}

func (p *plan) decodeEach(r *Reader, first unsafe.Pointer, n int) {
	if r.depth++; r.depth > maxDepth {
		r.fail(errDamaged)
	}
	for i := 0; i < n && r.Err == nil; i++ {
		p.decode(r, unsafe.Add(first, uintptr(i)*p.size))
	}
	r.depth--
}

func (r *Reader) rawSlice(elemSize uintptr) sliceHeader {
	n, present := r.length()
	if !present {
		return sliceHeader{}
	}
	return r.copyOfRaw(r.take(uint64(n)*uint64(elemSize)), n)
}

// copyOfRaw returns a new slice of n elements, with the bytes of source.
func (r *Reader) copyOfRaw(source []byte, n int) sliceHeader {
	words := (len(source) + 7) / 8
	var memory []uint64
	switch {
	case words == 0:
		memory, n = []uint64{}, 0
	case words > slabWords/8:
		memory = make([]uint64, words)
	default:
		if len(r.slab) < words {
			r.slab = make([]uint64, min(slabWords, words+r.Allocated/8))
		}
		memory, r.slab = r.slab[:words], r.slab[words:]
	}
	r.Allocated += 8 * words
	data := unsafe.Pointer(unsafe.SliceData(memory))
	copy(unsafe.Slice((*byte)(data), len(source)), source)
	return sliceHeader{data, n, n}
}

func (s *step) decodeSlice(r *Reader, at unsafe.Pointer) {
	n, present := r.length()
	if !present {
		*(*sliceHeader)(at) = sliceHeader{}
		return
	}
	data := r.elements(s, n)
	if *(*sliceHeader)(at) = (sliceHeader{data, n, n}); s.elem.isString() {
		for i, strings := 0, unsafe.Slice((*string)(data), n); i < n; i++ {
			strings[i] = r.string()
		}
		return
	}
	s.elem.decodeEach(r, data, n)
}

// elements returns zeroed memory for a slice. Short ones share an allocation.
func (r *Reader) elements(s *step, n int) unsafe.Pointer {
	size := int(s.elem.size)
	if r.Allocated += n * size; n == 0 || size == 0 {
		return unsafe.Pointer(unsafe.SliceData([]uint64{}))
	} else if n*size > slabWords {
		return reflect.MakeSlice(s.typ, n, n).UnsafePointer()
	}
	i := 0
	for i < len(r.typed) && r.typed[i].step != s {
		i++
	}
	if i == len(r.typed) {
		r.typed = append(r.typed, typedSlab{step: s})
	}
	slab := &r.typed[i]
	if slab.left < n {
		slab.left = max(n, min(8*slabWords, r.Allocated/2)/size)
		slab.free = reflect.MakeSlice(s.typ, slab.left, slab.left).UnsafePointer()
	}
	data := slab.free
	if slab.left -= n; slab.left > 0 { // a pointer may not go past its allocation
		slab.free = unsafe.Add(data, n*size)
	}
	return data
}

func (s *step) decodeTarget(r *Reader) unsafe.Pointer {
	if _, present := r.length(); !present {
		return nil
	}
	target := reflect.New(s.typ.Elem()).UnsafePointer()
	r.Allocated += int(s.elem.size)
	s.elem.decodeEach(r, target, 1)
	return target
}

func (s *step) decodeMap(r *Reader, m reflect.Value) {
	n, present := r.length()
	if m.SetZero(); !present {
		return
	}
	m.Set(reflect.MakeMapWithSize(s.typ, n))
	r.Allocated += 48 + max(2*n, 8)*int(s.key.size+s.elem.size+1)
	key, value := reflect.New(s.typ.Key()), reflect.New(s.typ.Elem())
	for i := 0; i < n && r.Err == nil; i++ {
		s.key.decode(r, key.UnsafePointer())
		s.elem.decodeEach(r, value.UnsafePointer(), 1)
		m.SetMapIndex(key.Elem(), value.Elem())
	}
}

func (s *step) unmarshal(r *Reader, pointer reflect.Value) {
	// The copy is the unmarshaler's to keep or change.
	data := bytes.Clone(r.take(r.uvarint()))
	r.Allocated += len(data)
	if pointer.Elem().SetZero(); r.Err != nil {
		return
	}
	if err := s.marshaler.unmarshal(pointer.Interface(), data); err != nil {
		r.fail(fmt.Errorf("unmarshaling a %s: %w", s.typ, err))
	}
}

func (s *step) decodeHandle(r *Reader, into reflect.Value) {
	if i := r.uvarint(); r.Err == nil {
		into.Set(reflect.ValueOf(r.Handle(int(i), reflect.Zero(s.typ).Interface())))
	}
}
