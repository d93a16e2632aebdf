package blocks

import (
	"hash/crc32"
	"slices"
)

// largeFrame reads a frame in pieces. A holder serves many reducers at once, each of which may be
// slow to take a large record, so it could not hold a whole record for each.
type largeFrame struct {
	segment      *Segment
	offset, left int64
	sum, wantSum uint32
}

// takeLargeFrame moves past the next frame and returns it, if the frame is large and in a file.
func (r *Segment) takeLargeFrame() *largeFrame {
	e := r.extents
	if len(e) == 0 || r.source == nil || order.Uint32(e[8:]) <= smallBlock {
		return nil
	}
	r.skip(1)
	return &largeFrame{segment: r, offset: int64(order.Uint64(e)), left: int64(order.Uint32(e[8:])), wantSum: order.Uint32(e[12:])}
}

// appendPiece withholds the last piece of a damaged frame, so the receiver never has that frame whole.
func (f *largeFrame) appendPiece(chunk []byte) ([]byte, error) {
	n := int(min(f.left, FrameSize))
	longer := slices.Grow(chunk, n)[:len(chunk)+n]
	piece, err := readInto(longer[len(chunk):], f.segment.source, f.offset)
	f.offset, f.left, f.sum = f.offset+int64(n), f.left-int64(n), crc32.Update(f.sum, castagnoli, piece)
	if err == nil && f.left == 0 && f.sum != f.wantSum {
		err = errChecksum
	}
	if err != nil {
		return chunk, f.segment.unreadable(err)
	}
	return longer, nil
}
