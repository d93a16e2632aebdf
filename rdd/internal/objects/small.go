package objects

import (
	"bytes"
	"context"
	"io"

	"github.com/vonk/vonk/rdd/internal/store"
)

// smallObject is the content of _LOCK or _UNFINISHED.
type smallObject struct {
	data []byte
	etag string
}

func (b bucket) get(ctx context.Context, p store.Path) (o smallObject, err error) {
	err = b.request(ctx, silenceLimit, func(ctx context.Context) error {
		body, err := b.blobs.NewReader(ctx, p.Name, nil)
		if err != nil {
			return err
		}
		defer body.Close()
		o.etag = b.dialect.ETagRead(body)
		o.data, err = io.ReadAll(body)
		return err
	})
	return o, err
}

// put writes an object conditionally. After a failure it reads the object back: if the first attempt succeeded
// but its response was lost, the driver's retry fails the condition.
func (b bucket) put(ctx context.Context, p store.Path, data []byte, condition Condition) error {
	err := b.request(ctx, silenceLimit, func(ctx context.Context) error { return b.dialect.Put(ctx, p.Name, data, condition) })
	if err != nil {
		if now, getErr := b.get(ctx, p); getErr == nil && bytes.Equal(now.data, data) {
			return nil
		}
	}
	return err
}
