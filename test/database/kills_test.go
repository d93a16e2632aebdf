package database_test

import (
	"database/sql"
	"iter"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/rddtest"
	"github.com/vonk/vonk/rdd/sqldb"
)

type order struct {
	ID       int64
	Customer string
	Price    float64
	Note     *string
	Rebate   sql.Null[int32]
	PlacedAt time.Time `db:"placed_at"`
	Digest   []byte
}

const partitions = 8

// killingOnce has the executor of partition 5 kill itself, the first time that it is halfway through.
func killingOnce(r rdd.RDD[order], mark string, rows int64) rdd.RDD[order] {
	return rdd.MapPartitions(r, func(tc *rdd.TaskContext, orders iter.Seq[order], emit func(order) bool) error {
		var seen int64
		for o := range orders {
			if seen++; tc.Partition() == 5 && seen == rows/partitions/2 && os.Mkdir(mark, 0o700) == nil {
				return syscall.Kill(os.Getpid(), syscall.SIGKILL)
			}
			if !emit(o) {
				break
			}
		}
		return nil
	})
}

type copying struct {
	DB    sqldb.Database
	Marks string
	Rows  int64
}

var copyOrders = rdd.Define("copy-orders", func(sc *rdd.Context, c copying) rdd.Job[struct{}] {
	read := sqldb.Read[order](sc, c.DB, sqldb.Query{SQL: "SELECT * FROM orders", Column: "id", Partitions: partitions})
	moved := killingOnce(read, filepath.Join(c.Marks, "reading"), c.Rows).Repartition(partitions)
	return sqldb.Write(killingOnce(moved, filepath.Join(c.Marks, "writing"), c.Rows), c.DB, sqldb.Insert{
		Table: "public.copies",
		Suffix: `ON CONFLICT (id) DO UPDATE SET (customer, price, note, rebate, placed_at, digest) =
			(excluded.customer, excluded.price, excluded.note, excluded.rebate, excluded.placed_at, excluded.digest)`,
	})
})

func (s server) roundTripUnderKills(t *testing.T) {
	s.exec(t, `CREATE TABLE orders (id bigint PRIMARY KEY, customer text, price float8, note text, rebate int, placed_at timestamptz, digest bytea);
		CREATE TABLE copies (LIKE orders INCLUDING ALL)`)
	s.exec(t, `INSERT INTO orders SELECT 3*i - 1000, 'Zoë O''Neil ' || i, i / 7.0, CASE WHEN i % 3 > 0 THEN repeat('"', (i % 5)::int) END, nullif(i % 4, 0),
		timestamptz '2020-01-01' + i * interval '1.000001 s', int8send(i) FROM generate_series(1, $1::bigint) i`, *rows)
	s.exec(t, `INSERT INTO copies (id, customer) SELECT id, 'stale' FROM orders WHERE id % 10 = 0`)

	sc, marks := rddtest.Cluster(t, rdd.Set("debug.checkReadOnly", "false")), t.TempDir()
	if _, err := copyOrders(sc, copying{s.Database, marks, *rows}).Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	if kills, losses := must(os.ReadDir(marks)), rddtest.Events(t, sc, "ExecutorRemoved"); len(kills) != 2 || len(losses) != 2 {
		t.Errorf("the kills were %v, and the losses %v", kills, losses)
	}
	s.wantNumber(t, "SELECT count(*) FROM copies", *rows)
	s.wantNumber(t, "SELECT count(*) FROM (TABLE orders EXCEPT ALL TABLE copies) missing", 0)
}
