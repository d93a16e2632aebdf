package parquetfile

import (
	"bufio"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// checkLZ4 tries to unpack each page of a chunk. Given a damaged one, parquet-go would double
// its buffer and try again until the process ran out of memory.
func checkLZ4(c *chunk) error {
	in := bufio.NewReader(io.NewSectionReader(c.window, c.start, c.end-c.start))
	headers := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(in))
	for _, err := in.Peek(1); err == nil; _, err = in.Peek(1) {
		var header meta.PageHeader
		if err := headers.Decode(&header); err != nil {
			return err
		}
		page, err := io.ReadAll(io.LimitReader(in, int64(header.CompressedPageSize)))
		if err != nil {
			return err
		}
		if v2 := header.DataPageHeaderV2.V; header.Type == meta.DataPageV2 {
			if v2.IsCompressed.Valid && !v2.IsCompressed.V {
				continue
			}
			page = page[v2.RepetitionLevelsByteLength+v2.DefinitionLevelsByteLength:]
		}
		if _, err := lz4.UncompressBlock(page, make([]byte, header.UncompressedPageSize)); err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	return nil
}
