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
	if steps := p.steps; len(steps) == 1 && steps[0].kind == stepString {
		s := (*string)(unsafe.Add(v, steps[0].offset))
		kept := a.copy(unsafe.Slice(unsafe.StringData(*s), len(*s)))
		*s = unsafe.String(unsafe.SliceData(kept), len(kept))
		return
	}
	a.writer.Buf = a.writer.Buf[:0]
	if p.encode(&a.writer, v); a.writer.Err != nil {
		a.Err = a.writer.Err
		return
	}
	if a.reader.Reset(a.writer.Buf); p.shares {
		a.reader.Reset(a.copy(a.writer.Buf))
	}
	if p.decode(&a.reader, v); a.reader.Err != nil {
		a.Err = a.reader.Err
	}
}
