package s3

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vonk/vonk/rdd/internal/store"
)

// serve returns an object in a bucket whose server is the handler.
func serve(t *testing.T, handler http.HandlerFunc) (store.Store, store.Path) {
	return reach(t, httptest.NewServer(handler), "")
}

func reach(t *testing.T, server *httptest.Server, options string) (store.Store, store.Path) {
	t.Cleanup(server.Close)
	for name, value := range map[string]string{"HOME": t.TempDir(), "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_EC2_METADATA_DISABLED": "true"} {
		t.Setenv(name, value)
	}
	path, err := store.Parse("s3://bucket/part?endpoint=" + server.URL + options)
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

// setFile points a variable of the environment at a new file.
func setFile(t *testing.T, variable string, text []byte) {
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, text, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv(variable, name)
}

func TestTheAWSFileSaysHowOftenARequestIsTried(t *testing.T) {
	setFile(t, "AWS_CONFIG_FILE", []byte("[default]\nmax_attempts = 9\n[profile once]\nmax_attempts = 1\naws_access_key_id = id\naws_secret_access_key = key\n"))
	var tries atomic.Int64
	bucket, path := reach(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tries.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	})), "&profile=once")
	if _, err := bucket.Stat(t.Context(), path); err == nil || tries.Load() != 1 {
		t.Errorf("after %d tries: %v", tries.Load(), err)
	}
}

func TestABucketInAnotherRegionIsNamed(t *testing.T) {
	for _, status := range []int{http.StatusMovedPermanently, http.StatusBadRequest} {
		_, path := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			w.WriteHeader(status)
		})
		_, err := store.List(t.Context(), path.URL())
		if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "in the region eu-north-1, not us-east-1: set AWS_REGION=eu-north-1") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAMistakeInTheSetUpIsNamedInPlainWords(t *testing.T) {
	for code, status := range map[string]int{"NoSuchBucket": http.StatusNotFound, "InvalidAccessKeyId": http.StatusForbidden, "SignatureDoesNotMatch": http.StatusForbidden} {
		bucket, path := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "<Error><Code>"+code+"</Code></Error>", status)
		})
		_, err := bucket.Contents(t.Context(), path)
		if fmt.Sprint(err) != plainRefusals[code]+" ("+code+")" || errors.Is(err, fs.ErrNotExist) != (status == http.StatusNotFound) {
			t.Errorf("%s: got %v", code, err)
		}
	}
}

func TestAProcessWithoutCredentialsSaysWhoNeedsThem(t *testing.T) {
	_, path := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"} {
		t.Setenv(name, "")
	}
	setFile(t, "AWS_CONFIG_FILE", nil)
	setFile(t, "AWS_SHARED_CREDENTIALS_FILE", nil)
	path.Bucket = "s3://unopened" // an open bucket keeps its credentials
	if _, err := store.List(t.Context(), path.URL()); !strings.HasPrefix(fmt.Sprint(err), "input s3://unopened/part: "+noCredentials) {
		t.Errorf("got %v", err)
	}
}

// The SDK sends trailers only over TLS.
func TestAServerThatRefusesChecksumTrailersGetsNoneUnlessTheUserAsks(t *testing.T) {
	for options, want := range map[string]string{"": "<nil>", "&request_checksum_calculation=when_supported": "may not know checksum trailers"} {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, _ = io.Copy(io.Discard, r.Body); r.Header.Get("X-Amz-Trailer") != "" || r.Header.Get("Content-MD5") == "" {
				http.Error(w, "<Error><Code>XAmzContentSHA256Mismatch</Code></Error>", http.StatusBadRequest)
			}
		}))
		setFile(t, "AWS_CA_BUNDLE", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
		bucket, path := reach(t, server, options)
		if err := upload64KiBAtATime(t, bucket, path, []byte("text")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestALockIsAConditionalWriteWhereTheServerKnowsThose(t *testing.T) {
	for _, isKnown := range []bool{true, false} {
		var lock atomic.Pointer[[]byte]
		var conditional atomic.Int64
		bucket, path := serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch body, _ := io.ReadAll(r.Body); {
			case r.Header.Get("If-None-Match") == "*" && conditional.Add(1) > 0 && !isKnown:
				w.WriteHeader(http.StatusNotImplemented)
			case r.Method == http.MethodPut:
				lock.Store(&body)
			case r.Method == http.MethodGet && lock.Load() != nil:
				_, _ = w.Write(*lock.Load())
			default:
				w.WriteHeader(http.StatusNotFound)
			}
		})
		held, err := bucket.Lock(t.Context(), path, func() {})
		if err != nil || conditional.Load() != 1 {
			t.Fatalf("after %d conditional writes: %v", conditional.Load(), err)
		}
		held.Close()
	}
}

// lapsing is a lock that the test can take away.
type lapsing struct {
	store.Lock
	lost   atomic.Bool
	checks atomic.Int64
}

func (l *lapsing) Check(context.Context) error {
	if l.checks.Add(1); l.lost.Load() {
		return store.ErrLockLost
	}
	return nil
}

func TestAMoveOrARemovalWhoseLockIsLostOnTheWayDeletesNothing(t *testing.T) {
	for _, last := range []string{http.MethodPut, http.MethodHead} {
		var lock lapsing
		bucket, path := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if lock.lost.Swap(r.Method == last) {
				t.Errorf("a %s came after the %s", r.Method, last)
			}
			fmt.Fprint(w, "<CopyObjectResult/>")
		})
		var err error
		if ctx := store.Fenced(t.Context(), &lock); last == http.MethodPut {
			err = bucket.Move(ctx, store.File{Path: path}, path.Join("moved"))
		} else {
			err = bucket.Remove(ctx, path)
		}
		if !errors.Is(err, store.ErrLockLost) {
			t.Errorf("got %v", err)
		}
	}
}

// Under supervision each check reads the locks from the bucket, so a spare check slows every publish.
func TestAMoveIsACopyAndADeletionWithOneCheckOfTheLockBeforeEach(t *testing.T) {
	for _, deletionStatus := range []int{http.StatusNoContent, http.StatusNotFound} {
		var lock lapsing
		requests := make(chan string, 10)
		bucket, path := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if requests <- fmt.Sprint(lock.checks.Load(), " ", r.Method, " ", r.URL.Path); r.Method == http.MethodDelete {
				w.WriteHeader(deletionStatus)
			} else {
				fmt.Fprint(w, "<CopyObjectResult/>")
			}
		})
		if err := bucket.Move(store.Fenced(t.Context(), &lock), store.File{Path: path}, path.Join("moved")); err != nil || len(requests) != 2 {
			t.Fatalf("after %d requests: %v", len(requests), err)
		}
		if got := <-requests + ", " + <-requests; got != "1 PUT /bucket/part/moved, 2 DELETE /bucket/part" {
			t.Errorf("got %s", got)
		}
	}
}
