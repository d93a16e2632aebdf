package jsonfile

import (
	"cmp"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/where"
	"github.com/vonk/vonk/rdd/internal/wheretext"
)

// condition is an rdd.Where, compiled for the lines of one split.
type condition struct {
	// locate returns the text of the column's value, which is empty if the line has none.
	locate func(line string) (string, error)
	// matches is never called with a null.
	matches func(value string) (bool, error)
}

// readMatches is readLines for the lines that meet the split's conditions. The other lines are
// checked only for their syntax.
func (sc schema) readMatches(s format.Split, each func(line string) (more bool, err error)) error {
	if len(s.Conditions()) == 0 {
		return readLines(s, sc.objects(), each)
	}
	conditions := make([]condition, len(s.Conditions()))
	for i, c := range s.Conditions() {
		var err error
		if conditions[i], err = sc.compile(c); err != nil {
			return err
		}
	}
	return readLines(s, sc.objects(), func(line string) (bool, error) {
		if err := checkSyntax(line); err != nil {
			return false, err
		}
		if keep, err := meetsAll(conditions, line); !keep {
			return true, err
		}
		return each(line)
	})
}

// meetsAll returns an error for a value that cannot be compared, unless another condition excludes the line
// anyway.
func meetsAll(conditions []condition, line string) (keep bool, fault error) {
	for _, c := range conditions {
		value, err := c.locate(line)
		matches := false
		if err == nil && value != "" && value != "null" {
			matches, err = c.matches(value)
		}
		if err == nil && !matches {
			return false, nil
		}
		fault = cmp.Or(fault, err)
	}
	return fault == nil, fault
}

// columnNamed returns the index in a Row's columns, or -1.
func (sc schema) columnNamed(name string) int {
	return matchName(name, len(sc.columns), func(i int) string { return sc.columns[i].Name }).field
}

func (sc schema) pathTo(column string) fieldPath {
	return shapeOf(sc.record, map[reflect.Type]*shape{}).pathTo(column)
}

func (sc schema) compile(c format.Condition) (condition, error) {
	if i := sc.columnNamed(c.Column); i >= 0 {
		return onColumn(c, sc.columns[i])
	}
	if path := sc.pathTo(c.Column); path != nil {
		matches, err := asField(c, path.last())
		return condition{func(line string) (string, error) { return path.locate(line, ""), nil }, matches}, err
	}
	if t := sc.base(); !sc.objects() && t.Kind() != reflect.Interface && !reflect.PointerTo(t).Implements(unmarshaler) {
		return condition{}, fmt.Errorf("the condition on column %q needs records that are objects, not %v: use Filter", c.Column, sc.record)
	}
	path := newKeyPath(c.Column, map[string]*keyPath{})
	matches, err := asValue(c)
	return condition{func(line string) (string, error) { return path.locate(line), nil }, matches}, err
}

// onColumn compiles a condition on a column of a format.Row, and parses values as that column's kind.
func onColumn(c format.Condition, column format.Column) (on condition, err error) {
	keys := newKeyTable(func(name string) bool { return name == column.Name })
	on.locate = func(line string) (found string, _ error) {
		for wanted, value := range keys.members(line) {
			if wanted && found != "" {
				return "", repeatedKey(column.Name)
			} else if wanted {
				found = value
			}
		}
		return found, nil
	}
	if column.Kind == format.JSON {
		on.matches, err = asValue(c)
		return on, err
	}
	predicate, err := where.For(c, column.Kind)
	on.matches = func(value string) (bool, error) {
		var cell format.Value
		if !parseColumn(value, &column, &cell) {
			return false, misfit(column, value)
		}
		return predicate.Matches(&cell), nil
	}
	return on, err
}

// asField decodes a value as the only key of a struct, so that the tag's option "string" applies.
func asField(c format.Condition, f *field) (func(string) (bool, error), error) {
	typed, err := wheretext.ForField(c, f.typ)
	if err != nil {
		return nil, err
	} else if typed == nil {
		return asValue(c)
	}
	tag := `json:"` + f.name + `,"`
	if f.quoted {
		tag = `json:"` + f.name + `,string"`
	}
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Value", Type: f.typ, Tag: reflect.StructTag(tag)}}))
	d, prefix := newDecoder(holder.Type().Elem()), `{"`+f.name+`":`
	var object []byte
	return func(value string) (bool, error) {
		object = append(append(append(object[:0], prefix...), value...), '}')
		holder.Elem().SetZero()
		// The holder may share the bytes of object, but is not read again after this call.
		if err := d.decode(unsafe.String(unsafe.SliceData(object), len(object)), holder.Interface()); err != nil {
			return false, err
		}
		decoded := holder.Elem().Field(0)
		for decoded.Kind() == reflect.Pointer {
			decoded = decoded.Elem()
		}
		return decoded.IsValid() && typed.Matches(decoded), nil
	}, nil
}

// asValue reads a value as the type of the condition's own values.
func asValue(c format.Condition) (func(string) (bool, error), error) {
	kind := wheretext.ValueKind(c)
	predicate, err := where.For(c, kind)
	return func(value string) (bool, error) {
		var cell format.Value
		var wanted string
		var fits bool
		switch isString := value[0] == '"'; kind {
		case format.Null:
			return false, nil
		case format.Int, format.Float:
			if wanted, fits = "a number", value[0] == '-' || value[0]-'0' < 10; fits {
				cell = wheretext.Number(value, kind)
			}
		case format.Bool:
			wanted, fits = "true or false", !isString && parseCell(value, kind, &cell)
		case format.Time:
			wanted, fits = "a time like 2024-01-31T15:04:05Z, or a date", isString && (parseCell(value, kind, &cell) || parseCell(value, format.Date, &cell))
		case format.Bytes:
			wanted, fits = "a string of base64", isString && parseCell(value, kind, &cell)
		default:
			wanted, fits = "a string", isString && parseCell(value, kind, &cell)
		}
		if !fits {
			return false, fmt.Errorf("the condition on column %q needs %s, and the value is %.40s", c.Column, wanted, value)
		}
		return predicate.Matches(&cell), nil
	}, err
}
