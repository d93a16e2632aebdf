package textfile

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decompressorOf(path string) func(io.Reader) (io.ReadCloser, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz":
		return func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case ".bz2":
		return func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }
	case ".zst", ".zstd":
		return func(r io.Reader) (io.ReadCloser, error) {
			decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
			if err != nil {
				return nil, err
			}
			return decoder.IOReadCloser(), nil
		}
	}
	return nil
}

// opened is an input file, limited to the size that the driver saw.
type opened struct {
	*io.SectionReader
	file     *os.File
	unpacked io.Closer
}

func (f File) open() (*opened, error) {
	file, err := os.Open(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: every executor must see the input at the driver's path", err)
	} else if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || info.Size() < f.Size {
		return nil, errors.Join(fmt.Errorf("%s has shrunk since the driver listed it", f.Path), err, file.Close())
	}
	return &opened{SectionReader: io.NewSectionReader(file, 0, f.Size), file: file}, nil
}

func (o *opened) close() {
	if o.unpacked != nil {
		_ = o.unpacked.Close()
	}
	_ = o.file.Close()
}

// text returns the whole file unpacked, and decoded as its byte-order mark says.
func (o *opened) text() (io.Reader, error) {
	var content io.Reader = o
	if unpack := decompressorOf(o.file.Name()); unpack != nil && o.Size() > 0 {
		unpacked, err := unpack(bufio.NewReader(o))
		if err != nil {
			return nil, err
		}
		content, o.unpacked = unpacked, unpacked
	}
	return transform.NewReader(content, unicode.BOMOverride(transform.Nop)), nil
}

// splittable reports whether a byte's offset in the file is its offset in the
// text, apart from a mark of the length returned.
func (o *opened) splittable() (mark int64, ok bool) {
	var start [3]byte
	n, _ := o.ReadAt(start[:], 0) // a failure shows again when the lines are read
	switch head := string(start[:n]); {
	case decompressorOf(o.file.Name()) != nil, strings.HasPrefix(head, "\xff\xfe"), strings.HasPrefix(head, "\xfe\xff"):
		return 0, false
	case head == "\ufeff":
		return 3, true
	}
	return 0, true
}

// ReadAll returns a file's text.
func (f File) ReadAll() (string, error) {
	o, err := f.open()
	if err != nil {
		return "", err
	}
	defer o.close()
	var all strings.Builder
	text, err := o.text()
	if err == nil {
		_, err = io.Copy(&all, text)
	}
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", f.Path, err)
	}
	return all.String(), nil
}
