package codec

import "unsafe"

const (
	minChunk = 256
	maxChunk = 32 << 10
)

// Arena is where Clone puts copies. Its memory is never reused: the collector
// frees a chunk when no copy in it is left. The zero value is ready.
type Arena struct {
	// Err is the first failure.
	Err error

	free   []byte
	used   int
	writer Writer
	reader Reader
}

// Size estimates the bytes held by all the copies made so far.
func (a *Arena) Size() int { return a.used + a.reader.Allocated }

func (a *Arena) copy(data []byte) []byte {
	a.used += len(data)
	if len(data) > len(a.free) {
		if len(data) > maxChunk/4 {
			return append([]byte(nil), data...)
		}
		a.free = make([]byte, max(len(data), minChunk, min(a.used, maxChunk)))
	}
	kept := a.free[:copy(a.free, data)]
	a.free = a.free[len(kept):]
	return kept
}

// Clone replaces *v with a deep copy, which shares nothing with the original
// and so keeps no read buffer alive.
func (c Codec[T]) Clone(a *Arena, v *T) { c.plan.clone(a, unsafe.Pointer(v)) }

func (p *plan) clone(a *Arena, v unsafe.Pointer) {
	if p.flat {
		return
	}
	if p.shallow {
		p.cloneFields(a, v)
		return
	}
	a.writer.Buf = a.writer.Buf[:0]
	if p.encode(&a.writer, v); a.writer.Err != nil {
		a.Err = a.writer.Err
		return
	}
	encoded := a.writer.Buf
	if len(encoded) > maxChunk { // a buffer that large is not kept for the next value
		if a.writer.Buf = nil; p.shares {
			a.used += cap(encoded)
		}
	} else if p.shares {
		encoded = a.copy(encoded)
	}
	a.reader.Reset(encoded)
	if p.decode(&a.reader, v); a.reader.Err != nil {
		a.Err = a.reader.Err
	}
	a.reader.Reset(nil)
}

// cloneFields is clone for a shallow plan, which needs no encoding.
func (p *plan) cloneFields(a *Arena, v unsafe.Pointer) {
	for i := range p.steps {
		s := &p.steps[i]
		if at := unsafe.Add(v, s.offset); s.kind == stepString {
			text := (*string)(at)
			kept := a.copy(unsafe.Slice(unsafe.StringData(*text), len(*text)))
			*text = unsafe.String(unsafe.SliceData(kept), len(kept))
		} else if s.kind == stepRawSlice && (*sliceHeader)(at).data != nil {
			h := (*sliceHeader)(at)
			*h = a.reader.copyOfRaw(unsafe.Slice((*byte)(h.data), h.len*int(s.size)), h.len)
		}
	}
}
