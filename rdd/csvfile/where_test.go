package csvfile_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
)

type onlyID struct{ ID int }

func TestWhereEqualsFilter(t *testing.T) {
	samples := formattest.Samples(seeded(1).Rand, 80)
	file, err := formattest.Write(csvfile.Writer{}, samples)
	if err != nil {
		t.Fatal(err)
	}
	path := formattest.File(t, "in.csv", file)
	typed := []format.Column{
		{Name: "ID", Kind: format.String}, {Name: "Int", Kind: format.Int}, {Name: "Uint", Kind: format.Decimal}, {Name: "Float", Kind: format.Float},
		{Name: "Text", Kind: format.String}, {Name: "Time", Kind: format.Time}, {Name: "Bytes", Kind: format.Bytes}, {Name: "Bool", Kind: format.Bool},
	}
	untyped := named("ID", "Int", "Uint", "Small", "Float", "Text", "Bool", "Time", "Bytes")
	rowID := func(r format.Row) int { id, _ := strconv.Atoi(r[0].Text); return id }
	for name, read := range map[string]func(formattest.Options) ([]int, error){
		"fields":             formattest.IDs(t, path, csvfile.Reader[formattest.Sample]{}, func(s formattest.Sample) int { return s.ID }),
		"other columns":      formattest.IDs(t, path, csvfile.Reader[onlyID]{}, func(r onlyID) int { return r.ID }),
		"typed columns":      formattest.IDs(t, path, csvfile.Reader[format.Row]{Columns: typed}, rowID),
		"columns of strings": formattest.IDs(t, path, csvfile.Reader[format.Row]{Columns: untyped}, rowID),
	} {
		t.Run(name, func(t *testing.T) { formattest.WhereEqualsFilter(t, samples, "", name == "fields", read) })
	}
}

func readWhere[T any](t *testing.T, text string, r csvfile.Reader[T], conditions ...format.Condition) ([]T, error) {
	t.Helper()
	return formattest.Read(t, formattest.File(t, "in.csv", []byte(text)), r, formattest.Options{Conditions: conditions})
}

func keeps[T any](t *testing.T, text string, r csvfile.Reader[T], column, op string, value any, want ...T) {
	t.Helper()
	got, err := readWhere(t, text, r, formattest.Where(t, column, op, value))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%s %s %v on %q: %v (-want +got)\n%s", column, op, value, text, err, diff)
	}
}

func TestConditionsHoldOnFilesAsPeopleSaveThem(t *testing.T) {
	type item struct{ Item string }
	for _, text := range sameTable {
		keeps(t, text, csvfile.Reader[sale]{}, "Unit Price", "<", 1, sales[1])
		keeps(t, text, csvfile.Reader[item]{}, "unit price", "<", 1, item{"pear, ripe"})
		keeps(t, text, csvfile.Reader[item]{}, "count", "!=", 7, item{"fig"})
		keeps(t, text, csvfile.Reader[item]{}, "day", ">", sales[0].Day, item{"pear, ripe"})
	}
}

func TestAConditionReadsItsCellWithTheReadersOptions(t *testing.T) {
	text := "id;price;day\n1;1.234,5;01/02/2024\n2;NA;02/01/2024\n3;NaN;\n"
	r := csvfile.Reader[onlyID]{Decimal: ',', Dates: csvfile.DayFirst, Nulls: []string{"NA"}}
	keeps(t, text, r, "price", ">", 1234, onlyID{1})
	keeps(t, text, r, "price", "!=", 1234.5, onlyID{3})
	keeps(t, text, r, "day", "=", time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC), onlyID{2})
	keeps(t, "id;x\n1;0.5\n2;1.234\n", csvfile.Reader[onlyID]{}, "x", ">", 1, onlyID{2})

	// Skipping does not hide a spelling that is in doubt.
	o := formattest.Options{Conditions: []format.Condition{formattest.Where(t, "day", ">", time.Time{})}, Skipped: new(int64)}
	_, err := formattest.Read(t, formattest.File(t, "in.csv", []byte(text)), csvfile.Reader[onlyID]{}, o)
	mentions(t, err, "in.csv:2", "DayFirst")
}

func TestANullMatchesNothing(t *testing.T) {
	type place struct {
		Country string
		Size    int
		Note    string `csv:",optional"`
	}
	text, r := "country,size\nNA,1\n,2\n\"\",3\nNL,\nBE,NA\n", csvfile.Reader[place]{Nulls: []string{"NA"}}
	keeps(t, text, r, "size", "!=", 2, place{"NA", 1, ""}, place{"", 3, ""})
	keeps(t, text, r, "country", "in", []string{"", "NA"}, place{"NA", 1, ""}, place{"", 3, ""})
	keeps(t, text, r, "note", "!=", "a")
	keeps(t, text, csvfile.Reader[format.Row]{Columns: named("country", "missing")}, "missing", "!=", "a")
}

func TestAConditionNeedsOneColumnAndAValueThatSuits(t *testing.T) {
	_, err := readWhere(t, clean, csvfile.Reader[sale]{}, formattest.Where(t, "prize", "=", 1))
	mentions(t, err, "in.csv:1", `no column "prize"`, `"item", "unit price", "day", "count"`)
	_, err = readWhere(t, "1\n", csvfile.Reader[onlyID]{NoHeader: true}, formattest.Where(t, "prize", "=", 1))
	mentions(t, err, `no column "prize"`, `"ID"`)
	keeps(t, "1\n2\n", csvfile.Reader[onlyID]{NoHeader: true}, "id", "=", 2, onlyID{2})

	text := "id,p,P,ab,AB\n1,1,2,0,0\n"
	keeps(t, text, csvfile.Reader[onlyID]{}, "P", "=", 2, onlyID{1})
	_, err = readWhere(t, text, csvfile.Reader[onlyID]{}, formattest.Where(t, "Ab", "=", 0))
	mentions(t, err, "columns 4 and 5")

	mentions(t, csvfile.Reader[sale]{}.CheckCondition(formattest.Where(t, "item", "=", 7)), `"item"`, "the number 7")
	mentions(t, csvfile.Reader[sale]{}.CheckCondition(formattest.Where(t, "day", "=", "2024-01-31")), `"day"`, "time")
}

func TestACellThatCannotBeComparedIsABadRecordUnlessItsRowIsExcluded(t *testing.T) {
	type record struct{ ID, Other int }
	for row, why := range map[string]string{
		"2,big,0": `the condition on column "size": "big" is not a number`, "two,2,0": `the condition on field ID: "two"`, "2,2,x": "field Other",
		"1,0": "only 2 of the 3", "1,0,0,0": "4 cells", `1,0,"a"b`: "closing quote",
		"1,big,0": "", "two,0,0": "", "1,2,x": "",
	} {
		got, err := readWhere(t, "id,size,other\n"+row, csvfile.Reader[record]{}, formattest.Where(t, "size", ">", 1), formattest.Where(t, "id", "=", 2))
		if why != "" {
			mentions(t, err, "in.csv:2", why)
		} else if got != nil || err != nil {
			t.Errorf("%s gave %v and %v", row, got, err)
		}
	}
}
