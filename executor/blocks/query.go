package blocks

import (
	"context"
	"io"
	"slices"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rpcenv"
)

const sizesService = "block-sizes"

// AddSizes adds to sizes the bytes in each segment of some blocks at address.
func (m *Manager) AddSizes(ctx context.Context, address string, group Group, parts []int64, sizes []int64) error {
	for some := range slices.Chunk(parts, MaxParts) {
		more, err := call[[]int64](ctx, m, address, sizesService, request{Group: group, Parts: some, Segment: len(sizes)})
		if err != nil {
			return err
		}
		for i := range min(len(sizes), len(more)) {
			sizes[i] += more[i]
		}
	}
	return nil
}

// serveSizes takes the request's Segment for the number of segments.
func (m *Manager) serveSizes(encoded []byte) (rpcenv.Stream, error) {
	r, err := codec.Unmarshal[request](encoded)
	if err != nil {
		return nil, err
	}
	var sizes []int64
	for segment := range r.Segment {
		sizes = append(sizes, 0)
		for _, part := range r.Parts {
			s, err := m.Open(ID{r.Group, part}, segment)
			if err != nil {
				return nil, err
			}
			for e := range slices.Chunk(s.extents, extentSize) {
				sizes[segment] += int64(order.Uint32(e[8:]))
			}
			s.Close()
		}
	}
	return reply(sizes)
}

// call asks a service that gives one small answer.
func call[R, Q any](ctx context.Context, m *Manager, address, service string, question Q) (none R, _ error) {
	encoded, err := codec.Marshal(question)
	if err != nil {
		return none, err
	}
	stream, err := m.env.Open(ctx, address, service, encoded)
	if err != nil {
		return none, err
	}
	defer stream.Close()
	if encoded, err = io.ReadAll(rpcenv.NewReader(stream)); err != nil {
		return none, err
	}
	return codec.Unmarshal[R](encoded)
}

func reply[R any](value R) (rpcenv.Stream, error) {
	encoded, err := codec.Marshal(value)
	return &oneChunk{encoded}, err
}

type oneChunk struct{ data []byte }

func (*oneChunk) Close() error { return nil }

func (c *oneChunk) Next() (chunk []byte, _ error) {
	if chunk, c.data = c.data, nil; chunk == nil {
		return nil, io.EOF
	}
	return chunk, nil
}
