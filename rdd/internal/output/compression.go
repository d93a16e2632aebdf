package output

import (
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Compression is a way to compress a whole file.
type Compression struct {
	Extension string
	// NewWriter's Close does not close w.
	NewWriter func(w io.Writer) io.WriteCloser
}

// CompressionNamed treats an empty name as "none".
func CompressionNamed(name string) (Compression, error) {
	switch strings.ToLower(name) {
	case "", "none":
		return Compression{"", func(w io.Writer) io.WriteCloser { return unpacked{w} }}, nil
	case "gzip":
		return Compression{".gz", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }}, nil
	case "zstd":
		return Compression{".zst", func(w io.Writer) io.WriteCloser {
			packer, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true)) // only a bad option fails
			return packer
		}}, nil
	}
	return Compression{}, fmt.Errorf("cannot compress with %q: name gzip, zstd or none", name)
}

type unpacked struct{ io.Writer }

func (unpacked) Close() error { return nil }
