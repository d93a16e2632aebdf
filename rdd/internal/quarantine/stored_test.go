package quarantine

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

// Only users' programs read a quarantine, so it is the writer that must keep to the format.
func TestBadRecordsAreWrittenAsTheyWereStoredByVersion1(t *testing.T) {
	folder := Folder{Path: store.Path{Name: t.TempDir()}}
	split := textfile.Split{File: store.File{Path: store.Path{Name: "/data/sales.csv"}}}
	w := folder.NewWriter(t.Context(), split, 1)
	defer w.Abort()
	err := errors.Join(
		w.AddRecord(textfile.BadRecord{Line: 3, Reason: "too few fields", Text: "<fig> & é"}),
		w.AddRecord(textfile.BadRecord{Offset: 40, Reason: "not UTF-8", Text: "caf\xe9"}),
		w.AddRecord(textfile.BadRecord{Row: 7, Offset: -1, Reason: "out of range", Text: "300"}),
		w.AddFile("cut off"),
		w.Commit(true),
	)
	if err != nil {
		t.Fatal(err)
	}
	want := readEntries(t, "../../../test/compat/testdata/stored/quarantine-1")
	if diff := cmp.Diff(want, readEntries(t, folder.Path.Join(folder.nameOf(split)).Name)); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func readEntries(t *testing.T, path string) (entries []map[string]any) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var fields map[string]any
		if err := json.Unmarshal([]byte(line), &fields); err != nil {
			t.Fatal(err)
		}
		entries = append(entries, fields)
	}
	return entries
}
