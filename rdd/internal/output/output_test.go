package output_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

func create(t *testing.T, path string) *output.Folder {
	t.Helper()
	f, err := output.Create(t.Context(), output.Options{Path: store.Path{Name: path}})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func write(t *testing.T, f *output.Folder, attempt task.ID, text string) output.Part {
	t.Helper()
	file, err := output.CreatePart(t.Context(), f.Staging, attempt)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = file.Write([]byte(text))
	part, err := file.Finish(t.Context())
	if err := errors.Join(file.Err(), err); err != nil {
		t.Fatal(err)
	}
	return part
}

func expectContents(t *testing.T, dir, want string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	var got []string
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // a folder has none
		got = append(got, entry.Name()+"="+string(text))
	}
	if err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %q, %v; want %s", got, err, want)
	}
}

func TestOnlyTheChosenAttemptsArePublished(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	f := create(t, dir)
	write(t, f, 0, "loser")
	if err := f.Publish(t.Context(), []output.Part{write(t, f, 2, "a"), write(t, f, 1, "b")}); err != nil {
		t.Fatal(err)
	}
	if _, err := output.CreatePart(t.Context(), f.Staging, 3); err == nil {
		t.Error("a straggler could write")
	}
	again := output.Options{Path: store.Path{Name: dir + "/"}}
	_, err := output.Create(t.Context(), again)
	for _, err := range []error{output.Check(t.Context(), again), err} {
		if err == nil || !strings.Contains(err.Error(), "already exists") {
			t.Errorf("using the folder again gave %v", err)
		}
	}
	expectContents(t, dir, "_SUCCESS= part-00000=a part-00001=b")
}

func TestAPartOfTheWrongSizeIsNotPublished(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	f := create(t, dir)
	part := write(t, f, 0, "a")
	part.Size++
	if err := f.Publish(t.Context(), []output.Part{part}); !errors.Is(err, output.ErrNotShared) {
		t.Errorf("got %v", err)
	}
	expectContents(t, filepath.Dir(dir), "")
}

func TestDiscardRemovesTheParentsThatItMade(t *testing.T) {
	dir := t.TempDir()
	f := create(t, filepath.Join(dir, "a", "b", "out"))
	write(t, f, 0, "a")
	if err := f.Discard(t.Context()); err != nil {
		t.Fatal(err)
	}
	expectContents(t, dir, "")
}
