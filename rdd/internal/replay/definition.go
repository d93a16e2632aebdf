// Package replay gets a program's functions to its executors.
//
// Go cannot send a closure, so executors run the driver's binary. When the driver calls a
// [Definition], a [Scope] records the call: the arguments, the values of OnDriver, and the shape
// of each dataset that the body makes. An executor's [Rebuilder] fetches that record, runs the body
// again, and checks that the shapes are the same.
package replay

import (
	"cmp"
	"fmt"
	"reflect"
	"sync"

	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/resume"
)

// Definition is a function that builds a lineage.
type Definition struct {
	Name string
	// Args is the type of the arguments.
	Args reflect.Type
	// Build runs the body for an executor, which has no use for the result.
	Build func(c Context, args records.Pointer)
	// ArgumentAt returns the Argument in the variable that a pointer points to. It returns nil if the
	// variable is not an RDD, a broadcast or an accumulator.
	ArgumentAt func(pointer reflect.Value) Argument

	site       string
	argsCodec  func() (records.Codec, error)
	argsDigest func() resume.Digest
}

var definitions = struct {
	sync.Mutex
	byName map[string]*Definition
	// closedAt is the site of the first Init.
	closedAt string
}{byName: map[string]*Definition{}}

// Register panics if the name is taken, or if CloseDefinitions has been called.
func Register(def *Definition) {
	def.site = callsite.Caller()
	isHandle := func(t reflect.Type) bool { return def.ArgumentAt(reflect.New(t)) != nil }
	def.argsCodec = sync.OnceValues(func() (records.Codec, error) { return codec.ForType(def.Args, isHandle) })
	def.argsDigest = sync.OnceValue(func() resume.Digest { return resume.TypeDigest(def.Args, isHandle) })
	definitions.Lock()
	defer definitions.Unlock()
	if other := definitions.byName[def.Name]; other != nil {
		panic(fmt.Sprintf("rdd.Define: %q is defined at both %s and %s", def.Name, other.site, def.site))
	}
	if definitions.closedAt != "" {
		panic(fmt.Sprintf("rdd.Define: %q is defined at %s, after Init at %s, where executors would never see it: define it at package level",
			def.Name, def.site, definitions.closedAt))
	}
	definitions.byName[def.Name] = def
}

func lookUpDefinition(name string) *Definition {
	definitions.Lock()
	defer definitions.Unlock()
	return definitions.byName[name]
}

// CloseDefinitions marks the point where executors branch off. They would not see a later definition.
func CloseDefinitions(site string) {
	definitions.Lock()
	defer definitions.Unlock()
	definitions.closedAt = cmp.Or(definitions.closedAt, site)
}

// DefinitionsAreClosed reports whether the program has called Init.
func DefinitionsAreClosed() bool {
	definitions.Lock()
	defer definitions.Unlock()
	return definitions.closedAt != ""
}

// Call replaces the arguments by a copy, runs body, and records the call for executors. A call
// inside another definition is simply a part of the outer call.
//
// If the call fails, failResult must make every RDD and Job in the body's result fail, and report
// whether it found any. If it found none, the next action fails instead.
func (def *Definition) Call(c Context, args records.Pointer, body func(Context), failResult func(error) bool) {
	isNested := c.Scope.IsOpen()
	if !isNested {
		c.Scope = openScope(c.Graph, def)
	}
	s := c.Scope
	var panicked any
	encoded, err := def.copyArgs(args, s)
	if err != nil {
		s.Fail(fmt.Errorf("the arguments of %q: %w", def.Name, err))
	} else if isNested {
		body(c)
	} else {
		panicked = s.catchPanic(func() { body(c) })
	}
	if !isNested {
		s.putRecord(encoded)
		s.finishIdentity(def, encoded)
	}
	if err := s.failure(); err != nil && !failResult(err) && !isNested {
		if panicked != nil {
			panic(panicked)
		}
		c.Fail(err)
	}
}
