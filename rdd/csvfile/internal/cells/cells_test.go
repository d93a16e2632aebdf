package cells

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

// check takes a value, or "?" for an ambiguous cell, or "!" and part of another error.
func check(t *testing.T, text string, got any, err error, want string) {
	t.Helper()
	_, ambiguous := errors.AsType[Ambiguous](err)
	switch cause, bad := strings.CutPrefix(want, "!"); {
	case want == "?" && ambiguous:
	case bad && err != nil && !ambiguous && strings.Contains(err.Error(), cause):
	case err == nil && fmt.Sprint(got) == want:
	default:
		t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
	}
}

func TestFloatsAreReadByTheDecimalMarkOrNotAtAll(t *testing.T) {
	for text, want := range map[string][4]string{
		//              unset, doubtful, point, comma
		"12.5":         {"12.5", "12.5", "12.5", "!"},
		"12,5":         {"?", "?", "!", "12.5"},
		"1.234":        {"1.234", "?", "1.234", "1234"},
		"0.234":        {"0.234", "0.234", "0.234", "!"},
		"1,234":        {"?", "?", "1234", "1.234"},
		"-1,234.5":     {"-1234.5", "-1234.5", "-1234.5", "!"},
		"1.234,5":      {"?", "?", "!", "1234.5"},
		"1\u00a0234,5": {"?", "?", "!", "1234.5"},
		"1'234":        {"1234", "1234", "1234", "1234"},
		"1,23,456":     {"123456", "123456", "123456", "!"},
		"1,5E+02":      {"?", "?", "!", "150"},
		"−.5":          {"-0.5", "-0.5", "-0.5", "!"},
		"-Infinity":    {"-Inf", "-Inf", "-Inf", "-Inf"},
		"1e999":        {"!fit", "!fit", "!fit", "!fit"},
		"1,234,56":     {"!", "!", "!", "!"},
		"1_000":        {"!", "!", "!", "!"},
		"12 kg":        {"!", "!", "!", "!"},
		".":            {"!", "!", "!", "!"},
	} {
		for i, n := range []Numbers{{}, {AmbiguousPoint: true}, {Point: '.'}, {Point: ','}} {
			f, err := n.Float(text, 64)
			check(t, text, f, err, want[i])
		}
	}
}

func TestWholeNumbersAreExact(t *testing.T) {
	for text, want := range map[string]string{
		"007": "7", "12.0": "12", "-1.2E+03": "-1200", "1200e-2": "12", "1e15": "1000000000000000", "0e99999999999": "0",
		"9007199254740993.00": "9007199254740993", "1,234,567": "1234567", "1.000": "?", "1,000": "?",
		"12.5": "!whole", "1.23457E+15": "!lost digits", "4E+15": "!lost digits", "9223372036854775808": "!fit", "1e99999999999": "!fit", "0x10": "!number",
	} {
		i, err := Numbers{}.Int(text, 64)
		check(t, text, i, err, want)
	}
	for text, want := range map[string]string{"255": "255", "+1": "1", "256": "!fit a uint8", "-1": "!fit a uint8"} {
		u, err := Numbers{}.Uint(text, 8)
		check(t, text, u, err, want)
	}
}

var spellings = map[string]string{
	"2024-01-31": "2024-01-31T00:00:00Z", "2024/1/2": "2024-01-02T00:00:00Z", "20240102": "2024-01-02T00:00:00Z",
	"31/01/2024": "2024-01-31T00:00:00Z", "1/31/2024": "2024-01-31T00:00:00Z", "31.01.2024": "2024-01-31T00:00:00Z",
	"02/02/2024": "2024-02-02T00:00:00Z", "2 Jan 2024": "2024-01-02T00:00:00Z", "02-SEP-2024": "2024-09-02T00:00:00Z",
	"March 1st, 2024":               "2024-03-01T00:00:00Z",
	"Tue, 02 Jan 2024 15:04:05 GMT": "2024-01-02T15:04:05Z",
	"2024-01-02 15:04":              "2024-01-02T15:04:00Z",
	"1/31/2024, 12:30\u202fAM":      "2024-01-31T00:30:00Z",
	"1/31/2024 1:30:05 pm":          "2024-01-31T13:30:05Z",
	"2024-01-02T15:04:05,25+0530":   "2024-01-02T15:04:05.25+05:30",
	"2024-01-02 15:04:05-08":        "2024-01-02T15:04:05-08:00",
	"2024-01-02 15:04:05 +0100 CET": "2024-01-02T15:04:05+01:00",
	"+290000-01-02":                 "290000-01-02T00:00:00Z",
	"-0044-03-15":                   "-0044-03-15T00:00:00Z",

	"01/02/2024": "?", "1.2.2024": "?", "31/01/24": "?", "31-Jan-24": "?",
	"2023-02-29": "!calendar", "13/13/2024": "!calendar", "2024-01-02 24:00": "!time of day", "2024-01-02 15:04 EST": "!zone",
	"45322": "!serial", "45322.5": "!serial", "soon": "!common spelling", "2024-01": "!common spelling", "2024-01-02x": "!common spelling",
}

