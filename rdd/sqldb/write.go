package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"iter"
	"reflect"
	"strings"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/extension"
	"github.com/vonk/vonk/rdd/internal/fields"
)

// Insert describes the statement INSERT INTO Table (columns) VALUES (row), (row), ... Suffix.
type Insert struct {
	// Table is the name of a table that exists, as SQL would write it.
	Table string
	// Suffix makes the statement an upsert, such as "ON CONFLICT (id) DO UPDATE SET name = excluded.name".
	Suffix string
	// BatchSize is the number of rows in a statement. By default a statement has at most 1,000 rows
	// and 2,000 values, which is within the limits of the usual databases.
	BatchSize int
}

const (
	defaultRows, defaultValues = 1000, 2000
	// maxValues is the most parameters that PostgreSQL and MySQL take.
	maxValues = 65535
)

// Write inserts the records in batches, with one transaction for each partition. A partition
// is written whole or not at all, but a job that fails keeps the partitions that it has
// committed. A partition is written again if its executor dies just after the commit, or if its input is
// rolled back. So give the table a unique key, and make the statement an upsert.
func Write[T any](r rdd.RDD[T], db Database, insert Insert) rdd.Job[struct{}] {
	s, err := newSink(db, insert, reflect.TypeFor[T]())
	job := rdd.ForeachPartition(r, func(tc *rdd.TaskContext, records iter.Seq[T]) error {
		record := new(T)
		return s.write(tc, reflect.ValueOf(record).Elem(), func(add func() bool) {
			records(func(next T) bool {
				*record = next
				return add()
			})
		})
	})
	extension.Name(&job, "sqldb.Write").Check(err)
	return job
}

// sink is Write without the record type.
type sink struct {
	db Database
	Insert
	fields []fields.Field
	// byAddress says, for each field, that only a pointer to it is a driver.Valuer.
	byAddress []bool
}

func newSink(db Database, insert Insert, record reflect.Type) (_ *sink, err error) {
	s := &sink{db: db, Insert: insert}
	if s.fields, err = columnsOf(record); err != nil {
		return s, err
	}
	valuer := reflect.TypeFor[driver.Valuer]()
	for _, f := range s.fields {
		err = cmp.Or(err, checkName("the column of the field "+f.GoName, f.Name, columnName))
		s.byAddress = append(s.byAddress, !f.Type.Implements(valuer) && reflect.PointerTo(f.Type).Implements(valuer))
	}
	s.BatchSize = cmp.Or(s.BatchSize, max(min(defaultRows, defaultValues/len(s.fields)), 1))
	if most := maxValues / len(s.fields); s.BatchSize < 0 || s.BatchSize > most {
		return s, fmt.Errorf("with %d columns, the BatchSize must be from 1 to %d, not %d", len(s.fields), most, s.BatchSize)
	}
	return s, cmp.Or(err, checkName("the Table", s.Table, tableName), db.check())
}

func (s *sink) statement(rows int) string {
	names, tuples := make([]string, len(s.fields)), make([]string, rows)
	for i, f := range s.fields {
		names[i] = f.Name
	}
	parameters := make([]string, len(names))
	for row := range tuples {
		for i := range parameters {
			parameters[i] = s.db.parameter(row*len(names) + i + 1)
		}
		tuples[row] = "(" + strings.Join(parameters, ", ") + ")"
	}
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES %s %s", s.Table, strings.Join(names, ", "), strings.Join(tuples, ", "), s.Suffix)
}

// write writes a partition. Each sets record to each record in turn, and calls add.
func (s *sink) write(ctx context.Context, record reflect.Value, each func(add func() bool)) error {
	return s.db.with(func(pool *sql.DB) (err error) {
		w := &transaction{sink: s, pool: pool}
		defer w.rollBack() // also when the failure of an earlier step unwinds the task
		each(func() bool {
			err = w.add(ctx, record)
			return err == nil
		})
		if err != nil {
			return err
		}
		return w.commit(ctx)
	})
}

// transaction begins with its first batch, so an empty partition needs no connection.
type transaction struct {
	*sink
	pool *sql.DB
	tx   *sql.Tx
	// prepared is the statement of the latest batch, and values has those of the next.
	prepared *sql.Stmt
	values   []any
}

func (w *transaction) add(ctx context.Context, record reflect.Value) error {
	for i, f := range w.fields {
		value := record.FieldByIndex(f.Index)
		if w.byAddress[i] {
			copied := reflect.New(f.Type)
			copied.Elem().Set(value)
			value = copied
		}
		w.values = append(w.values, value.Interface())
	}
	if len(w.values) < w.BatchSize*len(w.fields) {
		return nil
	}
	return w.flush(ctx)
}

func (w *transaction) flush(ctx context.Context) (err error) {
	rows := len(w.values) / len(w.fields)
	if rows == 0 {
		return nil
	}
	if w.tx == nil {
		if w.tx, err = w.pool.BeginTx(ctx, nil); err != nil {
			return err
		}
	}
	if w.prepared == nil || rows < w.BatchSize { // only the last batch is not full
		if w.prepared, err = w.tx.PrepareContext(ctx, w.statement(rows)); err != nil {
			return err
		}
	}
	_, err = w.prepared.ExecContext(ctx, w.values...)
	w.values = w.values[:0]
	return err
}

func (w *transaction) commit(ctx context.Context) error {
	if err := w.flush(ctx); err != nil || w.tx == nil {
		return err
	}
	return w.tx.Commit()
}

func (w *transaction) rollBack() {
	if w.tx != nil {
		_ = w.tx.Rollback() // fails after a commit, or on a lost connection, which rolls back too
	}
}
