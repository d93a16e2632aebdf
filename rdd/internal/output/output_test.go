package output_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/output"
)

func create(t *testing.T, path string) *output.Folder {
	t.Helper()
	f, err := output.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func write(t *testing.T, f *output.Folder, attempt task.ID, text string) output.Part {
	t.Helper()
	file, err := output.CreatePart(f.Path, attempt)
	if err != nil {
		t.Fatal(err)
	}
	n, err := file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	return output.Part{Task: attempt, Size: int64(n)}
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
	f := create(t, filepath.Join(t.TempDir(), "out"))
	write(t, f, 0, "loser")
	if err := f.Publish([]output.Part{write(t, f, 2, "a"), write(t, f, 1, "b")}); err != nil {
		t.Fatal(err)
	}
	if _, err := output.CreatePart(f.Path, 3); err == nil {
		t.Error("a straggler could write")
	}
	for _, err := range []error{output.CheckFree(f.Path + "/"), func() error { _, err := output.Create(f.Path); return err }()} {
		if err == nil || !strings.Contains(err.Error(), "already exists") {
			t.Errorf("using the folder again gave %v", err)
		}
	}
	expectContents(t, f.Path, "_SUCCESS= part-00000=a part-00001=b")
}

func TestAPartOfTheWrongSizeIsNotPublished(t *testing.T) {
	f := create(t, filepath.Join(t.TempDir(), "out"))
	part := write(t, f, 0, "a")
	part.Size++
	if err := f.Publish([]output.Part{part}); !errors.Is(err, output.ErrNotShared) {
		t.Errorf("got %v", err)
	}
	expectContents(t, f.Path, "_temporary=")
}

func TestDiscardRemovesTheParentsThatItMade(t *testing.T) {
	dir := t.TempDir()
	f := create(t, filepath.Join(dir, "a", "b", "out"))
	write(t, f, 0, "a")
	if err := f.Discard(); err != nil {
		t.Fatal(err)
	}
	expectContents(t, dir, "")
}
