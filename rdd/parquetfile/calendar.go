package parquetfile

import (
	"errors"
	"slices"
	"strings"
	"time"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

// Before version 3, and still on request, Spark wrote dates before the calendar reform of 1582 as
// days of the Julian calendar, and times before 1900 with Java's first table of time zones. Keys
// in the footer say so.
var (
	calendarReform = time.Date(1582, time.October, 15, 0, 0, 0, 0, time.UTC)
	zonesAgreeFrom = time.Date(1900, time.January, 1, 0, 0, 0, 0, time.UTC)

	errOldZone = errors.New("it is a time before 1900 in Spark's old calendar, which only the writer's time zone could correct: " +
		"have Spark 3 or later write the file again, with its rebase mode CORRECTED")
)

// correctOldCalendar wraps the decoder of a leaf in such a file, so that it gives the dates and times that
// Spark's user wrote.
func (n *node) correctOldCalendar(keys []meta.KeyValue) {
	spark := func(name string) (value string, ok bool) {
		i := slices.IndexFunc(keys, func(kv meta.KeyValue) bool { return kv.Key == "org.apache.spark."+name })
		if i < 0 {
			return "", false
		}
		return keys[i].Value, true
	}
	if n.Kind != format.Date && n.Kind != format.Time || n.Zoneless {
		return
	}
	legacyKey, oldVersions := "legacyDateTime", []string{"1.", "2."}
	if n.stored.Type == meta.Int96 {
		legacyKey, oldVersions = "legacyINT96", append(oldVersions, "3.0.")
	}
	version, _ := spark("version")
	_, requested := spark(legacyKey)
	if !requested && !slices.ContainsFunc(oldVersions, func(old string) bool { return strings.HasPrefix(version, old) }) {
		return
	}
	zone, _ := spark("timeZone")
	zoneMatters := n.Kind == format.Time && !slices.Contains([]string{"UTC", "GMT", "Etc/UTC", "Etc/GMT", "Z", "+00:00"}, zone)
	decode := n.decode
	n.oldCalendar, n.decode = true, func(stored *column.Values, out *vector) {
		decode(stored, out)
		out.faults = out.faults[:0]
		for i, t := range out.times {
			if zoneMatters && t.Before(zonesAgreeFrom) {
				out.faults = append(out.faults, fault{i, errOldZone})
			} else if t.Before(calendarReform) {
				out.times[i] = withJulianDate(t)
			}
		}
	}
}

// withJulianDate returns the time whose Gregorian year, month and day equal t's date in the Julian calendar.
func withJulianDate(t time.Time) time.Time {
	const daysInFourYears = 4*365 + 1
	// Counted from the Julian 1 March 1500, each four years end with a leap day.
	start := time.Date(1500, time.March, 11, 0, 0, 0, 0, time.UTC)
	days := (t.Truncate(24*time.Hour).Unix() - start.Unix()) / secondsPerDay
	cycles, rest := days/daysInFourYears, days%daysInFourYears
	if rest < 0 {
		cycles, rest = cycles-1, rest+daysInFourYears
	}
	// The four years from March 2000 have the same pattern of leap days.
	year, month, day := time.Date(2000, time.March, 1+int(rest), 0, 0, 0, 0, time.UTC).Date()
	return time.Date(year-500+4*int(cycles), month, day, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
}
