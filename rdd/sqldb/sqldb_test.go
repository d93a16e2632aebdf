package sqldb

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/rddtest"
)

// The tests against a real database are in test/database.

// quoting is a driver that cannot connect, and quotes its DSN in the error.
type quoting struct{}

func (quoting) Open(dsn string) (driver.Conn, error) {
	return nil, fmt.Errorf("cannot reach %s, or %q", dsn, dsn)
}

func init() { sql.Register("quoting", quoting{}) }

type row struct {
	ID   int64
	Name string `db:"full_name"`
}

func TestAPasswordIsHiddenInEveryFormOfDSN(t *testing.T) {
	sc := rddtest.Local(t)
	for _, dsn := range []string{
		"postgres://ann:sesame@dbhost:5432/shop", "postgres://ann:open/sesame@again@dbhost/shop", "postgres://ann:open%20sesame@dbhost",
		"postgres://dbhost/shop?password=open%2Fsesame&sslmode=disable", "ann:sesame@tcp(dbhost:3306)/shop", "ann:open://sesame@tcp(dbhost)/shop", "ann/sesame@dbhost/shop",
		"password=sesame host=dbhost", "password=open sesame host=dbhost", `password = 'open\' x=sesame' host=dbhost`, "host=dbhost password='open\tsesame",
		"Server=dbhost;PWD={open;x=sesame};User Id=ann", `Server=dbhost;Password="open""sesame"`, "host=dbhost sslpassword=sesame",
	} {
		db := Database{Driver: "quoting", DSN: dsn}
		_, onDriver := Read[row](sc, db, Query{SQL: "SELECT 1", Column: "id"}).Count(t.Context())
		_, inTask := Write(rdd.Parallelize(sc, []row{{}}, 1), db, Insert{Table: "t"}).Run(t.Context())
		for _, err := range []error{onDriver, inTask} {
			if text := fmt.Sprint(err); strings.Contains(text, "sesame") || strings.Contains(text, "open") || !strings.Contains(text, "dbhost") {
				t.Errorf("%s: %v", dsn, err)
			}
		}
	}
	for _, dsn := range []string{"postgres://ann@dbhost:5432/shop", "/tmp/shop.db", "host=dbhost password="} {
		if text := hidePassword(errors.New(dsn), dsn).Error(); text != dsn {
			t.Errorf("%s has no password, and became %s", dsn, text)
		}
	}
}

func TestAPasswordReachesNoPageOrLog(t *testing.T) {
	p := &probe.Probe{}
	sc, err := rdd.NewContext(rdd.Master("local[1,2]"), rdd.Set("local.dir", t.TempDir()), rdd.Set("log.level", "debug"),
		rdd.Set("ui.enabled", "true"), rdd.Set("ui.port", "0"), rdd.Option(option.Probe(p)))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = sc.Stop() }()
	if _, err := Read[row](sc, Database{Driver: "quoting", DSN: "postgres://ann:sesame@dbhost"}, Query{SQL: "SELECT 1"}).Count(t.Context()); err == nil {
		t.Fatal("the job succeeded")
	}
	for _, page := range []string{"job?id=0", "stage?id=0", "task?id=0", "driver/log"} {
		response, err := http.Get(p.Driver.UI + "/" + page)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := io.ReadAll(response.Body)
		if response.Body.Close(); bytes.Contains(text, []byte("sesame")) || !bytes.Contains(text, []byte("ann:(hidden)@dbhost")) {
			t.Errorf("/%s has the password, or lacks the error:\n%s", page, text)
		}
	}
}

func TestRangesAreEvenAndLeaveNoGap(t *testing.T) {
	for _, c := range []struct {
		least, greatest int64
		n               int
		bounds          []int64
	}{
		{1, 6, 3, []int64{3, 5}}, {5, 5, 9, nil}, {-1, 1, 9, []int64{0, 1}}, {0, 99, 1, nil},
		{math.MinInt64, math.MaxInt64, 4, []int64{math.MinInt64 / 2, 0, -(math.MinInt64 / 2)}},
	} {
		want := make([]keyRange, len(c.bounds)+1)
		for i, bound := range c.bounds {
			want[i].To, want[i].HasTo, want[i+1].From, want[i+1].HasFrom = bound, true, bound, true
		}
		if got := divide(c.least, c.greatest, c.n); !reflect.DeepEqual(got, want) {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestStatementsUseTheDriversPlaceholders(t *testing.T) {
	for db, want := range map[Database]string{
		{Driver: "mysql"}:                  "(?, ?), (?, ?)",
		{Driver: "sqlserver"}:              "(@p1, @p2), (@p3, @p4)",
		{Driver: "mine", Placeholder: "$"}: "($1, $2), ($3, $4)",
	} {
		s, _ := newSink(db, Insert{Table: "t", Suffix: "SUFFIX"}, reflect.TypeFor[row]()) // these drivers are not imported
		if got := s.statement(2); got != "INSERT INTO t (ID, full_name) VALUES "+want+" SUFFIX" {
			t.Errorf("%v: %s", db, got)
		}
	}
}

func TestBadArgumentsAreRefusedBeforeConnecting(t *testing.T) {
	sc, db := rddtest.Local(t), Database{Driver: "quoting"}
	errorOf := func(_ any, err error) error { return err }
	read := func(db Database, q Query) error { return errorOf(Read[row](sc, db, q).Count(t.Context())) }
	write := func(insert Insert) error {
		return errorOf(Write(rdd.Parallelize(sc, []row{{}}, 1), db, insert).Run(t.Context()))
	}
	type odd struct {
		N int `db:"n) --"`
	}
	for want, err := range map[string]error{
		`imported, which are ["quoting"]`:   read(Database{Driver: "pgx"}, Query{SQL: "x"}),
		"the Placeholder must be":           read(Database{Driver: "quoting", Placeholder: "$1"}, Query{SQL: "x"}),
		"has no SQL":                        read(db, Query{}),
		"needs a Column":                    read(db, Query{SQL: "x", Partitions: 2}),
		"not -1":                            read(db, Query{SQL: "x", Column: "id", Partitions: -1}),
		`the Column is "id; DROP TABLE t"`:  read(db, Query{SQL: "x", Column: "id; DROP TABLE t"}),
		`the Table is ""`:                   write(Insert{}),
		`the Table is "\"t\"; DROP \"t\""`:  write(Insert{Table: `"t"; DROP "t"`}),
		"BatchSize must be from 1 to 32767": write(Insert{Table: "t", BatchSize: 40_000}),
		"the column of the field N":         errorOf(Write(rdd.Parallelize(sc, []odd{{}}, 1), db, Insert{Table: "t"}).Run(t.Context())),
		"int64 is not a struct":             errorOf(Write(rdd.Range(sc, 0, 1, 1), db, Insert{Table: "t"}).Run(t.Context())),
		"string is not a struct":            errorOf(Read[string](sc, db, Query{SQL: "x"}).Count(t.Context())),
	} {
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.HasPrefix(text, "sqldb.") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
