package objects

import (
	"bytes"
	"context"
	"io"

	"github.com/vonk/vonk/rdd/internal/store"
)

// smallObject is a lock or a mark.
type smallObject struct {
	data []byte
	etag string
}

func (b bucket) get(ctx context.Context, p store.Path) (o smallObject, err error) {
	err = request(ctx, patience, func(ctx context.Context) error {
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

// put looks at the object after a failure, since a retry fails the condition if the first try landed.
func (b bucket) put(ctx context.Context, p store.Path, data []byte, condition Condition) error {
	err := request(ctx, patience, func(ctx context.Context) error { return b.dialect.Put(ctx, p.Name, data, condition) })
	if err != nil {
		if now, getErr := b.get(ctx, p); getErr == nil && bytes.Equal(now.data, data) {
			return nil
		}
	}
	return err
}
