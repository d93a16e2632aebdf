package blocks

import (
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/vonk/vonk/rpcenv"
)

// A compressed stream has a header before each chunk: its encoding u8, and its encoded length u32.
const (
	chunkHeaderSize = 5
	plainChunk      = 0
	s2Chunk         = 1
)

const (
	// A chunk under minCompressed bytes fits in one packet anyway. A chunk over maxCompressed is
	// one huge record, of which a further copy could be too much.
	minCompressed = 1 << 10
	maxCompressed = 16 << 20
	// pauseAfterMiss is how many chunks are sent plain after a chunk that did not shrink by an eighth.
	pauseAfterMiss = 15
)

// compressor compresses those chunks of a stream for which that pays.
type compressor struct {
	rpcenv.Stream
	pause int
}

func (c *compressor) Next() ([]byte, error) {
	chunk, err := c.Stream.Next()
	if err != nil {
		return nil, err
	}
	if c.pause > 0 {
		c.pause--
	} else if len(chunk) >= minCompressed && len(chunk) <= maxCompressed {
		out := make([]byte, chunkHeaderSize+s2.MaxEncodedLen(len(chunk)))
		if n := len(s2.Encode(out[chunkHeaderSize:], chunk)); n <= len(chunk)-len(chunk)/8 {
			return withHeader(out[:chunkHeaderSize+n], s2Chunk), nil
		}
		c.pause = pauseAfterMiss
	}
	return withHeader(slices.Concat(make([]byte, chunkHeaderSize), chunk), plainChunk), nil
}

// withHeader fills in the header, for which out has room at its start.
func withHeader(out []byte, encoding byte) []byte {
	out[0] = encoding
	order.PutUint32(out[1:], uint32(len(out)-chunkHeaderSize))
	return out
}

// decompressor returns the chunks that a compressor was given.
type decompressor struct {
	io.Closer
	source  io.Reader
	header  [chunkHeaderSize]byte
	encoded []byte
}

func newDecompressor(s rpcenv.Stream) *decompressor {
	return &decompressor{Closer: s, source: rpcenv.NewReader(s)}
}

func (d *decompressor) Next() ([]byte, error) {
	if _, err := io.ReadFull(d.source, d.header[:]); err != nil {
		return nil, err
	}
	length := int(order.Uint32(d.header[1:]))
	if d.header[0] == plainChunk {
		chunk := make([]byte, length)
		if _, err := io.ReadFull(d.source, chunk); err != nil {
			return nil, err
		}
		return chunk, nil
	}
	d.encoded = slices.Grow(d.encoded[:0], length)[:length]
	if _, err := io.ReadFull(d.source, d.encoded); err != nil {
		return nil, err
	}
	chunk, err := s2.Decode(nil, d.encoded)
	if err != nil {
		return nil, fmt.Errorf("cannot decompress what was sent: %w", err)
	}
	return chunk, nil
}
