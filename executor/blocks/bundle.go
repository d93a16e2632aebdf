package blocks

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// A bundle is a file in fallback storage that holds several blocks. It is ordered by segment, so a
// reducer gets its input from all the blocks with one request:
//
//	sections  for each segment, for each block: its frames, and then an empty frame
//	parts     for each block: its part u64
//	index     for each segment: where its section ends u64, the bytes of its frames u64
//	footer    blocks u32, segments u32, version u32, CRC u32
//
// Each frame follows its length u32 and a CRC u32. That CRC covers the file's name, the segment's
// number and the section so far, so damage gives an error and never other or fewer records. The
// footer's CRC covers the name, and all that follows the sections.
const (
	bundleVersion    = 1
	frameHeaderSize  = 8
	partSize         = 8
	sectionEntrySize = 16
	bundleFooterSize = 16
	// tailSize is how much is read first, in the hope that it holds the whole index.
	tailSize = 64 << 10
)

func nameSum(name string) uint32 { return crc32.Checksum([]byte(name), castagnoli) }

func sectionSum(name string, segment int) uint32 {
	return crc32.Update(nameSum(name), castagnoli, order.AppendUint32(nil, uint32(segment)))
}

func frameSum(sum uint32, length, frame []byte) uint32 {
	return crc32.Update(crc32.Update(sum, castagnoli, length), castagnoli, frame)
}

// writeBundle writes the blocks whose segments fetch returns.
func writeBundle(to io.Writer, name string, parts []int64, segments int, fetch func(segment int) *Fetch) (size int64, _ error) {
	w := bufio.NewWriterSize(to, smallBlock)
	var tail []byte
	for _, part := range parts {
		tail = order.AppendUint64(tail, uint64(part))
	}
	for segment := range segments {
		frames, bytes, err := writeSection(w, sectionSum(name, segment), len(parts), fetch(segment))
		if size += frames*frameHeaderSize + bytes; err != nil {
			return size, err
		}
		tail = order.AppendUint64(order.AppendUint64(tail, uint64(size)), uint64(bytes))
	}
	tail = order.AppendUint32(order.AppendUint32(order.AppendUint32(tail, uint32(len(parts))), uint32(segments)), bundleVersion)
	tail = order.AppendUint32(tail, crc32.Update(nameSum(name), castagnoli, tail))
	_, _ = w.Write(tail) // Flush returns the error
	return size + int64(len(tail)), w.Flush()
}

func writeSection(w *bufio.Writer, sum uint32, blocks int, from *Fetch) (frames, bytes int64, _ error) {
	defer from.Close()
	header := make([]byte, frameHeaderSize)
	for ; blocks > 0; frames++ {
		frame, err := from.Next()
		if errors.Is(err, io.EOF) {
			blocks--
		} else if err != nil {
			return frames, bytes, err
		}
		order.PutUint32(header, uint32(len(frame)))
		sum = frameSum(sum, header[:4], frame)
		order.PutUint32(header[4:], sum)
		_, _ = w.Write(header) // the next Write returns the error
		if _, err := w.Write(frame); err != nil {
			return frames, bytes, err
		}
		bytes += int64(len(frame))
	}
	return frames, bytes, from.ctx.Err()
}

// bundle is the index of a file. It never changes.
type bundle struct {
	name string
	read RangeReader
	// positions gives the place of each part among the file's blocks.
	positions map[int64]int
	index     []byte
}

func openBundle(ctx context.Context, storage FallbackStorage, name string) (*bundle, error) {
	size, read, err := storage.Open(ctx, name)
	if err != nil {
		return nil, err
	} else if size < bundleFooterSize {
		return nil, errCutShort
	}
	b := &bundle{name: name, read: read, positions: map[int64]int{}}
	tail, err := b.readTail(ctx, size, min(size, tailSize))
	if err != nil {
		return nil, err
	}
	footer := tail[len(tail)-bundleFooterSize:]
	if version := order.Uint32(footer[8:]); version != bundleVersion {
		return nil, fmt.Errorf("it is damaged or has version %d, and this build reads version %d", version, bundleVersion)
	}
	blocks, segments := int64(order.Uint32(footer)), int64(order.Uint32(footer[4:]))
	length := blocks*partSize + segments*sectionEntrySize + bundleFooterSize
	if length+blocks*segments*frameHeaderSize > size || length > size {
		return nil, errChecksum
	} else if length > int64(len(tail)) {
		if tail, err = b.readTail(ctx, size, length); err != nil {
			return nil, err
		}
	}
	tail = tail[int64(len(tail))-length:]
	if crc32.Update(nameSum(name), castagnoli, tail[:length-4]) != order.Uint32(tail[length-4:]) {
		return nil, errChecksum
	}
	for i := range int(blocks) {
		b.positions[int64(order.Uint64(tail[i*partSize:]))] = i
	}
	b.index = append(b.index, tail[blocks*partSize:length-bundleFooterSize]...)
	return b, nil
}

func (b *bundle) readTail(ctx context.Context, size, length int64) ([]byte, error) {
	body, err := b.read(ctx, size-length, length)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	tail := make([]byte, length)
	return tail, readFull(body, tail)
}

// readFull never returns io.EOF, which would pass for the end of a block.
func readFull(from io.Reader, p []byte) error {
	_, err := io.ReadFull(from, p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}

func (b *bundle) segments() int { return len(b.index) / sectionEntrySize }

// frameBytes returns the size of a segment's frames, in all the blocks together.
func (b *bundle) frameBytes(segment int) int64 {
	return int64(order.Uint64(b.index[segment*sectionEntrySize+8:]))
}

// section reads the frames of one segment, block after block.
type section struct {
	body   io.Closer
	source *bufio.Reader
	sum    uint32
	// position is the block that the next frame belongs to, and left is the bytes still to read.
	position int
	left     int64
}

func (b *bundle) openSection(ctx context.Context, segment int) (*section, error) {
	start, end := int64(0), int64(order.Uint64(b.index[segment*sectionEntrySize:]))
	if segment > 0 {
		start = int64(order.Uint64(b.index[(segment-1)*sectionEntrySize:]))
	}
	body, err := b.read(ctx, start, end-start)
	if err != nil {
		return nil, err
	}
	return &section{body: body, source: bufio.NewReaderSize(body, int(min(end-start, FrameSize))), sum: sectionSum(b.name, segment), left: end - start}, nil
}

// next returns an empty frame at the end of each block.
func (s *section) next() ([]byte, error) {
	header := make([]byte, frameHeaderSize)
	if err := readFull(s.source, header); err != nil {
		return nil, err
	}
	length := int64(order.Uint32(header))
	if s.left -= frameHeaderSize + length; s.left < 0 {
		return nil, errChecksum
	}
	frame := make([]byte, length)
	if err := readFull(s.source, frame); err != nil {
		return nil, err
	}
	if s.sum = frameSum(s.sum, header[:4], frame); s.sum != order.Uint32(header[4:]) {
		return nil, errChecksum
	}
	if length == 0 {
		s.position++
	}
	return frame, nil
}
