package store

import (
	"context"
	"slices"
	"sync"
)

// The most that a Prefetcher holds, beside the file that is being read.
const (
	prefetchObjects = 8
	prefetchBytes   = 4 * SmallObject
)

// Prefetcher fetches the next few small objects of a list while a task reads the current one.
// It is for use by one goroutine.
type Prefetcher struct {
	ctx      context.Context
	cancel   context.CancelFunc
	fetching sync.WaitGroup
	// waiting has the small objects that are not yet requested, and ahead those that are
	// requested and not yet opened. Both are in the order of reading.
	waiting    []File
	ahead      []prefetched
	bytesAhead int64
}

type prefetched struct {
	file   File
	reader Reader
}

// NewPrefetcher takes the files in the order in which they will be opened. Follow it with Close.
func NewPrefetcher(ctx context.Context, files []File) *Prefetcher {
	p := &Prefetcher{waiting: slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		return f.Path.Bucket == "" || f.Size == 0 || f.Size > SmallObject
	})}
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

// Open opens a file, using the prefetched object if there is one. It also works on a nil Prefetcher. A failure
// to prefetch an object is reported when the object is read.
func (p *Prefetcher) Open(ctx context.Context, f File, access Access) (Reader, error) {
	if p == nil {
		return Open(ctx, f, access)
	}
	defer p.fill()
	if len(p.ahead) > 0 && p.ahead[0].file == f {
		reader := p.ahead[0].reader
		p.ahead, p.bytesAhead = slices.Delete(p.ahead, 0, 1), p.bytesAhead-f.Size
		return reader, nil
	}
	if len(p.waiting) > 0 && p.waiting[0] == f {
		p.waiting = p.waiting[1:]
	}
	return Open(ctx, f, access)
}

func (p *Prefetcher) fill() {
	for len(p.waiting) > 0 && len(p.ahead) < prefetchObjects && p.bytesAhead+p.waiting[0].Size <= prefetchBytes {
		f := p.waiting[0]
		reader, err := Open(p.ctx, f, Access{LikelyEnd: f.Size})
		if err != nil {
			return // the task gets the same error when it comes to this file
		}
		p.waiting, p.ahead, p.bytesAhead = p.waiting[1:], append(p.ahead, prefetched{f, reader}), p.bytesAhead+f.Size
		// The first read of a small object fetches all of it. The reader keeps the data or the error.
		p.fetching.Go(func() { _, _ = reader.ReadAt(make([]byte, 1), 0) })
	}
}

// Close cancels the requests in flight, and waits until they have ended.
func (p *Prefetcher) Close() {
	p.cancel()
	p.fetching.Wait()
	for _, unread := range p.ahead {
		unread.reader.Close()
	}
}
