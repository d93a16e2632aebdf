package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/vonk/vonk/rdd/format"
)

const (
	// tailBytes is the first read from a file, which holds the whole of most footers.
	tailBytes = 64 << 10
	// A file ends with the length of its footer, and then the magic.
	trailerBytes = 8
	magic        = "PAR1"
)

// readFooter returns the end of a file, for parquet-go to open. That would allocate a list
// of whatever length a damaged footer claims, so the footer is first walked to its end.
func readFooter(s format.Split) (io.ReaderAt, error) {
	tail, err := readTail(s, tailBytes)
	if err != nil {
		return nil, err
	}
	if len(tail) < trailerBytes || !bytes.HasSuffix(tail, []byte(magic)) {
		return nil, errors.New("it does not end with " + magic)
	}
	size := trailerBytes + int64(binary.LittleEndian.Uint32(tail[len(tail)-trailerBytes:]))
	if size > s.Size() {
		return nil, errors.New("its footer would be longer than the file")
	} else if size > int64(len(tail)) {
		if tail, err = readTail(s, size); err != nil {
			return nil, err
		}
	}
	footer := tail[int64(len(tail))-size:]
	err = thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(footer)).Decode(&struct{}{})
	return &window{file: s, start: s.Size() - size, end: s.Size(), held: footer}, err
}

func readTail(s format.Split, size int64) ([]byte, error) {
	tail := make([]byte, min(size, s.Size()))
	_, err := io.ReadFull(io.NewSectionReader(s, s.Size()-int64(len(tail)), int64(len(tail))), tail)
	return tail, err
}
