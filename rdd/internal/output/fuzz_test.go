package output

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd/internal/store"
)

// FuzzMarks reads each text both as _UNFINISHED and as _SUCCESS.
func FuzzMarks(f *testing.F) {
	for _, name := range []string{"publish-1", "success-1", "success-1-job"} {
		stored, err := os.ReadFile("../../../test/compat/testdata/stored/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(stored), "app-1", uint16(2))
	}
	f.Add(string(publishRecord{job: "Q3XK7M2ZP5AB", replaced: []string{"/a", "."}, added: []string{"a/../../b"}}.encode()), "", uint16(0))
	f.Add("{}\nvonk-attempt 2 \"app-1\" 9\nvonk-attempt 1 \"cut", "a\"\n\xff", uint16(1))
	f.Fuzz(func(t *testing.T, text, submission string, earlier uint16) {
		checkRecordText(t, text)
		if submission != "" {
			checkSuccessText(t, text, store.Attempt{Submission: submission, Number: int64(earlier) + 2})
		}
	})
}

func checkRecordText(t *testing.T, text string) {
	r, err := decodeRecord([]byte(text))
	if err != nil {
		return
	}
	encoded := r.encode()
	if again, err := decodeRecord(encoded); err != nil || !reflect.DeepEqual(again, r) {
		t.Errorf("%q came back as %q, %v", r, again, err)
	}
	if _, err := decodeRecord(encoded[:len(text)%len(encoded)]); err == nil {
		t.Errorf("the first %d bytes of %q pass for a record", len(text)%len(encoded), encoded)
	}
	for _, name := range slices.Concat(r.replaced, r.added, []string{r.job}) {
		if path := filepath.Clean(store.Path{Name: "/top/out"}.Join(name).Name); !r.leavesFolder() && !strings.HasPrefix(path+"/", "/top/out/") {
			t.Errorf("%q is accepted, and leads to %q", name, path)
		}
	}
}

// checkSuccessText takes an attempt that is not the first.
func checkSuccessText(t *testing.T, text string, own store.Attempt) {
	next, err := nextAttemptLines(text, own)
	if err != nil {
		return
	}
	if again, err := nextAttemptLines(next, own); err != nil || again != next {
		t.Errorf("a second publish turned %q into %q, %v", next, again, err)
	}
	if strings.Count(next, "\n") > attemptsKept {
		t.Errorf("%q has too many lines", next)
	}
	want := publisher{"Q3XK7M2ZP5AB", own}
	f := &Folder{job: want.job, mayBeTaken: true, wantsNew: true, attemptLines: next}
	if got := publisherIn(string(f.successText(store.Session{Attempt: own}.Attach(t.Context())))); got != want {
		t.Errorf("after %q, the publisher %v came back as %v", next, want, got)
	}
	own.Number--
	if _, err := nextAttemptLines(next, own); err == nil {
		t.Errorf("%q lets attempt %d publish", next, own.Number)
	}
}
