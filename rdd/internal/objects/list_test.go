package objects_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "gocloud.dev/blob/memblob"

	"github.com/vonk/vonk/rdd/internal/objects"
	"github.com/vonk/vonk/rdd/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bucketOf makes a bucket in memory, in which each object holds its own name.
func bucketOf(t *testing.T, names ...string) (store.Store, store.Path) {
	root := store.Path{Bucket: "mem://" + rand.Text()}
	s := must(store.For(t.Context(), root))
	for _, name := range names {
		w := must(s.Create(t.Context(), root.Join(name)))
		must(io.WriteString(w, name))
		must(0, w.Close())
	}
	return s, root
}

func namesAt(t *testing.T, root, path string) []string { return namesWhere(t, nil, root, path) }

func namesWhere(t *testing.T, keep store.FolderFilter, root, path string) (names []string) {
	files, err := store.ListWhere(t.Context(), keep, root+path)
	if err != nil {
		return []string{strings.ReplaceAll(err.Error(), root, "")}
	}
	for _, f := range files {
		names = append(names, strings.TrimPrefix(f.Path.String(), root))
	}
	return names
}

// inBoth returns a bucket and a folder on the disk that hold the same names. Each ends with a slash.
func inBoth(t *testing.T, names ...string) []string {
	_, bucket := bucketOf(t, names...)
	dir := t.TempDir() + "/"
	for _, name := range names {
		if must(0, os.MkdirAll(filepath.Dir(dir+name), 0o700)); !strings.HasSuffix(name, "/") {
			must(0, os.WriteFile(dir+name, []byte(name), 0o600))
		}
	}
	return []string{bucket.String(), dir}
}

func keepAll(_, _ store.Path) (bool, error) { return true, nil }

func TestAPathFindsInABucketWhatItFindsOnADisk(t *testing.T) {
	places := inBoth(t, "a.txt", "x[1].log", "x1.log", "a,b", "_SUCCESS", "logs/1/b.txt", "logs/1/.crc", "logs/2/c.gz",
		"logs/_temporary/d.txt", "logs-old/e.txt", "done/_SUCCESS", "logs/", "logs/1/", "y[1]/f.txt")
	for _, path := range []string{
		"", "a.txt", "x[1].log", "x[0-9].log", "a,b", "_SUCCESS", "logs", "logs/", "log", "logs*", "logs/?", "logs/*/", "logs/*/*.gz",
		"**", "**/*.txt", "logs/_t*", "{logs/2,logs-old}", "done", "done/*", "*.csv", "nowhere/[a", "y[1]", "*/1/b.txt", "*/_temporary/*",
	} {
		want := namesAt(t, places[1], path)
		for _, place := range places {
			for _, keep := range []store.FolderFilter{nil, keepAll} {
				if got := namesWhere(t, keep, place, path); !slices.Equal(got, want) {
					t.Errorf("%q in %s: got %q, want %q", path, place, got, want)
				}
			}
		}
	}
}

func TestAListingKeepsFoldersOfTablesAndSkipsTheMarkersOfOtherTools(t *testing.T) {
	for _, place := range inBoth(t, "t/_day=1/a", "t/_day=1_$folder$", "t/y=1_$folder$", "t/y=1/b", "t/y=1/c._COPYING_", "t/.y=1/d", "t/_temporary/y=1/e") {
		for _, path := range []string{"t", "t/*", "t/*=1*", "**"} {
			if got := namesAt(t, place, path); !slices.Equal(got, []string{"t/_day=1/a", "t/y=1/b"}) {
				t.Errorf("%s%s has %q", place, path, got)
			}
		}
	}
}

func TestEachFileKnowsItsRootAndTheFoldersBelowThat(t *testing.T) {
	for _, place := range inBoth(t, "t/day=1/k=a/part") {
		for path, want := range map[string]string{
			"t": "t [day=1 k=a]", "t/": "t [day=1 k=a]", "t/day=*/*": "t [day=1 k=a]", "t/day=1": "t/day=1 [k=a]",
			"t/day=1/k=a/part": "t/day=1/k=a []", "*/day=1": " [t day=1 k=a]",
		} {
			f := must(store.List(t.Context(), place+path))[0]
			if got := fmt.Sprint(strings.Trim(strings.TrimPrefix(f.Root().String()+"/", place), "/"), " ", f.Folders()); got != want {
				t.Errorf("%s%s gave %q, want %q", place, path, got, want)
			}
		}
	}
}

