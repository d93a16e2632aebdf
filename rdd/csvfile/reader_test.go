package csvfile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
)

type sale struct {
	Item  string
	Price float64 `csv:"unit price"`
	Day   time.Time
	Count *int
}

var sales = []sale{
	{"fig", 1234.5, time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC), new(2)},
	{"pear, ripe", 0.25, time.Date(2024, 2, 13, 0, 0, 0, 0, time.UTC), nil},
}

const (
	header = "item,unit price,day,count\n"
	fig    = "fig,1234.5,2024-01-31,2\n"
	pear   = "\"pear, ripe\",0.25,2024-02-13,\n"
	clean  = header + fig + pear
)

// sameTable are ways to save the clean file that change no cell's text.
var sameTable = map[string]string{
	"clean":              clean,
	"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
	"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
	"no last line end":   strings.TrimSpace(clean),
	"byte-order mark":    "\ufeff" + clean,
	"title":              "Sales\n" + clean,
	"padded title":       "Sales,,,\n,,,\n" + clean,
	"export details":     "By,me\nOn,2024-03-01\nRows,2\nUnit,EUR\n\n" + clean,
	"group names":        "What,,When,\n" + clean,
	"blank rows":         "\n" + header + "\n" + fig + "  \n,,,\n" + pear + ",,,\n\n",
	"semicolons":         "item;unit price;day;count\nfig;1234.5;2024-01-31;2\npear, ripe;0.25;2024-02-13;\n",
	"tabs":               "Sales of 2024\nitem\tunit price\tday\tcount\nfig\t1234.5\t2024-01-31\t2\npear, ripe\t0.25\t2024-02-13\t\n",
	"sep line":           "sep=:\r\nitem:unit price:day:count\nfig:1234.5:2024-01-31:2\npear, ripe:0.25:2024-02-13:\n",
	"spaces":             "item , unit price, day, count \n fig , 1234.5, 2024-01-31, 2\n \"pear, ripe\" , 0.25, 2024-02-13, \n",
	"an empty column":    strings.ReplaceAll(clean, "\n", ",\n"),
	"rows end in commas": header + strings.ReplaceAll(fig+pear, "\n", ",\n"),
	"all in quotes":      `"item","unit price","day","count"` + "\n" + `"fig","1234.5","2024-01-31","2"` + "\n" + `"","","",""` + "\n" + `"pear, ripe","0.25","2024-02-13",""`,
}

// read checks on the way that dividing the file changes nothing.
func read[T any](t *testing.T, text string, r format.Reader[T]) ([]T, error) {
	t.Helper()
	path := formattest.File(t, "in.csv", []byte(text))
	whole, err := formattest.Read(t, path, r, formattest.Options{})
	divided, dividedErr := formattest.Read(t, path, r, formattest.Options{SplitSize: int64(7 + len(text)/20)})
	if fmt.Sprint(err) != fmt.Sprint(dividedErr) || !cmp.Equal(whole, divided, exactly...) {
		t.Fatalf("%q gives %v, %v whole and %v, %v divided", text, whole, err, divided, dividedErr)
	}
	return whole, err
}

func reads[T any](t *testing.T, text string, r format.Reader[T], want ...T) {
	t.Helper()
	got, err := read(t, text, r)
	if diff := cmp.Diff(want, got, exactly...); err != nil || diff != "" {
		t.Errorf("%q: %v (-want +got)\n%s", text, err, diff)
	}
}

func mentions(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got the error %v, want one with %q", err, text)
		}
	}
}

func TestFilesAsPeopleSaveThemGiveTheCleanRecords(t *testing.T) {
	for _, text := range sameTable {
		reads(t, text, csvfile.Reader[sale]{}, sales...)
	}
	for _, text := range []string{
		"\"Sales of 2024\n" + clean,
		"COUNT,\" Day\",\"other\ncolumn\",Unit Price,Item\n2.0,31 Jan 2024,x,\"1,234.50\",fig\n,2/13/2024,y,2.5e-1,\"pear, ripe\"\n",
	} {
		reads(t, text, csvfile.Reader[sale]{}, sales...)
	}
	for _, text := range []string{"", "\r\n \n,,\n", header, "sep=;\n"} {
		reads(t, text, csvfile.Reader[sale]{})
	}
}

func TestOptionsSettleWhatAFileLeavesOpen(t *testing.T) {
	type reader = csvfile.Reader[sale]
	reads(t, "item;unit price;day;count\nfig;1.234,5;31.01.2024;2\npear, ripe;0,25;13.02.2024;\n", reader{Decimal: ',', Dates: csvfile.DayFirst}, sales...)
	reads(t, header+"fig,1234.5,1/31/24,2\n\"pear, ripe\",0.25,2/13/24,NA\n", reader{TimeLayouts: []string{"1/2/06"}, Nulls: []string{"NA"}}, sales...)
	reads(t, fig+pear, reader{NoHeader: true}, sales...)
	reads(t, strings.ReplaceAll(fig, ",", "\t"), reader{NoHeader: true}, sales[0])
	reads(t, header+fig+clean, reader{HeaderLine: 3}, sales...)

	type pair struct{ A, B string }
	reads(t, "a,b\n\"say \\\"hi\\\"\n\",\"c:\\\\ \\d\"\n", csvfile.Reader[pair]{Quoting: csvfile.BackslashQuotes}, pair{"say \"hi\"\n", `c:\ \d`})
	reads(t, "a\tb\n\"Weird\" Al\t\"\nx\ty\n", csvfile.Reader[pair]{Quoting: csvfile.NoQuotes}, pair{`"Weird" Al`, `"`}, pair{"x", "y"})
	reads(t, "a, b\n x,5\" pipe \n", csvfile.Reader[pair]{KeepSpaces: true}, pair{" x", `5" pipe `})
	reads(t, "a,b\nNA,\n", csvfile.Reader[pair]{Nulls: []string{"NA"}}, pair{"NA", ""})

	type lenient struct {
		A int
		B int `csv:",optional"`
		C int `csv:",optional"`
	}
	reads(t, "a,c\n1,\n2,3\n", csvfile.Reader[lenient]{}, lenient{A: 1}, lenient{A: 2, C: 3})
}

