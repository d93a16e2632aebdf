package blocks

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

var (
	errChecksum = errors.New("its checksum is wrong")
	errCutShort = errors.New("its file is cut short")
)

// Segment reads the frames of one segment of a local block.
type Segment struct {
	id    ID
	block *block
	// source has the block's bytes, unless they are in memory. file is set if source must be closed.
	source io.ReaderAt
	file   *os.File
	// extents holds the encoded extents of the frames still to read.
	extents []byte
	// buffer is set if the caller is done with each frame before it asks for the next.
	buffer []byte
}

// Open starts reading a segment, which must be closed.
func (s *Store) Open(id ID, segment int) (*Segment, error) {
	if s.inFolder(id) {
		return s.folder.open(id, segment)
	}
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
	if b.path != "" {
		if r.file, err = os.Open(b.path); err != nil {
			return err
		}
		r.source = r.file
	}
	return r.locate(segment, 1)
}

// locate reads the extents of some consecutive segments, which lie together in the index.
func (r *Segment) locate(first, count int) error {
	b := r.block
	if first < 0 || first >= b.segments {
		return fmt.Errorf("it has no segment %d", first)
	} else if count < 1 || count > b.segments-first {
		return fmt.Errorf("it has no segment %d", b.segments)
	}
	entries, err := r.read(b.size-int64(b.segments-first)*entrySize, int64(count)*entrySize)
	if err != nil {
		return err
	}
	var length int64
	for entry := range slices.Chunk(entries, entrySize) {
		length += int64(order.Uint32(entry[4:])) * extentSize
	}
	if r.extents, err = r.read(b.extents+int64(order.Uint32(entries))*extentSize, length); err != nil {
		return err
	}
	for i, rest := 0, r.extents; i < count; i++ {
		entry := entries[i*entrySize:]
		own := int(order.Uint32(entry[4:])) * extentSize
		if entrySum(first+i, rest[:own]) != order.Uint32(entry[8:]) {
			return errChecksum
		}
		rest = rest[own:]
	}
	return nil
}

// Next returns the next frame, or io.EOF. The caller may keep a frame, but not
// change it.
func (r *Segment) Next() ([]byte, error) {
	frame, err := r.Frame(0)
	r.skip(1)
	return frame, err
}

// Frame returns the frame that comes i frames after the next, or io.EOF. It does not move on.
func (r *Segment) Frame(i int) ([]byte, error) {
	if i*extentSize >= len(r.extents) {
		return nil, io.EOF
	}
	e := r.extents[i*extentSize:]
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
	if r.block.pieces != nil {
		return r.block.pieces.read(offset, length), nil
	} else if r.source == nil {
		return r.block.data[offset : offset+length : offset+length], nil
	} else if r.buffer != nil && length <= int64(len(r.buffer)) {
		return readInto(r.buffer[:length], r.source, offset)
	}
	return readAt(r.source, offset, length)
}

func readAt(source io.ReaderAt, offset, length int64) ([]byte, error) {
	return readInto(make([]byte, length), source, offset)
}

func readInto(data []byte, source io.ReaderAt, offset int64) ([]byte, error) {
	n, err := source.ReadAt(data, offset)
	if n == len(data) {
		return data, nil
	} else if errors.Is(err, io.EOF) {
		err = errCutShort
	}
	return nil, err
}

func (r *Segment) unreadable(err error) error {
	return fmt.Errorf("block %s cannot be read: %w", r.id, err)
}
