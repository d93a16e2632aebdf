package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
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

func put(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestTwoDotsAfterALinkLeadWhereTheSystemsDo(t *testing.T) {
	dir := t.TempDir()
	put(t, dir+"/real/project/a", "")
	put(t, dir+"/real/in.txt", "right")
	put(t, dir+"/home/in.txt", "the wrong one")
	if err := os.Symlink(dir+"/real/project", dir+"/home/project"); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir + "/home/project")
	for _, path := range []string{"../in.txt", "../*.txt", "./../in.txt", dir + "/home/project/../in.txt"} {
		if files, err := List(t.Context(), path); err != nil || len(files) != 1 || files[0].Size != 5 {
			t.Errorf("%s gave %v, %v", path, files, err)
		}
	}
	if out, err := (Path{Name: "../out/"}).Absolute(); err != nil || !strings.HasSuffix(out.Name, "/real/out") {
		t.Errorf("the output is %s, %v", out, err)
	}
}

func TestAListedFileMayGrowButNotBeWrittenAnew(t *testing.T) {
	for now, same := range map[string]bool{"al 1\nbo 2\n": true, "cy 7\ndi 8\n": false, "cy 7\n": false, "al": false} {
		path := filepath.Join(t.TempDir(), "a.log")
		put(t, path, "al 1\n")
		if err := os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)); err != nil {
			t.Fatal(err)
		}
		files, err := List(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		put(t, path, now)
		file, err := Open(t.Context(), files[0], Access{})
		if err == nil {
			file.Close()
		}
		if errors.Is(err, ErrChanged) == same {
			t.Errorf("%q gave %v", now, err)
		}
	}
}

func TestAnOutputThatWasNeverPublishedIsNotEmptyInput(t *testing.T) {
	dir := t.TempDir()
	put(t, dir+"/_temporary/job/task-1", "a")
	if _, err := List(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "still running or was killed") {
		t.Errorf("got %v", err)
	}
}

func TestASignedURLIsRefusedWithoutItsSignature(t *testing.T) {
	if _, err := List(t.Context(), "s3://data/a.csv?X-Amz-Date=1&X-Amz-Signature=hush"); !errors.Is(err, errCredentials) {
		t.Errorf("got %v", err)
	}
}

func TestAHalfPublishedFolderIsRefusedThroughALinkToo(t *testing.T) {
	dir := t.TempDir()
	put(t, dir+"/out/day=1/part-0", "a")
	put(t, dir+"/out/_UNFINISHED", "")
	put(t, dir+"/links/other", "b")
	if err := errors.Join(os.Symlink(dir+"/out/day=1", dir+"/links/latest"), os.Symlink(dir+"/out/day=1/part-0", dir+"/part")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"links", "links/latest", "links/latest/part-*", "links/*/part-1", "part"} {
		if _, err := List(t.Context(), dir+"/"+path); err == nil || !strings.Contains(err.Error(), "_UNFINISHED") {
			t.Errorf("%s gave %v", path, err)
		}
	}
}

func TestAListingThatAWholePublishOverlapsStartsAgain(t *testing.T) {
	dir := t.TempDir()
	put(t, dir+"/day=1/old", "")
	put(t, dir+"/day=2/old", "")
	files, err := ListWhere(t.Context(), func(_, folder Path) (bool, error) {
		if filepath.Base(folder.Name) == "day=2" { // day=1 has been listed
			for _, name := range []string{"day=1/new", "day=2/new", Success} {
				put(t, dir+"/"+name, "")
			}
		}
		return true, nil
	}, dir)
	if err != nil || len(files) != 4 {
		t.Errorf("got %v, %v", files, err)
	}
}
