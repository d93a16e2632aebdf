package textfile

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestFoldersAndGlobsSkipHiddenNamesUnlessSpelledOut(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.txt", "a.txt", "x[1].log", "_SUCCESS", ".a.txt", "sub/c.txt", "_temporary/d.txt"} {
		writeFile(t, filepath.Join(dir, name), nil)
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
		"":            "the input path is empty",
	} {
		files, err := List(path)
		var got []string
		for _, f := range files {
			got = append(got, strings.TrimPrefix(f.Path, dir+"/"))
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %s", path, got, want)
		}
	}
}
