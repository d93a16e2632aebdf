package csvfile

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vonk/vonk/rdd/csvfile/internal/cells"
	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
)

// Without a struct, the header can only be guessed from what the cells look like. A wrong guess would drop a
// row of data or read the header as data, so an ambiguous header is refused.

var (
	errDataOrHeader = errors.New("this line may be the header, or a row of data: " +
		"set the option NoHeader if the file has no header, or set the option HeaderLine to this line's number")
	errCommentOrHeader = errors.New("this line may be the header, or a comment or title above it: set the option HeaderLine to the header's line")
)

// appearance is what a cell appears to hold.
type appearance uint8

const (
	looksEmpty appearance = iota
	looksLikeWord
	looksLikeNumber
	looksLikeDate
	looksLikeBool
	looksLikeAddress
)

func appearanceOf(text string) appearance {
	switch {
	case text == "" || slices.Contains(nullWords, text) || strings.EqualFold(text, "NaN"):
		return looksEmpty
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return looksLikeBool
	case strings.Contains(text, "://") || strings.Index(text, "@") > 0 && !strings.Contains(text, " "):
		return looksLikeAddress
	case !strings.ContainsAny(text, "0123456789"):
		return looksLikeWord
	}
	if _, err := (cells.Numbers{}).Plain(strings.Trim(text, "$€£%")); parses(err) {
		return looksLikeNumber
	}
	if _, err := (cells.Times{Location: time.UTC}).Time(text); parses(err) {
		return looksLikeDate
	}
	return looksLikeWord
}

func parses(err error) bool { return err == nil || errors.As(err, new(cells.Ambiguous)) }

func isYear(text string) bool {
	year, err := strconv.Atoi(text)
	return err == nil && year >= 1800 && year <= 2200
}

func (r row) text(column int) string {
	if column < len(r.Cells) {
		return r.Cells[column].Text
	}
	return ""
}

func (r row) hasValue() bool {
	return slices.ContainsFunc(r.Cells, func(c syntax.Cell) bool { return appearanceOf(c.Text) > looksLikeWord })
}

// checkHeaderGuess returns an error if the rows below suggest that the guessed header is data, a comment or a
// title.
func checkHeaderGuess(header row, below []row) error {
	// Concatenated files repeat their header.
	below = slices.DeleteFunc(below, func(r row) bool { return slices.Equal(r.Cells, header.Cells) })
	if first := header.text(0); len(below) > 0 && isComment(first) && (!below[0].hasValue() || isComment(below[0].text(0))) {
		return errCommentOrHeader
	}
	for i, r := range below {
		if (i == 0 || r.belowBlank && !below[i-1].belowBlank) && namesColumns(r, below[i+1:]) {
			return errCommentOrHeader
		}
	}
	for column := range header.Cells {
		if continuesBelow(header, column, below) {
			return errDataOrHeader
		}
	}
	return nil
}

// isComment requires a space in the text, so that "#" and "#id" can be names of columns.
func isComment(text string) bool {
	return (strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//")) && strings.Contains(text, " ")
}

// namesColumns reports whether a row looks like a header: it has only words, and at least one word is above a
// column of only numbers, dates or similar values.
func namesColumns(r row, below []row) bool {
	if r.hasValue() {
		return false
	}
	for column, c := range r.Cells {
		has := func(wanted func(appearance) bool) bool {
			return slices.ContainsFunc(below, func(r row) bool { return wanted(appearanceOf(r.text(column))) })
		}
		if appearanceOf(c.Text) == looksLikeWord && has(func(l appearance) bool { return l > looksLikeWord }) && !has(func(l appearance) bool { return l == looksLikeWord }) {
			return true
		}
	}
	return false
}

// continuesBelow reports whether a cell of the header looks like the cells below it, and so may be data. A
// year counts as a name if the header starts with a word and the column does not hold only years.
func continuesBelow(header row, column int, below []row) bool {
	name := header.text(column)
	has := func(wanted func(text string) bool) bool {
		return slices.ContainsFunc(below, func(r row) bool { return wanted(r.text(column)) })
	}
	switch kind := appearanceOf(name); {
	case kind == looksEmpty:
		return false
	case kind == looksLikeWord:
		return has(func(text string) bool { return text == name }) && !namesColumns(header, below)
	case isYear(name) && appearanceOf(header.text(0)) <= looksLikeWord:
		return has(isYear) && !has(func(text string) bool { return text != "" && !isYear(text) })
	default:
		return has(func(text string) bool { return appearanceOf(text) == kind }) || !has(func(text string) bool { return appearanceOf(text) != looksEmpty })
	}
}
