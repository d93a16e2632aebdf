package output_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

var (
	flat  = map[string]string{"_SUCCESS": "{}", "part-00000": "a", "part-00002": "b"}
	table = map[string]string{"_SUCCESS": "", "day=01/k=a/part-00000": "a", "day=01/k=b/part-00000": "b", "day=2/k=a/part-00000": "c"}
	// bare is a table as DuckDB writes it, with no _SUCCESS.
	bare = map[string]string{"day=1/k=a/data_0": "a", "day=1/k=b/data_0": "b"}

	twoParts   = []string{"", ""}
	twoFolders = []string{"day=1/k=a", "day=3/k=a"}
)

type scenario struct {
	old map[string]string
	job job
	// want is what a reader gets afterwards.
	want string
}

var scenarios = map[string]scenario{
	"new":                   {nil, job{output.New, 0, twoParts}, "new0 new1"},
	"new table":             {nil, job{output.New, 0, twoFolders}, "new0 new1"},
	"overwrite":             {flat, job{output.Overwrite, 0, twoParts}, "new0 new1"},
	"overwrite table":       {bare, job{output.Overwrite, 0, twoFolders}, "new0 new1"},
	"append":                {flat, job{output.Append, 0, twoParts}, "a b new0 new1"},
	"append to table":       {bare, job{output.Append, 0, twoFolders}, "a b new0 new1"},
	"first append":          {nil, job{output.Append, 0, twoFolders}, "new0 new1"},
	"replace folders":       {table, job{output.ReplacePartitions, 2, twoFolders}, "b c new0 new1"},
	"replace days":          {table, job{output.ReplacePartitions, 1, twoFolders}, "c new0 new1"},
	"replace no old folder": {table, job{output.ReplacePartitions, 1, twoFolders[1:]}, "a b c new0"},
}

var readerPaths = []string{
	"out", "", "out/*", "out/part-*", "out/part-00000", "out/part-00001", "out/day=1", "out/day=3", "out/day=01/k=a/part-00000",
	"out/*/k=a", "*/part-00001", "**/part-*",
}

func (p place) readByEveryPath() (seen []string) {
	for _, path := range readerPaths {
		seen = append(seen, p.read(path))
	}
	return seen
}

// eachScenario gives a test a check that every reader gets the old data, the new, or a refusal.
func eachScenario(t *testing.T, test func(t *testing.T, s scenario, newPlace func() place, checkReaders func(place))) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inEachStore(t, func(t *testing.T, newPlace func(map[string]string) place) {
				p := newPlace(s.old)
				before := p.readByEveryPath()
				must(0, s.job.run(t.Context(), p))
				after := p.readByEveryPath()
				test(t, s, func() place { return newPlace(s.old) }, func(p place) {
					for i, got := range p.readByEveryPath() {
						if got != before[i] && got != after[i] && got != refusal {
							t.Errorf("%q reads %q, not %q or %q, from %v", readerPaths[i], got, before[i], after[i], p.everything())
						}
					}
				})
			})
		})
	}
}

func (s scenario) checkPublished(t *testing.T, p place) {
	t.Helper()
	left := p.everything()
	_, hasSuccess := left["_SUCCESS"]
	for name, text := range left {
		if name != "_SUCCESS" && strings.HasPrefix(name, "_") || text == "/" {
			t.Errorf("%s is left", name)
		}
	}
	if got := p.read("out"); got != s.want || !hasSuccess {
		t.Fatalf("got %q, want %q, from %v", got, s.want, left)
	}
}

func TestAfterAKillAtAnyStepNoReaderGetsAMixAndTheSameJobRunsAgain(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario, newPlace func() place, checkReaders func(place)) {
		for nth := 1; ; nth++ {
			p, dying := newPlace(), &faulty{nth: nth}
			err := s.job.runOn(t.Context(), p, dying)
			if checkReaders(p); dying.struck {
				err = s.job.run(t.Context(), p)
			}
			if err != nil {
				t.Fatalf("after a kill at step %d: %v", nth, err)
			}
			if s.checkPublished(t, p); !dying.struck {
				return
			}
		}
	})
}

// killBefore kills a job before the first change that has a verb and a path with a suffix.
func killBefore(t *testing.T, j job, newPlace func() place, verb, suffix string) place {
	whole := &faulty{}
	must(0, j.runOn(t.Context(), newPlace(), whole))
	steps := slices.DeleteFunc(whole.changes, func(c change) bool { return c.verb == "sync" })
	p, dying := newPlace(), &faulty{nth: 1 + slices.IndexFunc(steps, func(c change) bool { return c.verb == verb && strings.HasSuffix(c.path.Name, suffix) })}
	if _ = j.runOn(t.Context(), p, dying); !dying.struck {
		t.Fatalf("the job has no step %s %s", verb, suffix)
	}
	return p
}

