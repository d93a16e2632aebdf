package settings

import (
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/executor/memory"
)

// Entry describes one setting.
type Entry struct {
	Key string
	// Default is parsed like a given value. If it is empty, Description says what
	// happens instead.
	Default     string
	Description string
	kind
}

// kind is a setting's type and its place in Settings.
type kind struct {
	Type string
	set  func(s *Settings, value string) error
}

const mib = 1 << 20

// Table lists every setting.
var Table = []Entry{
	{"master", "local[*]", "Where jobs run.",
		parsed("URL", parseMaster, func(s *Settings) *Master { return &s.Master })},
	{"app.name", "", "The application's name. By default, the program's.",
		text(func(s *Settings) *string { return &s.AppName })},
	{"default.parallelism", "", "The usual number of partitions. By default the cores in the master URL, or else `cores.max`, or else 16.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Parallelism })},
	{"local.dir", "", "Where shuffle and spill files go. By default a worker's folder, or else the system's temporary one.",
		text(func(s *Settings) *string { return &s.LocalDir })},
	{"scheduler.mode", "FIFO", "The order among jobs. FIFO is the only one.",
		kind{"word", func(_ *Settings, v string) error { return oneOf(v, "FIFO") }}},
	{"task.maxFailures", "", "How many failures of one task fail its job. By default 4, and 1 on `local[N]`.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.MaxFailures })},
	{"locality.wait", "3s", "How long, at least, tasks wait for the executor that has their input before they run elsewhere.",
		duration(0, func(s *Settings) *time.Duration { return &s.LocalityWait })},
	{"stage.maxConsecutiveAttempts", "4", "How many attempts of a stage in a row may fail to fetch their input.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.MaxStageAttempts })},
	{"executor.memory", "", "The memory of each executor, or of a `local` run. By default that in a `local-cluster` URL, or else 1GiB.",
		size(mib, 1<<10, func(s *Settings) *int64 { return &s.ExecutorMemory })},
	{"executor.cores", "", "The cores of each executor. By default each worker runs one, with all the cores it gives.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.ExecutorCores })},
	{"cores.max", "", "The most cores that the application takes from a cluster. By default, all.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.MaxCores })},
	{"executor.command", "", "The words that start an executor, where `{program}` is the driver's binary and arguments. Double quotes keep spaces.",
		list(' ', func(s *Settings) *[]string { return &s.ExecutorCommand })},
	{envPrefix + "NAME", "", "Sets the variable NAME in each executor's environment.", kind{Type: "text"}},
	{"files", "", "Side files to ship to executors, with commas between them.",
		list(',', func(s *Settings) *[]string { return &s.Files })},
	{"driver.host", "", "The host, or host:port, at which workers and executors reach the driver. By default `driver.bindAddress`.",
		text(func(s *Settings) *string { return &s.DriverHost })},
	{"driver.bindAddress", "", "The address that the driver listens on. By default that of `driver.host`, or else loopback.",
		text(func(s *Settings) *string { return &s.DriverBind })},
	{"driver.port", "0", "The driver's port. 0 takes a free one.",
		count(0, 65535, func(s *Settings) *int { return &s.DriverPort })},
	{"blockManager.port", "0", "The first of 16 ports that executors try. 0 takes a free one.",
		count(0, 65535, func(s *Settings) *int { return &s.ExecutorPort })},
	{"network.timeout", "15s", "How long a peer may be silent before it counts as lost.",
		duration(500*time.Millisecond, func(s *Settings) *time.Duration { return &s.NetworkTimeout })},
	{"driver.maxResultSize", "1GiB", "The most that the tasks of one stage may return. 0 means no limit.",
		size(1, 0, func(s *Settings) *int64 { return &s.MaxResult })},
	{"task.maxDirectResultSize", "1MiB", "The largest result that travels in a message. The driver fetches larger ones.",
		size(1, 0, func(s *Settings) *int64 { return &s.MaxDirectResult })},
	{"rpc.message.maxSize", "128MiB", "The largest message, and so the largest task. Data and arguments do not count.",
		size(mib, 64<<10, func(s *Settings) *int64 { return &s.MaxMessage })},
	{"files.maxPartitionBytes", "128MiB", "The most input that one partition of a file source gets.",
		size(1, 1, func(s *Settings) *int64 { return &s.MaxPartition })},
	{"files.maxLineBytes", "64MiB", "The longest line that is read. A longer one fails the job.",
		size(1, 1, func(s *Settings) *int64 { return &s.MaxLine })},
	{"eventLog.file", "", "A file to write the application's events to.",
		text(func(s *Settings) *string { return &s.EventLog })},
	{"log.level", "warn", "What is logged to standard error: trace, debug, info, warn, error or disabled.",
		parsed("word", parseLevel, func(s *Settings) *zerolog.Level { return &s.LogLevel })},
	{"ui.showConsoleProgress", "true", "Whether stages get progress bars when standard error is a terminal.",
		parsed("boolean", parseBool, func(s *Settings) *bool { return &s.Progress })},
	{"debug.checkReadOnly", "", "Whether tasks check that no step changes a cached record or a broadcast, which is slow. By default only on `sim`.",
		parsed("boolean", parseBool, func(s *Settings) *bool { return &s.CheckReadOnly })},
	{"sim.seed", "1", "The seed of a simulation.",
		parsed("number", parseSeed, func(s *Settings) *uint64 { return &s.Seed })},
	{"sim.trace", "", "A file to write a simulation's messages to.",
		text(func(s *Settings) *string { return &s.Trace })},
}

func parsed[T any](name string, parse func(string) (T, error), field func(*Settings) *T) kind {
	return kind{name, func(s *Settings, value string) (err error) {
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
