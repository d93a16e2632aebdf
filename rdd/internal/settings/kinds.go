package settings

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"github.com/vonk/vonk/executor/memory"
)

// kind is a setting's type and its place in Settings.
type kind struct {
	Type string
	// set parses and stores a value. name is the text in place of NAME, if the key has that placeholder.
	set func(s *Settings, name, value string) error
}

func parsed[T any](name string, parse func(string) (T, error), field func(*Settings) *T) kind {
	return kind{name, func(s *Settings, _, value string) (err error) {
		*field(s), err = parse(value)
		return err
	}}
}

func text(field func(*Settings) *string) kind {
	return parsed("text", func(v string) (string, error) { return v, nil }, field)
}

func count(least, most int, field func(*Settings) *int) kind {
	return parsed("number", func(v string) (int, error) {
		n, err := strconv.Atoi(v)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", v, least, most)
		}
		return n, nil
	}, field)
}

func size(unit, least int64, field func(*Settings) *int64) kind {
	name := "size"
	if unit == mib {
		name = "size (MiB)"
	}
	return parsed(name, func(v string) (int64, error) {
		n, err := memory.ParseSize(v, unit)
		if err == nil && n < least {
			return 0, fmt.Errorf("%q is less than the minimum of %d bytes", v, least)
		}
		return n, err
	}, field)
}

func list(separator rune, field func(*Settings) *[]string) kind {
	return parsed("list", func(v string) ([]string, error) {
		reader := csv.NewReader(strings.NewReader(v))
		reader.Comma, reader.TrimLeadingSpace, reader.FieldsPerRecord = separator, true, -1
		lines, err := reader.ReadAll()
		return slices.DeleteFunc(slices.Concat(lines...), func(word string) bool { return word == "" }), err
	}, field)
}

func oneOf(v string, choices ...string) error {
	if !slices.ContainsFunc(choices, func(choice string) bool { return strings.EqualFold(choice, v) }) {
		return fmt.Errorf("%q is not one of: %s", v, strings.Join(choices, ", "))
	}
	return nil
}

// parseBandwidth turns bits a second into bytes a second.
func parseBandwidth(v string) (int64, error) {
	bits, unit, err := humanize.ParseSI(v)
	if err != nil || unit != "bit" || bits < 1e6 || bits > 1e15 {
		return 0, fmt.Errorf("%q is not a rate from 1Mbit to 1Pbit, such as 10Gbit", v)
	}
	return int64(bits / 8), nil
}

func parseLevel(v string) (zerolog.Level, error) {
	if err := oneOf(v, "trace", "debug", "info", "warn", "error", "disabled"); err != nil {
		return 0, err
	}
	return zerolog.ParseLevel(v)
}

func parseBool(v string) (bool, error) {
	return strings.EqualFold(v, "true"), oneOf(v, "true", "false")
}

func parseSeed(v string) (uint64, error) {
	n, err := strconv.ParseUint(v, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", v)
	}
	return n, nil
}

func duration(least time.Duration, field func(*Settings) *time.Duration) kind {
	return parsed("duration", func(v string) (time.Duration, error) {
		if _, err := strconv.Atoi(v); err == nil {
			v += "s"
		}
		d, err := time.ParseDuration(v)
		if err != nil || d < least {
			return 0, fmt.Errorf("use a duration of at least %v, such as 15s or 2m", least)
		}
		return d, nil
	}, field)
}

func boolean(field func(*Settings) *bool) kind { return parsed("boolean", parseBool, field) }

func ratio(least, most float64, field func(*Settings) *float64) kind {
	return parsed("number", func(v string) (float64, error) {
		x, err := strconv.ParseFloat(v, 64)
		if err != nil || !(x >= least && x <= most) {
			return 0, fmt.Errorf("%q is not a number from %v to %v", v, least, most)
		}
		return x, nil
	}, field)
}

const maxAmount = 1 << 16

func amounts(field func(*Settings) map[string]int) kind {
	return kind{"number", func(s *Settings, name, value string) error {
		var amount int
		err := count(1, maxAmount, func(*Settings) *int { return &amount }).set(s, name, value)
		field(s)[name] = amount
		return err
	}}
}
