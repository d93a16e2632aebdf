// Package logs keeps what executors print, and reads it a page at a time.
package logs

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"
)

// PageSize is the most that one Page holds.
const PageSize = 128 << 10

// Place says which page of a log is wanted. The zero value is the last page.
type Place struct {
	// Offset is where the page ends, or zero for the end of the log.
	Offset int64
	// Forward makes the page start at Offset instead.
	Forward bool
}

// Page is a piece of a log. It is cut between lines, unless a line is longer than PageSize.
type Page struct {
	Text []byte
	// Start is the offset of Text in the log. The log's bytes from First up to Size are available.
	Start, First, Size int64
}

// End returns the offset after Text.
func (p Page) End() int64 { return p.Start + int64(len(p.Text)) }

// readPage reads one page. r holds the log's bytes from offset first up to size.
func readPage(r io.ReaderAt, first, size int64, at Place) (Page, error) {
	start := min(max(at.Offset, first), size)
	end := min(start+PageSize, size)
	if !at.Forward {
		if end = start; at.Offset == 0 {
			end = size
		}
		start = max(end-PageSize, first)
	}
	text := make([]byte, end-start)
	n, err := r.ReadAt(text, start-first)
	if err != nil && !errors.Is(err, io.EOF) {
		return Page{}, err
	}
	switch text = text[:n]; {
	case at.Forward && end < size:
		text = text[:lastCut(text)]
	case !at.Forward && start > first:
		cut := firstCut(text)
		text, start = text[cut:], start+int64(cut)
	}
	return Page{Text: text, Start: start, First: first, Size: size}, nil
}

// firstCut returns the start of the second line, or else of the first whole character.
func firstCut(text []byte) (cut int) {
	if i := bytes.IndexByte(text, '\n'); i >= 0 && i < len(text)-1 {
		return i + 1
	}
	for cut < min(len(text), utf8.UTFMax) && !utf8.RuneStart(text[cut]) {
		cut++
	}
	return cut
}

// lastCut returns the end of the last whole line, or else the start of the last character.
func lastCut(text []byte) int {
	if i := bytes.LastIndexByte(text, '\n'); i >= 0 {
		return i + 1
	}
	for cut := len(text) - 1; cut > max(len(text)-1-utf8.UTFMax, 0); cut-- {
		if utf8.RuneStart(text[cut]) {
			return cut
		}
	}
	return len(text)
}
