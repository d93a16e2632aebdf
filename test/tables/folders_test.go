package tables

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/jsonfile"
	"github.com/vonk/vonk/rdd/parquetfile"
	"github.com/vonk/vonk/rdd/rddtest"
)

// stored is what the files hold of a sale. The rest is in their paths.
type stored struct {
	ID   int
	Item string
}

type sale struct {
	ID      int
	Day     time.Time
	Item    string
	Country *string
	Hour    uint8
}

func january(day int) time.Time { return time.Date(2024, 1, day, 0, 0, 0, 0, time.UTC) }

var sales = []sale{
	{1, january(30), "fig", new("NL"), 9}, {2, january(30), "pear", new("NL"), 9}, {3, january(30), "plum", nil, 10},
	{4, january(31), "lime", new(""), 23}, {5, january(31), "kiwi", new("a/b=%"), 0},
}

func salesTable(t *testing.T, kind string) string {
	return folderOf(t, map[string]string{
		"day=2024-01-30/country=NL/hour=09/a":                         fileOf(t, kind, stored{1, "fig"}, stored{2, "pear"}),
		"day=2024-01-30/country=__HIVE_DEFAULT_PARTITION__/hour=10/a": fileOf(t, kind, stored{3, "plum"}),
		"day=2024-01-31/country=/hour=23/a":                           fileOf(t, kind, stored{4, "lime"}),
		"day=2024-01-31/country=a%2Fb%3D%25/hour=0/more/a":            fileOf(t, kind, stored{5, "kiwi"}),
	})
}

func readSales(t *testing.T, kind, path string, opts ...rdd.ReadOption) ([]sale, error) {
	return rdd.ReadFiles(rddtest.Local(t), path, readerOf[sale](kind), opts...).Collect(t.Context())
}

func TestFoldersGiveTypedColumns(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, kind string) {
		table := salesTable(t, kind)
		got, err := readSales(t, kind, table, rdd.MinPartitions(50))
		equal(t, got, err, sales)
		if got[0].Country == got[1].Country {
			t.Error("two records share a pointer")
		}
		got, err = readSales(t, kind, table+"/day=2024-01-31")
		equal(t, got, err, sales[3:])
		got, err = readSales(t, kind, table+"/*/country=NL")
		equal(t, got, err, sales[:2])
	})
}

func TestWhereOnFoldersKeepsWhatFilterDoesAndListsNoOther(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, kind string) {
		table := salesTable(t, kind)
		for _, c := range []struct {
			column, op string
			value      any
			want       []sale
		}{
			{"day", ">", january(30), sales[3:]}, {"DAY", "=", january(1), []sale{}}, {"hour", "<", 10, []sale{sales[0], sales[1], sales[4]}},
			{"hour", "in", []float64{9.5, 10}, sales[2:3]}, {"country", "!=", "NL", sales[3:]}, {"country", "=", "a/b=%", sales[4:]},
		} {
			got, err := readSales(t, kind, table, rdd.Where(c.column, c.op, c.value))
			equal(t, got, err, c.want)
		}
		// A listing of the folder would fail on this link to nothing.
		must(t, os.Symlink("nowhere", filepath.Join(table, "day=2024-01-31", "link")))
		_, err := readSales(t, kind, table)
		fails(t, err, "link")
		got, err := readSales(t, kind, table, rdd.Where("day", "=", january(30)), rdd.Where("item", "!=", "pear"))
		equal(t, got, err, []sale{sales[0], sales[2]})
	})
}

func TestAFolderThatDoesNotSuitItsFieldOrConditionIsNamed(t *testing.T) {
	type numbered struct{ ID, Country int }
	inEveryFormat(t, func(t *testing.T, kind string) {
		table, sc := salesTable(t, kind), rddtest.Local(t)
		_, err := rdd.ReadFiles(sc, table+"/*/country=NL", readerOf[numbered](kind), rdd.Quarantine(t.TempDir())).Count(t.Context())
		fails(t, err, `the path has country="NL", which does not fit int`)
		_, err = rdd.ReadFiles(sc, table, readerOf[stored](kind), rdd.Where("country", ">", 5)).Count(t.Context())
		fails(t, err, `column "country" needs a value of kind int`, `country="NL"`)
		_, err = readSales(t, kind, table, rdd.Where("hour", "<", "9"))
		fails(t, err, `"hour"`, `the string "9"`)
		_, err = readSales(t, kind, table, rdd.Where("dya", "=", 1))
		fails(t, err, `"dya"`, "Item")
		_, err = readSales(t, kind, table, rdd.Where("day", "~", 1))
		fails(t, err, "folders_test.go", `the operator "~"`)
		_, err = readSales(t, kind, folderOf(t, map[string]string{"day=2024-01-30/day=2024-01-31/country=NL/hour=1/a": fileOf(t, kind, stored{})}))
		fails(t, err, "two values")
	})
}

func TestAFilesOwnColumnCountsUnlessWhereWouldThenLoseRows(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, kind string) {
		table, sc := folderOf(t, map[string]string{"id=1/a": fileOf(t, kind, stored{1, "fig"}), "id=2/a": fileOf(t, kind, stored{0, "pear"})}), rddtest.Local(t)
		got, err := rdd.ReadFiles(sc, table, readerOf[stored](kind)).Collect(t.Context())
		equal(t, got, err, []stored{{1, "fig"}, {0, "pear"}})
		got, err = rdd.ReadFiles(sc, table, readerOf[stored](kind), rdd.Where("id", "=", 1)).Collect(t.Context())
		equal(t, got, err, []stored{{1, "fig"}})
		_, err = rdd.ReadFiles(sc, table, readerOf[stored](kind), rdd.Where("id", "=", 2)).Collect(t.Context())
		fails(t, err, `the path has id="2", and a record has another value`)
	})
}

