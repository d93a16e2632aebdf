package resume

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/vonk/vonk/rdd/internal/store"
)

// Package compat reruns the program behind the first entries. The later entries name files that no test has.
func TestEntriesStoredByVersion1AreRead(t *testing.T) {
	f := &folder{path: store.Path{Name: "../../../test/compat/testdata/stored/resume-1"}}
	files, _, err := f.list(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, file := range files[1:] {
		var e entry
		if _, err := readRecord(t.Context(), f, file.File, &e); err != nil || !e.isWellFormed() {
			t.Fatalf("%s: %v", file.Path, err)
		}
		got = append(got, summarize(&e))
	}
	want := []string{
		"begun", "results", "begun", "results", "begun", "results", "foreach",
		"checkpoint in /tmp/resumed/checkpoints with 2 parts, with bad records in 1 files",
		"publishing in /tmp/resumed/table with the mode 2, 0 parts and 2 added files, having listed /tmp/resumed/table/part-00000 of 9 bytes",
		"saved in /tmp/resumed/table with the mode 2, 0 parts and 2 added files",
		"parts in /tmp/resumed/out with the mode 0, 2 parts and 0 added files",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// These two records have a value in every field. Some fields belong to structs of other packages, where a new name
// would silently drop the stored value.
func TestEveryFieldStoredByVersion1IsKnown(t *testing.T) {
	t.Run("manifest", knowsEveryField[manifest])
	t.Run("entry", knowsEveryField[entry])
}

func knowsEveryField[R manifest | entry](t *testing.T) {
	data, err := os.ReadFile("../../../test/compat/testdata/stored/resume-1-fields/" + path.Base(t.Name()))
	if err != nil {
		t.Fatal(err)
	}
	decoder := msgpack.NewDecoder(bytes.NewReader(data[prefixSize:]))
	decoder.DisallowUnknownFields(true)
	if err := decoder.Decode(new(R)); err != nil {
		t.Error(err)
	}
}

func TestTheOwnerOfACheckpointStoredByVersion1IsRead(t *testing.T) {
	text, err := os.ReadFile("../../../test/compat/testdata/stored/checkpoint-owner-1")
	if err != nil {
		t.Fatal(err)
	}
	view, owner, err := parseOwner(text)
	if err != nil || view != "build-3 mnt:[4026531841]" || owner.Bucket != "shop" || owner.Name != "runs/day 1" {
		t.Errorf("got %q, %+v, %v", view, owner, err)
	}
}

func summarize(e *entry) string {
	text := string(e.Kind)
	if c := e.Checkpoint; c != nil {
		text += fmt.Sprint(" in ", c.Folder.Folder(), " with ", c.Partitions, " parts")
	}
	if s := e.Save; s != nil {
		text += fmt.Sprint(" in ", s.Folder, " with the mode ", s.Mode, ", ", len(s.Parts), " parts and ", len(s.Added), " added files")
	}
	for _, l := range e.News.Listings {
		text += fmt.Sprint(", having listed ", l.Files[0].Path, " of ", l.Files[0].Size, " bytes")
	}
	for _, q := range e.News.Quarantined {
		text += fmt.Sprint(", with bad records in ", strings.Count(strings.Join(q.Names, " "), ".jsonl"), " files")
	}
	return text
}
