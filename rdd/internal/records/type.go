package records

import (
	"iter"
	"reflect"
	"slices"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
)

// Type is a record type, as untyped code sees it.
type Type struct {
	codec.Type
	// dereferencing adapts a consumer that takes records by value.
	dereferencing func(Consumer) Yield
}

// TypeOf returns the Type of T.
//
//go:noinline
func TypeOf[T any]() *Type {
	return &Type{codec.TypeOf[T](), func(c Consumer) Yield {
		yield := c.byValue.(func(T) bool)
		return func(record Pointer) bool { return yield(*(*T)(unsafe.Pointer(record))) }
	}}
}

// Codec is the codec of any Type.
type Codec = codec.Codec[codec.Untyped]

// Codec fails if the records cannot be sent between tasks.
func (t *Type) Codec() (Codec, error) { return codec.ForType(t.Reflect, nil) }

// CodecIn is Codec in a task, which it aborts on failure.
func (t *Type) CodecIn(task *executor.Task) Codec {
	c, err := t.Codec()
	task.Check(err)
	return c
}

// Marshal encodes one value.
func (t *Type) Marshal(value Pointer) ([]byte, error) {
	c, err := t.Codec()
	if err != nil {
		return nil, err
	}
	var w codec.Writer
	c.Encode(&w, value)
	return w.Buf, w.Err
}

// Unmarshal decodes what Marshal returned. The data must not change afterwards.
func (t *Type) Unmarshal(data []byte, into Pointer) error {
	c, err := t.Codec()
	if err != nil {
		return err
	}
	return c.DecodeWhole(data, into)
}

// MarshalAll encodes records as a slice of the type would be encoded.
func (t *Type) MarshalAll(all *Slice) ([]byte, error) {
	frames, err := t.MarshalAllInFrames(all)
	return slices.Concat(frames...), err
}

// MarshalAllInFrames returns the bytes of MarshalAll as the frames of a block.
func (t *Type) MarshalAllInFrames(all *Slice) ([][]byte, error) {
	c, err := codec.ForType(all.values.Type(), nil)
	if err != nil {
		return nil, err
	}
	variable := reflect.New(all.values.Type())
	variable.Elem().Set(all.values.Slice(0, all.len))
	return c.EncodeFrames(Pointer(variable.UnsafePointer()), blocks.FrameSize)
}

// UnmarshalAll decodes what MarshalAll returned.
func (t *Type) UnmarshalAll(data []byte) (*Slice, error) {
	variable := reflect.New(reflect.SliceOf(t.Reflect))
	c, err := codec.ForType(variable.Type().Elem(), nil)
	if err != nil {
		return nil, err
	}
	err = c.DecodeWhole(data, Pointer(variable.UnsafePointer()))
	return sliceOf(variable.Elem()), err
}

// Decode yields the records in frames, and adds their number to count.
func (t *Type) Decode(task *executor.Task, frames iter.Seq[[]byte], count *int64, c Consumer) {
	shuffle.DecodeUntyped(task, t.CodecIn(task), frames, count, t.New(), t.Untyped(c))
}

// Copier returns a function that makes a record safe to keep or change, even if the record comes
// from the cache or a broadcast. Each copy is at the same address. Copier returns nil if records
// of the type cannot be changed, and so need no copy.
func (t *Type) Copier(task *executor.Task) func(Pointer) Pointer {
	c, err := t.Codec()
	if err != nil || !c.Mutable() {
		return nil
	}
	arena, copied := new(codec.Arena), t.New()
	return func(record Pointer) Pointer {
		t.Assign(copied, record)
		c.Clone(arena, copied)
		task.Check(executor.Hopeless(arena.Err))
		return copied
	}
}
