package parquetfile

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
)

// variables is a strided array: variables of one type that lie a fixed distance apart, such as one field of
// each record of a batch.
type variables struct {
	first  unsafe.Pointer
	stride uintptr
	n      int
}

func variablesIn(slice reflect.Value) variables {
	return variables{slice.UnsafePointer(), slice.Type().Elem().Size(), slice.Len()}
}

func (p variables) at(i int) unsafe.Pointer { return unsafe.Add(p.first, uintptr(i)*p.stride) }

// slice must not be given an empty range, because a Go pointer may not point past its allocation.
func (p variables) slice(from, to int) variables { return variables{p.at(from), p.stride, to - from} }

func (p variables) field(offset uintptr) variables {
	if p.n > 0 {
		p.first = unsafe.Add(p.first, offset)
	}
	return p
}

// setter fills zeroed variables with the values of a vector, from start on. It stops at a value that does not
// fit exactly, and returns how many variables it has set.
type setter func(dst variables, v *vector, start int) (done int, err error)

// setterFor returns a decoder for the leaf, and a setter that takes the decoder's output. The setter is nil if
// the leaf cannot be read into that type.
func setterFor(n *node, s *shape) (decoder, setter) {
	from, to := n.Kind, s.column.Kind
	isText := from == format.String || from == format.Bytes || from == format.JSON || from == format.Decimal
	switch {
	case from == format.Null: // it suits any type
		return decodeAsStored, func(variables, *vector, int) (int, error) { return 0, errNull }
	case s.marshals:
		if isText && reflect.PointerTo(s.Type).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
			return n.decode, textUnmarshaler(s.Type)
		}
	case s.Kind() == reflect.String && isText:
		return n.decode, func(dst variables, v *vector, start int) (int, error) { return scatter(dst, v.texts[start:]), nil }
	case to == format.Bytes && n.binary && s.Kind() == reflect.Slice:
		return decodeAsStored, setByteSlices
	case to == format.Bytes && n.binary:
		return decodeAsStored, byteArraySetter(s.Type)
	case to == format.Bool && from == format.Bool:
		return n.decode, intSetter(reflect.TypeFor[uint8]())
	case (to == format.Time || to == format.Date) && (from == format.Time || from == format.Date):
		return n.decode, func(dst variables, v *vector, start int) (int, error) {
			return scatter[time.Time](dst, v.times[start:]), nil
		}
	case to == format.Int && from == format.Int:
		return n.decode, intSetter(s.Type)
	case to == format.Int && n.unsigned64 && s.Kind() == reflect.Uint64:
		return decodeAsStored, intSetter(reflect.TypeFor[int64]())
	case to == format.Int && from == format.Decimal:
		return decodeAsStored, n.wholeSetter(s.Type)
	case to == format.Float && from == format.Float && s.Kind() == reflect.Float64:
		return n.decode, func(dst variables, v *vector, start int) (int, error) { return scatter(dst, v.floats[start:]), nil }
	case to == format.Float && from == format.Float:
		return n.decode, floatSetter(s.Type, func(v *vector, i int) (float64, error) { return v.floats[i], nil })
	case to == format.Float && from == format.Int:
		return n.decode, floatSetter(s.Type, func(v *vector, i int) (float64, error) { return exactFloat(v.ints[i]) })
	case to == format.Float && from == format.Decimal:
		return decodeAsStored, floatSetter(s.Type, func(v *vector, i int) (float64, error) { return n.nearestFloat(v, i, s.Type) })
	}
	return nil, nil
}

func scatter[T float64 | string | time.Time](dst variables, values []T) int {
	for i := range values[:dst.n] {
		*(*T)(dst.at(i)) = values[i]
	}
	return dst.n
}

// eachVariable makes a setter from a function that sets one variable.
func eachVariable(set func(place unsafe.Pointer, v *vector, i int) error) setter {
	return func(dst variables, v *vector, start int) (int, error) {
		for i := range dst.n {
			if err := set(dst.at(i), v, start+i); err != nil {
				return i, err
			}
		}
		return dst.n, nil
	}
}

func misfit[V int64 | float64 | string](value V, t reflect.Type) error {
	return fmt.Errorf("%v does not fit %v", value, t)
}

func textUnmarshaler(t reflect.Type) setter {
	return eachVariable(func(place unsafe.Pointer, v *vector, i int) error {
		return reflect.NewAt(t, place).Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(v.texts[i]))
	})
}

func setByteSlices(dst variables, v *vector, start int) (int, error) {
	values, size := v.texts[start:][:dst.n], 0
	for _, value := range values {
		size += len(value)
	}
	free := make([]byte, size)
	for i, value := range values {
		n := copy(free, value)
		*(*[]byte)(dst.at(i)), free = free[:n:n], free[n:]
	}
	return dst.n, nil
}

