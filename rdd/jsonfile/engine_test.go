package jsonfile_test

import (
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/formattest"
	"github.com/vonk/vonk/rdd/jsonfile"
)

func TestAJobFindsAColumnInTheLastRecordAndFailsOnOneInNone(t *testing.T) {
	sc, err := rdd.NewContext(rdd.Master("local[2]"), rdd.Set("log.level", "disabled"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { equal(t, true, sc.Stop(), true) }()
	path := formattest.File(t, "in.jsonl", []byte("{bad}\n"+strings.Repeat(`{"id":1,"size":2}`+"\n", 100)+`{"id":7,"size":2,"late":{"x":3}}`))
	skipped := rdd.NewCounter(sc, "skipped")
	where := func(column string) ([]onlyID, error) {
		conditions := []rdd.ReadOption{rdd.Where("size", "=", 2), rdd.Where(column, ">", 2), rdd.MinPartitions(23), rdd.SkipBadRecords(skipped)}
		return rdd.ReadFiles(sc, path, jsonfile.Reader[onlyID]{}, conditions...).Collect(t.Context())
	}

	got, err := where("late.x")
	equal(t, got, err, []onlyID{{7}})
	equal(t, skipped.Value(), nil, 1)
	_, err = where("later")
	fails(t, err, `no record has the column "later"`, "id, late, size")
}
