// Package sqldb reads and writes databases through database/sql. It links no driver, so the
// program imports one:
//
//	import _ "github.com/jackc/pgx/v5/stdlib"
//
//	type Customer struct {
//		ID   int64
//		Name string `db:"full_name"`
//	}
//
//	var backUp = rdd.Define("back-up", func(sc *rdd.Context, dsn string) rdd.Job[struct{}] {
//		db := sqldb.Database{Driver: "pgx", DSN: dsn}
//		customers := sqldb.Read[Customer](sc, db, sqldb.Query{SQL: "SELECT * FROM customers", Column: "id"})
//		return sqldb.Write(customers, db, sqldb.Insert{Table: "backup", Suffix: "ON CONFLICT (id) DO NOTHING"})
//	})
//
// A record is a struct. Each exported field is the column with its name, in any letter case, or with
// the name in its db tag. A field with the tag "-" is left out. A field for a column that may be
// NULL is a pointer or an sql.Null.
//
// Each running task has one connection for each Read or Write in it.
package sqldb

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rdd"
)

// Database says how to connect. It may be an argument of a definition.
type Database struct {
	// Driver and DSN are the arguments of sql.Open. A password in DSN is hidden in errors, and when
	// the Database is printed.
	Driver, DSN string
	// Placeholder is "?", or else what precedes a parameter's number: "$", "@p" or ":". The default
	// suits the usual drivers of PostgreSQL, SQL Server and Oracle, and is "?" for all others.
	Placeholder string
}

// String leaves out the DSN.
func (db Database) String() string { return db.Driver + " database" }

// GoString leaves out the DSN.
func (db Database) GoString() string { return fmt.Sprintf("sqldb.Database{Driver: %q}", db.Driver) }

// check names no field's value, since a DSN may have been put in the wrong field.
func (db Database) check() error {
	switch {
	case !slices.Contains(sql.Drivers(), db.Driver):
		return fmt.Errorf("the Driver is none of those that the program has imported, which are %q", sql.Drivers())
	case !slices.Contains([]string{"", "?", "$", "@p", ":"}, db.Placeholder):
		return errors.New(`the Placeholder must be "?", "$", "@p" or ":"`)
	}
	return nil
}

var placeholders = map[string]string{
	"pgx": "$", "pgx/v4": "$", "pgx/v5": "$", "postgres": "$", "sqlserver": "@p", "azuresql": "@p", "oracle": ":", "godror": ":",
}

// parameter returns the placeholder of a statement's nth parameter, from 1.
func (db Database) parameter(n int) string {
	prefix := db.Placeholder
	if prefix == "" {
		prefix = placeholders[db.Driver]
	}
	if prefix == "" || prefix == "?" {
		return "?"
	}
	return prefix + strconv.Itoa(n)
}

// with calls use with a pool of its own, which connects only when it is used. Every error of the
// driver passes through here.
func (db Database) with(use func(*sql.DB) error) error {
	pool, err := sql.Open(db.Driver, db.DSN)
	if err != nil {
		return rdd.Permanent(hidePassword(err, db.DSN))
	}
	defer pool.Close()
	if err = use(pool); err == nil {
		return nil
	} else if wouldRepeat(err) {
		err = rdd.Permanent(err)
	}
	return hidePassword(err, db.DSN)
}

// repeatingClasses are the classes of SQLSTATE that a retry cannot cure: an unsupported feature, a
// cardinality violation, bad data, a broken constraint, a refused login, an unknown database or schema, and bad syntax or access.
var repeatingClasses = []string{"0A", "21", "22", "23", "28", "3D", "3F", "42"}

func wouldRepeat(err error) bool {
	var coded interface{ SQLState() string }
	return errors.As(err, &coded) && slices.ContainsFunc(repeatingClasses, func(class string) bool { return strings.HasPrefix(coded.SQLState(), class) })
}
