package blocks

import (
	"fmt"
	"hash/crc32"
	"io"
)

const (
	fileVersion = 1
	footerSize  = 20
)

// footer returns what follows the block in a file. The version and the CRC are the last eight
// bytes in every version. The CRC covers the block's id too, so no file passes for another.
func (b *block) footer(id ID) []byte {
	footer := order.AppendUint32(order.AppendUint32(order.AppendUint64(nil, uint64(b.extents)), uint32(b.segments)), fileVersion)
	return order.AppendUint32(footer, footerSum(id, footer))
}

func footerSum(id ID, fields []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(id.String()), castagnoli), castagnoli, fields)
}

// readFooter describes the block in a file of the given size.
func readFooter(id ID, file io.ReaderAt, size int64) (*block, error) {
	if size < footerSize {
		return nil, errCutShort
	}
	footer, err := readAt(file, size-footerSize, footerSize)
	if err != nil {
		return nil, err
	}
	if footerSum(id, footer[:16]) != order.Uint32(footer[16:]) {
		return nil, errChecksum
	}
	if version := order.Uint32(footer[12:]); version != fileVersion {
		return nil, fmt.Errorf("its file has version %d, and this build reads version %d", version, fileVersion)
	}
	return &block{size: size - footerSize, extents: int64(order.Uint64(footer)), segments: int(order.Uint32(footer[8:]))}, nil
}

// openSegment starts reading a segment of a block from the block's file, which has size bytes.
func openSegment(file io.ReaderAt, size int64, id ID, segment int) (_ *Segment, err error) {
	r := &Segment{id: id, source: file}
	if r.block, err = readFooter(id, file, size); err == nil {
		err = r.open(segment)
	}
	if err != nil {
		return nil, r.unreadable(err)
	}
	return r, nil
}
