package objects_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

// splitsOn returns a split for each of n objects of one size, which are named by their numbers.
func splitsOn(t *testing.T, n, size int, server http.HandlerFunc) (splits []textfile.Split) {
	bucket := bucketOn(t, server)
	for i := range n {
		f := store.File{Path: bucket.Join(fmt.Sprint(i)), Size: int64(size), Modified: written.UnixNano()}
		splits = append(splits, textfile.Split{File: f, End: f.Size})
	}
	return splits
}

func TestSmallObjectsAreFetchedAheadWithinLimitsUntilTheTaskEnds(t *testing.T) {
	for size, ahead := range map[int]int{100: 8, store.SmallObject: 4} {
		arrived, dropped := make(chan string, 100), make(chan string, 100)
		splits := splitsOn(t, 30, size, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/b/0" {
				http.ServeContent(w, r, "", written, bytes.NewReader(content[:size]))
				return
			}
			arrived <- r.URL.Path
			<-r.Context().Done()
			dropped <- r.URL.Path
		})
		var options textfile.Options
		options.Prefetcher = options.Prefetch(t.Context(), splits)
		first := must(splits[0].Open(t.Context(), options))
		var got, want []string
		for i := range ahead { // none is answered, so they are all in flight together
			got, want = append(got, <-arrived), append(want, fmt.Sprint("/b/", i+1))
		}
		first.Close()
		options.Prefetcher.Close()
		for range ahead {
			<-dropped
		}
		if slices.Sort(got); !slices.Equal(got, want) || len(arrived) > 0 {
			t.Errorf("objects of %d bytes: fetched %v and %d more", size, got, len(arrived))
		}
	}
}

func TestAPrefetchedObjectIsFetchedOnceAndFailsOnlyWhenItIsRead(t *testing.T) {
	asked := make(chan string, 100)
	splits := splitsOn(t, 20, 100, func(w http.ResponseWriter, r *http.Request) {
		if asked <- r.URL.Path; r.URL.Path == "/b/19" {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
			return
		}
		http.ServeContent(w, r, "", written, strings.NewReader(fmt.Sprintf("%100s", r.URL.Path)))
	})
	var options textfile.Options
	options.Prefetcher = options.Prefetch(t.Context(), splits)
	defer options.Prefetcher.Close()
	for i, split := range splits[:19] {
		opened := must(split.Open(t.Context(), options))
		if got := string(must(io.ReadAll(opened.Text(0)))); strings.TrimSpace(got) != fmt.Sprint("/b/", i) {
			t.Errorf("object %d has %q", i, got)
		}
		opened.Close()
	}
	if _, err := splits[19].Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "has been removed") || len(asked) != 20 {
		t.Errorf("after %d requests: %v", len(asked), err)
	}
}

func TestWithConditionsOnlyTheRangesAskedForAreFetched(t *testing.T) {
	asked := make(chan string, 100)
	splits := splitsOn(t, 5, 1000, func(w http.ResponseWriter, r *http.Request) {
		asked <- r.URL.Path + " " + r.Header.Get("Range")
		http.ServeContent(w, r, "", written, bytes.NewReader(content[:1000]))
	})
	options := textfile.Options{Conditions: []format.Condition{{Column: "day", Op: "="}}}
	options.Prefetcher = options.Prefetch(t.Context(), splits)
	opened := must(splits[0].Open(t.Context(), options))
	tail := make([]byte, 8)
	must(opened.ReadAt(tail, 992))
	text := must(io.ReadAll(opened.Text(10)))
	opened.Close()
	options.Prefetcher.Close()
	var got []string
	for range len(asked) {
		got = append(got, <-asked)
	}
	want := []string{"/b/0 bytes=0-3", "/b/0 bytes=992-999", "/b/0 bytes=0-999"}
	if !slices.Equal(got, want) || !bytes.Equal(tail, content[992:1000]) || !bytes.Equal(text, content[10:1000]) {
		t.Errorf("fetched %q", got)
	}
}
