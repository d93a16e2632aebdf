package jsonfile_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
	"github.com/vonk/vonk/rdd/jsonfile"
)

type click struct {
	User int64 `json:"user_id"`
	At   time.Time
	From *string
	Tags []string
}

const (
	first  = `{"user_id":9007199254740993,"at":"2024-01-31T10:00:00Z","from":"é\n","tags":["a"]}`
	second = `{"USER_ID":2,"other":{"x":[1]},"from":null}`
)

var clicks = []click{{9007199254740993, time.Date(2024, 1, 31, 10, 0, 0, 0, time.UTC), new("é\n"), []string{"a"}}, {User: 2}}

func read[T any](t testing.TB, text string, r format.Reader[T], o formattest.Options) ([]T, error) {
	t.Helper()
	return formattest.Read(t, formattest.File(t, "in.jsonl", []byte(text)), r, o)
}

func equal[T any](t testing.TB, got T, err error, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatalf("%v (-want +got)\n%s", err, diff)
	}
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestFilesAsPeopleSaveThemGiveTheCleanRecordsAtAnySplitSize(t *testing.T) {
	for _, text := range []string{
		first + "\n" + second + "\n", first + "\r\n" + second, first + "\r" + second + "\r",
		"\ufeff" + first + "\n\ufeff" + second, "\n  " + first + " \t\n\n \n" + second + "\n\n",
	} {
		for size := range int64(len(text)) {
			got, err := read(t, text, jsonfile.Reader[click]{}, formattest.Options{SplitSize: size})
			equal(t, got, err, clicks)
		}
	}
}

func TestABadRecordIsNamedOrSkippedAndCounted(t *testing.T) {
	for line, why := range map[string]string{
		`{"user_id":"7"}`: `field "user_id"`, `{"user_id":1.5}`: `field "user_id"`, `{"user_id":9223372036854775808}`: `field "user_id"`,
		`{"at":"Monday"}`: `field "at": "Monday" is not a time like`, `{"user_id":1`: "one whole record on each line", `{} {}`: "byte 4", `null`: "not an object",
		"{\"from\":\"caf\xe9\"}": "not UTF-8", `{"from":"\ud83d"}`: "half a character",
	} {
		text := first + "\n" + line + "\n" + second
		_, err := read(t, text, jsonfile.Reader[click]{}, formattest.Options{SplitSize: 40})
		fails(t, err, "in.jsonl:2", why)
		var skipped int64
		got, err := read(t, text, jsonfile.Reader[click]{}, formattest.Options{SplitSize: 40, Skipped: &skipped})
		equal(t, got, err, clicks)
		equal(t, skipped, nil, 1)
	}
}

func TestOtherLayoutsOfJSONAreNamedAndNeverSkipped(t *testing.T) {
	for text, why := range map[string]string{
		"[" + first + "," + second + "]":              "one JSON array",
		"[\n" + first + ",\n" + second + "\n]":        "one JSON array",
		"[" + strings.Repeat(first+",", 20) + "{}]":   "one JSON array",
		"{\n  \"user_id\": 1\n}\n":                    "pretty-printed",
		"{\"clicks\": [\n" + first + "\n]}\n" + first: "pretty-printed",
	} {
		_, err := read(t, text, jsonfile.Reader[click]{}, formattest.Options{Skipped: new(int64), MaxRecordBytes: 500})
		fails(t, err, why)
	}
}

func TestAnInterfaceGetsEveryDigit(t *testing.T) {
	got, err := read(t, `{"n":9007199254740993}`, jsonfile.Reader[map[string]any]{}, formattest.Options{})
	equal(t, got, err, []map[string]any{{"n": json.Number("9007199254740993")}})
}

func TestStructsRoundTripExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() (text string) {
		for range random.IntN(5) {
			text += string([]rune("a\"\\\r\n\x00<\u2028\ufffd😀\ufeff")[random.IntN(11)])
		}
		return text
	}
	var want []click
	for range 300 {
		want = append(want, click{int64(random.Uint64()), time.Unix(random.Int64N(1e10), random.Int64N(1e9)).UTC(), new(word()), []string{word()}})
	}
	file, err := formattest.Write(jsonfile.Writer{}, want)
	equal(t, strings.Count(string(file), "\n"), err, len(want))
	got, err := read(t, string(file), jsonfile.Reader[click]{}, formattest.Options{SplitSize: 999})
	equal(t, got, err, want)
}

func writeError[T any](record T) error {
	_, err := formattest.Write(jsonfile.Writer{}, []T{record})
	return err
}

func TestWhatWouldChangeOrBeLostIsNotWritten(t *testing.T) {
	type loop struct{ Next *loop }
	ring := &loop{}
	ring.Next = ring
	fails(t, writeError(click{Tags: []string{"caf\xe9"}}), "field Tags", "not UTF-8")
	fails(t, writeError(click{At: time.Date(1900, 1, 1, 0, 0, 0, 0, time.FixedZone("", 1172))}), "field At", "whole minutes")
	fails(t, writeError(struct{ X float64 }{math.NaN()}), "field X", "NaN")
	fails(t, writeError(ring), "points to itself")
	fails(t, writeError(struct{ hidden int }{1}), "no exported fields")
	fails(t, writeError(struct{ F func() }{}), "nothing for func()")
	fails(t, writeError(struct {
		time.Time
		N int
	}{}), "embeds time.Time")
	fails(t, writeError(format.Row{}), "Columns")
}

