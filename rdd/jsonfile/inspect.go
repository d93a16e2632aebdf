package jsonfile

import (
	"fmt"
	"strings"
)

// inspector applies the two rules about keys that encoding/json lacks: a key that matches a field
// exactly beats the keys that match it in another case, and a field may be required. It also
// looks for values that the library may misread.
type inspector struct {
	line string
	// seen has an entry for each field of the objects that are open, and inexact has their keys
	// that matched in another case.
	seen    []sighting
	inexact []keyPlace
	// outermost is what the line's own object has shown of each field.
	outermost []sighting
	// beaten are the keys to ignore.
	beaten []keyPlace
	// lacking is the first required field that is missing or null.
	lacking error
	// doubtful is set by a doubt, and by a repeated key, whose values the library merges otherwise.
	doubtful bool
}

// sighting is a set of what an object has shown of a field.
type sighting uint8

const (
	exactKey sighting = 1 << iota
	anyKey
	notNull
)

type keyPlace struct{ field, start, end int }

// inspect returns the line with each beaten key renamed to "", which no field is called. The error
// is for a required field, and means nothing if the line is not valid JSON.
func (in *inspector) inspect(s *shape, line string) (string, error) {
	in.line, in.beaten, in.lacking, in.doubtful = line, in.beaten[:0], nil, false
	if in.value(s, 0, 0); len(in.beaten) == 0 {
		return line, in.lacking
	}
	renamed := []byte(line)
	for _, key := range in.beaten {
		copy(renamed[key.start:key.end], `""`+strings.Repeat(" ", key.end-key.start))
	}
	return in.inspect(s, string(renamed))
}

// value returns the offset after the value at i.
func (in *inspector) value(s *shape, i, depth int) int {
	line := in.line
	if s == nil || depth > maxDepth {
		return skipValue(line, i)
	}
	if s.doubt != nil {
		in.weigh(s.doubt, i)
	}
	switch {
	case s.bracket == 0 || byteAt(line, i) != s.bracket:
		return skipValue(line, i)
	case s.keys != nil:
		return in.object(s, i, depth+1)
	}
	i, more := firstItem(line, i)
	for more {
		if s.bracket == '{' {
			i = skipMark(line, skipSpace(line, skipString(line, i)))
		}
		i, more = nextItem(line, in.value(s.element, i, depth+1))
	}
	return i
}

func (in *inspector) weigh(d doubt, i int) {
	in.doubtful = in.doubtful || d(in.line[i:skipValue(in.line, i)])
}

func (in *inspector) object(s *shape, i, depth int) int {
	line, firstSeen, firstInexact := in.line, len(in.seen), len(in.inexact)
	in.seen = append(in.seen, make([]sighting, len(s.fields))...)
	key := &s.keys.start
	i, more := firstItem(line, i)
	for more {
		start := i
		key, i = s.keys.read(key, line, i)
		m := key.meaning
		if m.field < 0 {
			i, more = nextItem(line, skipValue(line, i))
			continue
		}
		seen := anyKey
		if byteAt(line, i) != 'n' {
			seen |= notNull
		}
		if m.exact {
			seen |= exactKey
		} else if line[start] == '"' && i < len(line) { // renaming must not mend a broken key
			in.inexact = append(in.inexact, keyPlace{m.field, start, start + len(key.spelled)})
		}
		f, before := &s.fields[m.field], &in.seen[firstSeen+m.field]
		in.doubtful, *before = in.doubtful || *before != 0, *before|seen
		if f.doubt != nil {
			in.weigh(f.doubt, i)
		}
		if f.shape == nil {
			i, more = nextItem(line, skipValue(line, i))
		} else {
			i, more = nextItem(line, in.value(f.shape, i, depth))
		}
	}
	seen := in.seen[firstSeen:]
	if depth == 1 {
		in.outermost = seen // nothing is added to the list before the next line
	}
	for _, key := range in.inexact[firstInexact:] {
		if seen[key.field]&exactKey != 0 {
			in.beaten = append(in.beaten, key)
		}
	}
	if s.hasRequired && in.lacking == nil {
		in.lacking = checkRequired(s.fields, seen)
	}
	in.seen, in.inexact = in.seen[:firstSeen], in.inexact[:firstInexact]
	return i
}

func checkRequired(fields []field, seen []sighting) error {
	for i := range fields {
		switch f := &fields[i]; {
		case !f.required || seen[i]&notNull != 0:
		case seen[i] == 0:
			return fmt.Errorf("field %q is required, and the key is missing", f.name)
		case !f.canBeNil():
			return fmt.Errorf("field %q is required, and is null", f.name)
		}
	}
	return nil
}
