package checkpoint

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/store"
)

type sale struct {
	ID     int64
	Item   string
	Price  float64
	Tags   []string
	Placed time.Time
	Coupon *string
	Sizes  map[string]int32
}

func TestRecordsStoredByVersion1AreRead(t *testing.T) {
	sales, err := codec.For[sale]()
	if err != nil {
		t.Fatal(err)
	}
	var got []sale
	for frame, err := range Frames(t.Context(), store.Path{Name: "../../../test/compat/testdata/stored/checkpoint-1"}) {
		r := codec.NewReader(frame)
		for r.More() {
			got = append(got, sale{})
			sales.Decode(r, &got[len(got)-1])
		}
		if err := errors.Join(err, r.Err); err != nil {
			t.Fatal(err)
		}
	}
	want := []sale{
		{1, "fig", 2.5, []string{"dried", "süß"}, time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC), new("SPRING"), map[string]int32{"box": 12}},
		{ID: -2, Tags: []string{}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
