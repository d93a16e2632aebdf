package jobs

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/format"
)

// listedFile is a file of the input.
type listedFile struct {
	Path string
	// Undecided lists the columns of the conditions that the file's path cannot decide.
	Undecided []string
}

// list returns the files whose paths meet the conditions. It puts the conditions on path
// columns in in.Where, and returns the other conditions unparsed.
func (in *table) list(ctx context.Context, sc *rdd.Context, where []string) (files []listedFile, others []string, err error) {
	// No columns are known yet, and path columns have no type, so guess each value's type from
	// its text.
	guesses := map[string]condition{}
	for _, text := range where {
		name := unquoted(text[:operator.FindStringIndex(text)[0]]).text
		if guess, err := parseWhere(text, table{Kind: csv, Columns: []format.Column{{Name: name}}}); err == nil && name != "" {
			guesses[text], in.Where = guess, append(in.Where, guess)
		}
	}
	files, err = listFiles(sc, *in).Collect(ctx)
	switch {
	case err != nil:
		return nil, nil, err
	case len(files) == 0 && len(where) > 0:
		return nil, nil, fmt.Errorf("%s is empty, or has no folder that meets --where", in.Path)
	case len(files) == 0:
		return nil, nil, fmt.Errorf("%s is empty", in.Path)
	}
	in.Where = nil
	for _, text := range where {
		guess, ok := guesses[text]
		if ok && slices.ContainsFunc(files, func(f listedFile) bool { return !slices.Contains(f.Undecided, guess.Column) }) {
			in.Where = append(in.Where, guess)
		} else {
			others = append(others, text)
		}
	}
	return files, others, nil
}

var listFiles = rdd.Define("jobs.listFiles", func(sc *rdd.Context, in table) rdd.RDD[listedFile] {
	return rdd.ReadFiles(sc, in.Path, fileNames{}, in.pathOptions()...)
})

// fileNames is a minimal format: each file has one record, which is its path.
type fileNames struct{}

func (fileNames) Check() error                          { return nil }
func (fileNames) CheckCondition(format.Condition) error { return nil }

func (fileNames) Read(s format.Split, yield func(listedFile) bool) error {
	f := listedFile{Path: s.Path()}
	for _, c := range s.Conditions() {
		f.Undecided = append(f.Undecided, c.Column)
	}
	if start, _ := s.Bounds(); start == 0 {
		yield(f)
	}
	return nil
}

// withoutPathColumns returns each file's columns, without the columns that come from its path.
func (in table) withoutPathColumns(found [][]format.Column, files []listedFile) [][]format.Column {
	inPath := map[string]bool{in.FileColumn: true}
	for _, f := range files {
		for folder := range strings.SplitSeq(f.Path, "/") {
			if escaped, _, ok := strings.Cut(folder, "="); ok {
				name, _ := url.PathUnescape(escaped)
				inPath[escaped], inPath[name] = true, true
			}
		}
	}
	own := make([][]format.Column, len(found))
	for i, columns := range found {
		own[i] = slices.DeleteFunc(slices.Clone(columns), func(c format.Column) bool { return inPath[c.Name] })
	}
	return own
}
