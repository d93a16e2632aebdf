package csvfile_test

import (
	"math"
	"net/netip"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
)

// writes checks the file, and that it reads back.
func writes[T any](t *testing.T, w csvfile.Writer, want string, records ...T) {
	t.Helper()
	got, err := formattest.Write(w, records)
	if err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	reads(t, string(got), readerFor[T](w), records...)
}

func readerFor[T any](w csvfile.Writer) csvfile.Reader[T] {
	return csvfile.Reader[T]{NoHeader: w.NoHeader, Columns: w.Columns, UnescapeFormulas: w.EscapeFormulas}
}

func TestValuesAreWrittenInStandardSpellings(t *testing.T) {
	writes(t, csvfile.Writer{}, "Item,unit price,Day,Count\nfig,1234.5,2024-01-31T00:00:00Z,2\n\"pear, ripe\",0.25,2024-02-13T00:00:00Z,\n", sales...)
	writes(t, csvfile.Writer{Separator: '\t', NoHeader: true}, "\"pear, ripe\"\t0.25\t2024-02-13T00:00:00Z\t\n", sales[1])
	writes[sale](t, csvfile.Writer{}, "Item,unit price,Day,Count\n")

	type numbers struct {
		A, B float64
		C    float32
	}
	writes(t, csvfile.Writer{Separator: ';'}, "A;B;C\n1.2340;-0;0.1\nInf;1e+21;NaN\n",
		numbers{1.234, math.Copysign(0, -1), 0.1}, numbers{math.Inf(1), 1e21, float32(math.NaN())})

	type others struct {
		At   time.Time
		Host *netip.Addr
		Key  []byte
	}
	writes(t, csvfile.Writer{}, "At,Host,Key\n+12000-01-02T03:04:05.000000006-00:00:30,::1,AQI=\n0001-01-01T00:00:00Z,\"\",\"\"\n0001-01-01T00:00:00Z,,\n",
		others{time.Date(12000, 1, 2, 3, 4, 5, 6, time.FixedZone("", -30)), new(netip.IPv6Loopback()), []byte{1, 2}},
		others{Host: new(netip.Addr), Key: []byte{}}, others{})

	if tsv, csv := (csvfile.Writer{Separator: '\t'}).Extension(), (csvfile.Writer{}).Extension(); tsv != ".tsv" || csv != ".csv" {
		t.Errorf("the extensions are %s and %s", tsv, csv)
	}
}

func TestEmptyRecordsAreNotBlankRows(t *testing.T) {
	type text struct{ S *string }
	writes(t, csvfile.Writer{}, "S\n\"\"\n\\N\n\"\\N\"\n", text{new("")}, text{}, text{new(`\N`)})
	type mixed struct {
		S *string
		N *int
	}
	writes(t, csvfile.Writer{}, "S,N\n,\"\"\n\"\",\n", mixed{}, mixed{S: new("")})
}

func TestTheFirstCellCannotPassForAMark(t *testing.T) {
	type text struct{ S string }
	for _, first := range []string{"\ufeffx", "\xff\xfex", "sep=:", "a;b"} {
		writes(t, csvfile.Writer{NoHeader: true}, "\""+first+"\"\n", text{first})
	}
}

func TestFormulasAreEscapedAndNumbersAreNot(t *testing.T) {
	w := csvfile.Writer{EscapeFormulas: true, Columns: named("=name")}
	writes(t, w, "'=name\n'=1+1\n'@SUM(A1)\n'-2+3\n'+cmd\n' =x\n\"'\tx\"\n''=x\n'tis\n-5.5\n\"x;=1\"\n",
		texts("=1+1"), texts("@SUM(A1)"), texts("-2+3"), texts("+cmd"), texts(" =x"), texts("\tx"), texts("'=x"), texts("'tis"), texts("-5.5"), texts("x;=1"))
}

func TestARowOfEveryKindRoundTrips(t *testing.T) {
	day := time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)
	row := format.Row{
		{}, {Kind: format.String}, {Kind: format.Bool, Bool: true}, {Kind: format.Int, Int: -7}, {Kind: format.Float, Float: 0.5},
		{Kind: format.Decimal, Text: "-12.50"}, {Kind: format.Date, Time: day}, {Kind: format.Time, Time: day},
		{Kind: format.Bytes, Text: "\xff"}, {Kind: format.JSON, Text: `["a"]`},
	}
	var w csvfile.Writer
	for _, v := range row {
		w.Columns = append(w.Columns, format.Column{Name: v.Kind.String(), Kind: v.Kind})
	}
	writes(t, w, "null,string,bool,int,float,decimal,date,time,bytes,json\n"+`,"",true,-7,0.5,-12.50,2024-01-02,2024-01-02T00:00:00Z,/w==,"[""a""]"`+"\n", row)

	_, err := formattest.Write(w, []format.Row{row[:2]})
	mentions(t, err, "2 values, for 10 Columns")
	row[3] = row[4]
	_, err = formattest.Write(w, []format.Row{row})
	mentions(t, err, `column "int"`, "kind float")
}
