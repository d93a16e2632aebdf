package sqldb

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const hidden = "(hidden)"

// The patterns also match a DSN that is malformed, since that is when drivers quote a DSN.
var (
	// userInfo is USER:PASSWORD@ in a URL or in MySQL's form, or Oracle's USER/PASSWORD@.
	userInfo = regexp.MustCompile(`(?s)^[^:/=]*[:/](.*)@`)
	scheme   = regexp.MustCompile(`^\s*[\w+.-]+://`)
	// passwordKey starts a password in a list of keys and values, or in a URL's query.
	passwordKey = regexp.MustCompile(`(?i)(?:pass|pwd|secret|token)\w*\s*=\s*`)
	// quotedValue and nextKey say where such a password ends.
	quotedValue = regexp.MustCompile(`(?s)^(?:'(?:\\.|''|[^'])*'?|"(?:""|[^"])*"?|\{(?:\}\}|[^}])*\}?)`)
	nextKey     = regexp.MustCompile(`\s+\w+=|[;&]\s*\w[\w ]*=`)
	word        = regexp.MustCompile(`[\pL\pN]+`)
)

// passwordsIn returns whatever in a DSN may be a password, in each form that an error may show.
func passwordsIn(dsn string) (found []string) {
	if match := userInfo.FindStringSubmatch(scheme.ReplaceAllString(dsn, "")); match != nil {
		found = append(found, match[1])
	}
	for _, key := range passwordKey.FindAllStringIndex(dsn, -1) {
		value := dsn[key[1]:]
		end := len(quotedValue.FindString(value))
		if next := nextKey.FindStringIndex(value[end:]); next != nil {
			value = value[:end+next[0]]
		}
		found = append(found, value)
	}
	for _, password := range slices.Clone(found) {
		decoded, _ := url.PathUnescape(password) // empty if the password has a bad escape
		found = append(found, decoded, escaped(password), escaped(decoded))
	}
	return found
}

// escaped returns text as it stands between the quotes of %q.
func escaped(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// redacted is an error with another text.
type redacted struct {
	text string
	err  error
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.err }

// hidePassword hides each word of the password wherever the error has it as a word. A driver may quote
// only a part of a malformed DSN, or escape the signs in it.
func hidePassword(err error, dsn string) error {
	text, passwords := err.Error(), passwordsIn(dsn)
	words := word.FindAllString(strings.Join(passwords, " "), -1)
	const mark = "\x00"
	for _, password := range passwords {
		if password != "" && word.FindString(password) != password {
			text = strings.ReplaceAll(text, password, mark)
		}
	}
	text = word.ReplaceAllStringFunc(text, func(w string) string {
		if slices.Contains(words, w) {
			return mark
		}
		return w
	})
	return redacted{strings.ReplaceAll(text, mark, hidden), err}
}
