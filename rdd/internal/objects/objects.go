// Package objects is the store for buckets, on gocloud.dev/blob. A folder is the
// keys that start with its name and a slash.
package objects

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"sync"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/vonk/vonk/rdd/internal/store"
)

// The drivers set no limit on a server that has gone silent. These are variables for
// the sake of tests.
var (
	patience = time.Minute
	// A copy or an upload shows no progress until it is done.
	longPatience = 15 * time.Minute
)

var errSilent = errors.New("the server stopped answering")

// Openers take the place of gocloud's own for some schemes. Add to it in an init function.
var Openers = map[string]blob.BucketURLOpener{}

func init() { store.OpenBucket = open }

// opened keeps each bucket, with its connections, for the life of the process.
var opened struct {
	sync.Mutex
	buckets map[store.Path]bucket
}

type bucket struct{ blobs *blob.Bucket }

func open(ctx context.Context, p store.Path) (store.Store, error) {
	p.Name = ""
	opened.Lock()
	defer opened.Unlock()
	if b, ok := opened.buckets[p]; ok {
		return b, nil
	}
	opener, ok := Openers[p.Scheme()]
	if !ok {
		if !blob.DefaultURLMux().ValidBucketScheme(p.Scheme()) {
			return nil, store.NoDriver(p)
		}
		opener = blob.DefaultURLMux()
	}
	if _, err := url.ParseQuery(p.Options); err != nil { // the drivers would drop the option
		return nil, fmt.Errorf("the options after ? in the URL: %w", err)
	}
	u, err := url.Parse(p.Bucket)
	if err != nil {
		return nil, err
	}
	u.RawQuery = p.Options
	// Some drivers keep the context, to renew credentials with.
	blobs, err := opener.OpenBucketURL(context.WithoutCancel(ctx), u)
	if err != nil {
		return nil, withoutOptions(err)
	}
	if opened.buckets == nil {
		opened.buckets = map[store.Path]bucket{}
	}
	opened.buckets[p] = bucket{blobs}
	return bucket{blobs}, nil
}

// withoutOptions is for drivers that repeat the URL, which may hold a mistaken secret.
func withoutOptions(err error) error {
	return errors.New(regexp.MustCompile(`\?[a-zA-Z][\w-]*=\S*[^\s:]`).ReplaceAllString(err.Error(), ""))
}

// watched is a context for requests, which ends when one of them takes too long.
type watched struct {
	context.Context
	cancel context.CancelCauseFunc
}

func watch(ctx context.Context) watched {
	ctx, cancel := context.WithCancelCause(ctx)
	return watched{ctx, cancel}
}

// within runs a step that uses the context, and gives its error in the terms of a store.
func (w watched) within(limit time.Duration, step func() error) error {
	defer time.AfterFunc(limit, func() { w.cancel(errSilent) }).Stop()
	switch err := step(); {
	case err == nil:
		return nil
	case w.Err() != nil:
		return context.Cause(w)
	case gcerrors.Code(err) == gcerrors.NotFound:
		return storeError{err, fs.ErrNotExist}
	case gcerrors.Code(err) == gcerrors.PermissionDenied:
		return storeError{err, fs.ErrPermission}
	default:
		return err
	}
}

func request(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	w := watch(ctx)
	defer w.cancel(nil)
	return w.within(limit, func() error { return do(w) })
}

// storeError has a driver's text, and is one of the errors of package fs.
type storeError struct {
	error
	kind error
}

func (e storeError) Unwrap() error { return e.kind }