func rowsOf(t testing.TB, text string, size int64) ([]format.Column, []format.Row, error) {
	t.Helper()
	found, err := read(t, text, jsonfile.Keys{}, formattest.Options{SplitSize: size})
	columns := format.Union(found...)
	if err != nil || len(columns) == 0 {
		return nil, nil, err
	}
	rows, err := read(t, text, jsonfile.Reader[format.Row]{Columns: columns}, formattest.Options{SplitSize: size})
	return columns, rows, err
}

func TestAColumnGetsTheNarrowestKindThatLosesNothing(t *testing.T) {
	for values, want := range map[string]format.Kind{
		`null`: format.Null, `1 null -2`: format.Int, `1 2.5`: format.Float, `true`: format.Bool, `"2024-01-31" "7"`: format.String,
		`9007199254740993 2.5`: format.JSON, `1 99999999999999999999`: format.Decimal, `0.12345678901234567890123`: format.JSON,
		`1 "a"`: format.JSON, `[1] {"a":[]}`: format.JSON, `1e999`: format.JSON,
	} {
		var text strings.Builder
		for value := range strings.FieldsSeq(values) {
			fmt.Fprintf(&text, "{\"v\":%s}\n", value)
		}
		for _, size := range []int64{0, 5} {
			columns, rows, err := rowsOf(t, text.String(), size)
			if err != nil || columns[0].Kind != want || len(rows) != len(strings.Fields(values)) {
				t.Errorf("%s gave %v, %v and %v, want the kind %v", values, columns, rows, err, want)
			}
		}
	}
}

func TestARowOfEveryKindRoundTrips(t *testing.T) {
	day := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	row := format.Row{
		{}, {Kind: format.String, Text: "a\"b"}, {Kind: format.Bool, Bool: true}, {Kind: format.Int, Int: math.MinInt64},
		{Kind: format.Float, Float: math.Inf(-1)}, {Kind: format.Decimal, Text: "-12.50"}, {Kind: format.Date, Time: day},
		{Kind: format.Time, Time: day.Add(1)}, {Kind: format.Bytes, Text: "\xff"}, {Kind: format.JSON, Text: `{"a":[1]}`},
	}
	var columns []format.Column
	for _, v := range row {
		columns = append(columns, format.Column{Name: v.Kind.String(), Kind: v.Kind})
	}
	file, err := formattest.Write(jsonfile.Writer{Columns: columns}, []format.Row{row})
	equal(t, string(file), err, `{"null":null,"string":"a\"b","bool":true,"int":-9223372036854775808,"float":"-Infinity","decimal":-12.50,`+
		`"date":"2024-02-29","time":"2024-02-29T00:00:00.000000001Z","bytes":"/w==","json":{"a":[1]}}`+"\n")
	got, err := read(t, string(file), jsonfile.Reader[format.Row]{Columns: columns}, formattest.Options{})
	equal(t, got, err, []format.Row{row})
}

// Whatever is read as rows is read alike in splits, and again after it is written.
func FuzzRows(f *testing.F) {
	f.Add(first+"\n"+second, uint8(7))
	f.Add(`{"a\u0062" : [ "]\\" , {"c":1e3} ] , "":-0.0}`+"\n"+`{"":1,"d":"\ud83d\ude00"}`, uint8(3))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		_, _ = read(t, text, jsonfile.Reader[click]{}, formattest.Options{Skipped: new(int64)}) // must not panic
		columns, rows, err := rowsOf(t, text, 0)
		if err != nil || columns == nil {
			return
		}
		_, divided, err := rowsOf(t, text, int64(size))
		equal(t, divided, err, rows)
		file, err := formattest.Write(jsonfile.Writer{Columns: columns}, rows)
		if err != nil {
			t.Fatal(err)
		}
		back, err := read(t, string(file), jsonfile.Reader[format.Row]{Columns: columns}, formattest.Options{})
		equal(t, len(back), err, len(rows))
		again, err := formattest.Write(jsonfile.Writer{Columns: columns}, back)
		equal(t, string(again), err, string(file))
	})
}

func TestATimeWithoutAZoneIsWrittenAndReadSo(t *testing.T) {
	columns := []format.Column{{Name: "at", Kind: format.Time, Zoneless: true}}
	rows := []format.Row{{{Kind: format.Time, Time: time.Date(2024, 1, 31, 9, 30, 0, 5000, time.UTC)}}}
	file, err := formattest.Write(jsonfile.Writer{Columns: columns}, rows)
	equal(t, string(file), err, `{"at":"2024-01-31T09:30:00.000005"}`+"\n")
	got, err := read(t, string(file), jsonfile.Reader[format.Row]{Columns: columns}, formattest.Options{})
	equal(t, got, err, rows)
}
