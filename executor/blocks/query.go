package blocks

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rpcenv"
)

const sizesService = "block-sizes"

// AddSizes adds to sizes the bytes in each segment of some blocks at address.
func (m *Manager) AddSizes(ctx context.Context, address string, group Group, parts []int64, sizes []int64) error {
	if isFallback(address) {
		return m.fallback.addSizes(ctx, address, group, parts, sizes)
	}
	for some := range slices.Chunk(parts, MaxParts) {
		more, err := m.askSizes(ctx, address, request{Group: group, Parts: some, Segment: len(sizes)})
		if err != nil {
			return err
		}
		for i := range min(len(sizes), len(more)) {
			sizes[i] += more[i]
		}
	}
	return nil
}

func (m *Manager) askSizes(ctx context.Context, address string, r request) ([]int64, error) {
	encoded, err := codec.Marshal(r)
	if err != nil {
		return nil, err
	}
	node, service := m.route(address, sizesService)
	stream, err := m.env.Open(ctx, node, service, encoded)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	answer, err := io.ReadAll(rpcenv.NewReader(stream))
	if err != nil {
		return nil, err
	}
	return codec.Unmarshal[[]int64](answer[min(len(r.Parts), len(answer)):])
}

// serveSizes answers AddSizes. In this request, Segment is the number of segments.
func (m *Manager) serveSizes(encoded []byte) (rpcenv.Stream, error) {
	r, err := codec.Unmarshal[request](encoded)
	if err != nil {
		return nil, err
	}
	return &sizesResponse{store: m.Store, request: r, sizes: make([]int64, r.Segment)}, nil
}

// sizesResponse sends a byte for each block that it has measured, and then the sums. So however
// many blocks there are, the caller never takes the node for silent.
type sizesResponse struct {
	store *Store
	request
	sizes []int64
	done  bool
}

func (a *sizesResponse) Next() ([]byte, error) {
	if len(a.Parts) > 0 {
		id := ID{a.Group, a.Parts[0]}
		a.Parts = a.Parts[1:]
		if err := a.store.AddLocalSizes(id, a.sizes); err != nil {
			return nil, err
		}
		return []byte{0}, nil
	}
	if a.done {
		return nil, io.EOF
	}
	a.done = true
	return codec.Marshal(a.sizes)
}

func (*sizesResponse) Close() error { return nil }

// AddLocalSizes adds the bytes in a block's first segments to sizes. It reads the whole index at once.
func (s *Store) AddLocalSizes(id ID, sizes []int64) error {
	r, err := s.Open(id, 0)
	if err != nil {
		return err
	}
	defer r.Close()
	b := r.block
	if len(sizes) > b.segments {
		return r.unreadable(fmt.Errorf("it has no segment %d", b.segments))
	}
	index, err := r.read(b.extents, b.size-b.extents)
	if err != nil {
		return r.unreadable(err)
	}
	directory := len(index) - b.segments*entrySize
	for segment := range sizes {
		entry := index[directory+segment*entrySize:]
		from := int(order.Uint32(entry)) * extentSize
		to := from + int(order.Uint32(entry[4:]))*extentSize
		if to > directory || entrySum(segment, index[from:to]) != order.Uint32(entry[8:]) {
			return r.unreadable(errChecksum)
		}
		for e := range slices.Chunk(index[from:to], extentSize) {
			sizes[segment] += int64(order.Uint32(e[8:]))
		}
	}
	return nil
}
