package csvfile_test

import (
	"testing"
	"time"

	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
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
		"id,\"a\tb\",c\n":               named("id", "a\tb", "c"),
		"a,\"b\"\tc\n":                  named("a,\"b\"", "c"),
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

func TestALineThatMayNotBeTheHeaderIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"1,fig,3\n2,pear,4\n":                             "NoHeader",
		"fig,3\n":                                         "NoHeader",
		"fig;2,5\npear;NA\nplum;3\n":                      "NoHeader",
		"7\n8\n":                                          "NoHeader",
		"fig,2024-01-31\npear,2024-02-01\n":               "NoHeader",
		"fig,2023\npear,2024\n":                           "NoHeader",
		"2023,fig\n17,pear\n":                             "NoHeader",
		"fig,true\npear,false\n":                          "NoHeader",
		"bo,bo@example.org\nal,al@example.org\n":          "NoHeader",
		"fig,red\npear,green\nplum,red\n":                 "NoHeader",
		"# made by a logger, v2\nday,depth\n1,2.5\n":      "comment",
		"# a, b, c\nname,town\nbo,Oslo\n":                 "comment",
		"# rate, high\n# depth, 5\nname,town\nbo,Oslo\n":  "comment",
		"Soundings, March\nday,depth\n1,2.5\n":            "title",
		"Soundings\ndepth\n2.5\n":                         "title",
		"By,me\nOn,2024-03-01\n\nday,depth\n1,2.5\n2,3\n": "title",
	} {
		_, err := read(t, text, csvfile.Header{})
		mentions(t, err, "in.csv:1", want, "HeaderLine")
	}
	for text, want := range map[string][]format.Column{
		"town,2022,2023\nOslo,5,6\n":          named("town", "2022", "2023"),
		"town,2024-01-31\nOslo,5\n":           named("town", "2024-01-31"),
		"# of figs,town\n3,Oslo\n":            named("# of figs", "town"),
		"#,town\na,Oslo\n":                    named("#", "town"),
		"# a logger\nday,depth\n1,2.5\n":      named("day", "depth"),
		"town,size\nOslo,NA\nRome,5\n":        named("town", "size"),
		"kind,size\nkind,5\n":                 named("kind", "size"),
		"town,mayor\nOslo,bo\ntown,mayor\n":   named("town", "mayor"),
		"town,code\nOslo,x\nRome,5\nBern,y\n": named("town", "code"),
	} {
		reads(t, text, csvfile.Header{}, want)
	}
	reads(t, "1,2\n3,4\n", csvfile.Header{HeaderLine: 1}, named("1", "2"))
}

func TestColumnsWithoutAHeaderAreNamedByTheirPlaces(t *testing.T) {
	reads(t, "1;fig, dried;\n2;pear;x\n", csvfile.Header{NoHeader: true}, named("_c0", "_c1", "_c2"))
	reads(t, "fig\npear\n", csvfile.Header{NoHeader: true}, named("_c0"))
	reads(t, "\n", csvfile.Header{NoHeader: true})
}

func TestAColumnThatMatchesExactlyBeatsOneInAnotherCase(t *testing.T) {
	type trade struct {
		Price string `csv:"p"`
	}
	reads(t, "p,P\n1.50,0.2\n", csvfile.Reader[trade]{}, trade{"1.50"})
	reads(t, "P,p\n0.2,1.50\n", csvfile.Reader[trade]{}, trade{"1.50"})
	reads(t, "P,p\n0.2,1.50\n", csvfile.Reader[format.Row]{Columns: named("p")}, texts("1.50"))
}

func TestATimeWithoutAZoneIsWrittenAndReadSo(t *testing.T) {
	columns := []format.Column{{Name: "at", Kind: format.Time, Zoneless: true}}
	row := format.Row{{Kind: format.Time, Time: time.Date(2024, 1, 31, 9, 30, 0, 0, time.UTC)}}
	file, err := formattest.Write(csvfile.Writer{Columns: columns}, []format.Row{row})
	if string(file) != "at\n2024-01-31T09:30:00\n" {
		t.Errorf("wrote %q: %v", file, err)
	}
	reads(t, string(file), csvfile.Reader[format.Row]{Columns: columns, Location: time.FixedZone("", 3600)}, row)
}
