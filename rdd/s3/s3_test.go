package s3

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/vonk/vonk/rdd/internal/store"
)

// serve returns an object in a bucket whose server is the handler.
func serve(t *testing.T, handler http.HandlerFunc) (store.Store, store.Path) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{"HOME": t.TempDir(), "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_EC2_METADATA_DISABLED": "true"} {
		t.Setenv(name, value)
	}
	path, err := store.Parse("s3://bucket/part?endpoint=" + server.URL)
	if err != nil {
		t.Fatal(err)
	}
	bucket, err := store.For(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return bucket, path
}

func TestAKilledTaskAbortsItsUpload(t *testing.T) {
	var aborts atomic.Int64
	begun := make(chan struct{}, 10)
	bucket, path := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, _ = io.Copy(io.Discard, r.Body); {
		case r.URL.Query().Has("uploads"):
			fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
		case r.Method == http.MethodPut:
			begun <- struct{}{}
		case r.Method == http.MethodDelete && r.URL.Query().Has("uploadId"):
			aborts.Add(1)
		}
	})
	task, kill := context.WithCancel(t.Context())
	defer kill()
	w, err := bucket.Create(task, path)
	if err == nil {
		_, err = w.Write(make([]byte, 25<<20))
	}
	if err != nil {
		t.Fatal(err)
	}
	<-begun
	kill()
	if w.Abort(); aborts.Load() != 1 {
		t.Errorf("the upload was aborted %d times", aborts.Load())
	}
}

func TestTheEnvironmentSaysHowOftenARequestIsTried(t *testing.T) {
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	var tries atomic.Int64
	bucket, path := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		tries.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	if _, err := bucket.Stat(t.Context(), path); err == nil || tries.Load() != 1 {
		t.Errorf("after %d tries: %v", tries.Load(), err)
	}
}
