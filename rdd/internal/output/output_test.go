package output_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func begin(ctx context.Context, o output.Options) (*output.Folder, error) {
	f, err := output.Prepare(ctx, o)
	if err != nil {
		return nil, err
	}
	return f, f.Start(ctx)
}

func create(t *testing.T, path string) *output.Folder {
	return must(begin(t.Context(), output.Options{Path: store.Path{Name: path}}))
}

func writePart(ctx context.Context, f *output.Folder, part output.Part, text string) (output.Part, error) {
	file, err := output.CreatePart(ctx, f.Staging, part)
	if err != nil {
		return part, err
	}
	_, _ = file.Write([]byte(text))
	part, err = file.Finish(ctx)
	return part, errors.Join(file.Err(), err)
}

func write(t *testing.T, f *output.Folder, attempt task.ID, text string) []output.Part {
	return []output.Part{must(writePart(t.Context(), f, output.Part{Task: attempt}, text))}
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
	if err := f.Publish(t.Context(), [][]output.Part{write(t, f, 2, "a"), write(t, f, 1, "b")}); err != nil {
		t.Fatal(err)
	}
	if _, err := output.CreatePart(t.Context(), f.Staging, output.Part{Task: 3}); err == nil {
		t.Error("a straggler could write")
	}
	again := output.Options{Path: store.Path{Name: dir + "/"}}
	if _, err := begin(t.Context(), again); err == nil || !strings.Contains(err.Error(), "already exists") {
		t.Errorf("using the folder again gave %v", err)
	}
	expectContents(t, dir, "_SUCCESS= part-00000=a part-00001=b")
}

func TestAPartOfTheWrongSizeIsNotPublished(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	f := create(t, dir)
	part := write(t, f, 0, "a")
	part[0].Size++
	if err := f.Publish(t.Context(), [][]output.Part{part}); !errors.Is(err, output.ErrNotShared) {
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
