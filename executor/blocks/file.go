package blocks

import (
	"fmt"
	"hash/crc32"
	"io"
	"os"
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

// Export writes a block as a file that describes itself, for OpenExported.
func (s *Store) Export(to io.Writer, id ID) error {
	b := s.lookup(id)
	if b == nil {
		return fmt.Errorf("block %s is not there", id)
	}
	if b.path == "" {
		_, err := to.Write(append(b.data[:b.size:b.size], b.footer(id)...))
		return err
	}
	file, err := os.Open(b.path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(to, file, b.size+footerSize)
	return err
}

// OpenExported starts reading a segment of a block from the size bytes that Export wrote.
func OpenExported(file io.ReaderAt, size int64, id ID, segment int) (_ *Segment, err error) {
	r := &Segment{id: id, source: file}
	if r.block, err = readFooter(id, file, size); err == nil {
		err = r.open(segment)
	}
	if err != nil {
		return nil, r.unreadable(err)
	}
	return r, nil
}
