package cells

import "strings"

// cursor is what is left to read of a cell.
type cursor string

func (c *cursor) take(prefix string) bool {
	rest, ok := strings.CutPrefix(string(*c), prefix)
	*c = cursor(rest)
	return ok
}

func (c *cursor) cut(n int) string {
	head := string(*c)[:n]
	*c = (*c)[n:]
	return head
}

// sign returns 1, -1, or 0 if there is none.
func (c *cursor) sign() int {
	switch {
	case c.take("+"):
		return 1
	case c.take("-"), c.take("−"):
		return -1
	}
	return 0
}

func (c *cursor) digits() string { return c.cut(countDigits(string(*c))) }

func (c *cursor) letters() string {
	n := 0
	for n < len(*c) && ((*c)[n]|0x20)-'a' < 26 {
		n++
	}
	return c.cut(n)
}

// spaces skips spaces, including the narrow no-break space that recent software puts before AM and PM.
func (c *cursor) spaces() (some bool) {
	for c.take(" ") || c.take("\u00a0") || c.take("\u202f") {
		some = true
	}
	return some
}

func countDigits(text string) int {
	n := 0
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	return n
}

// parseDigits returns the value of the digits, or -1 if their count is not between least and most.
func parseDigits(digits string, least, most int) int {
	if len(digits) < least || len(digits) > most {
		return -1
	}
	n := 0
	for i := range len(digits) {
		n = 10*n + int(digits[i]-'0')
	}
	return n
}
