package codec

import (
	"cmp"
	"encoding/binary"
	"math"
	"reflect"
	"unsafe"
)

// PrefixFor returns a function that maps keys to numbers. Where two numbers
// differ, they order as cmp.Compare orders the keys.
func PrefixFor[K cmp.Ordered]() func(*K) uint64 {
	switch reflect.TypeFor[K]().Kind() {
	case reflect.String:
		return func(k *K) uint64 {
			var first [8]byte
			copy(first[:], *(*string)(unsafe.Pointer(k)))
			return binary.BigEndian.Uint64(first[:])
		}
	case reflect.Float32, reflect.Float64:
		return func(k *K) uint64 { return floatPrefix(reflect.ValueOf(k).Elem().Float()) }
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return func(k *K) uint64 { return uint64(reflect.ValueOf(k).Elem().Int()) ^ 1<<63 }
	default:
		return func(k *K) uint64 { return reflect.ValueOf(k).Elem().Uint() }
	}
}

func floatPrefix(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return 0
	case f < 0:
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | 1<<63 // -0 has that bit already
}
