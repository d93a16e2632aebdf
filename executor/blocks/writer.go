package blocks

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"syscall"
)

const (
	// FrameSize is a good length for a frame: long enough to make a system call
	// cheap, and short enough to stay in the processor's cache.
	FrameSize = 64 << 10
	// smallBlock is the size of the largest block that stays in memory. It is also the size of
	// the write buffer.
	smallBlock = 256 << 10

	extentSize = 16
	entrySize  = 12
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	order      = binary.LittleEndian
)

// Writer writes one block, which readers cannot see before Commit.
type Writer struct {
	store    *Store
	id       ID
	segments int
	extents  []extent
	size     int64
	// pending holds the bytes not yet written to file. The file is created only when needed.
	pending []byte
	file    *os.File
	// keeps says that the bytes go to pieces, without a copy.
	keeps  bool
	pieces pieces
}

type extent struct {
	segment     int
	offset      int64
	length, sum uint32
}

// Create starts a block. The caller should defer Abort.
func (s *Store) Create(id ID, segments int) *Writer {
	return &Writer{store: s, id: id, segments: segments}
}

// Size returns the bytes written so far.
func (w *Writer) Size() int64 { return w.size }

// Append copies a frame to the end of a segment.
func (w *Writer) Append(segment int, frame []byte) error {
	if len(frame) == 0 {
		return nil
	}
	if len(frame) > math.MaxInt32 {
		return fmt.Errorf("a record of %d bytes is over the limit of 2 GiB", len(frame))
	}
	w.extents = append(w.extents, extent{segment, w.size, uint32(len(frame)), crc32.Checksum(frame, castagnoli)})
	return w.write(frame)
}

// AppendAll copies all remaining frames to the end of a segment.
func (w *Writer) AppendAll(segment int, frames Frames) error {
	for {
		frame, err := frames.Next()
		if isEnd(err) {
			return nil
		} else if err == nil {
			err = w.Append(segment, frame)
		}
		if err != nil {
			return err
		}
	}
}

func (w *Writer) write(data []byte) error {
	if err := w.store.injectedFull(w.id); err != nil {
		return explainFull(err)
	}
	if w.size += int64(len(data)); w.keeps {
		w.pieces = append(w.pieces, piece{w.size - int64(len(data)), data})
		return nil
	}
	if w.store.config.Dir == "" || len(w.pending)+len(data) <= smallBlock && (w.file == nil || len(data) < FrameSize/2) {
		w.pending = append(w.pending, data...)
		return nil
	}
	return w.flush(data)
}

func (w *Writer) flush(more []byte) (err error) {
	if w.file == nil {
		w.file, err = w.store.createFile(w.id)
	}
	for _, data := range [][]byte{w.pending, more} {
		if err == nil && len(data) > 0 {
			_, err = w.file.Write(data)
		}
	}
	w.pending = w.pending[:0]
	return explainFull(err)
}

// ErrDiskFull is wrapped by the error of a write for which the scratch disk has no room.
var ErrDiskFull = errors.New("the scratch disk is full")

func explainFull(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w; free some space or point local.dir elsewhere: %w", ErrDiskFull, err)
	}
	return err
}

// Commit writes the index and puts the block in the store.
func (w *Writer) Commit() error {
	defer func() { w.pending, w.extents = nil, nil }()
	b := &block{segments: w.segments, extents: w.size}
	if err := w.write(w.index()); err != nil {
		return err
	}
	if b.size = w.size; w.file == nil && !w.store.inFolderFile(w.id) {
		b.data, b.pieces = w.pending, w.pieces
		if err := w.store.add(w.id, b); !errors.Is(err, errNoRoom) {
			return err
		}
	}
	if err := w.flush(b.footer(w.id)); err != nil {
		return err
	}
	b.data, b.path = nil, w.file.Name()
	if err := w.file.Close(); err != nil {
		return explainFull(err)
	}
	if err := w.store.add(w.id, b); err != nil {
		return err
	}
	w.file = nil
	return nil
}

// Abort discards the block, unless it was committed.
func (w *Writer) Abort() {
	if w.file != nil {
		_ = w.file.Close()
		_ = os.Remove(w.file.Name())
		w.file = nil
	}
}

func (w *Writer) index() []byte {
	slices.SortFunc(w.extents, func(a, b extent) int {
		return cmp.Or(cmp.Compare(a.segment, b.segment), cmp.Compare(a.offset, b.offset))
	})
	index := make([]byte, 0, len(w.extents)*extentSize+w.segments*entrySize)
	for _, e := range w.extents {
		index = order.AppendUint32(order.AppendUint32(order.AppendUint64(index, uint64(e.offset)), e.length), e.sum)
	}
	next := 0
	for segment := range w.segments {
		first := next
		for next < len(w.extents) && w.extents[next].segment == segment {
			next++
		}
		sum := entrySum(segment, index[first*extentSize:next*extentSize])
		index = order.AppendUint32(order.AppendUint32(order.AppendUint32(index, uint32(first)), uint32(next-first)), sum)
	}
	return index
}

// entrySum is the CRC of a directory entry. Its initial value is never zero, so a zeroed entry
// cannot pass for a valid empty segment.
func entrySum(segment int, extents []byte) uint32 {
	return crc32.Update(^uint32(segment), castagnoli, extents)
}
