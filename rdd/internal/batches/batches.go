// Package batches lets a format of the engine hand over its records an array at a time, and by
// address. That saves the copy and the call for each record that format.Reader needs.
package batches

import (
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
)

// Read is format.Reader.Read for batches. Each batch has n records from the address first on, and is
// valid until yield returns.
type Read func(split format.Split, yield func(first unsafe.Pointer, n int) bool) error

// Finder returns the batch form of a format.Reader of a record type, or nil if it does not know the reader.
type Finder func(reader interface{ Check() error }, record reflect.Type) Read

var finders []Finder

// Register is called by the init function of a format's package.
func Register(finder Finder) { finders = append(finders, finder) }

// Find is a Finder for all registered formats.
func Find(reader interface{ Check() error }, record reflect.Type) Read {
	for _, finder := range finders {
		if read := finder(reader, record); read != nil {
			return read
		}
	}
	return nil
}
