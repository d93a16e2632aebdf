package database_test

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/rddtest"
	"github.com/vonk/vonk/rdd/sqldb"
)

type numbered struct{ N int64 }

func (s server) everyRowIsReadOnce(t *testing.T) {
	sc := rddtest.Local(t)
	for _, keys := range [][]*int64{
		{}, {nil, nil}, {new(int64(7))}, {new(int64(7)), nil, new(int64(8)), new(int64(7))},
		{new(int64(math.MaxInt64)), nil, new(int64(math.MinInt64)), new(int64(0)), new(int64(-1))},
	} {
		for _, query := range []sqldb.Query{{}, {Column: `"Key"`, Partitions: 1}, {Column: `"Key"`}, {Column: `"Key"`, Partitions: 5}} {
			query.SQL, query.Args = `SELECT * FROM unnest($1::bigint[]) WITH ORDINALITY AS t("Key", n) -- a comment;`, []any{keys}
			var numbers, want []int64
			for _, row := range must(sqldb.Read[numbered](sc, s.Database, query).Collect(t.Context())) {
				numbers = append(numbers, row.N)
			}
			for i := range keys {
				want = append(want, int64(i+1))
			}
			if slices.Sort(numbers); !slices.Equal(numbers, want) {
				t.Errorf("%+v read the rows %v, want %v", query, numbers, want)
			}
		}
	}
	// An int column takes bounds that are bound as int64, and the ranges are even and in order.
	even := sqldb.Read[numbered](sc, s.Database, sqldb.Query{SQL: "SELECT generate_series(6, 1, -1) AS n;", Column: "n", Partitions: 3})
	if got := fmt.Sprint(must(rdd.Glom(even).Collect(t.Context()))); got != "[[{1} {2}] [{3} {4}] [{5} {6}]]" {
		t.Errorf("the partitions are %s", got)
	}
	decimal := sqldb.Read[numbered](sc, s.Database, sqldb.Query{SQL: "SELECT generate_series(1, 200)::numeric AS n", Column: "n", Partitions: 3})
	if n := must(decimal.Count(t.Context())); n != 200 {
		t.Errorf("a numeric column gave %d rows", n)
	}
	endless := sqldb.Read[numbered](sc, s.Database, sqldb.Query{SQL: "SELECT generate_series(1, 1e15::bigint) AS n"})
	if first := must(endless.First(t.Context())); first.N != 1 {
		t.Errorf("the first row is %v", first)
	}
}

// tags has its methods on its pointer, and its Scan reuses memory.
type tags []string

func (t *tags) Value() (driver.Value, error) { return strings.Join(*t, "+"), nil }

func (t *tags) Scan(value any) error {
	*t = append((*t)[:0], strings.Split(value.(string), "+")...)
	return nil
}

type remark struct {
	numbered
	Text    string `db:"\"user\""`
	Tags    tags
	Ignored int `db:"-"`
}

