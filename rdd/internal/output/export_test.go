package output

import (
	"context"

	"github.com/vonk/vonk/rdd/internal/store"
)

type storeKey struct{}

// WithStore makes the jobs that are given the context use a store in place of the real one.
func WithStore(ctx context.Context, s store.Store) context.Context {
	return context.WithValue(ctx, storeKey{}, s)
}

func init() {
	storeFor = func(ctx context.Context, p store.Path) (store.Store, error) {
		if s, ok := ctx.Value(storeKey{}).(store.Store); ok {
			return s, nil
		}
		return store.For(ctx, p)
	}
}
