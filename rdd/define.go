package rdd

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
)

// definition is what Define registers.
type definition struct {
	name, site string
	// rebuild runs the body for an executor, with the driver's arguments.
	rebuild func(sc *Context, args []byte, bind func(i int, h handle) any) error
}

var definitions = struct {
	sync.Mutex
	byName map[string]*definition
	// closedAt is the site of the first Init.
	closedAt string
}{byName: map[string]*definition{}}

// Define registers a function that builds a lineage, so that executors can build
// it too: Go cannot send them a closure. Call it at package level.
//
// Calling the result runs build on the driver, and sends the name and arguments
// to executors, which run build again. So build must make the same steps from
// the same arguments: wrap anything else it reads in [OnDriver]. Each call makes
// a new lineage.
//
// The arguments are copied at the call. They are of the types that records can
// be, and may also hold RDDs, broadcasts and accumulators at any depth. The
// result is anything: an RDD, a Job, a struct of several. A definition may call
// other definitions, but may not run an action.
//
// Define panics if the name is taken, or if Init has been called.
func Define[A, R any](name string, build func(sc *Context, args A) R) func(sc *Context, args A) R {
	argsCodec := sync.OnceValues(func() (codec.Codec[A], error) { return codec.WithHandles[A](isHandle) })
	def := &definition{name: name, site: callsite.Caller()}
	def.rebuild = func(sc *Context, encoded []byte, bind func(int, handle) any) error {
		c, err := argsCodec()
		if err != nil {
			return err
		}
		args, err := decodeArgs(c, encoded, bind)
		if err == nil {
			build(sc, args)
		}
		return err
	}
	register(def)

	return func(sc *Context, args A) R {
		if sc == nil {
			panic(fmt.Sprintf("definition %q was called with a nil context at %s", name, callsite.Caller()))
		}
		s := sc.scope
		nested := s.isOpen() // then it is simply a part of the outer call
		if !nested {
			s = sc.app.openCall(def)
		}
		c, err := argsCodec()
		var encoded encodedArgs
		if err == nil {
			encoded, args, err = copyArgs(c, args, s)
		}
		var result R
		var panicked any
		if err != nil {
			s.fail(fmt.Errorf("the arguments of %q: %w", name, err))
		} else if nested {
			result = build(sc, args)
		} else {
			panicked = s.guard(func() { result = build(&Context{sc.app, s}, args) })
		}
		if !nested {
			s.close(encoded)
		}
		if err := s.failure(); err != nil && !poison(&result, err) && !nested {
			if panicked != nil {
				panic(panicked)
			}
			sc.app.failNextAction(err)
		}
		return result
	}
}

func register(def *definition) {
	definitions.Lock()
	defer definitions.Unlock()
	if other := definitions.byName[def.name]; other != nil {
		panic(fmt.Sprintf("rdd.Define: %q is defined at both %s and %s", def.name, other.site, def.site))
	}
	if definitions.closedAt != "" {
		panic(fmt.Sprintf("rdd.Define: %q is defined at %s, after Init at %s, where executors would never see it: define it at package level",
			def.name, def.site, definitions.closedAt))
	}
	definitions.byName[def.name] = def
}

func lookUpDefinition(name string) *definition {
	definitions.Lock()
	defer definitions.Unlock()
	return definitions.byName[name]
}

func closeDefinitions(site string) {
	definitions.Lock()
	defer definitions.Unlock()
	definitions.closedAt = cmp.Or(definitions.closedAt, site)
}

func initialized() bool {
	definitions.Lock()
	defer definitions.Unlock()
	return definitions.closedAt != ""
}

// Fail reports a definition's own error. The definition should then return, with
// any value: every action on what it returns fails with err. Outside a
// definition, the next action does.
func (sc *Context) Fail(err error) {
	switch {
	case err == nil:
	case sc.scope.isOpen():
		sc.scope.fail(err)
	default:
		sc.app.failNextAction(err)
	}
}

func (app *application) failNextAction(err error) { app.failure.CompareAndSwap(nil, &err) }

// OnDriver calls f once, on the driver, and gives executors a copy of its value
// when they rebuild the definition. Use it for whatever would differ there: the
// clock, random numbers, a map's order, the driver's files. An error goes to Fail.
func OnDriver[T any](sc *Context, f func() (T, error)) T {
	site := callsite.Caller()
	value, err := onDriver(sc, site, f)
	if err != nil {
		sc.Fail(fmt.Errorf("OnDriver at %s: %w", site, err))
	}
	return value
}

func onDriver[T any](sc *Context, site string, f func() (T, error)) (none T, _ error) {
	if !sc.app.onDriver() {
		if !sc.scope.isOpen() {
			panic(errors.New("OnDriver, NewBroadcast and NewCounter belong in a definition or the main program, not in a task"))
		}
		encoded, err := sc.scope.replay(site)
		if err != nil {
			return none, err
		}
		return codec.Unmarshal[T](encoded)
	}
	value, err := f()
	if err != nil {
		return none, err
	}
	encoded, err := codec.Marshal(value)
	if err != nil {
		return none, err
	}
	sc.scope.record(site, encoded)
	return codec.Unmarshal[T](encoded)
}
