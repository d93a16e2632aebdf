package jsonfile

import (
	"fmt"
	"strings"
)

// inspector scans a line before it is decoded, to apply two rules that encoding/json lacks: a key that matches
// a field exactly shadows the keys that match it in another case, and a field may be required. It also looks
// for values that need the fallback to encoding/json.
type inspector struct {
	line string
	// seen and inexact are stacks over the objects that are open. seen has an entry for each field, and
	// inexact has the keys that matched a field in another case.
	seen    []keyFlags
	inexact []keyPlace
	// outermost has the flags of each field of the line's top-level object.
	outermost []keyFlags
	// shadowed has the keys to ignore, because their field's exact key is present too.
	shadowed []keyPlace
	// requiredErr names the first required field that is missing or null.
	requiredErr error
	// needsFallback is set by a fallbackCheck. A repeated key sets it too, since the fast library merges such
	// values differently.
	needsFallback bool
}

// keyFlags says how a field's key has appeared in an object.
type keyFlags uint8

const (
	exactKey keyFlags = 1 << iota
	anyKey
	notNull
)

type keyPlace struct{ field, start, end int }

// inspect returns the line with each shadowed key renamed to "", which matches no field. The error is about a
// required field, and is meaningless if the line is not valid JSON.
func (in *inspector) inspect(s *shape, line string) (string, error) {
	in.line, in.shadowed, in.requiredErr, in.needsFallback = line, in.shadowed[:0], nil, false
	if in.value(s, 0, 0); len(in.shadowed) == 0 {
		return line, in.requiredErr
	}
	renamed := []byte(line)
	for _, key := range in.shadowed {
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
	if s.fallback != nil {
		in.applyCheck(s.fallback, i)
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

func (in *inspector) applyCheck(d fallbackCheck, i int) {
	in.needsFallback = in.needsFallback || d(in.line[i:skipValue(in.line, i)])
}

func (in *inspector) object(s *shape, i, depth int) int {
	line, firstSeen, firstInexact := in.line, len(in.seen), len(in.inexact)
	in.seen = append(in.seen, make([]keyFlags, len(s.fields))...)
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
		} else if line[start] == '"' && i < len(line) { // renaming must not turn a malformed key into a valid key
			in.inexact = append(in.inexact, keyPlace{m.field, start, start + len(key.spelled)})
		}
		f, before := &s.fields[m.field], &in.seen[firstSeen+m.field]
		in.needsFallback, *before = in.needsFallback || *before != 0, *before|seen
		if f.fallback != nil {
			in.applyCheck(f.fallback, i)
		}
		if f.shape == nil {
			i, more = nextItem(line, skipValue(line, i))
		} else {
			i, more = nextItem(line, in.value(f.shape, i, depth))
		}
	}
	seen := in.seen[firstSeen:]
	if depth == 1 {
		in.outermost = seen // safe to keep: seen is not appended to again before the next line
	}
	for _, key := range in.inexact[firstInexact:] {
		if seen[key.field]&exactKey != 0 {
			in.shadowed = append(in.shadowed, key)
		}
	}
	if s.hasRequired && in.requiredErr == nil {
		in.requiredErr = checkRequired(s.fields, seen)
	}
	in.seen, in.inexact = in.seen[:firstSeen], in.inexact[:firstInexact]
	return i
}

func checkRequired(fields []field, seen []keyFlags) error {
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
