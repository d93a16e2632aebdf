package cells

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Times is how a file spells dates and times.
type Times struct {
	// DayFirst and MonthFirst say what 01/02/2024 is. At most one is set.
	DayFirst, MonthFirst bool
	// Layouts, if there are any, replace the common spellings.
	Layouts []string
	// Location is for times without an offset.
	Location *time.Location
}

var (
	errNotTime   = errors.New("is not a date in a common spelling: set csvfile.Reader's TimeLayouts, if it is one")
	errNoSuchDay = errors.New("is not a day of the calendar")
	errSkipped   = errors.New("is a time that the clocks skipped in that Location")
	errSerial    = errors.New("is a number, not a date: if it is a spreadsheet's serial number, format the column as dates and save it again")
)

// Time reads a date, perhaps followed by a time of day and an offset.
func (t Times) Time(text string) (time.Time, error) {
	if len(t.Layouts) == 0 {
		if plain, ok := plainTime(text, t.Location); ok {
			return plain, nil
		}
	}
	return t.spelled(text)
}

func (t Times) spelled(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if len(t.Layouts) > 0 {
		for _, layout := range t.Layouts {
			if parsed, err := time.ParseInLocation(layout, text, t.Location); err == nil {
				return parsed, t.checkParsed(parsed, layout, text)
			}
		}
		return time.Time{}, fmt.Errorf("fits none of the TimeLayouts %q", t.Layouts)
	}
	c := cursor(text)
	year, month, day, err := t.date(&c)
	if err != nil {
		if _, number := normalize(nil, text, '.'); number {
			err = errSerial
		}
		return time.Time{}, err
	}
	if month < 1 || month > 12 || day < 1 || day > 28 && day > time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day() {
		return time.Time{}, errNoSuchDay
	}
	var at clock
	location := t.Location
	if c != "" {
		if at, err = c.clock(); err == nil && c != "" {
			location, err = c.zone()
		}
		if err != nil {
			return time.Time{}, err
		}
	}
	found := time.Date(year, time.Month(month), day, at.hour, at.minute, at.second, at.nanosecond, location)
	if location != time.UTC && (found.Hour() != at.hour || found.Minute() != at.minute) {
		return time.Time{}, errSkipped
	}
	return found, nil
}

// checkParsed refuses two values that package time invents: an offset for a zone name that the Location lacks,
// and a time in the hour that the clocks skipped.
func (t Times) checkParsed(parsed time.Time, layout, text string) error {
	name, _ := parsed.Zone()
	switch in := parsed.Location(); {
	case in == time.UTC || name == "GMT" || strings.Contains(layout, "07"):
	case in != t.Location:
		return Ambiguous("names a zone that csvfile.Reader's Location does not have")
	default:
		if typed, _ := time.ParseInLocation(layout, text, time.UTC); typed.Hour() != parsed.Hour() || typed.Minute() != parsed.Minute() {
			return errSkipped
		}
	}
	return nil
}

// part is the year, month or day of a date: either digits, or a month given by name.
type part struct {
	digits string
	month  int
}

func (t Times) date(c *cursor) (year, month, day int, err error) {
	if sign := c.sign(); sign != 0 {
		// Only ISO 8601 spells a year before 0 or after 9999.
		if year = parseDigits(c.digits(), 4, 9); year >= 0 && c.take("-") {
			if month = parseDigits(c.digits(), 2, 2); c.take("-") {
				return sign * year, month, parseDigits(c.digits(), 2, 2), nil
			}
		}
		return 0, 0, 0, errNotTime
	}
	c.weekday()
	a := c.part()
	if len(a.digits) == 8 {
		return parseDigits(a.digits[:4], 4, 4), parseDigits(a.digits[4:6], 2, 2), parseDigits(a.digits[6:], 2, 2), nil
	}
	c.gap()
	b := c.part()
	c.gap()
	last := c.digits()

	year = parseDigits(last, 4, 4)
	first, second := parseDigits(a.digits, 1, 2), parseDigits(b.digits, 1, 2)
	switch {
	case len(a.digits) == 4:
		year, month, day = parseDigits(a.digits, 4, 4), max(b.month, second), parseDigits(last, 1, 2)
	case a.month > 0:
		month, day = a.month, second
	case b.month > 0:
		month, day = b.month, first
	case t.MonthFirst, !t.DayFirst && second > 12:
		month, day = first, second
	case t.DayFirst, first > 12, first == second, min(first, second) < 1, year < 0:
		month, day = second, first
	default:
		return 0, 0, 0, Ambiguous("may have its day or its month first: set csvfile.Reader's Dates to DayFirst or MonthFirst")
	}
	switch {
	case month < 0 || day < 0 || year < 0 && len(last) != 2:
		err = errNotTime
	case year < 0:
		err = Ambiguous(`has a year of two digits: set csvfile.Reader's TimeLayouts, such as "2/1/06" for day, month and year`)
	}
	return year, month, day, err
}

