package codec

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/vonk/vonk/executor/internal/keyhash"
)

// plan says how to encode one type. Nested structs are flattened into it.
type plan struct {
	steps         []step
	size          uintptr
	flat, mutable bool
	// The fields below are set only on the plan of a whole Codec.

	// custom says that some part of the type has its own marshaler.
	custom bool
	// shares says that a decoded value points into the encoded bytes.
	shares bool
	// shallow says that a value refers to nothing but strings and slices of numbers.
	shallow bool
	// body is the first step that is a string or a slice of numbers, or nil.
	body *step
}

// isString reports whether the type is a string, or holds just one.
func (p *plan) isString() bool {
	return len(p.steps) == 1 && p.steps[0].kind == stepString && p.size == unsafe.Sizeof("")
}

type stepKind uint8

const (
	stepRaw stepKind = iota // size bytes as they are
	stepInt64
	stepUint64
	stepString
	stepRawSlice // of elements that are size bytes as they are
	stepSlice
	stepArray // of size elements
	stepPointer
	stepMap
	stepTime
	stepMarshaler
	stepHandle
	stepPad // one byte, so that even an empty struct can be counted
)

type step struct {
	kind         stepKind
	offset, size uintptr
	typ          reflect.Type
	key, elem    *plan
	marshaler    *marshaler
}

type compiler struct {
	isHandle func(reflect.Type) bool
	// plans also holds unfinished plans, which recursive types point back to.
	plans map[reflect.Type]*plan
}

// compileCodec returns the plan of a whole Codec.
func compileCodec(t reflect.Type, isHandle func(reflect.Type) bool) (*plan, error) {
	c := &compiler{isHandle: isHandle, plans: map[reflect.Type]*plan{}}
	p, err := c.compile(t, t.String())
	if err != nil {
		return nil, err
	}
	for _, part := range c.plans {
		p.custom = p.custom || slices.ContainsFunc(part.steps, func(s step) bool { return s.kind == stepMarshaler })
		p.shares = p.shares || slices.ContainsFunc(part.steps, func(s step) bool { return s.kind == stepString || s.kind == stepTime })
	}
	p.shallow = !slices.ContainsFunc(p.steps, func(s step) bool { return s.kind > stepRawSlice && s.kind != stepPad })
	if i := slices.IndexFunc(p.steps, func(s step) bool { return s.kind == stepString || s.kind == stepRawSlice }); i >= 0 {
		p.body = &p.steps[i]
	}
	return p, nil
}

func (c *compiler) compile(t reflect.Type, path string) (*plan, error) {
	if p := c.plans[t]; p != nil {
		return p, nil
	}
	p := &plan{size: t.Size(), flat: true}
	c.plans[t] = p
	steps, err := c.steps(t, 0, path)
	if err != nil {
		return nil, err
	}
	if p.steps = steps; len(steps) == 0 {
		p.steps = []step{{kind: stepPad}}
	}
	for _, s := range steps {
		switch s.kind {
		case stepRaw, stepInt64, stepUint64:
		case stepString, stepTime:
			p.flat = false
		case stepArray:
			p.flat, p.mutable = p.flat && s.elem.flat, p.mutable || s.elem.mutable
		default:
			p.flat, p.mutable = false, true
		}
	}
	return p, nil
}

func (c *compiler) steps(t reflect.Type, offset uintptr, path string) ([]step, error) {
	s := step{offset: offset, typ: t}
	switch {
	case c.isHandle(t):
		s.kind = stepHandle
		return []step{s}, nil
	case t == reflect.TypeFor[time.Time]():
		s.kind = stepTime
		return []step{s}, nil
	}
	s.kind = stepMarshaler
	if s.marshaler = findMarshaler(t, exactMarshalers); s.marshaler != nil {
		return []step{s}, nil
	}
	if s.marshaler = findMarshaler(t, textMarshalers); s.marshaler == nil {
		return c.byStructure(t, offset, path)
	}
	// A failed attempt leaves plans that point to unfinished plans, so it is rolled back.
	before := maps.Clone(c.plans)
	if steps, err := c.byStructure(t, offset, path); err == nil {
		return steps, nil
	}
	c.plans = before
	return []step{s}, nil
}

func (c *compiler) byStructure(t reflect.Type, offset uintptr, path string) (_ []step, err error) {
	s := step{offset: offset, size: t.Size(), typ: t}
	switch kind := t.Kind(); {
	case kind == reflect.Struct:
		return c.fields(t, offset, path)
	case kind == reflect.Array && t.Len() == 0:
		return nil, nil
	case s.size == 8 && (kind == reflect.Int || kind == reflect.Int64):
		s.kind = stepInt64
	case s.size == 8 && (kind == reflect.Uint || kind == reflect.Uint64):
		s.kind = stepUint64
	case isRaw(t):
		s.kind = stepRaw
	case kind == reflect.String:
		s.kind = stepString
	case kind == reflect.Slice && isRaw(t.Elem()) && findMarshaler(t.Elem(), exactMarshalers) == nil:
		s.kind, s.size = stepRawSlice, t.Elem().Size()
	case kind == reflect.Slice:
		s.kind = stepSlice
		s.elem, err = c.compile(t.Elem(), path+"[]")
	case kind == reflect.Array:
		s.kind, s.size = stepArray, uintptr(t.Len())
		s.elem, err = c.compile(t.Elem(), path+"[]")
	case kind == reflect.Pointer:
		s.kind = stepPointer
		s.elem, err = c.compile(t.Elem(), path)
	case kind == reflect.Map:
		s.kind = stepMap
		if err = keyhash.Check(t.Key(), path+" (key)"); err == nil {
			s.key, err = c.compile(t.Key(), path+" (key)")
		}
		if err == nil {
			s.elem, err = c.compile(t.Elem(), path+"[]")
		}
	case kind == reflect.Interface:
		err = fmt.Errorf("%s is an interface, which cannot be sent between tasks: use a concrete type", path)
	default:
		err = fmt.Errorf("%s is a %s, which cannot be sent between tasks", path, kind)
	}
	return []step{s}, err
}

func (c *compiler) fields(t reflect.Type, offset uintptr, path string) (steps []step, _ error) {
	for field := range t.Fields() {
		at := path + "." + field.Name
		if field.Name == "_" {
			continue
		}
		if !field.IsExported() && (!field.Anonymous || field.Type.Kind() != reflect.Struct) {
			return nil, fmt.Errorf("%s is unexported, so it would be lost between tasks: export it, or give %s MarshalBinary and UnmarshalBinary methods%s", at, t, embeddingHint(t))
		}
		more, err := c.steps(field.Type, offset+field.Offset, at)
		if err != nil {
			return nil, err
		}
		steps = append(steps, more...)
	}
	return steps, nil
}

// isRaw reports whether t is a number, or an array of them, with no padding.
func isRaw(t reflect.Type) bool {
	for t.Kind() == reflect.Array && t.Len() > 0 && findMarshaler(t.Elem(), exactMarshalers) == nil {
		t = t.Elem()
	}
	return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Complex128
}