func TestRowsGetTheFoldersColumnsWithTheKindThatHoldsThemAll(t *testing.T) {
	finders := map[string]format.Reader[[]format.Column]{"csv": csvfile.Header{}, "jsonl": jsonfile.Keys{}, "parquet": parquetfile.Schema{}}
	inEveryFormat(t, func(t *testing.T, kind string) {
		file, sc := fileOf(t, kind, stored{1, "fig"}), rddtest.Local(t)
		table := folderOf(t, map[string]string{"run=1/day=2024-01-30/n=-5/zip=007/a": file, "run=1/day=2024-01-31/n=__HIVE_DEFAULT_PARTITION__/zip=12/a": file}) + "/run=1"
		found, err := rdd.ReadFiles(sc, table, finders[kind]).Collect(t.Context())
		columns := format.Union(found...)
		equal(t, columns[2:], err, []format.Column{{Name: "day", Kind: format.Date}, {Name: "n", Kind: format.Int}, {Name: "zip", Kind: format.String}})
		rows, err := rdd.ReadFiles(sc, table, map[string]format.Reader[format.Row]{
			"csv": csvfile.Reader[format.Row]{Columns: columns}, "jsonl": jsonfile.Reader[format.Row]{Columns: columns}, "parquet": parquetfile.Reader[format.Row]{Columns: columns},
		}[kind]).Collect(t.Context())
		must(t, err)
		equal(t, []format.Row{rows[0][2:], rows[1][2:]}, nil, []format.Row{
			{{Kind: format.Date, Time: january(30)}, {Kind: format.Int, Int: -5}, {Kind: format.String, Text: "007"}},
			{{Kind: format.Date, Time: january(31)}, {}, {Kind: format.String, Text: "12"}},
		})
	})
}

func TestCSVWithoutAHeaderMayLeaveOutTheFoldersColumns(t *testing.T) {
	type record struct {
		Region string
		ID     int
		Item   string
	}
	table := folderOf(t, map[string]string{"region=north/a": "1,fig\n2,pear\n", "region=south/a": "south,3,plum\n"})
	got, err := rdd.ReadFiles(rddtest.Local(t), table, csvfile.Reader[record]{NoHeader: true}).Collect(t.Context())
	equal(t, got, err, []record{{"north", 1, "fig"}, {"north", 2, "pear"}, {"south", 3, "plum"}})
}

func TestAFolderStandsInForARequiredKeyOfJSON(t *testing.T) {
	type Place struct {
		Region string `json:"region,required"` //nolint:staticcheck // the option is Vonk's own
	}
	type record struct {
		ID int
		Place
	}
	table := folderOf(t, map[string]string{"region=north/a": `{"ID":1}` + "\n" + `{"ID":2,"region":"far north"}`})
	got, err := rdd.ReadFiles(rddtest.Local(t), table, jsonfile.Reader[*record]{}).Collect(t.Context())
	equal(t, got, err, []*record{{1, Place{"north"}}, {2, Place{"far north"}}})
}

type selfDecoding struct {
	ID     int
	Region string
}

func (s *selfDecoding) UnmarshalJSON(text []byte) error {
	type plain selfDecoding
	return json.Unmarshal(text, (*plain)(s))
}

func TestAStructWithItsOwnUnmarshalJSONGetsTheFoldersColumns(t *testing.T) {
	table := folderOf(t, map[string]string{"region=north/a": `{"ID":1}` + "\n" + `{"ID":2,"region":"far north"}` + "\nnull"})
	got, err := rdd.ReadFiles(rddtest.Local(t), table, jsonfile.Reader[*selfDecoding]{}).Collect(t.Context())
	equal(t, got, err, []*selfDecoding{{1, "north"}, {2, "far north"}, nil})
}

func TestWhereChoosesFoldersOfPlainText(t *testing.T) {
	table, sc := folderOf(t, map[string]string{"day=1/a": "fig", "day=2/a": "pear"}), rddtest.Local(t)
	got, err := rdd.TextFile(sc, table, rdd.Where("day", "=", 2)).Collect(t.Context())
	equal(t, got, err, []string{"pear"})
	_, err = rdd.TextFile(sc, table, rdd.Where("fruit", "=", "fig")).Collect(t.Context())
	fails(t, err, `no column "fruit"`, "use Filter")
}

func TestARecordCanCarryTheNameOfItsFile(t *testing.T) {
	type traced struct {
		ID     int
		Source string
	}
	inEveryFormat(t, func(t *testing.T, kind string) {
		table := folderOf(t, map[string]string{"a": fileOf(t, kind, stored{ID: 1}), "b": fileOf(t, kind, stored{ID: 2})})
		got, err := rdd.ReadFiles(rddtest.Local(t), table, readerOf[traced](kind), rdd.FileNameColumn("source")).Collect(t.Context())
		equal(t, got, err, []traced{{1, filepath.Join(table, "a")}, {2, filepath.Join(table, "b")}})
	})
}