func (c *cursor) weekday() {
	rest := *c
	if word := rest.letters(); word != "" {
		for day := range time.Saturday + 1 {
			if abbreviates(word, day.String()) {
				rest.gap()
				*c = rest
			}
		}
	}
}

func (c *cursor) part() part {
	if digits := c.digits(); digits != "" {
		_ = c.take("st") || c.take("nd") || c.take("rd") || c.take("th")
		return part{digits: digits}
	}
	word := c.letters()
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return part{month: int(month)}
		}
	}
	return part{month: -1}
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

func (c *cursor) gap() {
	_ = c.take("-") || c.take("/") || c.take(".") || c.take(",")
	c.spaces()
}

type clock struct{ hour, minute, second, nanosecond int }

func (c *cursor) clock() (clock, error) {
	if c.take(","); !c.take("T") && !c.take("t") && !c.spaces() {
		return clock{}, errNotTime
	}
	at := clock{hour: parseDigits(c.digits(), 1, 2), minute: -1}
	if c.take(":") {
		at.minute = parseDigits(c.digits(), 2, 2)
	}
	if c.take(":") {
		if at.second = parseDigits(c.digits(), 2, 2); c.take(".") || c.take(",") {
			digits := c.digits()
			at.nanosecond = parseDigits(digits[:min(len(digits), 9)], 1, 9)
			for range 9 - len(digits) {
				at.nanosecond *= 10
			}
		}
	}
	if min(at.hour, at.minute, at.second, at.nanosecond) < 0 {
		return clock{}, errNotTime
	}
	c.spaces()
	rest := *c
	word := rest.letters()
	if pm := strings.EqualFold(word, "PM"); (pm || strings.EqualFold(word, "AM")) && at.hour <= 12 {
		if at.hour %= 12; pm {
			at.hour += 12
		}
		*c = rest
		c.spaces()
	}
	if at.hour > 23 || at.minute > 59 || at.second > 59 {
		return clock{}, errors.New("is not a time of day")
	}
	return at, nil
}

// zone reads the rest of the cell.
func (c *cursor) zone() (*time.Location, error) {
	switch name := c.letters(); {
	case name == "":
	case name != "Z" && name != "z" && name != "UTC" && name != "GMT":
		return nil, errors.New("ends in a word, which is no offset: if it names a zone, set csvfile.Reader's TimeLayouts and Location")
	case *c == "":
		return time.UTC, nil
	}
	sign := c.sign()
	if sign == 0 {
		return nil, errNotTime
	}
	var minutes, seconds int
	digits := c.digits()
	if len(digits) == 4 {
		digits, minutes = digits[:2], parseDigits(digits[2:], 2, 2)
	} else if c.take(":") {
		if minutes = parseDigits(c.digits(), 2, 2); c.take(":") {
			seconds = parseDigits(c.digits(), 2, 2)
		}
	}
	hours := parseDigits(digits, 1, 2)
	if c.spaces() {
		c.letters() // Go prints the zone's name after its offset.
	}
	if *c != "" || min(hours, minutes, seconds) < 0 || hours > 23 || max(minutes, seconds) > 59 {
		return nil, errNotTime
	}
	if offset := sign * (3600*hours + 60*minutes + seconds); offset != 0 {
		return time.FixedZone("", offset), nil
	}
	return time.UTC, nil
}
