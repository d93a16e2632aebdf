package sqldb

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/vonk/vonk/rdd/internal/fields"
)

// identifier is a name as SQL writes it: plain, or in double quotes, backticks or brackets.
const identifier = `(?:[\pL_][\pL\pN_$]*|"[^"\\]+"|` + "`[^`\\\\]+`" + `|\[[\pL\pN_ ]+\])`

var (
	columnName = regexp.MustCompile(`^` + identifier + `$`)
	tableName  = regexp.MustCompile(`^` + identifier + `(?:\.` + identifier + `)*$`)
)

// checkName guards the names that become a part of a statement, since no database can bind a name.
func checkName(what, name string, pattern *regexp.Regexp) error {
	if !pattern.MatchString(name) {
		return fmt.Errorf("%s is %q, which is not a name in SQL: put a name with spaces or signs in the database's quotes", what, name)
	}
	return nil
}

// columnsOf returns the fields of a record type.
func columnsOf(record reflect.Type) ([]fields.Field, error) { return fields.Of(record, "db") }

// keyOf returns the same text for a field's name, which may be quoted, and its column in a result.
func keyOf(name string) string { return fields.Key(strings.Trim(name, "\"`[]")) }
