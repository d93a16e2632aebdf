package objects

import (
	"context"
	"errors"
	"io"

	"gocloud.dev/blob"
)

// Dialect has the operations that gocloud.dev/blob does not offer for every kind of bucket.
type Dialect interface {
	// ETagListed and ETagRead return the version of an object, or "" if it is not known.
	ETagListed(object *blob.ListObject) string
	ETagRead(body *blob.Reader) string
	// Put writes a small object. It ignores a condition that the store does not support.
	Put(ctx context.Context, key string, data []byte, condition Condition) error
	// Upload writes an object of any size. Closing it after ctx has ended leaves no object.
	Upload(ctx context.Context, key string) (io.WriteCloser, error)
	// CopyLarge copies within the server an object that is too large for one request, or fails
	// with errors.ErrUnsupported.
	CopyLarge(ctx context.Context, from, to string, size int64) error
	// Delete removes an object, without first asking whether it exists.
	Delete(ctx context.Context, key string) error
	// ChecksFence reports whether the driver calls store.CheckFence before each attempt of a request.
	ChecksFence() bool
}

// Condition is what must hold for a write to take place.
type Condition struct {
	// Absent says that the object must not exist.
	Absent bool
	// ETag, if it is set and Absent is not, is the version that the object must have.
	ETag string
}

// Explained is a driver's error in plain words. Its text replaces that of the errors that wrap it.
type Explained struct {
	Text string
	// Cause may be nil.
	Cause error
}

func (e Explained) Error() string { return e.Text }
func (e Explained) Unwrap() error { return e.Cause }

// ContentType is that of every object that Vonk writes.
const ContentType = "application/octet-stream"

// portable is the Dialect of a bucket for which only its gocloud.dev driver is linked.
type portable struct{ blobs *blob.Bucket }

func (portable) ETagListed(*blob.ListObject) string { return "" }
func (portable) ETagRead(*blob.Reader) string       { return "" }

func (p portable) Put(ctx context.Context, key string, data []byte, condition Condition) error {
	return p.blobs.WriteAll(ctx, key, data, &blob.WriterOptions{ContentType: ContentType, IfNotExist: condition.Absent})
}

func (p portable) Upload(ctx context.Context, key string) (io.WriteCloser, error) {
	// Each request in flight holds a buffer of several MiB.
	return p.blobs.NewWriter(ctx, key, &blob.WriterOptions{ContentType: ContentType, MaxConcurrency: 2})
}

func (portable) CopyLarge(context.Context, string, string, int64) error { return errors.ErrUnsupported }

func (p portable) Delete(ctx context.Context, key string) error { return p.blobs.Delete(ctx, key) }

func (portable) ChecksFence() bool { return false }
