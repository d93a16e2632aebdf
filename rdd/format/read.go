// Package format is the contract between Vonk and a kind of file. Programs that
// only use the bundled formats (csvfile, jsonfile, parquetfile) need it for [Row],
// when a file's columns are not known until it is read.
//
// To add a format, implement [Reader] and pass it to rdd.ReadFiles, or implement
// and [Register] a [Writer] and pass it to RDD.Save. The engine does the rest: it
// lists, divides, decompresses and decodes files, on disk or in an object store, and
// publishes output whole or not at all.
//
// This Reader makes a record of the length of each line:
//
//	type Lengths struct{}
//
//	func (Lengths) Check() error { return nil }
//
//	func (Lengths) Read(s format.Split, yield func(int) bool) error {
//		for _, line := range s.Lines() {
//			if !yield(len(line)) {
//				break
//			}
//		}
//		return nil
//	}
//
//	lengths := rdd.ReadFiles[int](sc, "logs/", Lengths{})
package format

import (
	"io"
	"iter"

	"github.com/vonk/vonk/rdd/internal/sealed"
)

// Reader turns splits of files into records. Tasks use one value concurrently.
type Reader[T any] interface {
	// Check refuses a record type or an option, before any task starts.
	Check() error
	// Read yields the records that start in the split, until yield returns false.
	// A file must give the same records however it is divided.
	//
	// An error fails the job at once, and the engine adds the file's name. But if
	// the split's own input has failed, the task is tried again.
	Read(s Split, yield func(T) bool) error
}

// Surveyor is a Reader that cannot tell from the middle of a file where a record
// starts. If any file is divided, a job of its own surveys that file's splits first.
type Surveyor interface {
	// Survey runs in a task, and summarizes the text within the split's bounds.
	Survey(s Split) ([]byte, error)
	// Hints runs on the driver. It gets the surveys of one file in order, and returns
	// each split's Hint.
	Hints(surveys [][]byte) ([][]byte, error)
}

// Split is a part of a file. Only the engine implements it, and it may gain methods.
//
// Offsets count the bytes of the file's text: decompressed, decoded and without a
// byte-order mark. For a binary file they are its own. A file that is compressed or
// needs decoding is always one split, from 0 to math.MaxInt64.
type Split interface {
	sealed.Interface
	// Path is absolute, or a URL.
	Path() string
	// Bounds returns the split's range of offsets. It includes start and excludes end.
	Bounds() (start, end int64)
	// Hint is what Surveyor.Hints gave the split. It is empty if the file is not divided.
	Hint() []byte
	// Conditions come from rdd.Where. They are empty unless the Reader is a [Filterer].
	Conditions() []Condition

	// Text returns the text from an offset to the end of the file. It may be called
	// again, and each reader is good until Read returns.
	Text(offset int64) io.Reader
	// Lines yields each line that starts in the split, without its LF, CRLF or CR,
	// and with its offset. If reading fails, the lines end early and the engine fails
	// the task. A line may be kept, and keeps its neighbours' memory alive.
	Lines() iter.Seq2[int64, string]
	// MaxRecordBytes is the setting files.maxLineBytes.
	MaxRecordBytes() int64

	// ReadAt and Size give the file as it is stored. In an object store each ReadAt is a
	// request, so make them few and large. It is safe for concurrent use.
	io.ReaderAt
	Size() int64

	// Reject reports a bad record. It returns nil if bad records are being skipped, and otherwise an error for
	// Read to return. The error names the line at the offset. If the file has no lines, pass a negative offset
	// and give the position in err.
	Reject(offset int64, err error) error
	// Fail is like Reject for what cannot be skipped, such as a header. It never returns nil.
	Fail(offset int64, err error) error
}
