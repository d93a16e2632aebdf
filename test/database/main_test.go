// Package database_test runs package sqldb against a real PostgreSQL.
package database_test

import (
	"database/sql"
	"flag"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/sqldb"
	"github.com/vonk/vonk/test/internal/postgres"
)

var rows = flag.Int64("rows", 40_000, "how many rows go out of the database and back")

func TestMain(m *testing.M) {
	flag.Parse()
	rdd.Init()
	m.Run()
}

// server is a running PostgreSQL, and the test's own connection to it.
type server struct {
	sqldb.Database
	pool *sql.DB
}

// The cases share one server, which takes a second to start.
func TestPostgreSQL(t *testing.T) {
	s := server{Database: sqldb.Database{Driver: "pgx", DSN: postgres.Start(t)}}
	s.pool = must(sql.Open(s.Driver, s.DSN))
	defer s.pool.Close()
	t.Run("rows go out and back exactly, with an executor killed each way", s.roundTripUnderKills)
	t.Run("every row is read once, whatever its key", s.everyRowIsReadOnce)
	t.Run("values stay values", s.valuesStayValues)
	t.Run("a partition is written whole or not at all", s.partitionsAreAtomic)
	t.Run("a mistake is named and not retried", s.mistakesAreNamed)
	t.Run("a password reaches no error or event", s.passwordStaysHidden)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s server) exec(t *testing.T, statement string, args ...any) {
	t.Helper()
	if _, err := s.pool.ExecContext(t.Context(), statement, args...); err != nil {
		t.Fatal(err)
	}
}

func (s server) wantNumber(t *testing.T, query string, want int64) {
	t.Helper()
	var got int64
	if err := s.pool.QueryRowContext(t.Context(), query).Scan(&got); err != nil || got != want {
		t.Errorf("%s: got %d, %v, want %d", query, got, err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got error %v, want one with %q", err, text)
		}
	}
}
