package hive_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/hive"
)

func text(s string) format.Value   { return format.Value{Kind: format.String, Text: s} }
func float(x float64) format.Value { return format.Value{Kind: format.Float, Float: x} }

var (
	day    = time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)
	moment = format.Value{Kind: format.Time, Time: day.Add(3*time.Hour + 250*time.Millisecond)}
)

func read(t *testing.T, name string, kind format.Kind) format.Value {
	t.Helper()
	column, value, ok := hive.ParseFolder(name)
	if !ok || column != "k" {
		t.Fatalf("%q gave the column %q", name, column)
	}
	if value.Kind == format.Null {
		return value
	}
	value, err := hive.Parse(value.Text, kind)
	if err != nil {
		t.Error(err)
	}
	return value
}

func TestAValueIsSpelledAsInHiveAndReadsBack(t *testing.T) {
	for want, value := range map[string]format.Value{
		"k=__HIVE_DEFAULT_PARTITION__":   {},
		"k=%5F_HIVE_DEFAULT_PARTITION__": text("__HIVE_DEFAULT_PARTITION__"),
		"k=%4EULL":                       text("NULL"),
		"k=":                             text(""),
		"k=a%2Fb é+%3D%25%0A%00":         text("a/b é+=%\n\x00"),
		"k=.%2E":                         text(".."),
		"k=%5F_0x41__":                   text("__0x41__"),
		"k=a%5F$folder$":                 text("a_$folder$"),
		"k=true":                         {Kind: format.Bool, Bool: true},
		"k=-7":                           {Kind: format.Int, Int: -7},
		"k=-12.50":                       {Kind: format.Decimal, Text: "-12.50"},
		"k=3.0":                          float(3),
		"k=0.1":                          float(0.1),
		"k=1E20":                         float(1e20),
		"k=-Infinity":                    float(math.Inf(-1)),
		"k=2024-01-02":                   {Kind: format.Date, Time: day},
		"k=2024-01-02 03%3A00%3A00.25":   moment,
	} {
		if got, err := hive.Folder("k", value); got != want || err != nil {
			t.Errorf("%+v gave %q, %v; want %q", value, got, err, want)
		}
		if got := read(t, want, value.Kind); got != value {
			t.Errorf("%q was read as %+v", want, got)
		}
	}
}

func TestTheSpellingsOfOtherToolsAreRead(t *testing.T) {
	for name, want := range map[string]format.Value{
		"k=a%20b%2f%C3%A9%2B":                    text("a b/é+"),
		"k=100%":                                 text("100%"),
		"k=%zz%4=b":                              text("%zz%4=b"),
		"k=01":                                   {Kind: format.Int, Int: 1},
		"k=1e%2B20":                              float(1e20),
		"k=1.0E20":                               float(1e20),
		"k=2024-01-02%2005%3A00%3A00.25%2B02":    moment,
		"k=2024-01-02 08%3A30%3A00.25%2B05%3A30": moment,
		"k=2024-01-02T03%3A00%3A00.250000000000Z": moment,
	} {
		if got := read(t, name, want.Kind); got != want {
			t.Errorf("%q was read as %+v", name, got)
		}
	}
}

func TestAValueThatNoFolderCanHoldIsRefused(t *testing.T) {
	for want, value := range map[string]format.Value{
		"too long":     text(strings.Repeat("/", 85)),
		"not UTF-8":    text("\xff"),
		"not midnight": {Kind: format.Date, Time: moment.Time},
		"9999":         {Kind: format.Time, Time: day.AddDate(9000, 0, 0)},
		"kind decimal": {Kind: format.Decimal, Text: "1/2"},
	} {
		if _, err := hive.Folder("k", value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnyTextStaysInOneFolderAndReadsBack(t *testing.T) {
	pieces := []string{"/", ".", "%", "2F", "=", "_", "0x", "é", " ", "\n", "null"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var s strings.Builder
		for range random.IntN(6) {
			s.WriteString(pieces[random.IntN(len(pieces))])
		}
		name, err := hive.Folder("k", text(s.String()))
		if err != nil || strings.Contains(name+"/", "../") || strings.ContainsAny(name, "/\n") || read(t, name, format.String) != text(s.String()) {
			t.Fatalf("%q gave %q, %v", &s, name, err)
		}
	}
}
