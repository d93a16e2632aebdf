package fields

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

type place struct {
	Zip  int32
	City string `csv:"town,optional"`
}

func TestEmbeddedStructsAreFlattenedAndTagsName(t *testing.T) {
	type record struct {
		ID      int64 `csv:"key" json:"other"`
		Skipped bool  `csv:"-"`
		_       int
		place
		time.Time
	}
	all, err := Of(reflect.TypeFor[record](), "csv")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	v := reflect.ValueOf(new(record)).Elem()
	for _, f := range all {
		got = append(got, fmt.Sprint(f.Name, " ", f.Has("optional")))
		if want := v.FieldByIndex(f.Index).UnsafeAddr() - v.UnsafeAddr(); f.Offset != want {
			t.Errorf("%s is at %d, want %d", f.GoName, f.Offset, want)
		}
	}
	if got, want := strings.Join(got, ", "), "key false, Zip false, town true, Time false"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTypesWithoutClearColumnsAreRefused(t *testing.T) {
	type twice struct {
		Town string
		place
	}
	for want, record := range map[string]any{"not a struct": 1, "no exported fields": struct{}{}, "Town and City": twice{}} {
		if _, err := Of(reflect.TypeOf(record), "csv"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%T: got %v, want %q", record, err, want)
		}
	}
}
