package output_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"strings"
	"sync"
	"testing"

	_ "gocloud.dev/blob/memblob"

	_ "github.com/vonk/vonk/rdd/blobstore"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

var errRefused = errors.New("refused")

// failing is a store whose nth change fails, and which looks at itself after each.
type failing struct {
	store.Store
	mu  sync.Mutex
	nth int
	// lands has the change happen though it fails, as when a response is lost.
	lands bool
	look  func()
}

func (f *failing) change(do func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.look()
	if f.nth--; f.nth != 0 {
		return do()
	} else if f.lands {
		return errors.Join(errRefused, do())
	}
	return errRefused
}

func (f *failing) Move(ctx context.Context, file store.File, to store.Path) error {
	return f.change(func() error { return f.Store.Move(ctx, file, to) })
}

func (f *failing) Create(ctx context.Context, p store.Path) (store.Writer, error) {
	w, err := f.Store.Create(ctx, p)
	return failingWriter{w, f}, err
}

type failingWriter struct {
	store.Writer
	store *failing
}

func (w failingWriter) Close() error { return w.store.change(w.Writer.Close) }

func TestAFailureAtAnyStepOfOverwritingLeavesTheOldData(t *testing.T) {
	old := map[string]string{"_SUCCESS": "", "part-00000": "old", "part-00002": "older", "deep/.file": "oldest"}
	replacement := map[string]string{"_SUCCESS": "", "part-00000": "a", "part-00001": "b"}
	for _, lands := range []bool{false, true} {
		for nth := 1; ; nth++ {
			folder := store.Path{Bucket: "mem://b", Name: rand.Text()}
			plain := must(store.For(t.Context(), folder))
			fill(plain, folder, old)
			s := &failing{Store: plain, lands: lands, look: func() {
				seen := textsIn(plain, folder)
				maps.DeleteFunc(seen, func(name, _ string) bool { return strings.HasPrefix(name, "_temporary/") || name == "_UNFINISHED" })
				if _, whole := seen["_SUCCESS"]; whole && !maps.Equal(seen, old) && !maps.Equal(seen, replacement) {
					t.Errorf("a reader could see %v", seen)
				}
			}}
			err := overwrite(t, s, folder, nth)
			want := old
			if err == nil {
				want = replacement
			}
			if got := textsIn(plain, folder); !maps.Equal(got, want) || (err == nil) != (nth > 8) {
				t.Fatalf("a failure of change %d gave %v, and left %v", nth, err, got)
			} else if err == nil {
				break
			}
		}
	}
}

func overwrite(t *testing.T, s *failing, folder store.Path, failAt int) error {
	usual := store.OpenBucket
	defer func() { store.OpenBucket = usual }()
	store.OpenBucket = func(context.Context, store.Path) (store.Store, error) { return s, nil }
	f := must(output.Create(t.Context(), output.Options{Path: folder, Overwrite: true}))
	parts := []output.Part{write(t, f, 0, "a"), write(t, f, 1, "b")}
	s.nth = failAt
	return f.Publish(t.Context(), parts)
}

func TestOfTwoJobsThatStartTogetherInABucketOneIsPublished(t *testing.T) {
	options := output.Options{Path: store.Path{Bucket: "mem://b", Name: rand.Text()}}
	slow := must(output.Create(t.Context(), options))
	part := write(t, slow, 0, "slow")
	s, quick := must(store.For(t.Context(), options.Path)), map[string]string{"_SUCCESS": "", "part-00000": "quick"}
	fill(s, options.Path, quick)
	err := slow.Publish(t.Context(), []output.Part{part})
	if got := textsIn(s, options.Path); err == nil || !maps.Equal(got, quick) {
		t.Errorf("got %v, and %v", err, got)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fill(s store.Store, folder store.Path, texts map[string]string) {
	for name, text := range texts {
		w := must(s.Create(context.Background(), folder.Join(name)))
		must(w.Write([]byte(text)))
		must(0, w.Close())
	}
}

func textsIn(s store.Store, folder store.Path) map[string]string {
	texts := map[string]string{}
	for _, f := range must(s.Contents(context.Background(), folder)) {
		texts[f.Path.Within(folder)] = string(must(io.ReadAll(must(s.Open(context.Background(), f, store.Access{})).From(0))))
	}
	return texts
}

// A driver that is killed leaves the folder as it is after some change.
func TestAHalfPublishedFolderIsNeitherReadNorOverwritten(t *testing.T) {
	folder := store.Path{Bucket: "mem://b", Name: rand.Text()}
	plain := must(store.For(t.Context(), folder))
	fill(plain, folder, map[string]string{"x": "old", "y": "older"})
	var moments []map[string]string
	if err := overwrite(t, &failing{Store: plain, look: func() { moments = append(moments, textsIn(plain, folder)) }}, folder, 0); err != nil {
		t.Fatal(err)
	}
	for _, left := range moments[3 : len(moments)-1] { // from the mark until before _SUCCESS
		for _, dir := range []store.Path{{Bucket: "mem://b", Name: rand.Text()}, {Name: t.TempDir()}} {
			s := must(store.For(t.Context(), dir))
			for name := range left {
				must(0, s.MakeFolder(dir.Join(path.Dir(name))))
			}
			fill(s, dir, left)
			_, readErr := store.List(t.Context(), dir.URL())
			_, writeErr := output.Create(t.Context(), output.Options{Path: dir, Overwrite: true})
			for _, err := range []error{readErr, writeErr} {
				if err == nil || !strings.Contains(err.Error(), "_UNFINISHED") {
					t.Fatalf("%v in %s gave %v", left, dir, err)
				}
			}
		}
	}
}

func TestOfJobsThatOverwriteAFolderTogetherOneIsPublishedWhole(t *testing.T) {
	for range 20 {
		dir := t.TempDir()
		folder := store.Path{Name: dir}
		fill(must(store.For(t.Context(), folder)), folder, map[string]string{"a": "", "b": "", "c": "", "d": "", "_SUCCESS": ""})
		var publish []func()
		winners := make(chan string, 3)
		for _, text := range []string{"x", "y", "z"} {
			f := must(output.Create(t.Context(), output.Options{Path: folder, Overwrite: true}))
			parts := []output.Part{write(t, f, 0, text), write(t, f, 1, text)}
			publish = append(publish, func() {
				if f.Publish(t.Context(), parts) == nil {
					winners <- text
				}
			})
		}
		var all sync.WaitGroup
		for _, job := range publish {
			all.Go(job)
		}
		if all.Wait(); len(winners) != 1 {
			t.Fatalf("%d jobs succeeded", len(winners))
		}
		expectContents(t, dir, fmt.Sprintf("_SUCCESS= part-00000=%s part-00001=%[1]s", <-winners))
	}
}
