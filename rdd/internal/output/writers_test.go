package output_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s", err, text)
	}
}

// pausing is a store that stops before it removes the mark, the last step of an append.
type pausing struct {
	store.Store
	pause func()
}

func (p pausing) Remove(ctx context.Context, path store.Path) error {
	if strings.HasSuffix(path.Name, store.Unfinished) {
		p.pause()
	}
	return p.Store.Remove(ctx, path)
}

func TestASecondWriterIsRefusedWhileTheFirstLivesHoweverLongThatTakes(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario, newPlace func() place, _ func(place)) {
		p := newPlace()
		first := must(begin(t.Context(), s.job.options(p)))
		parts := must(s.job.write(t.Context(), first))
		time.Sleep(time.Hour) // on the test's own clock
		if err := s.job.run(t.Context(), p); !errors.Is(err, store.ErrLocked) {
			t.Errorf("the second job gave %v", err)
		}
		must(0, first.Publish(t.Context(), parts))
		s.checkPublished(t, p)
	})
}

func TestAJobThatIsAboutToCommitIsNotUndone(t *testing.T) {
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		p, appending, second := newPlace(flat), job{output.Append, 0, []string{""}}, make(chan error, 1)
		must(0, appending.run(output.WithStore(t.Context(), pausing{p.store, func() {
			go func() { second <- appending.run(t.Context(), p) }()
			time.Sleep(10 * time.Second)
		}}), p))
		want := "a b new0 new0" // in a bucket, the second job waits
		if err := <-second; errors.Is(err, store.ErrLocked) && p.Bucket == "" {
			want = "a b new0"
		} else if err != nil {
			t.Error(err)
		}
		scenario{want: want}.checkPublished(t, p)
	})
}

func TestEveryAppendThatSucceedsAmongManyIsThereOnce(t *testing.T) {
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		p := newPlace(flat)
		var all sync.WaitGroup
		var succeeded atomic.Int64
		for range 4 {
			all.Go(func() {
				for range 10 {
					if err := (job{output.Append, 0, []string{""}}).run(t.Context(), p); err == nil {
						succeeded.Add(1)
					} else if !errors.Is(err, store.ErrLocked) {
						t.Error(err)
					}
				}
			})
		}
		all.Wait()
		if want := "a b" + strings.Repeat(" new0", int(succeeded.Load())); p.read("out") != want || succeeded.Load() == 0 {
			t.Errorf("%d appends succeeded, and left %q", succeeded.Load(), p.read("out"))
		}
	})
}

// The first job stands still, as under SIGSTOP, for longer than its lease.
func TestAJobThatHasLostItsLockChangesNothing(t *testing.T) {
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		s := scenarios["overwrite"]
		p := newPlace(s.old)
		frozen := &faulty{Store: p.store}
		ctx := output.WithStore(t.Context(), frozen)
		first := must(begin(ctx, s.job.options(p)))
		parts := [][]output.Part{write(t, first, 0, "late")}
		staged := p.everything()
		frozen.die()
		must(0, s.job.run(t.Context(), p))
		maps.DeleteFunc(staged, func(name, _ string) bool { return !strings.HasPrefix(name, store.Temporary) })
		p.fill(staged) // as if the first job had looked at its parts before it stood still
		if err := first.Publish(ctx, parts); !errors.Is(err, store.ErrLockLost) {
			t.Errorf("got %v", err)
		}
		s.checkPublished(t, p)
	})
}

func TestWhatTheFirstReleaseLeftIsRefusedAndKept(t *testing.T) {
	left := map[string]string{"_UNFINISHED": "", "part-00000": "new", "_temporary/ABCDEFGHIJKL/replaced/part-00000": "old", "_temporary/ABCDEFGHIJKL/task-1": "newer"}
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		p := newPlace(left)
		for _, path := range readerPaths {
			wantError(t, errors.New(p.read(path)), "recover any old contents")
		}
		for _, s := range scenarios {
			wantError(t, s.job.run(t.Context(), p), "recover any old contents")
		}
		if got := p.everything(); !maps.Equal(got, left) {
			t.Errorf("the folder has %v", got)
		}
		if p.fill(map[string]string{"_SUCCESS": ""}); p.read("out") != "new" {
			t.Errorf("a whole folder gave %s", p.read("out"))
		}
	})
}

