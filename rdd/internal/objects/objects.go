// Package objects is the store for buckets, on gocloud.dev/blob. A folder is the
// keys that start with its name and a slash.
package objects

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"sync"

	"gocloud.dev/blob"

	"github.com/vonk/vonk/rdd/internal/store"
)

// Openers replace gocloud's own openers for some schemes. Add to the map in an init function.
var Openers = map[string]func(context.Context, *url.URL) (*blob.Bucket, Dialect, error){}

func openPortable(ctx context.Context, u *url.URL) (*blob.Bucket, Dialect, error) {
	blobs, err := blob.DefaultURLMux().OpenBucketURL(ctx, u)
	return blobs, portable{blobs}, err
}

func init() { store.OpenBucket = open }

// opened keeps each bucket, with its connections, for the life of the process.
var opened struct {
	sync.Mutex
	buckets map[store.Path]bucket
}

type bucket struct {
	blobs   *blob.Bucket
	dialect Dialect
}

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
		opener = openPortable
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
	blobs, dialect, err := opener(context.WithoutCancel(ctx), u)
	if err != nil {
		return nil, withoutOptions(err)
	}
	if opened.buckets == nil {
		opened.buckets = map[store.Path]bucket{}
	}
	opened.buckets[p] = bucket{blobs, dialect}
	return opened.buckets[p], nil
}

// withoutOptions removes a URL's query from an error. Some drivers quote the URL, in which a user may have put
// a secret by mistake.
func withoutOptions(err error) error {
	return errors.New(regexp.MustCompile(`\?[a-zA-Z][\w-]*=\S*[^\s:]`).ReplaceAllString(err.Error(), ""))
}
