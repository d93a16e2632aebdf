package output

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd/internal/store"
)

func TestASuccessFileStoredByVersion1KeepsEarlierAttemptsOut(t *testing.T) {
	stored, err := os.ReadFile("../../../test/compat/testdata/stored/success-1")
	if err != nil {
		t.Fatal(err)
	}
	const newer = "vonk-attempt 12 \"app-1\" 9\n"
	old := "{\"committer\": \"magic\"}\n" + string(stored) + newer
	if _, err := nextAttemptLines(old, store.Attempt{Submission: "app-1", Number: 2}); err == nil || !strings.Contains(err.Error(), "attempt 3 of this application has published") {
		t.Errorf("an earlier attempt got %v", err)
	}
	want := "vonk-attempt 1 \"app-2\" 2\n" + newer + "vonk-attempt 1 \"app-1\" 4\n"
	if got, err := nextAttemptLines(old, store.Attempt{Submission: "app-1", Number: 4}); err != nil || got != want {
		t.Errorf("a later attempt got %q, %v", got, err)
	}
}

func TestASuccessFileStoredByVersion1NamesItsJob(t *testing.T) {
	stored, err := os.ReadFile("../../../test/compat/testdata/stored/success-1-job")
	folder := store.Path{Name: t.TempDir()}
	if err = errors.Join(err, os.WriteFile(folder.Join(store.Success).Name, stored, 0o600)); err != nil {
		t.Fatal(err)
	}
	for job, want := range map[string]bool{"Q3XK7M2ZP5AB": true, "Q3XK7M2ZP5AC": false} {
		if got, err := WasPublishedBy(t.Context(), folder, job); got != want || err != nil {
			t.Errorf("for %s, got %v and %v", job, got, err)
		}
	}
}

func TestAFolderWithoutASuccessFileWasPublishedByNoJob(t *testing.T) {
	for _, job := range []string{"", "Q3XK7M2ZP5AB"} {
		if got, err := WasPublishedBy(t.Context(), store.Path{Name: t.TempDir()}, job); got || err != nil {
			t.Errorf("for %q, got %v and %v", job, got, err)
		}
	}
}
