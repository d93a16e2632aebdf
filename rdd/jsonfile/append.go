package jsonfile

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/tables"
)

func init() {
	tables.Register(tables.Format[Writer]{
		Tag: "json", Columns: func(w *Writer) *[]format.Column { return &w.Columns }, CheckStruct: checkFlat, CheckFile: checkAppend,
	})
}

func writesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]())
}

func writesText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// checkFlat refuses a struct whose keys are not simply its fields.
func checkFlat(record reflect.Type) error {
	if writesItself(record) || writesText(record) {
		return fmt.Errorf("%v marshals itself, so no key can be left out of it", record)
	}
	for _, f := range reflect.VisibleFields(record) {
		if f.Anonymous && f.Type.Kind() == reflect.Pointer && f.Type.Elem().Kind() == reflect.Struct && f.Tag.Get("json") == "" {
			return fmt.Errorf("%v embeds the pointer %v: embed the struct itself, or name the field in a tag", record, f.Type)
		}
	}
	return nil
}

// The JSON types that an append must agree on. The empty string stands for any type.
const (
	aString = "a string"
	aBool   = "a bool"
	aNumber = "a number"
	aNested = "a list or an object"
)

var typeOfKind = map[format.Kind]string{
	format.String: aString, format.Date: aString, format.Time: aString, format.Bytes: aString,
	format.Bool: aBool, format.Int: aNumber, format.Float: aNumber, format.Decimal: aNumber,
}

func typeOfField(f fields.Field) string {
	t := f.Type
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return aString
	case writesItself(t), t.Kind() == reflect.Interface, t == reflect.TypeFor[json.Number](), f.Has("string"):
		return ""
	case writesText(t), t.Kind() == reflect.String, t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return aString
	case t.Kind() == reflect.Bool:
		return aBool
	case zero.CanInt(), zero.CanUint(), zero.CanFloat():
		return aNumber
	}
	return aNested
}

// checkAppend compares the types of the keys that both the file and the new records have. Other keys are
// allowed, since a line may leave any key out.
func checkAppend(w Writer, record reflect.Type, file format.Split) error {
	wanted := map[string]string{}
	for _, c := range w.Columns {
		wanted[c.Name] = typeOfKind[c.Kind]
	}
	if all, err := fields.Of(record, "json"); err == nil && checkFlat(record) == nil {
		for _, f := range all {
			wanted[f.Name] = typeOfField(f)
		}
	}
	var found []format.Column
	if err := (Keys{}).Read(file, func(keys []format.Column) bool {
		found = keys
		return true
	}); err != nil {
		return err
	}
	for _, c := range found {
		has, wants := typeOfKind[c.Kind], wanted[c.Name]
		if c.Kind == format.JSON && wants != aNumber { // a number too precise for a float also has the kind JSON
			has = aNested
		}
		if has != "" && wants != "" && has != wants {
			return fmt.Errorf("its key %q holds %s, and that of the new records holds %s", c.Name, has, wants)
		}
	}
	return nil
}
