package textfile

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// decompressZip reads an archive of one file, beside any folders and the hidden files that macOS adds.
func decompressZip(f compressedFile) (io.Reader, error) {
	archive, err := zip.NewReader(f.at, f.size)
	if err != nil {
		return nil, unexpectedEOF(err)
	}
	files := slices.DeleteFunc(archive.File, func(file *zip.File) bool {
		return file.FileInfo().IsDir() || strings.HasPrefix(file.Name, "__MACOSX/") || path.Base(file.Name) == ".DS_Store"
	})
	const encrypted = 1
	switch {
	case len(files) == 0:
		return strings.NewReader(""), nil
	case len(files) > 1:
		return nil, fmt.Errorf("the archive holds %d files, such as %q and %q, and only an archive of one is read: unpack it first", len(files), files[0].Name, files[1].Name)
	case files[0].Flags&encrypted != 0:
		return nil, errors.New("the archive needs a password: unpack it first")
	case decompressorOf(files[0].Name) != nil:
		return refuseArchive(f)
	}
	return files[0].Open()
}

// readAhead turns a decompressor's small reads into large reads, since in a bucket each read is a request.
type readAhead struct {
	opened *Opened
	// window has the file's bytes from start on.
	window []byte
	start  int64
}

func (r *readAhead) ReadAt(p []byte, offset int64) (int, error) {
	const windowBytes = 4 << 20
	size := r.opened.Size()
	if offset < 0 || offset >= size {
		return 0, io.EOF
	}
	if offset < r.start || min(offset+int64(len(p)), size) > r.start+int64(len(r.window)) {
		length := int(min(int64(max(len(p), windowBytes)), size-offset))
		r.window, r.start = slices.Grow(r.window[:0], length)[:length], offset
		if n, err := r.opened.file.ReadAt(r.window, offset); n < length {
			r.window = nil
			return 0, r.opened.keepFirst(&r.opened.storeErr, unexpectedEOF(err))
		}
	}
	if n := copy(p, r.window[offset-r.start:]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}
