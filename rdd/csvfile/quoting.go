package csvfile

import (
	"bytes"
	"strings"
)

// quoting is the set of bytes for which a cell is written in quotes.
type quoting struct {
	bytes [256]bool
	// wary also quotes whatever could be taken for the sign of another dialect. It is for
	// the cells from which a reader, or a spreadsheet, works that out.
	wary bool
}

func quotingOf(separator byte, wary bool) *quoting {
	q := &quoting{wary: wary}
	q.bytes['"'], q.bytes['\r'], q.bytes['\n'], q.bytes[separator] = true, true, true, true
	for i := range len(usualSeparators) {
		q.bytes[usualSeparators[i]] = q.bytes[usualSeparators[i]] || wary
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
	return q.wary && (text[0] == 0 || text[0] >= 0xfe || bytes.HasPrefix(text, []byte("\ufeff")) ||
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

// isFormula reports whether a spreadsheet might run the text, or would without the
// apostrophes that it starts with. Escaping those too keeps the escape reversible.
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
