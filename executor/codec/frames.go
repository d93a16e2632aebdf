package codec

import (
	"reflect"
	"unsafe"
)

// EncodeFrames returns the bytes that Encode would write, cut into frames of the given size. For
// a large value it allocates little but the frames, where Encode's buffer would grow many times.
func (c Codec[T]) EncodeFrames(v *T, size int) ([][]byte, error) {
	w := frameWriter{size: size}
	if w.value(c.plan, unsafe.Pointer(v)); len(w.Buf) > 0 {
		w.frames = append(w.frames, w.Buf)
	}
	return w.frames, w.Err
}

// frameWriter moves the start of its buffer to a new frame whenever the buffer is long enough.
type frameWriter struct {
	Writer
	size   int
	frames [][]byte
}

// value descends into whatever may be large, and leaves the other steps to plan.encode.
func (w *frameWriter) value(p *plan, base unsafe.Pointer) {
	if p.flat {
		p.encode(&w.Writer, base)
		w.cut()
		return
	}
	for i := range p.steps {
		s := &p.steps[i]
		switch at := unsafe.Add(base, s.offset); s.kind {
		case stepString:
			text := *(*string)(at)
			w.uvarint(uint64(len(text)))
			w.write(unsafe.Slice(unsafe.StringData(text), len(text)))
		case stepRawSlice:
			if h := (*sliceHeader)(at); w.length(h.len, h.data == nil) {
				w.write(unsafe.Slice((*byte)(h.data), h.len*int(s.size)))
			}
		case stepSlice:
			if h := (*sliceHeader)(at); w.length(h.len, h.data == nil) {
				w.each(s.elem, h.data, h.len)
			}
		case stepArray:
			w.each(s.elem, at, int(s.size))
		case stepPointer:
			if target := *(*unsafe.Pointer)(at); w.length(0, target == nil) {
				w.each(s.elem, target, 1)
			}
		case stepMap:
			s.encodeMap(&w.Writer, reflect.NewAt(s.typ, at).Elem(), func(value unsafe.Pointer) { w.each(s.elem, value, 1) })
		default:
			(&plan{steps: p.steps[i : i+1]}).encode(&w.Writer, base)
		}
		w.cut()
	}
}

func (w *frameWriter) each(p *plan, first unsafe.Pointer, n int) {
	w.descend()
	for i := 0; i < n && w.Err == nil; i++ {
		w.value(p, unsafe.Add(first, uintptr(i)*p.size))
	}
	w.depth--
}

func (w *frameWriter) write(data []byte) {
	for len(data) > 0 {
		n := min(len(data), w.size)
		w.Buf, data = append(w.Buf, data[:n]...), data[n:]
		w.cut()
	}
}

func (w *frameWriter) cut() {
	if len(w.Buf) < w.size {
		return
	}
	rest := w.Buf
	for ; len(rest) >= w.size; rest = rest[w.size:] {
		w.frames = append(w.frames, append([]byte(nil), rest[:w.size]...))
	}
	w.Buf = append(w.Buf[:0], rest...)
}
