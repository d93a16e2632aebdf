package tables

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/hive"
)

// Layout divides the columns of a record between folders and files. It works on one variable,
// which the caller sets to each record in turn.
type Layout struct {
	// PartitionColumns give the folders, outermost first.
	PartitionColumns []format.Column
	// Writer and Type are for format.Writer.NewEncoder, and Stored is what to give to that Encoder.
	// They have only the columns that go into files.
	Writer format.Writer
	Type   reflect.Type
	Stored any

	// values has the current record's value for each partition column. cells has the functions that read those
	// values.
	values []format.Value
	cells  []cell
	// project is set for a format.Row. It checks the row, and copies the stored columns into Stored.
	project func() error
}

// NewLayout takes a pointer to the variable, and the names of the partition columns, if any.
func NewLayout(writer format.Writer, variable any, names []string) (*Layout, error) {
	l := &Layout{Writer: writer, Type: reflect.TypeOf(variable).Elem(), Stored: variable, values: make([]format.Value, len(names))}
	if len(names) == 0 {
		return l, nil
	}
	described, ok := known[reflect.TypeOf(writer)]
	if !ok {
		return nil, fmt.Errorf("partitioning needs the columns of CSV, JSON Lines or Parquet, and the format is %T", writer)
	}
	if row, isRow := variable.(*format.Row); isRow {
		return l, l.divideRow(described, row, names)
	}
	return l, l.divideStruct(described, reflect.ValueOf(variable).UnsafePointer(), names)
}

// pick returns the index of each name among the columns. An exact match is preferred to a match in another
// case.
func pick(columns, names []string) (places []int, _ error) {
	for _, name := range names {
		matches := func(column string) bool { return fields.Key(column) == fields.Key(name) }
		i := slices.Index(columns, name)
		if i < 0 {
			if i = slices.IndexFunc(columns, matches); i >= 0 && slices.ContainsFunc(columns[i+1:], matches) {
				return nil, fmt.Errorf("cannot partition by %q, since several columns have that name in other cases: spell one exactly", name)
			}
		}
		switch {
		case i < 0 || name == "":
			return nil, fmt.Errorf("cannot partition by %q, since the columns are: %.500s", name, strings.Join(columns, ", "))
		case slices.Contains(places, i):
			return nil, fmt.Errorf("the partition column %q is named twice", name)
		}
		places = append(places, i)
	}
	if len(places) == len(columns) {
		return nil, errors.New("cannot partition by all columns, since none would be left for the files")
	}
	return places, nil
}

func (l *Layout) divideRow(described description, row *format.Row, names []string) error {
	columns := described.columns(l.Writer)
	if _, err := fields.IsRow(l.Type, columns); err != nil {
		return err
	}
	all := make([]string, len(columns))
	for i, c := range columns {
		all[i] = c.Name
	}
	places, err := pick(all, names)
	if err != nil {
		return err
	}
	for i, place := range places {
		c := columns[place]
		if c.Name = strings.TrimSpace(names[i]); c.Kind == format.Bytes || c.Kind == format.JSON {
			return fmt.Errorf("cannot partition by %q, since a folder's name cannot hold the kind %v", c.Name, c.Kind)
		}
		l.PartitionColumns = append(l.PartitionColumns, c)
		l.cells = append(l.cells, func(v *format.Value) error {
			if *v = (*row)[place]; v.Kind == format.Date || c.Zoneless {
				v.Time = wallClock(v.Time)
			}
			return nil
		})
	}
	var kept []int
	var keptColumns []format.Column
	for i, c := range columns {
		if !slices.Contains(places, i) {
			kept, keptColumns = append(kept, i), append(keptColumns, c)
		}
	}
	stored := make(format.Row, len(kept))
	l.Writer, l.Stored = described.withColumns(l.Writer, keptColumns), &stored
	l.project = func() error {
		if err := fields.CheckRow(*row, columns); err != nil {
			return err
		}
		for i, place := range kept {
			stored[i] = (*row)[place]
		}
		return nil
	}
	return nil
}

func (l *Layout) divideStruct(described description, base unsafe.Pointer, names []string) error {
	all, err := fields.Of(l.Type, described.tag)
	if err == nil && described.checkStruct != nil {
		err = described.checkStruct(l.Type)
	}
	if err != nil {
		return fmt.Errorf("cannot partition: %w", err)
	}
	columns := make([]string, len(all))
	for i, f := range all {
		columns[i] = f.Name
	}
	places, err := pick(columns, names)
	if err != nil {
		return err
	}
	for i, place := range places {
		f := all[place]
		kind, read := readerOf(f, f.Type)
		if read == nil {
			return fmt.Errorf("cannot partition by %q, since a folder's name cannot hold a %v", names[i], f.Type)
		}
		l.PartitionColumns = append(l.PartitionColumns, format.Column{Name: strings.TrimSpace(names[i]), Kind: kind})
		field := unsafe.Add(base, f.Offset)
		l.cells = append(l.cells, func(v *format.Value) error { return read(field, v) })
	}
	var kept []fields.Field
	for i, f := range all {
		if !slices.Contains(places, i) {
			kept = append(kept, f)
		}
	}
	l.Type = viewOf(kept, described.tag)
	l.Stored = reflect.NewAt(l.Type, base).Interface()
	return nil
}

// viewOf returns a struct type that has some fields of a record at the same offsets, and hides the
// bytes between them. An Encoder then reads the record in place, and sees only those fields.
func viewOf(kept []fields.Field, tag string) reflect.Type {
	var view []reflect.StructField
	add := func(name string, t reflect.Type, tagged string) {
		for slices.ContainsFunc(view, func(f reflect.StructField) bool { return f.Name == name }) {
			name += "_" // embedded structs may repeat a name
		}
		view = append(view, reflect.StructField{Name: name, Type: t, Tag: reflect.StructTag(tag + ":" + strconv.Quote(tagged))})
	}
	var end uintptr
	for _, f := range kept {
		if f.Offset > end {
			add(fmt.Sprint("Hidden", end), reflect.ArrayOf(int(f.Offset-end), reflect.TypeFor[byte]()), "-")
		}
		add(f.GoName, f.Type, f.Name+","+f.Options)
		end = f.Offset + f.Type.Size()
	}
	return reflect.StructOf(view)
}

// Project prepares Stored. Call it after each change of the variable, before any other use of the Layout.
func (l *Layout) Project() error {
	if l.project == nil {
		return nil
	}
	return l.project()
}

// AppendKey appends bytes that are the same for records of the same folder, and for no others.
func (l *Layout) AppendKey(key []byte) ([]byte, error) {
	for i, read := range l.cells {
		if err := read(&l.values[i]); err != nil {
			return nil, fmt.Errorf("the partition column %q: %w", l.PartitionColumns[i].Name, err)
		}
		key = appendKey(key, &l.values[i])
	}
	return key, nil
}

// Folder returns the folder of the record last given to AppendKey, such as "day=2024-01-31/shop=7".
func (l *Layout) Folder() (string, error) {
	names := make([]string, len(l.values))
	for i, v := range l.values {
		var err error
		if names[i], err = hive.Folder(l.PartitionColumns[i].Name, v); err != nil {
			return "", err
		}
	}
	return strings.Join(names, "/"), nil
}

// CheckFile refuses an existing file of the table whose columns differ from those of the new files. For a
// format without columns, it accepts any file.
func (l *Layout) CheckFile(file format.Split) error {
	described, ok := known[reflect.TypeOf(l.Writer)]
	if !ok {
		return nil
	}
	return described.checkFile(l.Writer, l.Type, file)
}
