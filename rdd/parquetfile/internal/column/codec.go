package column

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/compress"
	brotlipages "github.com/parquet-go/parquet-go/compress/brotli"
	gzippages "github.com/parquet-go/parquet-go/compress/gzip"
	lz4pages "github.com/parquet-go/parquet-go/compress/lz4"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/compress/uncompressed"
	zstdpages "github.com/parquet-go/parquet-go/compress/zstd"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var codecs = map[string]compress.Codec{
	"": new(quickSnappy), "snappy": new(quickSnappy), "gzip": &gzippages.Codec{Level: gzippages.DefaultCompression},
	"zstd": new(zstdpages.Codec), "brotli": new(brotlipages.Codec), "lz4": new(lz4pages.Codec),
	"none": new(uncompressed.Codec),
}

// CodecNamed returns what compresses pages. The default is Snappy.
func CodecNamed(name string) (compress.Codec, error) {
	if codec, ok := codecs[strings.ToLower(name)]; ok {
		return codec, nil
	}
	return nil, fmt.Errorf("there is no Parquet codec %q: use snappy, gzip, zstd, brotli, lz4 or none", name)
}

// quickSnappy uses the compressor's fastest level, as other writers of Parquet do.
type quickSnappy struct{ snappy.Codec }

func (*quickSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

var errPageSize = errors.New("its size is not what its header says")

// decompressors must fill dst exactly. parquet-go's are not used, since a damaged page could make them grow
// dst without limit.
var decompressors = map[meta.CompressionCodec]func(dst, src []byte) error{
	meta.Snappy: func(dst, src []byte) error {
		if err := checkSize(dst)(s2.DecodedLen(src)); err != nil {
			return err
		}
		_, err := s2.Decode(dst, src)
		return err
	},
	meta.Zstd: func(dst, src []byte) error {
		filled, err := zstdDecoder().DecodeAll(src, dst[:0:len(dst)])
		return checkSize(dst)(len(filled), err)
	},
	meta.Gzip: func(dst, src []byte) error {
		stream, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return err
		}
		return readExactly(dst, stream)
	},
	meta.Brotli: func(dst, src []byte) error { return readExactly(dst, brotli.NewReader(bytes.NewReader(src))) },
	meta.Lz4Raw: func(dst, src []byte) error { return checkSize(dst)(lz4.UncompressBlock(src, dst)) },
	meta.Lz4:    decompressHadoopLZ4,
}

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0)) // the options are valid
	return decoder
})

func checkSize(dst []byte) func(size int, err error) error {
	return func(size int, err error) error {
		if err == nil && size != len(dst) {
			return errPageSize
		}
		return err
	}
}

// readExactly reads the stream to its end, where its checksum is.
func readExactly(dst []byte, stream io.Reader) error {
	if _, err := io.ReadFull(stream, dst); err != nil {
		return err
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(stream, 1))
	return checkSize(dst)(len(dst)+int(extra), err)
}

// decompressHadoopLZ4 reads Hadoop's framing. Each frame starts with its uncompressed size, and each block in
// a frame starts with its compressed size.
func decompressHadoopLZ4(dst, src []byte) error {
	for frameLeft := 0; len(src) >= lengthBytes; {
		size := int(binary.BigEndian.Uint32(src))
		if src = src[lengthBytes:]; frameLeft <= 0 {
			frameLeft = size
			continue
		} else if size > len(src) {
			break
		}
		n, err := lz4.UncompressBlock(src[:size], dst)
		if err != nil {
			return err
		}
		dst, src, frameLeft = dst[n:], src[size:], frameLeft-n
	}
	if len(dst) > 0 || len(src) > 0 {
		return errors.New("it is not LZ4 as Hadoop frames it")
	}
	return nil
}