func byteArraySetter(t reflect.Type) setter {
	length := t.Len()
	return eachVariable(func(place unsafe.Pointer, v *vector, i int) error {
		if len(v.texts[i]) != length {
			return fmt.Errorf("%d bytes do not fit %v", len(v.texts[i]), t)
		}
		copy(unsafe.Slice((*byte)(place), length), v.texts[i])
		return nil
	})
}

// intsInto has, for each kind of integer, the function that narrows values to it.
var intsInto = map[reflect.Kind]func(dst variables, values []int64) (done int){
	reflect.Int: narrow[int], reflect.Int8: narrow[int8], reflect.Int16: narrow[int16], reflect.Int32: narrow[int32], reflect.Int64: narrow[int64],
	reflect.Uint: narrow[uint], reflect.Uint8: narrow[uint8], reflect.Uint16: narrow[uint16], reflect.Uint32: narrow[uint32],
	reflect.Uint64: narrow[uint64], reflect.Uintptr: narrow[uintptr],
}

type integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64 | uintptr
}

func narrow[T integer](dst variables, values []int64) (done int) {
	for i, value := range values[:dst.n] {
		if int64(T(value)) != value || (T(value) < 0) != (value < 0) {
			return i
		}
		*(*T)(dst.at(i)) = T(value)
	}
	return dst.n
}

func intSetter(t reflect.Type) setter {
	set := intsInto[t.Kind()]
	return func(dst variables, v *vector, start int) (int, error) {
		if done := set(dst, v.ints[start:]); done < dst.n {
			return done, misfit(v.ints[start+done], t)
		}
		return dst.n, nil
	}
}

// wholeSetter reads decimals into an integer type, and refuses a value with a fraction.
func (n *node) wholeSetter(t reflect.Type) setter {
	var text []byte
	set, one := intsInto[t.Kind()], make([]int64, 1)
	return eachVariable(func(place unsafe.Pointer, v *vector, i int) error {
		var fits bool
		if one[0], fits = n.unscaled(v.ints, v.texts, i); fits && n.Scale == 0 && set(variables{first: place, n: 1}, one) == 1 {
			return nil
		}
		text = n.appendDecimal(text[:0], v.ints, v.texts, i)
		return setWhole(reflect.NewAt(t, place).Elem(), string(text))
	})
}

func setWhole(v reflect.Value, text string) error {
	whole, fraction, _ := strings.Cut(text, ".")
	switch {
	case strings.Trim(fraction, "0") != "":
	case v.CanInt():
		if i, err := strconv.ParseInt(whole, 10, v.Type().Bits()); err == nil {
			v.SetInt(i)
			return nil
		}
	default:
		if u, err := strconv.ParseUint(whole, 10, v.Type().Bits()); err == nil {
			v.SetUint(u)
			return nil
		}
	}
	return misfit(text, v.Type())
}

func floatSetter(t reflect.Type, get func(v *vector, i int) (float64, error)) setter {
	wide := t.Kind() == reflect.Float64
	return eachVariable(func(place unsafe.Pointer, v *vector, i int) error {
		x, err := get(v, i)
		if wide {
			*(*float64)(place) = x
		} else if *(*float32)(place) = float32(x); err == nil && float64(float32(x)) != x && !math.IsNaN(x) {
			return misfit(x, t)
		}
		return err
	})
}

// nearestFloat converts a decimal to a float. It fails unless the float prints as the same number, as it does
// for 0.10.
func (n *node) nearestFloat(v *vector, i int, t reflect.Type) (float64, error) {
	// A float64 keeps any 15 digits, and one division of exact numbers rounds as parsing would.
	const mostExactPower = 22
	if number, fits := n.unscaled(v.ints, v.texts, i); fits && -1e15 < number && number < 1e15 && n.Scale <= mostExactPower && t.Kind() == reflect.Float64 {
		return float64(number) / math.Pow10(n.Scale), nil
	}
	full := string(n.appendDecimal(nil, v.ints, v.texts, i))
	text := full
	if n.Scale > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	x, err := strconv.ParseFloat(text, t.Bits())
	if err != nil || strconv.FormatFloat(x, 'f', -1, t.Bits()) != text {
		return 0, misfit(full, t)
	}
	return x, nil
}

func exactFloat(i int64) (float64, error) {
	x := float64(i)
	if x >= 1<<63 || int64(x) != i {
		return 0, fmt.Errorf("%d does not fit a float", i)
	}
	return x, nil
}
