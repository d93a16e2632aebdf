package inject

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

type (
	attempt struct{ Stage, Attempt int }
	place   struct{ Host string }
	failure struct {
		Kind   string
		Blamed *place
	}
	header struct{ ID uint8 }
	report struct {
		header
		Set, Other attempt
		Attempt    int
		Failure    *failure
		Took       time.Duration
		Done       bool
		Share      float32
		Next       *report
	}
)

var reports = NewVocabulary(nil, []reflect.Type{reflect.TypeFor[report]()}).topics[0]

func TestAFilterFindsItsFieldAtAnyDepth(t *testing.T) {
	full := Occurrence{Sender: "a", Value: report{
		header: header{7}, Set: attempt{1, 2}, Attempt: 3, Failure: &failure{"Lost", &place{"h"}}, Took: time.Second, Done: true, Share: 0.1,
	}}
	for name, value := range map[string]string{
		"ID": "7", "set.stage": "1", "Set.Attempt": "2", "attempt": "3", "kind": "lost", "failure.blamed.host": "h",
		"took": "1000ms", "done": "true", "share": "0.1", "sender": "node/a",
	} {
		matches, err := reports.filter(name, value)
		if err != nil || !matches(full) || matches(Occurrence{Value: report{}}) {
			t.Errorf("%s: %s does not tell the two apart (%v)", name, value, err)
		}
	}
}

func TestAFilterThatCouldNeverMatchIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"stage", "1", "set.stage"}, // two are equally near
		{"host", "h", "failure.blamed.host"},
		{"attempt", "one", "is a whole number"},
		{"done", "maybe", "is true or false"},
	} {
		if _, err := reports.filter(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v", c[0], err)
		}
	}
}
