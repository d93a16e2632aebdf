package rdd_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/vonk/vonk/rdd"
)

func TestAWhereThatLeavesNoFileIsWarnedOf(t *testing.T) {
	table := t.TempDir()
	if err := os.CopyFS(table, fstest.MapFS{"day=monday/a.txt": {Data: []byte("line\n")}}); err != nil {
		t.Fatal(err)
	}
	for day, want := range map[string]int64{"monday": 1, "tuesday": 0} {
		var log lockedBuffer
		sc, err := rdd.NewContext(rdd.Master("local[1]"), rdd.LogTo(&log))
		if err != nil {
			t.Fatal(err)
		}
		count, err := rdd.TextFile(sc, table, rdd.Where("day", "=", day)).Count(t.Context())
		if err := errors.Join(err, sc.Stop()); err != nil {
			t.Fatal(err)
		}
		if count != want || strings.Contains(log.String(), "reads no file") != (want == 0) {
			t.Errorf("%s has %d lines, and the log is %q", day, count, log.String())
		}
	}
}