func TestCommonSpellingsOfTimesAreRead(t *testing.T) {
	for text, want := range spellings {
		got, err := Times{Location: time.UTC}.Time(text)
		check(t, text, got.Format(time.RFC3339Nano), err, want)
	}
}

func TestNoTimeIsMadeUpForAZoneOrASkippedHour(t *testing.T) {
	newYork, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"2024-01-31 10:00 EST": "2024-01-31T10:00:00-05:00", "2024-01-31 10:00 GMT": "2024-01-31T10:00:00Z",
		"2024-01-31 10:00 PST": "?", "2024-03-10 02:30": "!skipped", "2024-03-10 03:30": "2024-03-10T03:30:00-04:00",
	} {
		got, err := Times{Location: newYork, Layouts: []string{"2006-01-02 15:04 MST", "2006-01-02 15:04"}}.Time(text)
		check(t, text, got.Format(time.RFC3339), err, want)
	}
	got, err := Times{Location: newYork}.Time("2024-03-10 02:30")
	check(t, "a common spelling", got, err, "!skipped")
}

func TestOptionsSettleATime(t *testing.T) {
	east := time.FixedZone("", 3600)
	for _, c := range []struct {
		times      Times
		text, want string
	}{
		{Times{DayFirst: true}, "01/02/2024", "2024-02-01T00:00:00+01:00"},
		{Times{MonthFirst: true}, "01/02/2024", "2024-01-02T00:00:00+01:00"},
		{Times{MonthFirst: true}, "31/01/2024", "!calendar"},
		{Times{DayFirst: true}, "01/31/2024", "!calendar"},
		{Times{}, "2024-01-02T03:04:05Z", "2024-01-02T03:04:05Z"},
		{Times{Layouts: []string{"2006", "2/1/06"}}, "1/2/24", "2024-02-01T00:00:00+01:00"},
		{Times{Layouts: []string{"2/1/06"}}, "2024-02-01", "!none of"},
	} {
		c.times.Location = east
		got, err := c.times.Time(c.text)
		check(t, c.text, got.Format(time.RFC3339), err, c.want)
	}
}

func FuzzTimesAgreeWithTheStandardLibrary(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Add("2024-02-29T23:59:59.123456789012-00:30")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Times{Location: time.UTC}.Time(text)
		for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2 Jan 2006", "January 2, 2006 3:04 PM"} {
			// It is the laxer of the two, so only what it would write must be read.
			if want, bad := time.Parse(layout, text); bad == nil && (err == nil && !got.Equal(want) || err != nil && want.UTC().Format(layout) == text) {
				t.Fatalf("got %v, %v; want %v", got, err, want)
			}
		}
	})
}

func FuzzNumbersAgreeWithExactArithmetic(f *testing.F) {
	for _, text := range []string{"12", "-1.2E+03", "1,234.50", "1.234,5", "1200e-2", ".5", "1 000", "TRUE"} {
		f.Add(text, true)
		f.Add(text, false)
	}
	f.Fuzz(func(t *testing.T, text string, comma bool) {
		n, marks := Numbers{Point: '.'}, []string{",", ""}
		if comma {
			n, marks = Numbers{Point: ','}, []string{".", "", ",", "."}
		}
		plain := strings.NewReplacer(append(marks, " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "", "−", "-")...).Replace(strings.TrimSpace(text))
		if got, err := n.Float(text, 64); err == nil {
			if want, err := strconv.ParseFloat(plain, 64); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("got the float %v, want %v, %v", got, want, err)
			}
		}
		exact := func(got string) {
			a, _ := new(big.Rat).SetString(got)
			if b, ok := new(big.Rat).SetString(plain); !ok || a == nil || a.Cmp(b) != 0 {
				t.Fatalf("got %s, want %v", got, b)
			}
		}
		if got, err := n.Int(text, 64); err == nil && got != 0 {
			exact(strconv.FormatInt(got, 10))
		}
		if got, err := n.Decimal(text); err == nil {
			exact(got)
		}
		got, err := Bool(text)
		if want, bad := strconv.ParseBool(text); bad == nil && (err != nil || got != want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}