func TestAPublishStoredByVersion1IsUndone(t *testing.T) {
	const aside = "_temporary/Q3XK7M2ZP5AB/replaced/"
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		p := newPlace(map[string]string{
			"_UNFINISHED":                      string(must(os.ReadFile("../../../test/compat/testdata/stored/publish-1"))),
			"_temporary/Q3XK7M2ZP5AB/_started": "", aside + "_SUCCESS": "", aside + "part-00000": "old", aside + "odd \"é\"\n": "older",
			"part-00000": "new", "day=1/part-00001": "newer", "kept": "kept",
		})
		want := map[string]string{"_SUCCESS": "", "part-00000": "old", "odd \"é\"\n": "older", "kept": "kept"}
		if err := undoOnly(t, p, &faulty{}); err != nil || !maps.Equal(p.everything(), want) {
			t.Errorf("got %v, with %q", err, p.everything())
		}
	})
}

func TestARecordThatCannotBeFollowedIsRefusedAndNothingIsRemoved(t *testing.T) {
	const start = "vonk-publish 1\njob \"Q3XK7M2ZP5AB\"\n"
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		for record, want := range map[string]string{
			"vonk-publish 2\n":             "knows only",
			start + "add \"part-00000\"\n": "damaged",
			start + "replace \"part-00000\"\nadd \"part-00000\"\nend\n": "has been removed since",
		} {
			left := map[string]string{"_UNFINISHED": record, "part-00000": "new", "_temporary/Q3XK7M2ZP5AB/task-1-0": ""}
			p := newPlace(left)
			if wantError(t, undoOnly(t, p, &faulty{}), want); !maps.Equal(p.everything(), left) {
				t.Errorf("the folder has %v", p.everything())
			}
		}
	})
}

func TestAFolderInAHalfPublishedOneIsNotWritten(t *testing.T) {
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		s := scenarios["replace days"]
		p := killBefore(t, s.job, func() place { return newPlace(s.old) }, "create", store.Success)
		wantError(t, job{output.Overwrite, 0, twoParts}.run(t.Context(), place{p.Join("day=1"), p.store}), "run it again")
	})
}

func TestWhatAnotherToolKeepsInTemporarySurvivesAnAppend(t *testing.T) {
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		p := newPlace(map[string]string{"_temporary/0/part": "Spark's"})
		wantError(t, job{output.New, 0, twoParts}.run(t.Context(), p), "already exists")
		must(0, job{output.Append, 0, twoParts}.run(t.Context(), p))
		if got := slices.Sorted(maps.Values(p.everything())); !slices.Equal(got, []string{"", "Spark's", "new0", "new1"}) {
			t.Errorf("the folder has %q", got)
		}
	})
}

func TestATableThatKeepsAListOfItsFilesIsNotAddedTo(t *testing.T) {
	inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
		p := newPlace(map[string]string{"_delta_log/0.json": "{}", "day=1/k=a/part-0": "a"})
		wantError(t, job{output.ReplacePartitions, 1, twoFolders}.run(t.Context(), p), "_delta_log lists its files")
	})
}

func TestOldFilesWithOddNamesAndLinksAreRestored(t *testing.T) {
	newPlace := func() place {
		path := store.Path{Name: t.TempDir() + "/out"}
		p := place{path, must(store.For(t.Context(), path))}
		p.fill(map[string]string{"day=1": "a file where a folder will be", "a\nb": "odd", "../target": "linked"})
		must(0, os.Symlink("../target", p.Join("link").Name))
		return p
	}
	p := killBefore(t, job{output.Overwrite, 0, twoFolders}, newPlace, "release", "")
	if err := undoOnly(t, p, &faulty{}); err != nil || p.read("out") != "a file where a folder will be linked odd" {
		t.Errorf("got %v, with %q", err, p.read("out"))
	}
}

// caseBlind is a disk that keeps every name in lower case.
type caseBlind struct{ store.Store }

func lower(p store.Path) store.Path {
	p.Name = strings.ReplaceAll(p.Name, "k=A", "k=a")
	return p
}

func (c caseBlind) MakeFolder(p store.Path) error { return c.Store.MakeFolder(lower(p)) }
func (c caseBlind) Move(ctx context.Context, f store.File, to store.Path) error {
	return c.Store.Move(ctx, f, lower(to))
}

func TestValuesThatADiskCannotTellApartAreRefused(t *testing.T) {
	path := store.Path{Name: t.TempDir() + "/out"}
	p := place{path, must(store.For(t.Context(), path))}
	err := job{output.New, 0, []string{"day=1/k=a", "day=1/k=A"}}.run(output.WithStore(t.Context(), caseBlind{p.store}), p)
	wantError(t, err, "takes the folder day=1/k=A for one with another spelling")
}
