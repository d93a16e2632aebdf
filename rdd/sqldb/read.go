package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/extension"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/lineage"
)

// Query says which rows to read, and how to divide them.
type Query struct {
	// SQL is a SELECT, with the driver's placeholders for Args.
	SQL  string
	Args []any
	// Column is an integer column of the result, best one that is unique and has an index. The driver
	// finds its least and greatest values, and each partition reads an equally wide range, in order
	// of the column. Rows where it is NULL go to the first partition. Without a Column, one task runs SQL as it is.
	Column string
	// Partitions is the most partitions that the result has. Zero means default.parallelism.
	Partitions int
}

// Read returns the rows of a query. Every field of T needs a column, and other columns are
// ignored. Each partition is a query of its own, which runs again after a failure, so
// the rows must not change while the program runs.
func Read[T any](sc *rdd.Context, db Database, query Query) rdd.RDD[T] {
	s, err := newSource(sc, db, query, reflect.TypeFor[T]())
	r := rdd.FromSource(sc, rdd.Source[keyRange, T]{
		Partitions: s.ranges,
		Read: func(tc *rdd.TaskContext, keys keyRange, emit func(T) bool) error {
			record := new(T)
			return s.read(tc, keys, reflect.ValueOf(record).Elem(), func() bool { return emit(*record) })
		},
	})
	extension.Name(&r, "sqldb.Read").Check(err)
	return r
}

// keyRange is the values of Query.Column from From up to, but not including, To. The first and
// the last range are open, so every row is in exactly one range, whatever the bounds were.
type keyRange struct {
	From, To       int64
	HasFrom, HasTo bool
}

// source is Read without the record type.
type source struct {
	db Database
	Query
	fields []fields.Field
}

func newSource(sc *rdd.Context, db Database, q Query, record reflect.Type) (_ *source, err error) {
	s := &source{db: db, Query: q}
	s.SQL, s.Args = strings.TrimRight(q.SQL, "; \t\r\n"), slices.Clip(slices.Clone(q.Args))
	if s.Partitions == 0 && sc != nil {
		s.Partitions = sc.DefaultParallelism()
	}
	switch {
	case s.SQL == "":
		return s, errors.New("the query has no SQL")
	case q.Partitions < 0 || q.Partitions > lineage.MaxPartitions:
		return s, fmt.Errorf("the number of partitions must be from 1 to %d, not %d", lineage.MaxPartitions, q.Partitions)
	case q.Column == "" && q.Partitions > 1:
		return s, errors.New("a query with several partitions needs a Column to divide by")
	case q.Column != "":
		if err := checkName("the Column", q.Column, columnName); err != nil {
			return s, err
		}
	}
	s.fields, err = columnsOf(record)
	return s, cmp.Or(err, db.check())
}

// subquery ends the query's line, which may end in a comment.
func (s *source) subquery() string { return "(" + s.SQL + "\n) vonk_rows" }

// ranges runs on the driver.
func (s *source) ranges(ctx context.Context) ([]keyRange, error) {
	var least, greatest sql.NullInt64
	if s.Column != "" && s.Partitions > 1 {
		if err := s.db.with(func(pool *sql.DB) error { return s.findBounds(ctx, pool, &least, &greatest) }); err != nil {
			return nil, fmt.Errorf("finding the range of the integer column %s: %w", s.Column, err)
		}
	}
	return divide(least.Int64, greatest.Int64, s.Partitions), nil
}

// numberType matches the names of the types that are numbers, though a driver may give their values as text.
var numberType = regexp.MustCompile(`(?i)INT|NUM|DEC`)

