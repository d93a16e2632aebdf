package jsonfile_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd/internal/formattest"
	"github.com/vonk/vonk/rdd/jsonfile"
)

func reads[T any](t *testing.T, text string, want ...T) {
	t.Helper()
	got, err := read(t, text, jsonfile.Reader[T]{}, formattest.Options{})
	equal(t, got, err, want)
}

func readError[T any](t *testing.T, text string) error {
	t.Helper()
	_, err := read(t, text, jsonfile.Reader[T]{}, formattest.Options{})
	return err
}

type trade struct {
	Price string `json:"p"`
}

func TestAKeyThatMatchesExactlyBeatsOneInAnotherCase(t *testing.T) {
	for _, line := range []string{
		`{"p":"1.50","P":"0.2"}`, `{"P":"0.2","p":"1.50"}`, `{"P":"1.50"}`, `{"p":"0","P":"0.2","p":"1.50"}`,
		`{"\u0070":"1.50" , "\u0050" : "0.2"}`, `{"p":"1.50","P":{"of":["another type"]}}`,
	} {
		reads(t, line, trade{"1.50"})
		reads(t, `[{"a":[`+line+`]}]`, []map[string][1]*trade{{"a": {{"1.50"}}}})
	}
	reads(t, `{"p":null,"P":"0.2"}`, trade{})
	reads(t, `{"T":{"P":"1"},"t":{"p":"2"}}`, struct{ T trade }{trade{"1"}})
	reads(t, `{"p":"1","P":"2"}`, map[string]string{"p": "1", "P": "2"})

	type both struct {
		Price   string `json:"p"`
		Percent string `json:"P"`
	}
	reads(t, `{"P":"2","p":"1"}`+"\n"+`{"P":"2"}`, both{"1", "2"}, both{"", "2"})
	fails(t, readError[trade](t, `{"p":"1","P":01}`), "byte 15")
}

//nolint:staticcheck // it knows only the tag options of encoding/json
func TestARequiredFieldMustHaveAValue(t *testing.T) {
	type part struct {
		Size int `json:"size,required"`
	}
	type item struct {
		ID    int     `json:"id,required"`
		Note  *string `json:",required"`
		Parts []part
		Main  *part
	}
	reads(t, `{"ID":0,"note":null}`+"\n"+`{"id":1,"Note":"a","parts":[{"size":2}],"main":null}`, item{}, item{1, new("a"), []part{{2}}, nil})
	for line, why := range map[string]string{
		`{"note":"a"}`:                  `field "id" is required, and the key is missing`,
		`{"id":null,"note":"a"}`:        `field "id" is required, and is null`,
		`{"id":null,"ID":1,"note":"a"}`: `field "id" is required, and is null`,
		`{"id":1}`:                      `field "Note" is required`,
		`{"id":1,"note":"a","parts":[{"size":1},{}]}`: `field "size" is required`,
		`{"id":1,"note":"a","main":{"id":1}}`:         `field "size" is required`,
		`{"id":1,"note`:                               "end of JSON input",
	} {
		fails(t, readError[item](t, line), "in.jsonl:1", why)
		var skipped int64
		got, err := read(t, line, jsonfile.Reader[item]{}, formattest.Options{Skipped: &skipped})
		equal(t, [2]int64{int64(len(got)), skipped}, err, [2]int64{0, 1})
	}
}

func TestTheAdviceFitsTheFault(t *testing.T) {
	for line, why := range map[string]string{
		`{"x":NaN}`: "no NaN or Infinity", `{"x":-Infinity}`: "no NaN or Infinity", `{"other":[Infinity]}`: "no NaN or Infinity",
		`{'x': 1}`: "json.dumps", `{"x": None}`: "json.dumps", "{\"x\":\"a\tb\"}": "must be escaped", `{"x":1,}`: "byte 8",
	} {
		_, _, rowErr := rowsOf(t, line, 0)
		for _, err := range []error{readError[struct{ X float64 }](t, line), readError[map[string]any](t, line), rowErr} {
			if fails(t, err, why); strings.Contains(fmt.Sprint(err), "pretty") {
				t.Errorf("%s: %v has advice about another fault", line, err)
			}
		}
	}
}

func TestKeysThatAreDataDoNotConfuseTheFields(t *testing.T) {
	var text strings.Builder
	var want []trade
	for i := range 10_000 {
		want = append(want, trade{fmt.Sprint(i)})
		fmt.Fprintf(&text, `{"p%d":1,"p":"%d","%s":2,"P":"no"}`+"\n", i, i, strings.Repeat("p", 2+i%300))
	}
	reads(t, text.String(), want...)
}

func TestNestingWithoutEndIsABadRecord(t *testing.T) {
	type chain struct{ N []chain }
	line := strings.Repeat(`{"N":[`, 100_000) + strings.Repeat("]}", 100_000)
	fails(t, readError[chain](t, line), "depth")
	fails(t, readError[trade](t, line), "depth")
	fails(t, readError[any](t, line), "depth")
}

func TestEveryFloat32ReadsBack(t *testing.T) {
	reads[float32](t, "3.4028235e38\n7.038531e-26\n1e-45", math.MaxFloat32, 7.038531e-26, math.SmallestNonzeroFloat32)
}

// selfish keeps its own address.
type selfish struct {
	Text string
	Own  *string
}

func (s *selfish) UnmarshalJSON(text []byte) error {
	s.Text, s.Own = string(text), &s.Text
	return nil
}

func TestARecordMayKeepItsOwnAddress(t *testing.T) {
	reads(t, "1\n2", selfish{"1", new("1")}, selfish{"2", new("2")})
}

func TestATimeThatWouldChangeIsFoundAtAnyDepth(t *testing.T) {
	type tree struct {
		Below []tree
		Times map[string][1]*time.Time
	}
	odd := time.Date(1900, 1, 1, 0, 0, 0, 0, time.FixedZone("", 1172))
	fails(t, writeError(tree{Below: []tree{{}, {Times: map[string][1]*time.Time{"a": {&odd}}}}}), "field Below: field Times", "whole minutes")
	fails(t, writeError(map[string]any{"a": []any{1, nil, odd}}), "whole minutes")
	fails(t, writeError(odd), "whole minutes")
}
