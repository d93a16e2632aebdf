package rdd

import (
	"iter"
	"reflect"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// handle is a value that stands for something in the application, and so
// travels in a definition's arguments as a reference.
type handle interface {
	// reference describes the handle to executors.
	reference() reference
	// within returns the handle as an argument of a call on the driver.
	within(s *scope) any
	// resolve is called on a zero value, and returns the handle that an executor's
	// copy of a call gets.
	resolve(ref reference, b *rebuilding) any
}

// reference is a handle on its way.
type reference struct {
	// Valid is false for a zero handle.
	Valid      bool
	ID         int64
	Name, Site string
	Origin     task.Origin
}

// isHandle passes over the structs that merely embed a handle.
func isHandle(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[handle]()) && t.Kind() == reflect.Struct && t.PkgPath() == reflect.TypeFor[Context]().PkgPath()
}

type encodedArgs struct {
	data    []byte
	handles []handle
}

// copyArgs returns the arguments as they will travel, and as the driver's own
// call sees them.
func copyArgs[A any](c codec.Codec[A], args A, s *scope) (encodedArgs, A, error) {
	var w codec.Writer
	if c.Encode(&w, &args); w.Err != nil {
		return encodedArgs{}, args, w.Err
	}
	encoded := encodedArgs{data: w.Buf}
	for _, h := range w.Handles {
		encoded.handles = append(encoded.handles, h.(handle))
	}
	copied, err := decodeArgs(c, w.Buf, func(i int, _ handle) any { return encoded.handles[i].within(s) })
	return encoded, copied, err
}

func decodeArgs[A any](c codec.Codec[A], data []byte, bind func(i int, zero handle) any) (args A, _ error) {
	r := codec.NewReader(data)
	r.Handle = func(i int, zero any) any { return bind(i, zero.(handle)) }
	c.Decode(r, &args)
	return args, r.Err
}

func (r RDD[T]) reference() reference {
	if r.node == nil {
		return reference{}
	}
	return reference{Valid: true, ID: int64(r.node.id), Name: r.node.op, Site: r.node.site, Origin: r.node.origin()}
}

func (r RDD[T]) within(s *scope) any {
	if r.node != nil {
		s.requireOwn(r.node.app)
	}
	return RDD[T]{r.node, s}
}

// resolve returns a stand-in, which rebuilds the call behind it only when a task
// reads it. An executor thus never builds more of a long history than it runs.
func (RDD[T]) resolve(ref reference, b *rebuilding) any {
	if !ref.Valid {
		return RDD[T]{scope: b.scope}
	}
	program := b.program
	n := newStandIn[T](program.app, task.RDDID(ref.ID), ref.Name, ref.Site)
	n.compute = func(t *executor.Task, partition int) iter.Seq[T] {
		return program.find(t, ref.Origin).typed.(*node[T]).compute(t, partition)
	}
	return RDD[T]{n, b.scope}
}

// failable is something that an action can be run on.
type failable interface{ failWith(error) }

func (r *RDD[T]) failWith(err error) { *r = failed[T](err) }

// poison makes every RDD and Job in a definition's result fail with err, and
// reports whether it found one.
func poison[R any](result *R, err error) bool {
	return poisonValue(reflect.ValueOf(result).Elem(), err, 0)
}

func poisonValue(v reflect.Value, err error, depth int) (found bool) {
	const maxDepth = 8                                           // results are shallow, and may have cycles
	v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem() // reaches unexported fields
	if f, ok := v.Addr().Interface().(failable); ok && v.Type().PkgPath() == reflect.TypeFor[Context]().PkgPath() {
		f.failWith(err)
		return true
	}
	switch kind := v.Kind(); {
	case depth == maxDepth:
	case kind == reflect.Struct:
		for i := range v.NumField() {
			found = poisonValue(v.Field(i), err, depth+1) || found
		}
	case kind == reflect.Array || kind == reflect.Slice:
		for i := range v.Len() {
			found = poisonValue(v.Index(i), err, depth+1) || found
		}
	case kind == reflect.Pointer && depth == 0:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return poisonValue(v.Elem(), err, depth+1)
	}
	return found
}
