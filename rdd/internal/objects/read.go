package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"gocloud.dev/blob"

	"github.com/vonk/vonk/rdd/internal/store"
)

const (
	// margin is how much is requested past the end of a split, to cover its last record.
	margin = 128 << 10
	// attempts is how many responses in a row may break off without delivering a byte. The drivers retry a
	// request, but not the reading of its body.
	attempts = 3
)

type reader struct {
	ctx    context.Context
	bucket bucket
	listed store.File
	access store.Access
	// whole is set for a small object. It fetches the entire object once.
	whole   func() ([]byte, error)
	streams []*stream
}

func (b bucket) Open(ctx context.Context, f store.File, access store.Access) (store.Reader, error) {
	r := &reader{ctx: ctx, bucket: b, listed: f, access: access}
	if f.Size <= store.SmallObject {
		r.whole = sync.OnceValues(func() ([]byte, error) {
			data := make([]byte, f.Size)
			return data, r.fetch(data, 0)
		})
	}
	return r, nil
}

func (r *reader) ReadAt(p []byte, offset int64) (n int, err error) {
	n = int(min(int64(len(p)), max(r.listed.Size-offset, 0)))
	if r.whole == nil || r.access.Sparse {
		err = r.fetch(p[:n], offset)
	} else if n > 0 {
		var data []byte
		data, err = r.whole()
		copy(p, data[offset:])
	}
	switch {
	case err != nil:
		return 0, err
	case n < len(p):
		return n, io.EOF
	}
	return n, nil
}

func (r *reader) fetch(p []byte, offset int64) error {
	s := &stream{reader: r, offset: offset, length: int64(len(p))}
	defer s.closeBody()
	_, err := io.ReadFull(s, p)
	return err
}

func (r *reader) From(offset int64) io.Reader {
	if r.whole != nil {
		buffered := &reader{listed: r.listed, whole: r.whole}
		return io.NewSectionReader(buffered, offset, max(r.listed.Size-offset, 0))
	}
	s := &stream{reader: r, offset: offset, length: max(r.access.LikelyEnd-offset, 0) + margin}
	r.streams = append(r.streams, s)
	return s
}

func (r *reader) Close() {
	for _, s := range r.streams {
		s.closeBody()
	}
}

// stream reads an object as a series of range requests, and resumes where a response broke off.
type stream struct {
	*reader
	// length is what the next request asks for, and end is where the current one ends.
	offset, length, end int64
	body                *blob.Reader
	watchdog            *watchdog
}

func (s *stream) Read(p []byte) (n int, err error) {
	if s.offset >= s.listed.Size {
		return 0, io.EOF
	}
	for range attempts {
		if s.body == nil {
			if err := s.request(); err != nil {
				return 0, err
			}
		}
		err = s.watchdog.within(silenceLimit, func() (err error) {
			n, err = s.body.Read(p[:min(int64(len(p)), s.end-s.offset)])
			return err
		})
		if s.offset += int64(n); s.offset == s.end {
			s.length = max(2*s.length, margin)
		}
		if s.offset == s.end || err != nil {
			s.closeBody()
		}
		if n > 0 || err == nil {
			return n, nil
		}
	}
	// The cause is not wrapped, since an EOF here must not pass for the end of the file.
	return 0, fmt.Errorf("the response broke off %d times at byte %d: %s", attempts, s.offset, err.Error())
}

func (s *stream) request() error {
	s.watchdog, s.end = newWatchdog(s.ctx), s.offset+min(s.length, s.listed.Size-s.offset)
	err := s.watchdog.within(silenceLimit, func() (err error) {
		s.body, err = s.bucket.blobs.NewRangeReader(s.watchdog, s.listed.Path.Name, s.offset, s.end-s.offset, nil)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("it has been removed since the driver listed it: %w", err)
	case err == nil && !s.isListed():
		err = fmt.Errorf("it %w", store.ErrChanged)
	}
	if err != nil {
		s.closeBody()
	}
	return err
}

// isListed reports whether the response is from the version of the object that was listed. Every response is
// checked, so a read never mixes two versions.
func (s *stream) isListed() bool {
	if s.body.Size() != s.listed.Size {
		return false
	}
	if etag := bareETag(s.bucket.dialect.ETagRead(s.body)); etag != "" && s.listed.ETag != "" {
		return etag == s.listed.ETag
	}
	// A header gives the time to the second, unlike a listing.
	return s.body.ModTime().Sub(time.Unix(0, s.listed.Modified)) < time.Second
}

func (s *stream) closeBody() {
	if s.body != nil {
		_ = s.body.Close()
		s.body = nil
	}
	if s.watchdog != nil {
		s.watchdog.cancel(nil)
	}
}