// undoOnly is the start of any job.
func undoOnly(t *testing.T, p place, s *faulty) error {
	s.Store = p.store
	defer s.die()
	ctx := output.WithStore(t.Context(), s)
	f, err := output.Prepare(ctx, output.Options{Path: p.Path, Mode: output.Overwrite})
	if err != nil {
		return err
	}
	return f.Discard(ctx)
}

// sameData leaves out the text of _SUCCESS, which an append drops before its last step.
func sameData(a, b map[string]string) bool {
	return maps.EqualFunc(a, b, func(a, b string) bool { return a == b || a+b == flat["_SUCCESS"] })
}

func TestAnUndoThatIsKilledAtAnyStepIsFinishedByTheNextJob(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario, newPlace func() place, checkReaders func(place)) {
		for nth := 1; ; nth++ {
			p, dying := killBefore(t, s.job, newPlace, "remove", store.Unfinished), &faulty{nth: nth}
			err := undoOnly(t, p, dying)
			if checkReaders(p); dying.struck {
				err = undoOnly(t, p, &faulty{})
			}
			if got := p.everything(); err != nil || !sameData(got, s.old) {
				t.Fatalf("after a kill at step %d: %v, with %v", nth, err, got)
			} else if !dying.struck {
				return
			}
		}
	})
}

func TestAFailureAtAnyStepLeavesTheOldDataOrSaysWhatStands(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario, newPlace func() place, checkReaders func(place)) {
		for _, fault := range []fault{refused, unanswered} {
			for nth, struck := 1, true; struck; nth++ {
				p, failing := newPlace(), &faulty{fault: fault, nth: nth}
				err := s.job.runOn(t.Context(), p, failing)
				struck = failing.struck
				left := p.everything()
				delete(left, store.Locked) // where the answer to taking it was lost
				switch {
				case err == nil:
					s.checkPublished(t, p)
				case strings.Contains(err.Error(), "is whole"):
					if got := p.read("out"); got != s.want {
						t.Errorf("%v, and yet it has %q", err, got)
					}
				case strings.Contains(err.Error(), "not known"):
					checkReaders(p)
					must(0, s.job.run(t.Context(), p))
					s.checkPublished(t, p)
				case !sameData(left, s.old):
					t.Errorf("%v at step %d left %v", err, nth, left)
				}
			}
		}
	})
}

// Other tools know nothing of the mark.
func TestSuccessIsThereOnlyWhileTheFolderIsWhole(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario, newPlace func() place, _ func(place)) {
		p := newPlace()
		old := p.read("out")
		look := func() {
			var texts []string
			left := p.everything()
			for name, text := range left {
				if !strings.HasPrefix(name, "_") && text != "/" {
					texts = append(texts, text)
				}
			}
			slices.Sort(texts)
			if _, claimed := left[store.Success]; claimed && strings.Join(texts, " ") != old && strings.Join(texts, " ") != s.want {
				t.Errorf("the folder has %v", left)
			}
		}
		must(0, s.job.runOn(t.Context(), p, &faulty{look: look}))
		p = killBefore(t, s.job, newPlace, "remove", store.Unfinished)
		must(0, undoOnly(t, p, &faulty{look: look}))
	})
}

// A power cut may lose any change to a folder that has not been synced since.
func TestEachStepIsSyncedBeforeTheStepThatDependsOnIt(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario, newPlace func() place, _ func(place)) {
		if newPlace().Bucket != "" {
			return
		}
		publishing, undoing := &faulty{}, &faulty{}
		must(0, s.job.runOn(t.Context(), newPlace(), publishing))
		must(0, undoOnly(t, killBefore(t, s.job, newPlace, "release", ""), undoing))
		for _, changes := range [][]change{publishing.changes, undoing.changes} {
			unsynced, stage := map[store.Path]bool{}, ""
			for _, c := range changes {
				if next := stageOf(c); next != "" && next != stage {
					if stage = next; len(unsynced) > 0 {
						t.Errorf("%v are not synced before %v", unsynced, c)
					}
				}
				switch {
				case c.verb == "sync":
					delete(unsynced, c.path)
				case c.verb == "move":
					unsynced[c.path.Folder()], unsynced[c.to.Folder()] = true, true
				case c.verb == "create", c.verb == "remove" && !strings.HasSuffix(c.path.Name, "_started"):
					unsynced[c.path.Folder()] = true
				}
			}
			if len(unsynced) > 0 {
				t.Errorf("%v are not synced at the end", unsynced)
			}
		}
	})
}

// stageOf is the same for the changes that may reach the disk in any order.
func stageOf(c change) string {
	switch {
	case c.verb == "sync", c.verb == "make":
		return ""
	case strings.HasSuffix(c.path.Name, store.Unfinished), strings.HasSuffix(c.path.Name, store.Success), c.verb == "delete":
		return c.verb + c.path.Name
	case c.verb == "move" && strings.Contains(c.path.Name, "task-"):
		return "place"
	case c.verb == "move":
		return "move old data"
	}
	return ""
}
