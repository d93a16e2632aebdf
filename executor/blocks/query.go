package blocks

import (
	"context"
	"slices"

	"github.com/vonk/vonk/rpcenv"
)

const sizesService = "block-sizes"

// AddSizes adds to sizes the bytes in each segment of some blocks at address.
func (m *Manager) AddSizes(ctx context.Context, address string, group Group, parts []int64, sizes []int64) error {
	for some := range slices.Chunk(parts, MaxParts) {
		more, err := rpcenv.Call[[]int64](ctx, m.env, address, sizesService, request{Group: group, Parts: some, Segment: len(sizes)})
		if err != nil {
			return err
		}
		for i := range min(len(sizes), len(more)) {
			sizes[i] += more[i]
		}
	}
	return nil
}

// serveSizes answers AddSizes. In this request, Segment is the number of segments.
func (m *Manager) serveSizes(r request) (sizes []int64, _ error) {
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
	return sizes, nil
}
