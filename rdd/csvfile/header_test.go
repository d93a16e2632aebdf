package csvfile_test

import (
	"testing"

	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
)

func named(names ...string) (columns []format.Column) {
	for _, name := range names {
		columns = append(columns, format.Column{Name: name, Kind: format.String})
	}
	return columns
}

// texts makes a null of each empty string.
func texts(cells ...string) format.Row {
	row := make(format.Row, len(cells))
	for i, text := range cells {
		if text != "" {
			row[i] = format.Value{Kind: format.String, Text: text}
		}
	}
	return row
}

func TestFilesAsPeopleSaveThemGiveTheCleanRowsWithoutAStruct(t *testing.T) {
	columns := named("item", "unit price", "day", "count")
	for _, text := range sameTable {
		reads(t, text, csvfile.Header{}, columns)
		reads(t, text, csvfile.Reader[format.Row]{Columns: columns}, texts("fig", "1234.5", "2024-01-31", "2"), texts("pear, ripe", "0.25", "2024-02-13", ""))
	}
}

func TestTheHeaderIsFoundByTheShapeOfTheRows(t *testing.T) {
	for text, want := range map[string][]format.Column{
		"a;b\n1,5;2,5\n3,5;4,5\n":       named("a", "b"),
		"a,b\n1,x|y|z\n2,x|y|z\n":       named("a", "b"),
		"a, or b\tc\nx, y\tz\n":         named("a, or b", "c"),
		"id,sql\n1,\"a;\nb;\nc;\nd\"\n": named("id", "sql"),
		"note\nx;y\nz\nw\n":             named("note"),
		"ids\n1|2\n3|4\n":               named("ids"),
		",a,b\n0,x,y\n":                 named("_c0", "a", "b"),
		"a,,c\n1,2,3\n":                 named("a", "_c1", "c"),
		"a,b,\n1,2,3\n":                 named("a", "b", "_c2"),
		"a,b\n1,2,3\n4,5,6\n":           named("a", "b"),
		"a,b,c\nx,y\nz,w\n":             named("a", "b", "c"),
		"a;b;c\nx\ny\nz\n":              named("a", "b", "c"),
		"id,ID,id,id_2\n":               named("id", "ID", "id_3", "id_2"),
		"Towns\n\nname,2023\nOslo,5\n":  named("name", "2023"),
	} {
		reads(t, text, csvfile.Header{}, want)
	}
	reads(t, "\n,,\n", csvfile.Header{})
	reads(t, "a,b\nc,d\n", csvfile.Header{HeaderLine: 2}, named("c", "d"))

	for text, want := range map[string]string{
		"a,b;c\nx,y;z\n":                          "separator may be ',' or ';'",
		"a,,c\nx,y,z\n":                           "HeaderLine",
		"Towns\nname,2023\nOslo,5\n":              "HeaderLine",
		"Towns,\nname,2023\nOslo,5\n":             "HeaderLine",
		"id,,name\n1,,bo\n\n3,x,jo\n4,y,su\n":     "HeaderLine",
		"name,\r\r\nbo,li\r\r\nal,ng\r\r\n":       "HeaderLine",
		"name,\nbo,li\nal,ng\n":                   "HeaderLine",
		"Film genres\nAction|Comedy\nDrama|War\n": "HeaderLine",
		"tags\nx|y\nz|w\n":                        "HeaderLine",
		"\"a,b\n1,2\n":                            "never closed",
	} {
		_, err := read(t, text, csvfile.Header{})
		mentions(t, err, "in.csv:1", want)
	}
}

func TestLinesWithinQuotesDoNotChooseTheSeparatorOfAFileWithoutAHeader(t *testing.T) {
	reads(t, "1,\"a;\nb;\nc;\nd\"\n", csvfile.Reader[format.Row]{NoHeader: true, Columns: named("id", "sql")}, texts("1", "a;\nb;\nc;\nd"))
}

func TestRowsAreMatchedByNameAndLoseNothing(t *testing.T) {
	r := csvfile.Reader[format.Row]{Columns: named("id", "ID", "other")}
	reads(t, "Title\n\nID;id\n007;12345678901234567890\n", r, texts("12345678901234567890", "007", ""))
	_, err := read(t, "x,y\n1,2\n", r)
	mentions(t, err, `has "x", "y"`)

	text := "id,ID,\n"
	for range 200 {
		text += "1,2,\n"
	}
	_, err = read(t, text+"1,2,late\n", r)
	mentions(t, err, "in.csv:202", "3 cells")
}