func TestABadRecordIsNamedOrSkippedAndCounted(t *testing.T) {
	for row, want := range map[string][]string{
		"kiwi,cheap,2024-01-31,1":   {`field Price (column "unit price"): "cheap" is not a number`},
		"kiwi,,2024-01-31,1":        {"field Price", "is empty", "pointer"},
		"kiwi,1,2024-02-30,1":       {"field Day", "calendar"},
		"kiwi,1,2024-01-31,NA":      {"field Count", "Nulls"},
		"kiwi,1,2024-01-31":         {"only 3 of the 4 columns"},
		"kiwi,1,2024-01-31,1,":      {"5 cells", "needs quotes"},
		`"ki"wi,1,2024-01-31,1`:     {"after its closing quote", "NoQuotes"},
		`"k\"iwi\"",1,2024-01-31,1`: {"BackslashQuotes"},
		"\"ki\nwi\",x,2024-01-31,1": {"field Price"},
	} {
		text := header + fig + row + "\n" + pear
		_, err := read(t, text, csvfile.Reader[sale]{})
		mentions(t, err, append(want, "in.csv:3")...)

		var skipped int64
		got, err := formattest.Read(t, formattest.File(t, "in.csv", []byte(text)), csvfile.Reader[sale]{}, formattest.Options{SplitSize: 9, Skipped: &skipped})
		if err != nil || skipped != 1 || !cmp.Equal(got, sales) {
			t.Errorf("%q: got %v, %v and %d skipped", row, got, err, skipped)
		}
	}
}

func TestWhatWouldLoseGoodRecordsIsNeverSkipped(t *testing.T) {
	for text, want := range map[string][]string{
		header + "fig,1,01/02/2024,1\n":                       {"in.csv:2", "field Day", `"01/02/2024"`, "DayFirst"},
		header + "fig,\"1,234\",2024-01-31,1\n":               {"in.csv:2", "field Price", "Decimal"},
		"item;unit price;day;count\nfig;0,5;2024-01-31;1\n":   {"in.csv:2", "decimal commas", "Decimal"},
		"item;unit price;day;count\nfig;1.234;2024-01-31;1\n": {"in.csv:2", "thousands", "Decimal"},
		header + "\"" + fig + fig:                             {"in.csv:2", "never closed"},
		header + "\"" + fig + pear:                            {"in.csv:2", "after its closing quote"},
		header + "\"" + strings.Repeat(fig, 50):               {"in.csv:2", "quote is not closed within files.maxLineBytes"},
		header + strings.Repeat("x", 1001):                    {"in.csv:2", "over files.maxLineBytes"},
		"Sales\nitem,price,day,count\n" + fig:                 {"in.csv:2", `lacks "unit price"`, `has "item", "price"`},
		fig + pear:                                            {"in.csv:1", `has "fig"`, "NoHeader"},
		"Item,ITEM,unit price,day,count,Item\n":               {"in.csv:1", "columns 1 and 6 could both be field Item"},
		"i\x00t\x00e\x00m\x00,\x00":                           {"rdd.Encoding"},
		strings.Repeat("notes\n", 100) + clean:                {"first 100 lines", "HeaderLine"},
	} {
		for _, size := range []int64{0, 50} {
			o := formattest.Options{SplitSize: size, MaxRecordBytes: 1000, Skipped: new(int64)}
			_, err := formattest.Read(t, formattest.File(t, "in.csv", []byte(text)), csvfile.Reader[sale]{}, o)
			mentions(t, err, want...)
		}
	}
}

func TestAPointAmongSemicolonsIsDecimalIfAnotherNumberShowsIt(t *testing.T) {
	type point struct{ X, Y float64 }
	reads(t, "x;y\n1.234;1\n2;0.5\n", csvfile.Reader[point]{}, point{1.234, 1}, point{2, 0.5})
}

func TestAnUnclosedQuoteIsRefusedWithoutReadingOn(t *testing.T) {
	var bytesRead int64
	path := formattest.File(t, "in.csv", []byte(header+"\""+strings.Repeat(fig, 200_000)))
	_, err := formattest.Read(t, path, csvfile.Reader[sale]{}, formattest.Options{MaxRecordBytes: 100_000, BytesRead: &bytesRead})
	if mentions(t, err, "quote is not closed"); bytesRead > 1<<20 {
		t.Errorf("read %d bytes", bytesRead)
	}
}

func TestBadTypesAndOptionsAreRefusedFirst(t *testing.T) {
	type nested struct{ Tags []string }
	for want, r := range map[string]interface{ Check() error }{
		"not a struct":             csvfile.Reader[string]{},
		"field Tags is a []string": csvfile.Reader[nested]{},
		"need the option Columns":  csvfile.Reader[format.Row]{},
		"is for format.Row":        csvfile.Reader[sale]{Columns: named("a")},
		"given twice":              csvfile.Reader[format.Row]{Columns: named("a", "a")},
		"Separator":                csvfile.Header{Separator: '"'},
		"Decimal":                  csvfile.Reader[sale]{Decimal: ';'},
		"NoHeader":                 csvfile.Reader[sale]{NoHeader: true, HeaderLine: 2},
	} {
		mentions(t, r.Check(), want)
	}
	_, err := formattest.Write(csvfile.Writer{}, []nested{})
	mentions(t, err, "field Tags", "MarshalText")
}
