package jsonfile

import (
	"iter"
	"strings"
)

// maxKnownKeys and maxKnownKeyBytes limit a keyTable's memory on a file whose keys are data, such as user ids.
const (
	maxKnownKeys     = 4096
	maxKnownKeyBytes = 256
)

// keyTable caches what each key of an object maps to, such as the index of a field. Records mostly list their
// keys in the same order, so each entry predicts the next key. A correct prediction costs one comparison and
// no hashing.
type keyTable[M any] struct {
	meaningOf func(name string) M
	known     map[string]*knownKey[M]
	// start is a dummy entry that predicts an object's first key.
	start knownKey[M]
}

type knownKey[M any] struct {
	// spelled is the key as the line has it, with quotes and escapes.
	spelled string
	meaning M
	next    *knownKey[M]
}

func newKeyTable[M any](meaningOf func(name string) M) *keyTable[M] {
	return &keyTable[M]{meaningOf: meaningOf, known: map[string]*knownKey[M]{}}
}

// read returns the key at offset i, which follows the key previous, and the offset of its value.
func (t *keyTable[M]) read(previous *knownKey[M], text string, i int) (key *knownKey[M], value int) {
	if key = previous.next; key == nil || !strings.HasPrefix(text[i:], key.spelled) {
		key = t.lookUp(previous, text, i)
	}
	if i += len(key.spelled); uint(i+1) < uint(len(text)) && text[i] == ':' && text[i+1] > ' ' {
		return key, i + 1
	}
	return key, skipMark(text, skipSpace(text, i))
}

func (t *keyTable[M]) lookUp(previous *knownKey[M], text string, i int) *knownKey[M] {
	end := skipString(text, i)
	key := t.known[text[i:end]]
	if key == nil {
		key = &knownKey[M]{spelled: text[i:end], meaning: t.meaningOf(unquote(text[i:end]))}
		// A key at the very end of the text may be cut off. If cached, it would match the start of a longer
		// key.
		if end == len(text) || len(t.known) == maxKnownKeys || end-i > maxKnownKeyBytes {
			return key
		}
		key.spelled = strings.Clone(key.spelled)
		t.known[key.spelled] = key
	}
	previous.next = key
	return key
}

// members is like the function members, with each key's meaning in place of the key.
func (t *keyTable[M]) members(object string) iter.Seq2[M, string] {
	return func(yield func(M, string) bool) {
		if byteAt(object, 0) != '{' {
			return
		}
		key := &t.start
		for i, more := firstItem(object, 0); more; {
			key, i = t.read(key, object, i)
			end := skipValue(object, i)
			if !yield(key.meaning, object[i:end]) {
				return
			}
			i, more = nextItem(object, end)
		}
	}
}
