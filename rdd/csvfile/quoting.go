package csvfile

import (
	"bytes"
	"strings"
)

// quoting is the set of bytes for which a cell is written in quotes.
type quoting struct {
	bytes [256]bool
	// strict also quotes text that could be mistaken for another separator or encoding. It is for the cells
	// from which a reader, or a spreadsheet, detects the dialect.
	strict bool
}

func quotingOf(separator byte, strict bool) *quoting {
	q := &quoting{strict: strict}
	q.bytes['"'], q.bytes['\r'], q.bytes['\n'], q.bytes[separator] = true, true, true, true
	for i := range len(usualSeparators) {
		q.bytes[usualSeparators[i]] = q.bytes[usualSeparators[i]] || strict
	}
	return q
}

func (q *quoting) needed(text []byte) bool {
	if len(text) == 0 || isSpace(text[0]) || isSpace(text[len(text)-1]) || string(text) == allNull {
		return true
	}
	for _, b := range text {
		if q.bytes[b] {
			return true
		}
	}
	// The first bytes of a file could pass for a byte-order mark, or for a sep= line.
	return q.strict && (text[0] == 0 || text[0] >= 0xfe || bytes.HasPrefix(text, []byte("\ufeff")) ||
		bytes.EqualFold(text[:min(len(text), 4)], []byte("sep=")))
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' }

func appendQuoted(to, text []byte) []byte {
	to = append(to, '"')
	for i := bytes.IndexByte(text, '"'); i >= 0; i = bytes.IndexByte(text, '"') {
		to, text = append(append(to, text[:i+1]...), '"'), text[i+1:]
	}
	return append(append(to, text...), '"')
}

// isFormula reports whether a spreadsheet might run the text, ignoring any leading apostrophes. Escaping text
// that already starts with an apostrophe keeps the escape reversible.
func isFormula(text string) bool {
	text = strings.TrimLeft(text, "'")
	if text == "" || text[0] == '\t' || text[0] == '\r' || text[0] == '\n' {
		return text != ""
	}
	text = strings.TrimSpace(text)
	for _, first := range text {
		return strings.ContainsRune("=+-@＝＋－＠", first) && !isNumber(text)
	}
	return false
}

func unescapeFormula(text string) string {
	if strings.HasPrefix(text, "'") && isFormula(text) {
		return text[1:]
	}
	return text
}

// isNumber reports whether a cell is digits and decimal marks, perhaps after a sign.
func isNumber(text string) bool {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	return strings.ContainsAny(text, "0123456789") && strings.Trim(text, "0123456789.,") == ""
}
