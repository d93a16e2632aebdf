package tcp

import (
	"github.com/vmihailenco/msgpack/v5"
	"google.golang.org/grpc/mem"
)

// codec passes bytes as they are, and everything else as msgpack.
type codec struct{}

func (codec) Name() string { return "vonk" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	if data, ok := v.([]byte); ok {
		return mem.BufferSlice{mem.SliceBuffer(data)}, nil
	}
	data, err := msgpack.Marshal(v)
	return mem.BufferSlice{mem.SliceBuffer(data)}, err
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	if raw, ok := v.(*[]byte); ok {
		*raw = data.Materialize()
		return nil
	}
	return msgpack.Unmarshal(data.Materialize(), v)
}
