package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFoldersAndGlobsSkipHiddenNamesUnlessSpelledOut(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.txt", "a.txt", "x[1].log", "_SUCCESS", ".a.txt", "sub/c.txt", "_temporary/d.txt"} {
		if path := filepath.Join(dir, name); errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)) != nil {
			t.Fatal("cannot write ", path)
		}
	}
	t.Chdir(dir)
	for path, want := range map[string]string{
		".":           "a.txt b.txt sub/c.txt x[1].log",
		"**":          "a.txt b.txt sub/c.txt x[1].log",
		"*.txt":       "a.txt b.txt",
		"**/*.txt":    "a.txt b.txt sub/c.txt",
		"{b,a}.txt":   "a.txt b.txt",
		"x[1].log":    "x[1].log",
		"_SUCCESS":    "_SUCCESS",
		"_temp*/*":    "_temporary/d.txt",
		"*.csv":       "input *.csv: no such file or folder",
		"nowhere/[a":  "input nowhere/[a: no such file or folder",
		"nowhere/a.b": "input nowhere/a.b: no such file or folder",
		"":            "an input path is empty",
	} {
		files, err := List(t.Context(), path)
		var got []string
		for _, f := range files {
			got = append(got, strings.TrimPrefix(f.Path.Name, dir+"/"))
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %s", path, got, want)
		}
	}
}
