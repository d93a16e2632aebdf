package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// maxDepth turns a cycle into an error before it overflows the stack.
const maxDepth = 10_000

var errTooDeep = fmt.Errorf("a value has a cycle, or is nested more than %d deep", maxDepth)

// Writer collects encoded values.
type Writer struct {
	Buf []byte
	// Err is the first failure. Buf is useless after one.
	Err     error
	Handles []any
	depth   int
}

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

func (w *Writer) uvarint(n uint64) {
	if n < 0x80 {
		w.Buf = append(w.Buf, byte(n))
	} else {
		w.Buf = binary.AppendUvarint(w.Buf, n)
	}
}

func (w *Writer) varint(n int64) { w.uvarint(uint64(n<<1) ^ uint64(n>>63)) }

func (w *Writer) string(s string) { w.Buf = appendString(w.Buf, s) }

// length writes a count that can also be nil, and reports whether it is not.
func (w *Writer) length(n int, isNil bool) bool {
	if isNil {
		w.uvarint(0)
	} else {
		w.uvarint(uint64(n) + 1)
	}
	return !isNil
}

// encode keeps the buffer in registers for as long as the steps are simple ones.
func (p *plan) encode(w *Writer, base unsafe.Pointer) {
	buf := w.Buf
	for i := range p.steps {
		s := &p.steps[i]
		at := unsafe.Add(base, s.offset)
		switch s.kind {
		case stepString:
			buf = appendString(buf, *(*string)(at))
		case stepInt64:
			buf = binary.AppendVarint(buf, *(*int64)(at))
		case stepUint64:
			buf = binary.AppendUvarint(buf, *(*uint64)(at))
		case stepRaw:
			buf = appendRaw(buf, at, s.size)
		case stepRawSlice:
			if h := (*sliceHeader)(at); h.data == nil {
				buf = append(buf, 0)
			} else {
				buf = append(binary.AppendUvarint(buf, uint64(h.len)+1), unsafe.Slice((*byte)(h.data), h.len*int(s.size))...)
			}
		default:
			w.Buf = buf
			s.encode(w, at)
			buf = w.Buf
		}
	}
	w.Buf = buf
}

func appendString(buf []byte, s string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(s))), s...)
}

// appendRaw makes no call to copy the commonest sizes.
func appendRaw(buf []byte, at unsafe.Pointer, size uintptr) []byte {
	switch size {
	case 8:
		return binary.NativeEndian.AppendUint64(buf, binary.NativeEndian.Uint64((*[8]byte)(at)[:]))
	case 4:
		return binary.NativeEndian.AppendUint32(buf, binary.NativeEndian.Uint32((*[4]byte)(at)[:]))
	}
	return append(buf, unsafe.Slice((*byte)(at), size)...)
}

func (s *step) encode(w *Writer, at unsafe.Pointer) {
	switch s.kind {
	case stepSlice:
		s.encodeSlice(w, (*sliceHeader)(at))
	case stepArray:
		s.elem.encodeEach(w, at, int(s.size))
	case stepPointer:
		if target := *(*unsafe.Pointer)(at); w.length(0, target == nil) {
			s.elem.encodeEach(w, target, 1)
		}
	case stepMap:
		s.encodeMap(w, reflect.NewAt(s.typ, at).Elem(), func(value unsafe.Pointer) { s.elem.encodeEach(w, value, 1) })
	case stepTime:
		w.time(*(*time.Time)(at))
	case stepMarshaler:
		s.marshal(w, at)
	case stepHandle:
		w.Handles = append(w.Handles, reflect.NewAt(s.typ, at).Elem().Interface())
		w.uvarint(uint64(len(w.Handles) - 1))
	case stepPad:
		w.uvarint(0)
	}
}

func (s *step) encodeSlice(w *Writer, h *sliceHeader) {
	switch {
	case !w.length(h.len, h.data == nil):
	case s.elem.isString():
		buf := w.Buf
		for _, text := range unsafe.Slice((*string)(h.data), h.len) {
			buf = appendString(buf, text)
		}
		w.Buf = buf
	default:
		s.elem.encodeEach(w, h.data, h.len)
	}
}

func (w *Writer) descend() {
	if w.depth++; w.depth > maxDepth && w.Err == nil {
		w.Err = errTooDeep
	}
}

func (p *plan) encodeEach(w *Writer, first unsafe.Pointer, n int) {
	w.descend()
	for i := 0; i < n && w.Err == nil; i++ {
		p.encode(w, unsafe.Add(first, uintptr(i)*p.size))
	}
	w.depth--
}

// encodeMap sorts the entries, so that equal maps give equal bytes.
func (s *step) encodeMap(w *Writer, m reflect.Value, encodeValue func(unsafe.Pointer)) {
	if !w.length(m.Len(), m.IsNil()) {
		return
	}
	type entry struct{ from, to, value int }
	var keys Writer
	entries := make([]entry, 0, m.Len())
	key, values := reflect.New(s.typ.Key()), reflect.MakeSlice(reflect.SliceOf(s.typ.Elem()), m.Len(), m.Len())
	for it := m.MapRange(); it.Next(); {
		from := len(keys.Buf)
		key.Elem().SetIterKey(it)
		s.key.encode(&keys, key.UnsafePointer())
		values.Index(len(entries)).SetIterValue(it)
		entries = append(entries, entry{from, len(keys.Buf), len(entries)})
	}
	if w.Err == nil {
		w.Err = keys.Err
	}
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(keys.Buf[a.from:a.to], keys.Buf[b.from:b.to]) })
	for _, e := range entries {
		w.Buf = append(w.Buf, keys.Buf[e.from:e.to]...)
		encodeValue(values.Index(e.value).Addr().UnsafePointer())
	}
}

func (s *step) marshal(w *Writer, at unsafe.Pointer) {
	data, err := s.marshaler.marshal(reflect.NewAt(s.typ, at).Interface())
	if err != nil && w.Err == nil {
		w.Err = fmt.Errorf("marshaling a %s: %w", s.typ, err)
	}
	w.uvarint(uint64(len(data)))
	w.Buf = append(w.Buf, data...)
}