func (s *source) findBounds(ctx context.Context, pool *sql.DB, least, greatest *sql.NullInt64) error {
	rows, err := pool.QueryContext(ctx, fmt.Sprintf("SELECT MIN(%s), MAX(%[1]s) FROM %s", s.Column, s.subquery()), s.Args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil || !rows.Next() {
		return cmp.Or(err, rows.Err(), sql.ErrNoRows)
	}
	var first any
	if err := rows.Scan(&first, ignored{}); err != nil {
		return err
	}
	// A database orders digits in a text column as text, in which "20" lies both before "5" and after "100".
	// The ranges would overlap.
	if kind := reflect.ValueOf(first).Kind(); (kind == reflect.String || kind == reflect.Slice) && !numberType.MatchString(types[0].DatabaseTypeName()) {
		return errors.New("the column is text: CAST it to an integer in the query")
	}
	return rows.Scan(least, greatest)
}

// divide returns at most n ranges, none of which is empty.
func divide(least, greatest int64, n int) []keyRange {
	span := uint64(greatest) - uint64(least) // one less than the number of values, which may not fit
	ranges := make([]keyRange, min(uint64(n-1), span)+1)
	for i := 1; i < len(ranges); i++ {
		high, low := bits.Mul64(span, uint64(i))
		low, carry := bits.Add64(low, uint64(i), 0)
		offset, _ := bits.Div64(high+carry, low, uint64(len(ranges)))
		bound := least + int64(offset)
		ranges[i-1].To, ranges[i-1].HasTo = bound, true
		ranges[i].From, ranges[i].HasFrom = bound, true
	}
	return ranges
}

func (s *source) statement(keys keyRange) (text string, args []any) {
	if s.Column == "" {
		return s.SQL, s.Args
	}
	args = s.Args
	compare := func(operator string, bound int64) string {
		args = append(args, bound)
		return s.Column + operator + s.db.parameter(len(args))
	}
	text = "SELECT * FROM " + s.subquery()
	switch {
	case keys.HasFrom && keys.HasTo:
		text += " WHERE " + compare(" >= ", keys.From) + " AND " + compare(" < ", keys.To)
	case keys.HasFrom:
		text += " WHERE " + compare(" >= ", keys.From)
	case keys.HasTo:
		text += " WHERE " + compare(" < ", keys.To) + " OR " + s.Column + " IS NULL"
	}
	return text + " ORDER BY " + s.Column, args
}

// read sets record to each row in turn, and calls emit.
func (s *source) read(ctx context.Context, keys keyRange, record reflect.Value, emit func() bool) error {
	return s.db.with(func(pool *sql.DB) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		text, args := s.statement(keys)
		rows, err := pool.QueryContext(ctx, text, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		defer cancel() // before Close, which would otherwise read all the rows that are left
		targets, err := s.targets(rows, record)
		if err != nil {
			return err
		}
		for rows.Next() {
			record.SetZero() // a Scanner must not reuse the memory of a record that was emitted
			if err := rows.Scan(targets...); err != nil {
				return cmp.Or(rows.Err(), rdd.Permanent(err))
			}
			if !emit() {
				return nil
			}
		}
		return rows.Err()
	})
}

// ignored takes a column that no field has.
type ignored struct{}

func (ignored) Scan(any) error { return nil }

// targets returns the arguments of Scan.
func (s *source) targets(rows *sql.Rows, record reflect.Value) ([]any, error) {
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	targets := slices.Repeat([]any{ignored{}}, len(columns))
	for _, f := range s.fields {
		isFields := func(column string) bool { return keyOf(column) == keyOf(f.Name) }
		switch at := slices.IndexFunc(columns, isFields); {
		case at < 0:
			return nil, rdd.Permanent(fmt.Errorf("the field %s of %v has no column among %q: give it a `db:\"name\"` tag, or `db:\"-\"`", f.GoName, record.Type(), columns))
		case slices.ContainsFunc(columns[at+1:], isFields):
			return nil, rdd.Permanent(fmt.Errorf("the query has several columns named %q: rename the others with AS", columns[at]))
		case targets[at] != (ignored{}):
			return nil, rdd.Permanent(fmt.Errorf("several fields of %v are the column %q", record.Type(), columns[at]))
		case f.Type == reflect.TypeFor[sql.RawBytes]():
			return nil, rdd.Permanent(fmt.Errorf("the field %s of %v is an sql.RawBytes, which the next row would overwrite: use []byte", f.GoName, record.Type()))
		default:
			targets[at] = record.FieldByIndex(f.Index).Addr().Interface()
		}
	}
	return targets, nil
}
