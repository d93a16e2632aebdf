package jobs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/format"
)

// condition is one --where. Its values stay text, so that it can be sent to executors.
type condition struct {
	Column, Op string
	Values     []string
	// Kind is what the values are read as.
	Kind format.Kind
}

// literal is a value as it was typed.
type literal struct {
	text   string
	quoted bool
}

var (
	operator    = regexp.MustCompile(`!=|<>|<=|>=|==?|<|>|(?i)\sin\b`)
	otherNames  = map[string]string{"==": "=", "<>": "!="}
	joinsTwo    = regexp.MustCompile(`(?i)(\s(and|or)\s|&&|\|\|).*([<>=]|\sin\s)`)
	listedValue = regexp.MustCompile(`^\s*('(?:[^']|'')*'|"(?:[^"]|"")*"|[^,]*?)\s*(,|$)`)
)

func checkWhere(text string) error {
	if !operator.MatchString(text) {
		return errors.New("write COLUMN>=VALUE with one of = != < <= > >=, or 'COLUMN in A,B', and quote it from the shell")
	}
	return nil
}

// parseWhere splits the text at the first operator that follows a column's name. That need not
// be the first operator, because a name may contain one.
func parseWhere(text string, in table) (c condition, err error) {
	places := operator.FindAllStringIndex(text, -1)
	for _, at := range places {
		c = condition{Column: unquoted(text[:at[0]]).text, Op: strings.ToLower(strings.TrimSpace(text[at[0]:at[1]]))}
		if name, other := otherNames[c.Op]; other {
			c.Op = name
		}
		if kind, known := in.kindOfColumn(c.Column); known {
			values, err := literalsOf(c.Op, strings.TrimSpace(text[at[1]:]))
			if err != nil {
				return c, err
			}
			return c, c.setValues(values, kind, in.isCSV())
		}
	}
	return c, fmt.Errorf("there is no column %q, among %s", unquoted(text[:places[0][0]]).text, namesOf(in.Columns))
}

// kindOfColumn returns the kind of a column. It returns JSON if the kind is not declared, as
// for a cell of CSV or a part of a nested value.
func (in table) kindOfColumn(name string) (kind format.Kind, known bool) {
	i := slices.IndexFunc(in.Columns, func(c format.Column) bool { return c.Name == name })
	if i < 0 {
		i = slices.IndexFunc(in.Columns, func(c format.Column) bool { return strings.EqualFold(c.Name, name) })
	}
	switch {
	case i >= 0 && in.isCSV():
		return format.JSON, true
	case i >= 0:
		return in.Columns[i].Kind, true
	}
	return format.JSON, slices.ContainsFunc(in.Columns, func(c format.Column) bool {
		return c.Kind == format.JSON && strings.HasPrefix(strings.ToLower(name), strings.ToLower(c.Name)+".")
	})
}

// unquoted strips single or double quotes. Inside them, a doubled quote stands for one quote.
func unquoted(text string) literal {
	text = strings.TrimSpace(text)
	for _, quote := range []string{"'", `"`} {
		if len(text) >= 2 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			if inner := text[1 : len(text)-1]; !strings.Contains(strings.ReplaceAll(inner, quote+quote, ""), quote) {
				return literal{strings.ReplaceAll(inner, quote+quote, quote), true}
			}
		}
	}
	return literal{text: text}
}

func literalsOf(op, text string) (values []literal, err error) {
	if op != "in" {
		values = []literal{unquoted(text)}
		return values, values[0].check()
	}
	if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") || strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	for more := true; more && err == nil; {
		found := listedValue.FindStringSubmatch(text)
		value := unquoted(found[1])
		values, text, more, err = append(values, value), text[len(found[0]):], found[2] != "", value.check()
	}
	return values, err
}

// check refuses an unquoted value that is more likely a typing mistake than text to compare with.
func (l literal) check() error {
	switch {
	case l.quoted:
		return nil
	case l.text == "", strings.EqualFold(l.text, "null"):
		return fmt.Errorf("a null matches nothing: write '%s' in quotes if you mean the text", l.text)
	case joinsTwo.MatchString(l.text):
		return errors.New("give each condition a --where of its own, which rows must all meet, or put the value in quotes")
	case strings.ContainsAny(l.text[:1], `<>=!'"`):
		return fmt.Errorf("the value starts with %s: check the operator and the quotes, or put the value in quotes", l.text[:1])
	}
	return nil
}

func (c *condition) setValues(values []literal, column format.Kind, isCSV bool) error {
	c.Kind = column
	for i, v := range values {
		if c.Values = append(c.Values, v.text); column != format.JSON && column != format.Null {
			continue
		}
		kind := v.apparentKind(isCSV)
		if kind == format.String && !v.quoted && strings.ContainsAny(c.Op, "<>") && otherSpelling.MatchString(v.text) {
			return errors.New("write a number as 1234.5 and a date as 2024-01-31, or put the value in quotes to compare it as text")
		}
		if i > 0 && kind != c.Kind {
			return errors.New("the list mixes kinds of values: put each in quotes to compare them as text")
		}
		c.Kind = kind
	}
	_, err := c.option()
	return err
}

func (c condition) option() (rdd.ReadOption, error) {
	values := make([]any, len(c.Values))
	for i, text := range c.Values {
		var err error
		if values[i], err = valueAs(c.Kind, text); err != nil {
			return rdd.ReadOption{}, err
		}
	}
	if c.Op == "in" {
		return rdd.Where(c.Column, c.Op, values), nil
	}
	return rdd.Where(c.Column, c.Op, values[0]), nil
}
