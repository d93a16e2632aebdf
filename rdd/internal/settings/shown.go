package settings

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/vonk/vonk/backend/ui"
)

const hidden = "(hidden)"

// By convention, the name of a secret contains one of secretWords.
const (
	secretWords = "secret|pass|pwd|token|credential|key|auth|sig|cookie|session|dsn|private|webhook"
	secretWord  = `(?i:` + secretWords + `)`
)

var (
	// secretParts match secrets within a value. The first group of each pattern is the text before the secret.
	secretParts = []func() *regexp.Regexp{
		// A URL's user and password, which people write with any character in them.
		lazyPattern(`(://)\S*(@)`),
		// USER:PASSWORD@HOST with no scheme, as in MySQL's addresses.
		lazyPattern(`((?:^|[\s="'])[\w.-]+:)[^\s/]\S*(@)`),
		// NAME=VALUE or NAME: VALUE, as in a query, a command, a header or JSON.
		lazyPattern(`(` + secretWord + `[\w.-]*["']?\s*[=:]\s*)(?:"[^"]*"|'[^']*'|(?i:bearer |basic )?[^\s&"']+)`),
		// The value of an Authorization header.
		lazyPattern(`((?i:bearer|basic) )[\w.~+/=-]{8,}`),
		// --flag VALUE
		lazyPattern(`((?:^|\s)--?[\w.-]*` + secretWord + `[\w.-]*\s+)(?:"[^"]*"|'[^']*'|\S+)`),
	}
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Redact hides the secrets within a value. It would rather hide too much.
func Redact(value string) string {
	if !strings.ContainsAny(value, "=:@ \t") { // so most programs never compile the patterns
		return value
	}
	for _, part := range secretParts {
		value = part().ReplaceAllString(value, "${1}"+hidden+"${2}")
	}
	return value
}

// Shown lists what was given and then the defaults, each by key, with secrets hidden.
func (s *Settings) Shown() (shown []ui.Setting) {
	for _, key := range slices.Sorted(maps.Keys(s.Given)) {
		value := Redact(s.Given[key])
		if slices.ContainsFunc(strings.Split(secretWords, "|"), func(word string) bool { return strings.Contains(strings.ToLower(key), word) }) {
			value = hidden
		}
		shown = append(shown, ui.Setting{Key: key, Value: value})
	}
	defaults := map[string]string{
		"default.parallelism": strconv.Itoa(s.Parallelism), "executor.memory": humanize.IBytes(uint64(s.ExecutorMemory)),
		"task.maxFailures": strconv.Itoa(s.Endpoint.MaxFailures),
	}
	for _, entry := range Table {
		defaults[entry.Key] = cmp.Or(entry.Default, defaults[entry.Key])
	}
	for _, key := range slices.Sorted(maps.Keys(defaults)) {
		if _, given := s.Given[key]; !given && defaults[key] != "" {
			shown = append(shown, ui.Setting{Key: key, Value: defaults[key], Default: true})
		}
	}
	return shown
}
