package logs

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path string, text []byte) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, text, 0o600))
}

func TestPagesMakeUpTheLogInBothDirectionsAndCutOnlyLongLines(t *testing.T) {
	dir := Dir(t.TempDir())
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		longest := []int{10, PageSize / 8, PageSize}[seed%3]
		var log []byte
		for len(log) < int(seed)*PageSize/2 {
			log = append(log, strings.Repeat("a€", random.IntN(longest))+"\n"...)
		}
		log = log[:max(len(log)-int(seed%2), 0)]
		write(t, dir.Path("app", 1), log)
		read := func(at Place) Page {
			page, err := dir.Page("app", 1, at)
			check(t, err)
			between := func(i int64) bool { return i == 0 || i == page.Size || log[i-1] == '\n' }
			if len(page.Text) > PageSize || len(page.Text) == 0 && len(log) > 0 || !utf8.Valid(page.Text) ||
				longest < PageSize && (!between(page.Start) || !between(page.End())) {
				t.Fatalf("seed %d: the page at %+v is from %d to %d", seed, at, page.Start, page.End())
			}
			return page
		}
		var forward []byte
		for len(forward) < len(log) {
			forward = append(forward, read(Place{Offset: int64(len(forward)), Forward: true}).Text...)
		}
		page := read(Place{})
		backward := page.Text
		for page.Start > 0 {
			page = read(Place{Offset: page.Start})
			backward = slices.Concat(page.Text, backward)
		}
		if !bytes.Equal(forward, log) || !bytes.Equal(backward, log) {
			t.Errorf("seed %d: of %d bytes, got %d forward and %d backward", seed, len(log), len(forward), len(backward))
		}
	}
}

func TestATailKeepsTheEndUnderItsOwnOffsets(t *testing.T) {
	var tail Tail
	const line, lines = "0123456789abcde\n", 5 * tailSize / 16
	for range lines {
		_, _ = tail.Write([]byte(line))
	}
	_, _ = tail.Write([]byte("end"))
	last, err := tail.Page(Place{})
	check(t, err)
	if last.Size != 16*lines+3 || last.End() != last.Size || !bytes.HasSuffix(last.Text, []byte(line+"end")) {
		t.Errorf("the last page is from %d to %d of %d", last.Start, last.End(), last.Size)
	}
	first, err := tail.Page(Place{Forward: true})
	check(t, err)
	if kept := first.Size - first.First; first.Start != first.First || kept < tailSize || kept > 2*tailSize || !bytes.HasPrefix(first.Text, []byte(line)) {
		t.Errorf("it keeps %d bytes, and the first page starts at %d", kept, first.Start)
	}
}

func TestADirGivesOnlyPlainFilesWithinItself(t *testing.T) {
	work := t.TempDir()
	dir, outside := In(work), filepath.Join(work, "private", "executor-0.log")
	if files, err := dir.List(); files != nil || err != nil {
		t.Errorf("before any log, got %v, %v", files, err)
	}
	write(t, outside, []byte("private"))
	write(t, dir.Path("app", 1), []byte("public"))
	check(t, os.Symlink(outside, dir.Path("app", 0)))
	check(t, os.Symlink(filepath.Dir(outside), filepath.Join(string(dir), "linked")))
	check(t, os.MkdirAll(filepath.Join(string(dir), "pipe"), 0o700))
	check(t, syscall.Mkfifo(dir.Path("pipe", 0), 0o600))
	for _, app := range []string{"app", "linked", "pipe", "../private", filepath.Dir(outside)} {
		if page, err := dir.Page(app, 0, Place{}); !errors.Is(err, ErrNoLog) {
			t.Errorf("%s gave %q, %v", app, page.Text, err)
		}
	}
	if _, err := dir.Page("app", 2, Place{}); !errors.Is(err, ErrNoLog) {
		t.Errorf("a missing log gave %v", err)
	}
	if files, err := dir.List(); err != nil || len(files) != 1 || files[0].App != "app" || files[0].Executor != 1 || files[0].Size != 6 {
		t.Errorf("the list is %+v, %v", files, err)
	}
}
