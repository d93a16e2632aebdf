package objects_test

import (
	"crypto/rand"
	"fmt"
	"io"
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

func namesAt(t *testing.T, root, path string) (names []string) {
	files, err := store.List(t.Context(), root+path)
	if err != nil {
		return []string{strings.ReplaceAll(err.Error(), root, "")}
	}
	for _, f := range files {
		names = append(names, strings.TrimPrefix(f.Path.String(), root))
	}
	return names
}

func TestAPathFindsInABucketWhatItFindsOnADisk(t *testing.T) {
	names := []string{"a.txt", "x[1].log", "x1.log", "a,b", "_SUCCESS", "logs/1/b.txt", "logs/1/.crc", "logs/2/c.gz", "logs/_temporary/d.txt", "logs-old/e.txt", "done/_SUCCESS"}
	_, bucket := bucketOf(t, append(names, "logs/", "logs/1/")...)
	dir := t.TempDir()
	for _, name := range names {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	for _, path := range []string{
		"", "a.txt", "x[1].log", "x[0-9].log", "a,b", "_SUCCESS", "logs", "logs/", "log", "logs*", "logs/?", "logs/*/", "logs/*/*.gz",
		"**", "**/*.txt", "logs/_t*", "{logs/2,logs-old}", "done", "done/*", "*.csv", "nowhere/[a",
	} {
		if got, want := namesAt(t, bucket.String(), path), namesAt(t, dir+"/", path); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", path, got, want)
		}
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