func TestAFolderThatIsNotKeptIsNotLookedInto(t *testing.T) {
	for _, place := range inBoth(t, "t/day=1/k=a/p", "t/day=1/k=b/p", "t/day=2/k=a/p", "t/day=2/_UNFINISHED", "t/_temporary/x/p") {
		for _, path := range []string{"t", "t/*", "t/day=*/k=*/p", "t/**", "t/*/*/*"} {
			var asked []string
			got := namesWhere(t, func(root, folder store.Path) (bool, error) {
				asked = append(asked, folder.Within(root))
				return folder.Within(root) == "day=1" || folder.Within(root) == "day=1/k=b", nil
			}, place, path)
			if slices.Sort(asked); !slices.Equal(got, []string{"t/day=1/k=b/p"}) || fmt.Sprint(asked) != "[day=1 day=1/k=a day=1/k=b day=2]" {
				t.Errorf("%s%s has %q, after questions about %q", place, path, got, asked)
			}
			if got := namesWhere(t, func(_, _ store.Path) (bool, error) { return false, nil }, place, path); got != nil {
				t.Errorf("with no folder kept, %s%s has %q", place, path, got)
			}
			if got := namesWhere(t, func(_, _ store.Path) (bool, error) { return false, io.ErrNoProgress }, place, path); !strings.Contains(fmt.Sprint(got), io.ErrNoProgress.Error()) {
				t.Errorf("%s%s gave %q in place of the error", place, path, got)
			}
		}
	}
}

func TestAHalfPublishedFolderIsRefusedByEveryPathThatReachesIt(t *testing.T) {
	for _, place := range inBoth(t, "w/out/_UNFINISHED", "w/out/day=1/part-0", "w/out/part-0", "w/out/_temporary/x/replaced/part-1", "w/other/part-0") {
		for _, keep := range []store.FolderFilter{nil, keepAll} {
			for _, path := range []string{
				"", "w", "w/out", "w/out/*", "w/out/part-*", "w/out/part-0", "w/out/part-1", "w/out/day=1", "w/out/day=2", "w/out/day=1/part-0",
				"w/*/part-1", "w/*/day=2/*", "*/out/day=1", "**/part-1", "w/{out,other}/part-0",
			} {
				if got := fmt.Sprint(namesWhere(t, keep, place, path)); !strings.Contains(got, "run it again") {
					t.Errorf("%s%s gave %s", place, path, got)
				}
			}
			for path, want := range map[string]string{"w/o*r": "w/other/part-0", "w/out/_temporary/x/replaced": "w/out/_temporary/x/replaced/part-1"} {
				if got := namesWhere(t, keep, place, path); !slices.Equal(got, []string{want}) {
					t.Errorf("%s%s gave %s", place, path, got)
				}
			}
		}
	}
}

func TestReadingOneDayOfAThousandListsOnlyTheRootAndThatDay(t *testing.T) {
	listed := make(chan string, 2000)
	bucket := bucketOn(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		prefix, contents := r.URL.Query().Get("prefix"), ""
		if listed <- prefix; prefix == "t/" && r.URL.Query().Get("delimiter") == "/" {
			for day := range 1000 {
				contents += fmt.Sprintf("<CommonPrefixes><Prefix>t/day=%d/</Prefix></CommonPrefixes>", day)
			}
		} else {
			contents = fmt.Sprintf("<Contents><Key>%spart</Key><Size>1</Size><LastModified>%s</LastModified></Contents>", prefix, written.Format(time.RFC3339))
		}
		fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", contents)
	})
	files := must(store.ListWhere(t.Context(), func(root, folder store.Path) (bool, error) { return folder.Within(root) == "day=7", nil }, bucket.Join("t").URL()))
	if len(files) != 1 || files[0].Path.Name != "t/day=7/part" || len(listed) != 2 {
		t.Errorf("%d listings found %v", len(listed), files)
	}
}

func TestAListingHasEveryPage(t *testing.T) {
	var names []string
	for i := range 2001 {
		names = append(names, fmt.Sprintf("in/%04d", i))
	}
	_, bucket := bucketOf(t, names...)
	if got := namesAt(t, bucket.String(), "in"); !slices.Equal(got, names) {
		t.Errorf("got %d names", len(got))
	}
}

func TestAnObjectTooLargeToCopyIsStillMoved(t *testing.T) {
	objects.SetLimits(t, time.Minute, 4)
	s, bucket := bucketOf(t, "larger")
	must(0, s.Move(t.Context(), must(s.Stat(t.Context(), bucket.Join("larger"))), bucket.Join("moved")))
	files := must(s.Contents(t.Context(), bucket))
	text := must(io.ReadAll(must(s.Open(t.Context(), files[0], store.Access{})).From(0)))
	if len(files) != 1 || files[0].Path.Name != "moved" || string(text) != "larger" {
		t.Errorf("got %v with %q", files, text)
	}
}
