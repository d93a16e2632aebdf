package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

const (
	// tailBytes is the size of the first read, from the end of a file. It covers most footers.
	tailBytes = 64 << 10
	// A file ends with the length of its footer, and then the magic.
	trailerBytes = 8
)

func (f *file) readFooter() error {
	s := f.split
	guess := int64(tailBytes)
	if len(s.Conditions()) > 0 { // a larger read could fetch part of a row group that is then skipped
		guess = trailerBytes
	}
	tail, err := readRange(s, max(s.Size()-guess, 0), s.Size())
	if err != nil {
		return err
	}
	if len(tail) < trailerBytes || !bytes.HasSuffix(tail, []byte(column.Magic)) {
		return errors.New("it does not end with " + column.Magic)
	}
	size := trailerBytes + int64(binary.LittleEndian.Uint32(tail[len(tail)-trailerBytes:]))
	if size > s.Size() {
		return errors.New("its footer would be longer than the file")
	} else if size > int64(len(tail)) {
		if tail, err = readRange(s, s.Size()-size, s.Size()); err != nil {
			return err
		}
	}
	f.footerStart = s.Size() - size
	return decodeThrift(tail[int64(len(tail))-size:], &f.footer)
}

func readRange(file io.ReaderAt, start, end int64) ([]byte, error) {
	data := make([]byte, end-start)
	_, err := io.ReadFull(io.NewSectionReader(file, start, end-start), data)
	return data, err
}

// decodeThrift first walks the data to its end, because parquet-go allocates a list of
// whatever length damaged data claims.
func decodeThrift(data []byte, into any) error {
	decode := func(into any) error {
		return thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(data)).Decode(into)
	}
	return column.Guard(func() error {
		if err := decode(&struct{}{}); err != nil {
			return err
		}
		return decode(into)
	})
}
