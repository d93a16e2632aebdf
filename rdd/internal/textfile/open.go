package textfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/text/encoding"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
	"github.com/vonk/vonk/rdd/internal/sealed"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Options says how to read.
type Options struct {
	MaxLine int64
	// Encoding is for files without a byte-order mark. If nil, their bytes pass through.
	Encoding encoding.Encoding
	// SkipBad makes Reject count bad records instead of failing.
	SkipBad bool
	// Conditions come from rdd.Where. Open drops those on columns in the file's path, and the format applies
	// the rest.
	Conditions []format.Condition
	// Prefetcher, if set, fetches the files of the task's splits ahead of time.
	Prefetcher *store.Prefetcher
}

// Prefetch starts fetching the small objects among a task's splits, which must then be opened
// in order. It fetches nothing if the format gets conditions, since that may skip most of a file.
func (o Options) Prefetch(ctx context.Context, splits []Split) *store.Prefetcher {
	var files []store.File
	for _, split := range splits {
		if len(pathcolumn.Undecided(split.Columns, o.Conditions)) > 0 {
			return store.NewPrefetcher(ctx, nil)
		} else if split.Damage == "" {
			files = append(files, split.File)
		}
	}
	return store.NewPrefetcher(ctx, files)
}

// Opened is a split that is being read. It is the engine's format.Split.
type Opened struct {
	sealed.Mark
	// Skipped counts the records that were rejected.
	Skipped int64
	// KeepBad, if set, is called with each rejected record.
	KeepBad func(BadRecord) error

	split   Split
	options Options
	file    store.Reader
	// whole says that the file is compressed or needs decoding, so offsets in its text do not map to offsets
	// in the file. The file's first split then reads all of it. Otherwise the two offsets differ only by mark,
	// the length of the byte-order mark.
	whole bool
	mark  int64
	// bufferSize is a field for the sake of tests.
	bufferSize int
	read       atomic.Int64
	finder     lineFinder

	mu sync.Mutex
	// storeErr is the first failure of the disk or bucket, and contentErr the first in decompressing or
	// decoding.
	storeErr, contentErr error
}

// Open starts reading a split.
func (s Split) Open(ctx context.Context, options Options) (*Opened, error) {
	options.Conditions = pathcolumn.Undecided(s.Columns, options.Conditions)
	file, err := options.Prefetcher.Open(ctx, s.File, store.Access{LikelyEnd: s.End, Sparse: len(options.Conditions) > 0})
	if err != nil {
		return nil, err
	}
	o := &Opened{split: s, options: options, file: file, bufferSize: int(min(bufferSize, 4*s.Size+1))}
	if o.whole = decompressorOf(s.Path.Name) != nil || options.Encoding != nil; o.whole {
		return o, nil
	}
	var start [4]byte
	n, err := file.ReadAt(start[:], 0)
	switch head := string(start[:n]); {
	case err != nil && !errors.Is(err, io.EOF):
		file.Close()
		return nil, err
	case strings.HasPrefix(head, "\xff\xfe"), strings.HasPrefix(head, "\xfe\xff"), head == utf32BigEndian:
		o.whole = true
	case strings.HasPrefix(head, "\ufeff"):
		o.mark = 3
	}
	return o, nil
}

// Close releases the file.
func (o *Opened) Close() { o.file.Close() }

// Divided reports whether other splits have some of the file's text.
func (o *Opened) Divided() bool { return !o.whole && o.split.Partial() }

// Idle reports whether this split has nothing to read, because the file's first split reads the whole file.
func (o *Opened) Idle() bool { return o.whole && o.split.Start > 0 }

// Path implements format.Split, as do Bounds, Hint, Size, ReadAt and the rest.
func (o *Opened) Path() string { return o.split.Path.String() }

// Bounds returns the offsets in the text between which this split's records start.
func (o *Opened) Bounds() (start, end int64) {
	switch {
	case o.Idle():
		return 0, 0
	case o.whole:
		return 0, math.MaxInt64
	}
	return max(o.split.Start-o.mark, 0), max(o.split.End-o.mark, 0)
}

// Hint returns what the survey of the file found for this split.
func (o *Opened) Hint() []byte { return o.split.Hint }

// PathColumns is for package pathcolumn.
func (o *Opened) PathColumns() []pathcolumn.Column { return o.split.Columns }

// Conditions returns what each record must meet.
func (o *Opened) Conditions() []format.Condition { return o.options.Conditions }

// MaxRecordBytes returns the limit on a line.
func (o *Opened) MaxRecordBytes() int64 { return o.options.MaxLine }

// Size returns the size of the file as it is stored.
func (o *Opened) Size() int64 { return o.split.Size }

// ReadAt reads the file as it is stored.
func (o *Opened) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 { // the file is damaged, so this is no failure of the store
		return 0, fmt.Errorf("it points to the offset %d", offset)
	}
	n, err := o.file.ReadAt(p, offset)
	o.read.Add(int64(n))
	return n, o.keepFirst(&o.storeErr, err)
}

// Text returns the text from an offset on. It is decompressed, and decoded according to its byte-order mark or
// else the options.
func (o *Opened) Text(offset int64) io.Reader {
	var text io.Reader
	return readFunc(func(p []byte) (n int, err error) {
		if text == nil {
			if text, err = o.openText(offset); err != nil {
				text = nil
				return 0, o.keepFirst(&o.contentErr, err)
			}
		}
		n, err = text.Read(p)
		o.read.Add(int64(n))
		return n, o.keepFirst(&o.contentErr, err)
	})
}

func (o *Opened) openText(offset int64) (text io.Reader, err error) {
	if !o.whole {
		return o.stored(offset + o.mark), nil
	}
	content := bufio.NewReaderSize(o.stored(0), o.bufferSize)
	if unpack := decompressorOf(o.split.Path.Name); unpack != nil && o.Size() > 0 {
		if text, err = unpack(compressedFile{content, &readAhead{opened: o}, o.Size()}); err != nil {
			return nil, unexpectedEOF(err)
		}
		content = bufio.NewReader(text)
	}
	if text, err = decoded(content, o.options.Encoding); err == nil {
		_, err = io.CopyN(io.Discard, text, offset)
	}
	return text, err
}

func (o *Opened) stored(offset int64) io.Reader {
	source := o.file.From(offset)
	return readFunc(func(p []byte) (int, error) {
		n, err := source.Read(p)
		return n, o.keepFirst(&o.storeErr, err)
	})
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

// TakeRead returns how many bytes have been read since it was last called.
func (o *Opened) TakeRead() int64 {
	if o.read.Load() == 0 {
		return 0
	}
	return o.read.Swap(0)
}
