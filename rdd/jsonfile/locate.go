package jsonfile

import (
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/format"
)

// fieldPath leads from a struct to a field, through the structs within it.
type fieldPath []fieldStep

type fieldStep struct {
	in    *shape
	field int
}

// pathTo returns nil if the column is not a field. A name with dots can be split in several ways, and the
// longest first part is tried first.
func (s *shape) pathTo(column string) fieldPath {
	if s == nil || s.keys == nil {
		return nil
	}
	for end := len(column); end > 0; end = strings.LastIndexByte(column[:end], '.') {
		m := s.match(column[:end])
		switch {
		case m.field < 0:
		case end == len(column):
			return fieldPath{{s, m.field}}
		default:
			if rest := s.fields[m.field].shape.pathTo(column[end+1:]); rest != nil {
				return append(fieldPath{{s, m.field}}, rest...)
			}
		}
	}
	return nil
}

func (p fieldPath) last() *field { return &p[len(p)-1].in.fields[p[len(p)-1].field] }

// locate returns the JSON text of the value that decoding the object would leave in the field, or "" for none.
// before is the field's earlier value. As in encoding/json, a repeated key overwrites a value but merges into
// a struct, and a null clears only a field that can be nil.
func (p fieldPath) locate(object, before string) string {
	step, value, exact := p[0], before, false
	for m, text := range step.in.keys.members(object) {
		if m.field != step.field || exact && !m.exact {
			continue
		}
		if m.exact && !exact {
			value, exact = before, true
		}
		switch {
		case text == "null" && step.in.fields[m.field].canBeNil():
			value = ""
		case len(p) > 1:
			value = p[1:].locate(text, value)
		case text != "null":
			value = text
		}
	}
	return value
}

// keyPath finds a column that is not a field of the record, by the names of the keys alone.
type keyPath struct {
	// heads has the keys to try: the column's whole name, and then each prefix that ends before a dot. tails
	// has, for each prefix, the path for the rest of the name.
	heads []string
	tails []*keyPath
	keys  *keyTable[match]
	// values and exact are scratch space, with an entry for each head.
	values []string
	exact  []bool
}

// newKeyPath caches in made the path for each suffix of the name, so that a name with many dots stays cheap.
func newKeyPath(column string, made map[string]*keyPath) *keyPath {
	if p := made[column]; p != nil {
		return p
	}
	p := &keyPath{heads: []string{column}, tails: []*keyPath{nil}}
	for end := strings.LastIndexByte(column, '.'); end > 0; end = strings.LastIndexByte(column[:end], '.') {
		p.heads, p.tails = append(p.heads, column[:end]), append(p.tails, newKeyPath(column[end+1:], made))
	}
	p.keys = newKeyTable(func(name string) match {
		return matchName(name, len(p.heads), func(i int) string { return p.heads[i] })
	})
	p.values, p.exact, made[column] = make([]string, len(p.heads)), make([]bool, len(p.heads)), p
	return p
}

// locate returns the text of the column's value, which is empty if the object has no such key.
func (p *keyPath) locate(object string) string {
	clear(p.values)
	clear(p.exact)
	for m, text := range p.keys.members(object) {
		if m.field >= 0 && (m.exact || !p.exact[m.field]) {
			p.values[m.field], p.exact[m.field] = text, m.exact
		}
	}
	for i, value := range p.values {
		if i > 0 && value != "" {
			value = p.tails[i].locate(value)
		}
		if value != "" {
			return value
		}
	}
	return ""
}

// mostOthers limits how many keys findColumn suggests when the column is missing.
const mostOthers = 30

func (sc schema) findColumn(s format.Split, column string) (found bool, others []string, err error) {
	if sc.columnNamed(column) >= 0 || sc.pathTo(column) != nil {
		return true, nil, nil
	}
	path, names := newKeyPath(column, map[string]*keyPath{}), &nameList{column: column}
	err = readLines(s, sc.objects(), func(line string) (bool, error) {
		if err := checkSyntax(line); err != nil {
			return false, err
		}
		if found = path.locate(line) != ""; !found {
			names.add("", line)
		}
		return !found, nil
	})
	return found, names.names, err
}

// nameList collects keys that a misspelt column may have meant, from the first objects.
type nameList struct {
	column  string
	names   []string
	objects int
}

// add also lists the keys within an object that the column's name starts with.
func (l *nameList) add(prefix, object string) {
	const mostObjects = 1000
	if len(l.names) > 0 && l.objects >= mostObjects {
		return
	}
	l.objects++
	for key, value := range members(object) {
		name := prefix + unquote(key)
		if within := name + "."; value[0] == '{' && len(within) <= len(l.column) && strings.EqualFold(within, l.column[:len(within)]) {
			l.add(within, value)
		}
		if len(l.names) < mostOthers && !slices.Contains(l.names, name) {
			l.names = append(l.names, strings.Clone(name))
		}
	}
}
