package blocks

import (
	"hash/crc32"
	"slices"
	"sort"
)

// PutFrames stores a block of one segment. A store without a folder keeps the frames themselves,
// not a copy, so they must not change afterwards.
func (s *Store) PutFrames(id ID, frames [][]byte) error {
	w := s.createKeeping(id)
	defer w.Abort()
	for _, frame := range frames {
		if err := w.Append(0, frame); err != nil {
			return err
		}
	}
	return w.Commit()
}

// ReadAll returns the frames of a block's first segment, joined. It allocates little but the result.
func (s *Store) ReadAll(id ID) ([]byte, error) {
	r, err := s.Open(id, 0)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	size := 0
	for e := range slices.Chunk(r.extents, extentSize) {
		size += int(order.Uint32(e[8:]))
	}
	if r.source != nil {
		r.buffer = make([]byte, min(size, FrameSize))
	}
	for all := make([]byte, 0, size); ; {
		frame, err := r.Next()
		if isEnd(err) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, frame...)
	}
}

// createKeeping starts a block of one segment, whose frames will not change after Append.
func (s *Store) createKeeping(id ID) *Writer {
	w := s.Create(id, 1)
	w.keeps = s.config.Dir == ""
	return w
}

// frame reads back the i-th frame that was appended. The block must not be committed yet.
func (w *Writer) frame(i int) (frame []byte, err error) {
	e := w.extents[i]
	switch inPending := e.offset - (w.size - int64(len(w.pending))); {
	case w.keeps:
		return w.pieces.read(e.offset, int64(e.length)), nil
	case inPending >= 0:
		return slices.Clone(w.pending[inPending:][:e.length]), nil
	}
	frame = make([]byte, e.length)
	if _, err = w.file.ReadAt(frame, e.offset); err == nil && crc32.Checksum(frame, castagnoli) != e.sum {
		err = errChecksum
	}
	if err != nil {
		return nil, (&Segment{id: w.id}).unreadable(err)
	}
	return frame, nil
}

// pieces holds the bytes of a block in the slices that they were written from.
type pieces []piece

type piece struct {
	offset int64
	data   []byte
}

// read takes a range within the block. It copies only a range that spans pieces.
func (p pieces) read(offset, length int64) (data []byte) {
	i := sort.Search(len(p), func(i int) bool { return p[i].offset > offset }) - 1
	first := p[i].data[offset-p[i].offset:]
	if length <= int64(len(first)) {
		return first[:length:length]
	}
	for data = slices.Clip(first); int64(len(data)) < length; i++ {
		data = append(data, p[i+1].data...)
	}
	return data[:length]
}
