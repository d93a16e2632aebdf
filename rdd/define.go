package rdd

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// Define registers a function that builds a lineage, so that executors can build
// it too: Go cannot send them a closure. Call it at package level.
//
// Calling the result runs build on the driver, and sends the name and arguments
// to executors, which run build again. So build must make the same steps from
// the same arguments: wrap anything else it reads in [OnDriver]. Each call makes
// a new lineage.
//
// The arguments are copied at the call. They are of the types that records can
// be, and may also hold RDDs, broadcasts, accumulators and resources at any depth. The
// result is anything: an RDD, a Job, a struct of several. A definition may call
// other definitions, but may not run an action.
//
// Define panics if the name is taken, or if Init has been called.
func Define[A, R any](name string, build func(sc *Context, args A) R) func(sc *Context, args A) R {
	def := register(name, reflect.TypeFor[A](), func(sc *Context, args records.Pointer) { build(sc, *(*A)(unsafe.Pointer(args))) })
	return func(sc *Context, args A) (result R) {
		call(def, sc, records.Pointer(unsafe.Pointer(&args)), reflect.ValueOf(&result), func(sc *Context) { result = build(sc, args) })
		return result
	}
}

//go:noinline
func register(name string, args reflect.Type, build func(*Context, records.Pointer)) *replay.Definition {
	def := &replay.Definition{
		Name: name, Args: args, ArgumentAt: argumentAt,
		Build: func(c replay.Context, args records.Pointer) { build(&Context{replay: c}, args) },
	}
	replay.Register(def)
	return def
}

// call takes pointers to the arguments and to the result.
//
//go:noinline
func call(def *replay.Definition, sc *Context, args records.Pointer, result reflect.Value, body func(*Context)) {
	if sc == nil {
		panic(fmt.Sprintf("definition %q was called with a nil context at %s", def.Name, callsite.Caller()))
	}
	def.Call(sc.replay, args,
		func(c replay.Context) { body(&Context{c, sc.driver}) },
		func(err error) bool { return failAllIn(result.Elem(), err, 0) })
}

// isOwnType tells this package's types from the user's structs that merely embed one.
func isOwnType(t reflect.Type) bool { return t.PkgPath() == reflect.TypeFor[Context]().PkgPath() }

func argumentAt(pointer reflect.Value) replay.Argument {
	if holder, ok := pointer.Interface().(interface{ argument() replay.Argument }); ok && isOwnType(pointer.Type().Elem()) {
		return holder.argument()
	}
	return nil
}

// handleAt returns the handle in the RDD or Job that a pointer points to, or else nil.
func handleAt(pointer reflect.Value) *handle {
	if job, ok := pointer.Interface().(interface{ input() *handle }); ok && isOwnType(pointer.Type().Elem()) {
		return job.input()
	}
	return replay.HandleOf(argumentAt(pointer))
}

// failAllIn makes every RDD and Job in a definition's result fail with err, and
// reports whether it found any.
func failAllIn(v reflect.Value, err error, depth int) (found bool) {
	const maxDepth = 8                                           // results are shallow, and may have cycles
	v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem() // reaches unexported fields
	if h := handleAt(v.Addr()); h != nil {
		*h = replay.Failed(err)
		return true
	}
	switch kind := v.Kind(); {
	case depth == maxDepth:
	case kind == reflect.Struct:
		for i := range v.NumField() {
			found = failAllIn(v.Field(i), err, depth+1) || found
		}
	case kind == reflect.Array || kind == reflect.Slice:
		for i := range v.Len() {
			found = failAllIn(v.Index(i), err, depth+1) || found
		}
	case kind == reflect.Pointer && depth == 0:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return failAllIn(v.Elem(), err, depth+1)
	}
	return found
}

// Fail reports a definition's own error. The definition should then return, with
// any value: every action on what it returns fails with err. Outside a
// definition, the next action does.
func (sc *Context) Fail(err error) { sc.replay.Fail(err) }

// OnDriver calls f once, on the driver, and gives executors a copy of its value
// when they rebuild the definition. Use it for whatever would differ there: the
// clock, random numbers, a map's order, the driver's files. An error goes to Fail.
func OnDriver[T any](sc *Context, f func() (T, error)) (value T) {
	sc.onDriver(records.TypeOf[T](), records.PointerTo(&value), func() (err error) {
		value, err = f()
		return err
	})
	return value
}

func (sc *Context) onDriver(valueType *records.Type, variable records.Pointer, compute func() error) {
	site := callsite.Caller()
	if err := sc.replay.OnDriver(site, valueType, variable, compute); err != nil {
		sc.Fail(fmt.Errorf("OnDriver at %s: %w", site, err))
	}
}
