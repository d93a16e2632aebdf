package jsonfile_test

import (
	"encoding/json"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
	"github.com/vonk/vonk/rdd/jsonfile"
)

type onlyID struct{ ID int }

func TestWhereEqualsFilter(t *testing.T) {
	samples := formattest.Samples(rand.New(rand.NewPCG(1, 2)), 80)
	file, err := formattest.Write(jsonfile.Writer{}, samples)
	if err != nil {
		t.Fatal(err)
	}
	// Some nulls become missing keys.
	file = regexp.MustCompile(`,"(Int|Text|Time)":null`).ReplaceAll(file, nil)
	flat := formattest.File(t, "flat.jsonl", file)
	nested := formattest.File(t, "nested.jsonl", regexp.MustCompile(`(?m)^(\{"ID":\d+).*$`).ReplaceAll(file, []byte(`$1, "in" : $0 }`)))
	type outer struct {
		ID int
		In *formattest.Sample
	}
	columns := []format.Column{
		{Name: "ID", Kind: format.Int}, {Name: "Int", Kind: format.Int}, {Name: "Uint", Kind: format.Decimal}, {Name: "Float", Kind: format.Float},
		{Name: "Text", Kind: format.String}, {Name: "Time", Kind: format.Time}, {Name: "Bytes", Kind: format.Bytes}, {Name: "Bool", Kind: format.JSON},
	}
	rowID := func(r format.Row) int { return int(r[0].Int) }
	for name, way := range map[string]struct {
		prefix string
		single bool
		read   func(formattest.Options) ([]int, error)
	}{
		"fields":           {"", true, formattest.IDs(t, flat, jsonfile.Reader[formattest.Sample]{}, func(s formattest.Sample) int { return s.ID })},
		"other keys":       {"", false, formattest.IDs(t, flat, jsonfile.Reader[onlyID]{}, func(r onlyID) int { return r.ID })},
		"nested fields":    {"in.", true, formattest.IDs(t, nested, jsonfile.Reader[outer]{}, func(r outer) int { return r.ID })},
		"nested keys":      {"IN.", false, formattest.IDs(t, nested, jsonfile.Reader[onlyID]{}, func(r onlyID) int { return r.ID })},
		"columns":          {"", false, formattest.IDs(t, flat, jsonfile.Reader[format.Row]{Columns: columns}, rowID)},
		"nested, for rows": {"in.", false, formattest.IDs(t, nested, jsonfile.Reader[format.Row]{Columns: columns[:1]}, rowID)},
	} {
		t.Run(name, func(t *testing.T) { formattest.WhereEqualsFilter(t, samples, way.prefix, way.single, way.read) })
	}
}

// kept counts the records that meet a condition.
func kept[T any](t *testing.T, text, column, op string, value any) (int, error) {
	t.Helper()
	records, err := read(t, text, jsonfile.Reader[T]{}, formattest.Options{Conditions: []format.Condition{formattest.Where(t, column, op, value)}})
	return len(records), err
}

func keeps[T any](t *testing.T, want int, text, column, op string, value any) {
	t.Helper()
	if got, err := kept[T](t, text, column, op, value); got != want || err != nil {
		t.Errorf("%s %s %v on %s: got %d records and %v, want %d", column, op, value, text, got, err, want)
	}
}

func TestAConditionFindsItsKeyAsAFieldDoes(t *testing.T) {
	type record struct {
		A struct{ B, C int }
		N int `json:"n"`
	}
	for _, line := range []string{`{"n":1,"N":2}`, `{"N":2,"n":1}`, `{"N":1}`, `{"n":2,"n":1}`, `{"x":{"n":2},"\u006e":1}`} {
		keeps[record](t, 1, line, "n", "=", 1)
		keeps[onlyID](t, 1, line, "n", "=", 1)
	}
	keeps[record](t, 1, `{"a":{"b":1},"a":{"c":2}}`, "a.b", "=", 1)
	keeps[record](t, 1, `{"a.b":2,"a":{"b":1}}`, "a.b", "=", 1)
	keeps[record](t, 0, `{"a":{"c":1}}`+"\n"+`{"a":null}`, "a.b", "=", 0)
	for _, line := range []string{`{"a":{"b":{"c":2}},"a.b.c":1}`, `{"a.b":{"c":1},"a":{"b.c":2}}`, `{"a.b":{},"a":{"b.c":1}}`} {
		keeps[onlyID](t, 1, line, "a.b.c", "=", 1)
	}
	keeps[onlyID](t, 0, `{"a":"b"}`+"\n"+`{"a":[{"b":1}]}`, "a.b", "!=", 7)
	keeps[any](t, 1, `{"a":1}`+"\n[1]\n7", "a", "=", 1)
}

