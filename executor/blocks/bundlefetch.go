package blocks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/vonk/vonk/actors"
)

// bundleFetch answers a request from a file in fallback storage.
type bundleFetch struct {
	request
	ctx    context.Context
	cancel func()
	// opened is closed once bundle, section and err are set. A bucket is slow to answer, so the
	// first request runs in the background, together with those of the reducer's other fetches.
	opened chan struct{}
	bundle *bundle
	// section is nil if the segment is empty in every block.
	section *section
	err     error
	started bool
}

func (f *fallback) fetch(ctx context.Context, address string, r request) *bundleFetch {
	b := &bundleFetch{request: r, opened: make(chan struct{})}
	b.ctx, b.cancel = context.WithCancel(ctx)
	go func() {
		defer close(b.opened)
		if b.bundle, b.err = f.bundle(b.ctx, r.Group, address); b.err == nil {
			b.err = b.openSection()
		}
	}()
	return b
}

func (b *bundleFetch) openSection() (err error) {
	b.closeSection()
	if b.Segment < 0 || b.Segment >= b.bundle.segments() {
		return fmt.Errorf("it has no segment %d", b.Segment)
	} else if b.bundle.frameBytes(b.Segment) == 0 {
		return nil
	}
	if b.section, err = b.bundle.openSection(b.ctx, b.Segment); err != nil {
		return err
	}
	if _, err = b.section.source.Peek(1); errors.Is(err, io.EOF) {
		return errCutShort
	}
	return err
}

// nextFrame returns an empty frame at the end of each block.
func (b *bundleFetch) nextFrame() (frame []byte, _ error) {
	if len(b.Parts) == 0 {
		return nil, io.EOF
	}
	if <-b.opened; !b.started {
		b.started = true
		spendRequest(b.ctx, 0)
	}
	if b.err == nil {
		frame, b.err = b.readFrame()
	}
	if b.err != nil {
		return nil, fmt.Errorf("its file in fallback storage cannot be read: %s", b.err.Error()) // no cause may pass for io.EOF
	}
	if len(frame) == 0 {
		b.Parts = b.Parts[1:]
	}
	return frame, nil
}

// readFrame passes over the blocks that were not asked for.
func (b *bundleFetch) readFrame() ([]byte, error) {
	position, ok := b.bundle.positions[b.Parts[0]]
	if !ok {
		return nil, fmt.Errorf("block %s is not there", ID{b.Group, b.Parts[0]})
	} else if b.section == nil {
		return nil, nil
	} else if b.section.position > position {
		if err := b.openSection(); err != nil {
			return nil, err
		}
	}
	for {
		wanted := b.section.position == position
		frame, err := b.section.next()
		if actors.Spend(b.ctx, time.Duration(len(frame))*modelPerByte); wanted || err != nil {
			return frame, err
		}
	}
}

func (b *bundleFetch) closeSection() {
	if b.section != nil {
		_ = b.section.body.Close()
		b.section = nil
	}
}

func (b *bundleFetch) Close() error {
	b.cancel()
	<-b.opened
	b.closeSection()
	return nil
}

// addSizes is AddSizes for a file in fallback storage. The index has the sizes of all blocks
// together, so the frames must be read if only some blocks are asked for.
func (f *fallback) addSizes(ctx context.Context, address string, group Group, parts []int64, sizes []int64) error {
	b, err := f.bundle(ctx, group, address)
	if err != nil {
		return err
	}
	for segment := range min(len(sizes), b.segments()) {
		if len(parts) == len(b.positions) {
			sizes[segment] += b.frameBytes(segment)
			continue
		}
		fetch := f.fetch(ctx, address, request{Group: group, Parts: parts, Segment: segment})
		for err == nil && len(fetch.Parts) > 0 {
			var frame []byte
			frame, err = fetch.nextFrame()
			sizes[segment] += int64(len(frame))
		}
		if _ = fetch.Close(); err != nil {
			return err
		}
	}
	return nil
}
