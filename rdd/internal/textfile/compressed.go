package textfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// compressedFile gives access to a file's stored bytes, both as a stream and at any offset.
type compressedFile struct {
	*bufio.Reader
	at   io.ReaderAt
	size int64
}

// decompressor returns the content of a file that is not empty.
type decompressor func(compressedFile) (io.Reader, error)

// decompressorFor returns nil unless the extension is that of a compressed file. For unsupported formats it
// returns a decompressor that fails, since their bytes would otherwise be read as text.
func decompressorFor(extension string) decompressor {
	switch extension {
	case ".gz", ".gzip", ".bgz":
		return decompressGzip
	case ".bz2", ".bzip2":
		return decompressBzip2
	case ".zst", ".zstd":
		return decompressZstd
	case ".deflate", ".zlib", ".zz":
		return decompressZlib
	case ".snappy", ".sz":
		return decompressSnappy
	case ".lz4":
		return decompressLZ4
	case ".xz":
		return decompressXZ
	case ".zip":
		return decompressZip
	case ".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst", ".7z", ".rar":
		return refuseArchive
	case ".lzo", ".lzo_deflate", ".lzma", ".lz", ".br", ".brotli":
		return refuseCodec
	}
	return nil
}

// decompressorOf returns nil for a file that is not compressed.
func decompressorOf(name string) decompressor {
	if path.Ext(name) == ".Z" { // of the Unix tool compress
		return refuseCodec
	}
	name = strings.ToLower(name)
	outer := path.Ext(name)
	inner := path.Ext(strings.TrimSuffix(name, outer))
	switch {
	case decompressorFor(outer) == nil:
		return nil
	case inner == ".parquet" && slices.Contains([]string{".gzip", ".snappy", ".lz4", ".br", ".brotli"}, outer):
		return nil // this names the codec within the file
	case outer == ".br" && slices.Contains([]string{".com", ".org", ".net", ".gov", ".edu"}, inner):
		return nil // a log that is named after a host in Brazil
	case decompressorFor(inner) != nil && inner != ".br" && inner != ".sz":
		return refuseArchive
	}
	return decompressorFor(outer)
}

func refuseArchive(compressedFile) (io.Reader, error) {
	return nil, errors.New("the file is an archive, or is packed twice, and is not read: unpack it first")
}

func refuseCodec(compressedFile) (io.Reader, error) {
	return nil, errors.New("the file is packed in a way that is not read: unpack it, or pack it as .gz, .zst, .bz2, .xz, .lz4 or .snappy")
}

func decompressBzip2(f compressedFile) (io.Reader, error) { return bzip2.NewReader(f.Reader), nil }

// decompressXZ checks that the file ends with a stream's footer, since the library does not notice a file that
// is truncated between blocks.
func decompressXZ(f compressedFile) (io.Reader, error) {
	tail := make([]byte, min(f.size, 64<<10))
	if _, err := f.at.ReadAt(tail, f.size-int64(len(tail))); err != nil {
		return nil, err
	}
	if !bytes.HasSuffix(bytes.TrimRight(tail, "\x00"), []byte("YZ")) {
		return nil, errors.New("the file does not end as xz does: it is cut off, or is of another kind")
	}
	return xz.NewReader(f.Reader)
}

func decompressZstd(f compressedFile) (io.Reader, error) {
	// Without concurrency, the decoder holds nothing that needs closing.
	return zstd.NewReader(f.Reader, zstd.WithDecoderConcurrency(1))
}

func decompressGzip(f compressedFile) (io.Reader, error) {
	member := new(gzip.Reader)
	return joinMembers(f.Reader, func() (io.Reader, error) {
		err := member.Reset(f.Reader)
		member.Multistream(false)
		return member, err
	})
}

// decompressZlib reads what Hadoop calls deflate.
func decompressZlib(f compressedFile) (io.Reader, error) {
	return joinMembers(f.Reader, func() (io.Reader, error) { return zlib.NewReader(f.Reader) })
}

// joinMembers reads compressed streams that follow one another in a file. Zeros may pad the file's end, as
// they do on tape and from some uploaders.
func joinMembers(file *bufio.Reader, open func() (io.Reader, error)) (io.Reader, error) {
	member, err := open()
	return readFunc(func(p []byte) (n int, err error) {
		for member != nil {
			if n, err = member.Read(p); err != io.EOF { //nolint:errorlint // a wrapped EOF is a stream that broke
				return n, err
			}
			if member, err = nextMember(file, open); n > 0 || err != nil {
				return n, err
			}
		}
		return 0, io.EOF
	}), err
}

// nextMember opens the next stream, or returns nil at the end of the file.
func nextMember(file *bufio.Reader, open func() (io.Reader, error)) (io.Reader, error) {
	for padded := false; ; padded = true {
		switch b, err := file.ReadByte(); {
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return nil, err
		case b != 0 && padded:
			return nil, errors.New("the packed file is damaged: it has zeros where a part of it should start")
		case b != 0:
			_ = file.UnreadByte() // it follows a ReadByte
			member, err := open()
			if err != nil {
				return nil, unexpectedEOF(err)
			}
			return member, nil
		}
	}
}

// unexpectedEOF turns io.EOF into io.ErrUnexpectedEOF, for places where the file must continue.
func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
