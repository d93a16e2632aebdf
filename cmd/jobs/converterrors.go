package jobs

import (
	"regexp"
	"strings"
)

// flagsForOptions rewords the formats' errors, whose advice names Go options, to name this
// job's flags. An error comes from an executor as text, so only its text can be matched.
var flagsForOptions = strings.NewReplacer(
	"set csvfile.Reader's Quoting to BackslashQuotes", "give --quoting backslash",
	"set csvfile.Reader's Quoting to NoQuotes", "give --quoting none",
	"set csvfile.Reader's Separator, HeaderLine or NoHeader, or tag the fields `csv:\"name\"`", "give --separator, --header-line or --no-header",
	"set csvfile.Reader's Decimal to '.' or ','", "give --decimal point or --decimal comma",
	"set csvfile.Reader's Decimal to ',' (or to '.',", "give --decimal comma (or --decimal point,",
	"set csvfile.Reader's Dates to DayFirst or MonthFirst", "give --dates day-first or --dates month-first",
	`set csvfile.Reader's TimeLayouts, such as "2/1/06" for day, month and year`, compareAsText,
	"set csvfile.Reader's TimeLayouts, if it is one", compareAsText,
	"if it names a zone, set csvfile.Reader's TimeLayouts and Location", compareAsText,
	"add it to csvfile.Reader's Nulls", "name it with --null",
	"the option HeaderLine counts from 1, and does not go with NoHeader", "--header-line counts from 1, and does not go with --no-header",
	"set the option HeaderLine to", "give --header-line with",
	"set the option HeaderLine", "give --header-line",
	"set the option NoHeader", "give --no-header",
	"set the option Separator", "give --separator",
	"the Separator", "the --separator",
	"or ask for overwriting", "or give --overwrite",
	"have the writer truncate times, or write nanoseconds", "give --truncate-times or --nanoseconds",
	"needs rdd.Encoding", "needs --encoding",
	"name the file's encoding", "name the file's encoding with --encoding",
	"name its encoding when it is read, or treat it as bytes", "name its encoding with --encoding",
)

const compareAsText = "put the value of --where in quotes to compare it as text"

// notText matches the error for a cell that holds text, when the value in --where looks like a number.
var notText = regexp.MustCompile(`the condition on column .*( is not a number| needs a number, and the value is ".*)$`)

// reworded wraps an error, and replaces its text.
type reworded struct {
	text  string
	cause error
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.cause }

func inTermsOfFlags(err error) error {
	if err == nil {
		return nil
	}
	text := flagsForOptions.Replace(err.Error())
	if notText.MatchString(text) {
		text += ": " + compareAsText
	}
	return reworded{text, err}
}
