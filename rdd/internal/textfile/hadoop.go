package textfile

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
)

// Files named .snappy and .lz4 come in two framings: the codec's own, which starts with a magic number, and
// Hadoop's, which Spark writes.

func (f compressedFile) startsWith(mark string) bool {
	start, _ := f.Peek(len(mark)) // the next read reports any error
	return string(start) == mark
}

func decompressSnappy(f compressedFile) (io.Reader, error) {
	if f.startsWith("\xff\x06\x00\x00sNaPpY") {
		return snappy.NewReader(f.Reader), nil
	}
	return &hadoopBlocks{file: f.Reader, unpack: func(room, chunk []byte) (int, error) {
		if n, err := snappy.DecodedLen(chunk); err != nil || n > len(room) {
			return 0, errNotHadoop
		}
		text, err := snappy.Decode(room, chunk)
		return len(text), err
	}}, nil
}

func decompressLZ4(f compressedFile) (io.Reader, error) {
	if f.startsWith("\x04\x22\x4d\x18") {
		return lz4.NewReader(f.Reader), nil
	}
	return &hadoopBlocks{file: f.Reader, unpack: func(room, chunk []byte) (int, error) { return lz4.UncompressBlock(chunk, room) }}, nil
}

// maxChunkBytes bounds what a damaged length can allocate. Hadoop's chunks are 256 KiB by default.
const maxChunkBytes = 32 << 20

var errNotHadoop = errors.New("the packed file is damaged, or is framed neither as Hadoop nor as the codec's own tools do it")

// hadoopBlocks reads Hadoop's framing. A block starts with its uncompressed length. Compressed chunks follow,
// each after its own length, until they add up to the block's length. Lengths have 4 bytes, big-endian.
type hadoopBlocks struct {
	file io.Reader
	// unpack decompresses a chunk into the start of room, and returns the length.
	unpack func(room, chunk []byte) (int, error)
	// remaining is the uncompressed size of the block's unread chunks. text is decompressed but not yet
	// returned.
	remaining   int64
	text        []byte
	room, chunk []byte
}

func (h *hadoopBlocks) Read(p []byte) (n int, err error) {
	for len(h.text) == 0 && err == nil {
		if h.remaining == 0 {
			h.remaining, err = h.readLength()
		} else {
			err = unexpectedEOF(h.readChunk())
		}
	}
	n = copy(p, h.text)
	h.text = h.text[n:]
	return n, err
}

func (h *hadoopBlocks) readLength() (int64, error) {
	var length uint32
	err := binary.Read(h.file, binary.BigEndian, &length)
	return int64(length), err
}

func (h *hadoopBlocks) readChunk() error {
	length, err := h.readLength()
	if err != nil {
		return err
	} else if length == 0 || length > maxChunkBytes {
		return errNotHadoop
	}
	h.chunk = slices.Grow(h.chunk[:0], int(length))[:length]
	if _, err := io.ReadFull(h.file, h.chunk); err != nil {
		return err
	}
	most := int(min(h.remaining, maxChunkBytes))
	h.room = slices.Grow(h.room[:0], most)[:most]
	n, err := h.unpack(h.room, h.chunk)
	if err != nil {
		return errNotHadoop
	}
	h.text, h.remaining = h.room[:n], h.remaining-int64(n)
	return nil
}
