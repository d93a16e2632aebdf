package objects_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vonk/vonk/rdd/internal/objects"
	"github.com/vonk/vonk/rdd/internal/store"
	_ "github.com/vonk/vonk/rdd/s3"
)

var (
	written = time.Date(2025, 1, 2, 3, 4, 5, 0, time.UTC)
	content = func() []byte {
		data := make([]byte, 3<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		return data
	}()
)

func serveContent(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", written, bytes.NewReader(content))
}

// bucketOn returns a bucket on a stand-in for S3.
func bucketOn(t *testing.T, server http.HandlerFunc) store.Path {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": filepath.Join(t.TempDir(), "none"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(t.TempDir(), "none"),
	} {
		t.Setenv(name, value)
	}
	s := httptest.NewServer(server)
	t.Cleanup(s.Close)
	return must(store.Parse("s3://b?endpoint=" + s.URL))
}

// openOn opens the content as an object.
func openOn(t *testing.T, likelyEnd int64, server http.HandlerFunc) store.Reader {
	f := store.File{Path: bucketOn(t, server).Join("key"), Size: int64(len(content)), Modified: written.UnixNano()}
	r := must(store.Open(t.Context(), f, store.Access{LikelyEnd: likelyEnd}))
	t.Cleanup(r.Close)
	return r
}

func TestASplitAsksForItsOwnRangeAndForMoreOnlyIfItReadsOn(t *testing.T) {
	var mu sync.Mutex
	var asked []string
	r := openOn(t, 2000, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		asked = append(asked, r.URL.Path+" "+r.Header.Get("Range"))
		mu.Unlock()
		serveContent(w, r)
	})
	got := must(io.ReadAll(io.LimitReader(r.From(1000), 200_000)))
	mu.Lock()
	defer mu.Unlock()
	if want := []string{"/b/key bytes=1000-133071", "/b/key bytes=133072-397215"}; !slices.Equal(asked, want) || !bytes.Equal(got, content[1000:201_000]) {
		t.Errorf("got %d bytes from %q", len(got), asked)
	}
}

// cutOff ends a response after some bytes.
type cutOff struct {
	http.ResponseWriter
	left int
}

func (c *cutOff) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.left)])
	if c.left -= n; n < len(p) {
		err = io.ErrShortWrite
	}
	return n, err
}

func TestReadingGoesOnAfterRefusalsAndResponsesThatBreakOff(t *testing.T) {
	var busy sync.Once
	r := openOn(t, 0, func(w http.ResponseWriter, r *http.Request) {
		serve := serveContent
		busy.Do(func() {
			serve = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }
		})
		serve(&cutOff{w, 300_001}, r)
	})
	if got, err := io.ReadAll(r.From(0)); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	got := make([]byte, len(content))
	if n, err := r.ReadAt(got, 5); !errors.Is(err, io.EOF) || !bytes.Equal(got[:n], content[5:]) {
		t.Errorf("got %d bytes, %v", n, err)
	}
}

func TestAFailureNeverPassesForTheEndOfTheObject(t *testing.T) {
	for want, server := range map[string]http.HandlerFunc{
		"broke off 3 times": func(w http.ResponseWriter, r *http.Request) { serveContent(&cutOff{w, 0}, r) },
		"cut or replaced": func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", written.Add(time.Second), bytes.NewReader(content))
		},
		"has been removed": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		},
	} {
		if _, err := io.ReadAll(openOn(t, 0, server).From(0)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	objects.SetLimits(t, 10*time.Millisecond, 1<<30)
	r := openOn(t, 0, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	if _, err := io.ReadAll(r.From(0)); err == nil || !strings.Contains(err.Error(), "stopped answering") {
		t.Errorf("got %v", err)
	}
}

func TestAnObjectReplacedByOneOfTheSameSizeInTheSameSecondIsNotReadOn(t *testing.T) {
	var gets atomic.Int64
	bucket := bucketOn(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Query().Has("prefix"):
			fmt.Fprintf(w, `<ListBucketResult><Contents><Key>in/key</Key><Size>%d</Size><ETag>"1"</ETag><LastModified>%s</LastModified></Contents></ListBucketResult>`,
				len(content), written.Format(time.RFC3339))
		case r.Method == http.MethodHead:
			w.WriteHeader(http.StatusNotFound)
		default:
			w.Header().Set("ETag", fmt.Sprintf(`"%d"`, gets.Add(1)))
			serveContent(w, r)
		}
	})
	r := must(store.Open(t.Context(), must(store.List(t.Context(), bucket.Join("in").URL()))[0], store.Access{}))
	defer r.Close()
	if got, err := io.ReadAll(r.From(0)); len(got) == 0 || gets.Load() != 2 || !errors.Is(err, store.ErrChanged) {
		t.Errorf("got %d bytes from %d requests, and %v", len(got), gets.Load(), err)
	}
}

func TestTheLimitOnSilenceHoldsForEachAttemptAndNotForAllTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := objects.Request(t.Context(), time.Minute, func(ctx context.Context) error {
			for range 10 {
				time.Sleep(20 * time.Second) // the SDK's longest pause, on the test's own clock
				objects.Progress(ctx)
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if waited := time.Since(start); waited != 200*time.Second+time.Minute || !strings.Contains(err.Error(), "stopped answering") {
			t.Errorf("after %v: %v", waited, err)
		}
	})
}
