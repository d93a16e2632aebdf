package tables_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/tables"
)

// counted is CSV that counts the files in which records are being written.
type counted struct{ csvfile.Writer }

var openFiles, mostOpenFiles atomic.Int64

func init() {
	format.Register[counted]()
	tables.Register(tables.Format[counted]{Tag: "csv"})
}

type countedEncoder struct{ format.Encoder }

func (c counted) NewEncoder(w io.Writer, record reflect.Type) (format.Encoder, error) {
	if w != io.Discard {
		mostOpenFiles.Store(max(mostOpenFiles.Load(), openFiles.Add(1)))
	}
	encoder, err := c.Writer.NewEncoder(w, record)
	return countedEncoder{encoder}, err
}

func (e countedEncoder) Close() error {
	openFiles.Add(-1)
	return e.Encoder.Close()
}

func TestManyFoldersTakeOnePassAndOneEncoderAtATimeAndKeepTheOrderOfTheirRecords(t *testing.T) {
	type wide struct {
		Folder, N int64
		Filler    string
	}
	const folders, each = 500, 80
	filler := strings.Repeat("x", 1000) // 40 MB in all, so the sort spills
	sc, dir := start(t, rdd.Set("executor.memory", "64MiB")), t.TempDir()+"/t"
	var computed atomic.Int64
	records := rdd.Map(rdd.Range(sc, 0, folders*each, 1), func(n int64) wide {
		computed.Add(1)
		return wide{n % folders, n, filler}
	})
	must(0, records.Save(t.Context(), dir, counted{csvfile.Writer{NoHeader: true}}, rdd.PartitionedBy("Folder")))
	if computed.Load() != folders*each || mostOpenFiles.Load() != 1 {
		t.Errorf("%d records were computed, and %d files were open at once", computed.Load(), mostOpenFiles.Load())
	}
	for folder := range folders {
		var want strings.Builder
		for i := range each {
			fmt.Fprintf(&want, "%d,%s\n", folder+i*folders, filler)
		}
		if got := must(os.ReadFile(fmt.Sprintf("%s/Folder=%d/part-00000.csv", dir, folder))); string(got) != want.String() {
			t.Fatalf("folder %d has %.100s", folder, got)
		}
	}
}

// The task's last record removes the sign that its job still takes parts.
func TestAFailureWhileASmallFileIsClosedFailsTheJob(t *testing.T) {
	parent := t.TempDir()
	records := rdd.Map(rdd.Range(start(t), 0, 3, 1), func(n int64) entry {
		if n == 2 {
			must(0, os.Remove(must(filepath.Glob(parent + "/t/_temporary/*/_started"))[0]))
		}
		return entry{fmt.Sprint(n), 1}
	})
	wantError(t, records.Save(t.Context(), parent+"/t", csvfile.Writer{}, rdd.PartitionedBy("K")), "an executor cannot see")
	wantSame(t, len(must(os.ReadDir(parent))), 0)
}
