package column

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack"
)

const hybridBlock = 512

// hybrid decodes Parquet's mix of repeated and bit-packed runs, in which levels and dictionary
// indexes are stored. It decodes a block at a time, where parquet-go would allocate whatever
// length a run claims.
type hybrid struct {
	data  []byte
	width int
	// left counts the numbers of the current run that are not yet decoded into ready. Unless the run is
	// bit-packed, they all equal value.
	left   int
	packed bool
	value  int32

	ready  []int32
	buffer [hybridBlock]int32
}

func (h *hybrid) reset(data []byte, width int) {
	h.data, h.width, h.left, h.ready = data, width, 0, nil
}

// peek returns the next numbers: at least one, and no more than most.
func (h *hybrid) peek(most int) ([]int32, error) {
	if len(h.ready) == 0 {
		if err := h.startRun(); err != nil {
			return nil, err
		}
		h.decodeBlock(most)
	}
	return h.ready[:min(most, len(h.ready))], nil
}

// drop consumes n of the numbers that peek has returned.
func (h *hybrid) drop(n int) { h.ready = h.ready[n:] }

// skipRun consumes the next n numbers if they lie in a single run of the given value, and reports whether it
// did.
func (h *hybrid) skipRun(value, n int) bool {
	if len(h.ready) > 0 || h.startRun() != nil || h.packed || int(h.value) != value || h.left < n {
		return false
	}
	h.left -= n
	return true
}

// startRun moves on to the next run if the current run is used up.
func (h *hybrid) startRun() error {
	for h.left == 0 {
		header, size := binary.Uvarint(h.data)
		if size <= 0 || header > math.MaxUint32 {
			return errShortPage
		}
		count, rest := int(header>>1), h.data[size:]
		if h.packed = header&1 == 1; !h.packed {
			var value [4]byte
			if size = bitpack.ByteCount(uint(h.width)); copy(value[:size], rest) < size {
				return errShortPage
			}
			h.value, rest = int32(binary.LittleEndian.Uint32(value[:])), rest[size:]
		} else if count *= 8; h.width == 0 {
			h.packed, h.value = false, 0
		} else {
			count = min(count, 8*len(rest)/h.width) // some writers leave out the padding of the last run
		}
		h.data, h.left = rest, count
	}
	return nil
}

func (h *hybrid) decodeBlock(wanted int) {
	n := min(h.left, hybridBlock)
	if !h.packed {
		n = min(n, wanted)
		block := h.buffer[:n]
		for i := range block {
			block[i] = h.value
		}
	} else {
		size := bitpack.ByteCount(uint(n * h.width))
		packed := h.data[:size]
		if cap(packed)-size < bitpack.PaddingInt32 {
			packed = append(make([]byte, 0, size+bitpack.PaddingInt32), packed...)
		}
		bitpack.Unpack(h.buffer[:n], packed[:size+bitpack.PaddingInt32], uint(h.width))
		h.data = h.data[size:]
	}
	h.ready, h.left = h.buffer[:n], h.left-n
}

// resetBitPacked reads levels in the deprecated BIT_PACKED encoding, which packs them from the highest bit
// down.
func (h *hybrid) resetBitPacked(data []byte, width, count int) {
	h.reset(nil, width)
	h.ready = make([]int32, count)
	for bit := range count * width {
		level := &h.ready[bit/width]
		*level = *level<<1 | int32(data[bit/8]>>(7-bit%8)&1)
	}
}
