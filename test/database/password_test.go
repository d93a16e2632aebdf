package database_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/rddtest"
	"github.com/vonk/vonk/rdd/sqldb"
	"github.com/vonk/vonk/test/internal/postgres"
)

type probing struct {
	DB     sqldb.Database
	Column string
}

var probe = rdd.Define("probe", func(sc *rdd.Context, p probing) rdd.RDD[numbered] {
	return sqldb.Read[numbered](sc, p.DB, sqldb.Query{SQL: "SELECT 1 AS n", Column: p.Column})
})

func (s server) passwordStaysHidden(t *testing.T) {
	events := t.TempDir()
	sc := rddtest.Cluster(t, rdd.Set("eventLog.dir", events), rdd.Set("executorEnv.DATABASE_URL", s.DSN))
	must(probe(sc, probing{s.Database, "n"}).Count(t.Context()))
	shown := fmt.Sprintf("%v %+v %#v", s.Database, probing{DB: s.Database}, &s.Database)
	for _, dsn := range []string{
		strings.Replace(s.DSN, "4711", "4711-wrong", 1),
		"postgres://vonk:" + postgres.Password + "%zz@127.0.0.1:1/postgres",
		"postgres://vonk:sesame/4711@127.0.0.1:1/postgres",
		"host=127.0.0.1 port=none password=open sesame",
		"host=127.0.0.1 port=none password = 'open sesame",
	} {
		for _, column := range []string{"", "n"} { // a task connects first, and then the driver
			err := errorOf(probe(sc, probing{sqldb.Database{Driver: "pgx", DSN: dsn}, column}).Count(t.Context()))
			wantError(t, err, "sqldb.Read at")
			shown += fmt.Sprintln(err)
		}
	}
	must(0, sc.Stop())
	log := string(must(os.ReadFile(must(filepath.Glob(filepath.Join(events, "*")))[0])))
	if !strings.Contains(log, "password authentication failed") {
		t.Errorf("the event log lacks the errors:\n%s", log)
	}
	for line := range strings.Lines(shown + log) {
		if strings.Contains(line, "sesame") {
			t.Errorf("the password is in: %s", line)
		}
	}
}
