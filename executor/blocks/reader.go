package blocks

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
)

var errChecksum = errors.New("its checksum is wrong")

// Segment reads the frames of one segment of a local block.
type Segment struct {
	id    ID
	block *block
	file  *os.File
	// extents holds the encoded extents of the frames still to read.
	extents []byte
}

// Open starts reading a segment, which must be closed.
func (s *Store) Open(id ID, segment int) (*Segment, error) {
	r := &Segment{id: id, block: s.lookup(id)}
	if r.block == nil {
		return nil, fmt.Errorf("block %s is not there", id)
	}
	if err := r.open(segment); err != nil {
		r.Close()
		return nil, r.unreadable(err)
	}
	return r, nil
}

func (r *Segment) open(segment int) (err error) {
	b := r.block
	if segment < 0 || segment >= b.segments {
		return fmt.Errorf("it has no segment %d", segment)
	}
	if b.path != "" {
		if r.file, err = os.Open(b.path); err != nil {
			return err
		}
	}
	entry, err := r.read(b.size-int64(b.segments-segment)*entrySize, entrySize)
	if err != nil {
		return err
	}
	r.extents, err = r.read(b.extents+int64(order.Uint32(entry))*extentSize, int64(order.Uint32(entry[4:]))*extentSize)
	if err == nil && entrySum(segment, r.extents) != order.Uint32(entry[8:]) {
		return errChecksum
	}
	return err
}

// Next returns the next frame, or io.EOF. The caller may keep a frame, but not
// change it.
func (r *Segment) Next() ([]byte, error) {
	if len(r.extents) == 0 {
		return nil, io.EOF
	}
	e := r.extents
	r.extents = e[extentSize:]
	frame, err := r.read(int64(order.Uint64(e)), int64(order.Uint32(e[8:])))
	if err == nil && crc32.Checksum(frame, castagnoli) != order.Uint32(e[12:]) {
		err = errChecksum
	}
	if err != nil {
		return nil, r.unreadable(err)
	}
	return frame, nil
}

func (r *Segment) skip(frames int) {
	r.extents = r.extents[min(max(frames, 0)*extentSize, len(r.extents)):]
}

// Close releases the file.
func (r *Segment) Close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}

func (r *Segment) read(offset, length int64) ([]byte, error) {
	if offset < 0 || offset+length > r.block.size {
		return nil, errChecksum
	}
	if r.file == nil {
		return r.block.data[offset : offset+length : offset+length], nil
	}
	data := make([]byte, length)
	_, err := r.file.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		err = errors.New("its file is cut short")
	}
	return data, err
}

func (r *Segment) unreadable(err error) error {
	return fmt.Errorf("block %s cannot be read: %w", r.id, err)
}
