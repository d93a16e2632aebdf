// Package quarantine keeps the bad records of an input in a folder of JSON Lines.
//
// Each split with bad records writes one file, whose name depends only on the split and on how it is read. So
// a retried task, or a second action, replaces that file and adds no duplicates.
package quarantine

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

const version = 1

// entry is one line of a file.
type entry struct {
	Version int    `json:"version"`
	File    string `json:"file"`
	Line    int64  `json:"line,omitempty"`
	Byte    *int64 `json:"byte,omitempty"`
	Row     int64  `json:"row,omitempty"`
	// WholeFile says that no record of the file was read.
	WholeFile bool   `json:"whole_file,omitempty"`
	Reason    string `json:"reason"`
	Text      string `json:"text"`
	// Base64 has the exact bytes of a text that is not UTF-8.
	Base64 []byte `json:"base64,omitempty"`
}

// Folder is where one read of an input keeps its bad records.
type Folder struct {
	Path store.Path
	// Reading describes the record type and the conditions, which decide what is bad.
	Reading string
}

// Holds reports whether a file lies in the folder.
func (f Folder) Holds(file store.Path) bool {
	return file.Bucket == f.Path.Bucket && strings.HasPrefix(file.Name, f.Path.Join("").Name)
}

// inputID is the same for all splits of a file, for as long as the file does not change.
func (f Folder) inputID(file store.File) string {
	return fmt.Sprintf("%x", xxh3.HashString128(fmt.Sprintln(file.Path, file.Size, file.Modified, f.Reading)).Bytes())
}

func (f Folder) nameOf(split textfile.Split) string {
	return fmt.Sprintf("bad-%s-%d-%d.jsonl", f.inputID(split.File), split.Start, split.End)
}

var ownName = regexp.MustCompile(`^\.?bad-([0-9a-f]{32})-`)

// Prepare runs on the driver. If an earlier run split the same input files differently, it removes that run's
// quarantine files, since this run will write the same records again. It also removes the unfinished files of
// killed tasks.
func (f Folder) Prepare(ctx context.Context, partitions [][]textfile.Split) error {
	s, err := store.For(store.Using(ctx, store.ForOutput), f.Path)
	if err == nil {
		err = s.MakeFolder(f.Path)
	}
	var present []store.File
	if err == nil {
		present, err = s.Contents(ctx, f.Path)
	}
	inputs, current := map[string]bool{}, map[string]bool{}
	for i := 0; i < len(partitions) && len(present) > 0; i++ {
		for _, split := range partitions[i] {
			inputs[f.inputID(split.File)], current[f.nameOf(split)] = true, true
		}
	}
	for i := 0; err == nil && i < len(present); i++ {
		name := present[i].Path.Within(f.Path)
		if match := ownName.FindStringSubmatch(name); match != nil && inputs[match[1]] && !current[name] {
			err = s.Remove(ctx, present[i].Path)
		}
	}
	return f.explain(err)
}

// Lister returns a function that names the finished files with the bad records of some inputs.
func (f Folder) Lister(files []store.File) func(context.Context) ([]string, error) {
	inputs := make(map[string]bool, len(files))
	for _, file := range files {
		inputs[f.inputID(file)] = true
	}
	return func(ctx context.Context) (names []string, _ error) {
		s, err := store.For(store.Using(ctx, store.Unfaulted), f.Path)
		if err != nil {
			return nil, err
		}
		present, err := s.Contents(ctx, f.Path)
		for _, file := range present {
			name := file.Path.Within(f.Path)
			if match := ownName.FindStringSubmatch(name); match != nil && inputs[match[1]] && name[0] != '.' {
				names = append(names, name)
			}
		}
		return names, err
	}
}

func (f Folder) explain(err error) error {
	if err != nil {
		return fmt.Errorf("the quarantine folder %s: %w", f.Path, err)
	}
	return nil
}

// Writer keeps the bad records of one split. It touches the folder only if there are any.
type Writer struct {
	ctx    context.Context
	folder Folder
	split  textfile.Split
	// attempt makes the name of the unfinished file unique to the task.
	attempt int64

	store      store.Store
	unfinished store.Path
	file       store.Writer
	buffer     *bufio.Writer
}

// NewWriter must be followed by Abort.
func (f Folder) NewWriter(ctx context.Context, split textfile.Split, attempt int64) *Writer {
	return &Writer{ctx: ctx, folder: f, split: split, attempt: attempt}
}

// AddRecord keeps a bad record.
func (w *Writer) AddRecord(bad textfile.BadRecord) error {
	e := entry{Line: bad.Line, Row: bad.Row, Reason: bad.Reason, Text: bad.Text}
	if bad.Offset >= 0 {
		e.Byte = &bad.Offset
	}
	if !utf8.ValidString(bad.Text) {
		e.Base64 = []byte(bad.Text)
	}
	return w.add(e)
}

// AddFile notes that the whole file was left out.
func (w *Writer) AddFile(reason string) error { return w.add(entry{WholeFile: true, Reason: reason}) }

func (w *Writer) add(e entry) (err error) {
	if w.file == nil {
		w.unfinished = w.folder.Path.Join(fmt.Sprintf(".%s.%d", w.folder.nameOf(w.split), w.attempt))
		if w.store, err = store.For(store.Using(w.ctx, store.ForOutput), w.unfinished); err == nil {
			w.file, err = w.store.Create(w.ctx, w.unfinished)
		}
		if err != nil {
			w.file = nil
			return w.folder.explain(err)
		}
		w.buffer = bufio.NewWriter(w.file)
	}
	e.Version, e.File = version, w.split.Path.String()
	encoder := json.NewEncoder(w.buffer)
	encoder.SetEscapeHTML(false)
	return w.folder.explain(encoder.Encode(e))
}

// Commit renames the file to its final name. If the task did not read the whole split, it keeps any existing
// file, which may have more records.
func (w *Writer) Commit(readToEnd bool) error {
	if w.file == nil {
		return nil
	}
	finished := w.folder.Path.Join(w.folder.nameOf(w.split))
	if !readToEnd {
		if _, err := w.store.Stat(w.ctx, finished); !errors.Is(err, fs.ErrNotExist) {
			return w.folder.explain(err)
		}
	}
	err := errors.Join(w.buffer.Flush(), w.file.Close())
	var written store.File
	if err == nil {
		written, err = w.store.Stat(w.ctx, w.unfinished)
	}
	if err == nil {
		err = w.store.Move(w.ctx, written, finished)
	}
	if err == nil {
		w.file, err = nil, w.store.Sync(w.folder.Path)
	}
	return w.folder.explain(err)
}

// Abort removes the file unless it has been committed.
func (w *Writer) Abort() {
	if w.file != nil {
		w.file.Abort()
	}
}
