package format

import (
	"fmt"
	"io"
	"reflect"

	"github.com/vonk/vonk/rdd/internal/writers"
)

// Writer describes how to write files. It is a struct of plain options, which is
// copied to executors as records are.
type Writer interface {
	// Extension ends each file's name, as in ".csv".
	Extension() string
	// NewEncoder starts a file. The driver also calls it once, with io.Discard, so that
	// a bad type or option is refused before any task starts. The engine buffers w.
	NewEncoder(w io.Writer, record reflect.Type) (Encoder, error)
}

// Encoder writes one file. An error of its own fails the job at once.
type Encoder interface {
	// Encode takes a pointer to a record, and must keep nothing of it.
	Encode(record any) error
	// Close finishes the file, which may have no records. It is not called after a failure.
	Close() error
}

// Compressor is a Writer whose files are compressed inside, and not as a whole.
type Compressor interface {
	// WithCompression returns the Writer to use for rdd.Compress(codec).
	WithCompression(codec string) (Writer, error)
}

// Register makes a Writer known to executors. Call it from an init function.
func Register[W Writer]() {
	if err := writers.Register[W](); err != nil {
		panic(fmt.Sprintf("format.Register: %v", err))
	}
}
