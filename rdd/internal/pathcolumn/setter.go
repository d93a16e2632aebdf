package pathcolumn

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/hive"
	"github.com/vonk/vonk/rdd/internal/jsontext"
)

// Place is where a record holds a column: a field of a struct, or a cell of a format.Row.
type Place struct {
	Name string
	// Offset is from the start of the struct, or of the row's cells.
	Offset uintptr
	// Field is the field's type. It is nil for a cell, which has Kind instead.
	Field reflect.Type
	Kind  format.Kind
	// NullIsZero lets a null leave a field zero that cannot be nil.
	NullIsZero bool
}

// Cell returns the place of a row's i-th column.
func Cell(columns []format.Column, i int) Place {
	return Place{Name: columns[i].Name, Offset: uintptr(i) * unsafe.Sizeof(format.Value{}), Kind: columns[i].Kind}
}

// Setter puts the path's columns in the records of one split.
type Setter struct {
	columns []Column
	sets    []func(record unsafe.Pointer)
	checks  []func(record unsafe.Pointer) error
}

// NewSetter returns a setter that has no places yet.
func NewSetter(s format.Split) *Setter { return &Setter{columns: Of(s)} }

// Has reports whether the path has a column, so that the file may lack it.
func (s *Setter) Has(name string) bool {
	c, err := Find(s.columns, name)
	return c != nil || err != nil
}

// Idle reports whether Apply would do nothing.
func (s *Setter) Idle() bool { return len(s.sets)+len(s.checks) == 0 }

// Bind reports whether the path has a place's column. If the file lacks that column, Apply will
// fill the place. If the file has it too, the file's value counts, and Apply will compare that
// with the path's where the two must agree.
func (s *Setter) Bind(p Place, inFile bool) (inPath bool, err error) {
	c, err := Find(s.columns, p.Name)
	switch {
	case inFile && c != nil && c.MustAgree:
		s.verify(c, p)
	case inFile:
		return c != nil, nil
	case c != nil:
		var value reflect.Value
		if value, err = c.valueFor(p); err == nil {
			s.sets = append(s.sets, c.setterOf(p, value))
		}
	}
	return c != nil, err
}

func (s *Setter) verify(c *Column, p Place) {
	want, unfit := c.valueFor(p)
	s.checks = append(s.checks, func(record unsafe.Pointer) error {
		if got := reflect.NewAt(want.Type(), unsafe.Add(record, p.Offset)).Elem(); unfit != nil || !same(got, want) {
			return fmt.Errorf("the path has %s, and a record has another value in that column: rename one of the two, or use Filter in place of Where", c)
		}
		return nil
	})
}

// Apply sets or verifies the path's columns in a record, given the address of the struct or of the row's first
// cell. An error concerns the whole file, and not only this record.
func (s *Setter) Apply(record unsafe.Pointer) error {
	for _, set := range s.sets {
		set(record)
	}
	for _, check := range s.checks {
		if err := check(record); err != nil {
			return err
		}
	}
	return nil
}

func same(a, b reflect.Value) bool {
	if a.Kind() == reflect.Pointer && !a.IsNil() && !b.IsNil() {
		a, b = a.Elem(), b.Elem()
	}
	switch x := a.Addr().Interface().(type) {
	case *time.Time:
		return x.Equal(*b.Addr().Interface().(*time.Time))
	case *format.Value:
		cell := *x
		cell.Time = cell.Time.UTC()
		return cell == *b.Addr().Interface().(*format.Value)
	}
	return reflect.DeepEqual(a.Interface(), b.Interface())
}

// valueFor parses the column's value into a new variable of the place's type. It returns the variable even
// with an error.
func (c *Column) valueFor(p Place) (v reflect.Value, err error) {
	if p.Field == nil {
		cell := new(format.Value)
		if v = reflect.ValueOf(cell).Elem(); c.Value.Kind != format.Null {
			*cell, err = parseCell(c.Value.Text, p.Kind)
		}
	} else if v = reflect.New(p.Field).Elem(); c.Value.Kind != format.Null {
		err = parseField(c.Value.Text, v)
	} else if !p.NullIsZero && p.Field.Kind() != reflect.Pointer {
		err = errors.New("make the field a pointer, or tag it optional")
	}
	if err != nil {
		return v, fmt.Errorf("the path has %s, which does not fit %v: %w", c, v.Type(), err)
	}
	return v, nil
}

func parseCell(text string, kind format.Kind) (format.Value, error) {
	if kind == format.JSON { // format.Union found the column with other kinds in other files
		quoted, err := jsontext.AppendString(nil, text)
		return format.Value{Kind: kind, Text: string(quoted)}, err
	}
	return hive.Parse(text, kind)
}

func parseField(text string, v reflect.Value) error {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch field := v.Addr().Interface().(type) {
	case *time.Time:
		cell, err := hive.Parse(text, format.Time)
		*field = cell.Time
		return err
	case encoding.TextUnmarshaler:
		return field.UnmarshalText([]byte(text))
	}
	var err error
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes([]byte(text))
	case v.Kind() == reflect.Interface && v.NumMethod() == 0:
		v.Set(reflect.ValueOf(text))
	case v.Kind() == reflect.Bool:
		var cell format.Value
		cell, err = hive.Parse(text, format.Bool)
		v.SetBool(cell.Bool)
	case v.CanInt():
		var n int64
		n, err = strconv.ParseInt(text, 10, v.Type().Bits())
		v.SetInt(n)
	case v.CanUint():
		var n uint64
		n, err = strconv.ParseUint(text, 10, v.Type().Bits())
		v.SetUint(n)
	case v.CanFloat():
		var x float64
		x, err = strconv.ParseFloat(text, v.Type().Bits())
		v.SetFloat(x)
	default:
		err = errors.New("a folder's name holds only a string, bool, number or time")
	}
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		return number.Err
	}
	return err
}

// setterOf copies the commonest types without reflection.
func (c *Column) setterOf(p Place, value reflect.Value) func(record unsafe.Pointer) {
	t, source := value.Type(), value.Addr().UnsafePointer()
	switch {
	case p.Field == nil:
		return copier[format.Value](source, p.Offset)
	case t == reflect.TypeFor[time.Time]():
		return copier[time.Time](source, p.Offset)
	case t.Kind() == reflect.String:
		return copier[string](source, p.Offset)
	case t.Kind() >= reflect.Bool && t.Kind() <= reflect.Float64:
		bytes := unsafe.Slice((*byte)(source), t.Size())
		return func(record unsafe.Pointer) {
			copy(unsafe.Slice((*byte)(unsafe.Add(record, p.Offset)), len(bytes)), bytes)
		}
	case c.Value.Kind == format.Null:
		return func(unsafe.Pointer) {}
	}
	return func(record unsafe.Pointer) { // each record gets memory of its own, which it may change
		_ = parseField(c.Value.Text, reflect.NewAt(t, unsafe.Add(record, p.Offset)).Elem()) // valueFor has parsed the same
	}
}

func copier[T format.Value | time.Time | string](source unsafe.Pointer, offset uintptr) func(record unsafe.Pointer) {
	value := *(*T)(source)
	return func(record unsafe.Pointer) { *(*T)(unsafe.Add(record, offset)) = value }
}