// priority is spelled as a word.
type priority int

func (p *priority) UnmarshalText(text []byte) error {
	*p = priority(strings.Index("low mid high", string(text)))
	return nil
}

func TestAFieldIsReadAsItsTypeAndAnotherKeyExactly(t *testing.T) {
	type record struct {
		Single   float32
		Quoted   int64 `json:",string"`
		Priority priority
		Address  netip.Addr
		Any      any
		Number   json.Number
	}
	line := `{"single":0.1,"quoted":"12","priority":"high","address":"10.0.0.1","any":9007199254740993,"number":1e2}`
	for column, value := range map[string]any{"single": 0.1, "quoted": 12, "priority": priority(8), "address": "10.0.0.1", "any": 9007199254740993, "number": 100} {
		keeps[record](t, 1, line, column, "=", value)
		keeps[record](t, 0, line, column, "!=", value)
	}
	keeps[onlyID](t, 0, `{"n":9007199254740993}`, "n", "=", float64(1<<53))
	keeps[onlyID](t, 1, `{"n":9.007199254740993e15}`+"\n"+`{"n":9007199254740993.5}`, "n", "=", 9007199254740993)
	keeps[onlyID](t, 3, `{"n":1e999999999999999999999}`+"\n"+`{"n":1e-999}`+"\n"+`{"n":0.5}`+"\n"+`{"n":-0.0e5}`, "n", ">", 0)
	keeps[onlyID](t, 1, `{"day":"2024-01-31"}`, "day", "=", time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC))
}

func TestAValueThatDoesNotSuitIsRefusedBeforeReading(t *testing.T) {
	fails(t, jsonfile.Reader[click]{}.CheckCondition(formattest.Where(t, "user_id", "=", "7")), `"user_id"`, "int", `"7"`)
	fails(t, jsonfile.Reader[click]{}.CheckCondition(formattest.Where(t, "tags", "=", "a")), "[]string")
	fails(t, jsonfile.Reader[[]int]{}.CheckCondition(formattest.Where(t, "a", "=", 1)), "objects")
}

// A Row's column may be a folder's, so only the reading of a file can refuse the value.
func TestAValueThatDoesNotSuitAColumnIsNotSkippedAsABadRecord(t *testing.T) {
	rows := jsonfile.Reader[format.Row]{Columns: []format.Column{{Name: "a", Kind: format.String}}}
	_, err := read(t, `{"a":"1"}`, rows, formattest.Options{Conditions: []format.Condition{formattest.Where(t, "A", "=", 1)}, Skipped: new(int64)})
	fails(t, err, "string", "the number 1")
}

func TestACellThatCannotBeComparedIsABadRecordUnlessItsRowIsExcluded(t *testing.T) {
	conditions := []format.Condition{formattest.Where(t, "size", ">", 1), formattest.Where(t, "user_id", "=", 2)}
	for line, why := range map[string]string{
		`{"user_id":2,"size":"big"}`:     `column "size" needs a number, and the value is "big"`,
		`{"user_id":"2","size":2}`:       `field "user_id": the JSON string does not fit int64`,
		`{"user_id":2,"size":2,"at":1}`:  `field "at"`,
		`{"user_id":1,"size":0,"at":01}`: "byte 29",
		`{"user_id":1,"size":"big"}`:     "",
		`{"user_id":"2","size":0}`:       "",
		`{"user_id":1,"size":2,"at":1}`:  "",
	} {
		got, err := read(t, line, jsonfile.Reader[click]{}, formattest.Options{Conditions: conditions})
		if why == "" {
			equal(t, got, err, nil)
		} else {
			fails(t, err, "in.jsonl:1", why)
		}
	}
}

// finding yields what FindColumn returns.
type finding struct{ column string }

func (finding) Check() error { return nil }

func (f finding) Read(s format.Split, yield func([]string) bool) error {
	found, others, err := jsonfile.Reader[click]{}.FindColumn(s, f.column)
	if found {
		others = []string{"found"}
	}
	yield(others)
	return err
}

func TestAColumnIsFoundInTheTypeOrInAnyRecord(t *testing.T) {
	text := `{"a":{"x":1},"b":{"y":1}}` + "\n" + `{"c":null}`
	for column, want := range map[string][]string{
		"USER_ID": {"found"}, "c": {"found"}, "a.X": {"found"}, "d": {"a", "b", "c"}, "a.y": {"a.x", "a", "b", "c"},
	} {
		got, err := read(t, text, finding{column}, formattest.Options{})
		equal(t, got, err, [][]string{want})
	}
}