func (s server) valuesStayValues(t *testing.T) {
	s.exec(t, `CREATE TABLE "odd name" (n bigint, "user" text, tags text)`)
	var remarks []remark
	for i, text := range []string{`'); DROP TABLE "odd name"; --`, "$1", "?", `\`, "", "naïve\n\t☃", "NULL"} {
		remarks = append(remarks, remark{numbered: numbered{int64(i)}, Text: text, Tags: tags{"tag", fmt.Sprint(i)}})
	}
	sc := rddtest.Local(t)
	must(sqldb.Write(rdd.Parallelize(sc, remarks, 1).Union(rdd.Parallelize(sc, remarks[:0], 1)), s.Database, sqldb.Insert{Table: `"odd name"`, BatchSize: 3}).Run(t.Context()))
	// The rows have one transaction, and three statements.
	s.wantNumber(t, `SELECT 10 * count(DISTINCT xmin::text) + count(DISTINCT cmin::text) FROM "odd name"`, 13)
	read := func(query sqldb.Query) []remark {
		query.Column, query.Partitions = "n", 2
		return must(sqldb.Read[remark](sc, s.Database, query).Collect(t.Context()))
	}
	if all := read(sqldb.Query{SQL: `SELECT *, 1 AS extra FROM "odd name"`}); !reflect.DeepEqual(all, remarks) {
		t.Errorf("got %v, want %v", all, remarks)
	}
	if others := read(sqldb.Query{SQL: `SELECT * FROM "odd name" WHERE "user" <> $1`, Args: []any{remarks[0].Text}}); !reflect.DeepEqual(others, remarks[1:]) {
		t.Errorf("got %v, want %v", others, remarks[1:])
	}
}

func (s server) partitionsAreAtomic(t *testing.T) {
	sc := rddtest.Local(t, rdd.Master("local[1]"))
	for name, trouble := range map[string]func() (numbered, error){
		"no such fig":      func() (numbered, error) { return numbered{}, errors.New("no such fig") },
		"out of figs":      func() (numbered, error) { panic("out of figs") },
		"check constraint": func() (numbered, error) { return numbered{-1}, nil },
	} {
		s.exec(t, "DROP TABLE IF EXISTS whole; CREATE TABLE whole (n bigint CHECK (n >= 0))")
		numbers := rdd.TryMap(rdd.Range(sc, 0, 200, 2), func(_ *rdd.TaskContext, n int64) (numbered, error) {
			if n == 175 {
				return trouble()
			}
			return numbered{n}, nil
		})
		wantError(t, errorOf(sqldb.Write(numbers, s.Database, sqldb.Insert{Table: "whole", BatchSize: 10}).Run(t.Context())), name)
		s.wantNumber(t, "SELECT count(*) FROM whole", 100)
		s.wantNumber(t, "SELECT count(*) FROM pg_stat_activity WHERE state LIKE 'idle in transaction%'", 0)
	}
}

func (s server) mistakesAreNamed(t *testing.T) {
	sc := rddtest.Local(t, rdd.Master("local[1,4]"))
	for want, query := range map[string]sqldb.Query{
		`failed: sqldb.Read at rows_test.go`:  {SQL: "SELECT * FROM nowhere"},
		`"nowhere" does not exist`:            {SQL: "SELECT * FROM nowhere", Column: "n", Partitions: 2},
		`has no column among ["m"]`:           {SQL: "SELECT 1 AS m"},
		`several columns named "n"`:           {SQL: "SELECT 1 AS n, 2 AS n"},
		"converting NULL to int64":            {SQL: "SELECT NULL::int AS n"},
		"division by zero":                    {SQL: "SELECT 1 / (50000 - generate_series(1, 50000)) AS n"},
		"the range of the integer column day": {SQL: "SELECT 1 AS n, current_date AS day", Column: "day", Partitions: 2},
		"the column is text":                  {SQL: "SELECT n, n::text AS code FROM generate_series(1, 200) n", Column: "code", Partitions: 4},
	} {
		err := errorOf(sqldb.Read[numbered](sc, s.Database, query).Count(t.Context()))
		wantError(t, err, want, "sqldb.Read at rows_test.go:")
	}
	s.exec(t, "CREATE TABLE keyed (n bigint PRIMARY KEY)")
	twice := rdd.Parallelize(sc, []numbered{{1}, {1}}, 1)
	for want, insert := range map[string]sqldb.Insert{
		"duplicate key":            {Table: "keyed"},
		"affect row a second time": {Table: "keyed", Suffix: "ON CONFLICT (n) DO UPDATE SET n = excluded.n"},
		`"nowhere" does not exist`: {Table: "nowhere"},
	} {
		wantError(t, errorOf(sqldb.Write(twice, s.Database, insert).Run(t.Context())), want, "sqldb.Write at rows_test.go:")
	}
	if retries := rddtest.Events(t, sc, "TaskStart", "attempt=1"); len(retries) > 0 {
		t.Errorf("tasks were retried: %v", retries)
	}
}
