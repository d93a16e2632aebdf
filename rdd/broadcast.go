package rdd

import (
	"fmt"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
)

// Broadcast is a read-only value that each executor fetches once, from the driver
// or from other executors. Make it in a definition, or pass it to one.
type Broadcast[T any] struct{ cell *broadcastCell[T] }

type broadcastCell[T any] struct {
	app   *application
	id    int64
	site  string
	value T
}

// sharedValue is a broadcastCell of some type.
type sharedValue interface{ watch(*executor.Task) }

// NewBroadcast copies value, which must be of a type that records can be.
// Executors always get the driver's copy. An error goes to Fail.
func NewBroadcast[T any](sc *Context, value T) Broadcast[T] {
	cell := &broadcastCell[T]{app: sc.app, site: callsite.Caller()}
	var err error
	cell.id, err = onDriver(sc, cell.site, func() (id int64, err error) {
		id = sc.app.nextID()
		encoded, err := publish(sc.app, cell, id, value)
		if err == nil {
			cell.value, err = codec.Unmarshal[T](encoded)
		}
		return id, err
	})
	switch {
	case err != nil:
		sc.Fail(fmt.Errorf("NewBroadcast at %s: %w", cell.site, err))
	case !sc.app.onDriver():
		return loadBroadcast[T](sc.scope.rebuilding, cell.id, cell.site)
	}
	sc.scope.share(cell)
	return Broadcast[T]{cell}
}

// Value returns the value. All tasks of an executor share it, so do not change it.
func (b Broadcast[T]) Value() T {
	if b.cell == nil {
		panic("the Broadcast is a zero value: it must reach a definition through its arguments, and not through a variable")
	}
	return b.cell.value
}

func broadcastBlock(id int64) blocks.ID {
	return blocks.ID{Group: blocks.Group{Kind: blocks.Broadcast, Owner: id}}
}

// publish puts a value where executors find it, for as long as owner lives.
func publish[O, T any](app *application, owner *O, id int64, value T) ([]byte, error) {
	encoded, err := codec.Marshal(value)
	if err != nil {
		return nil, err
	}
	freeWith(app, owner, broadcastBlock(id).Group)
	return encoded, app.driver.Blocks.Put(broadcastBlock(id), encoded)
}

func fetchBroadcast(t *executor.Task, id int64) []byte {
	if err := t.Blocks.Share(t, t.Identity.Driver, broadcastBlock(id)); err != nil {
		t.Check(fmt.Errorf("fetching broadcast %d: %w", id, err))
	}
	return slices.Concat(slices.Collect(t.LocalFrames(broadcastBlock(id), 0))...)
}

// loadBroadcast fetches as the call is rebuilt, because Value has no task to fail.
func loadBroadcast[T any](b *rebuilding, id int64, site string) Broadcast[T] {
	cell := onceIn(b.program, b.program.broadcasts, id).get(func() sharedValue {
		value, err := codec.Unmarshal[T](fetchBroadcast(b.task, id))
		b.task.Check(err)
		return &broadcastCell[T]{b.program.app, id, site, value}
	})
	b.scope.share(cell)
	return Broadcast[T]{cell.(*broadcastCell[T])}
}

func (c *broadcastCell[T]) watch(t *executor.Task) {
	if values, _ := codec.For[T](); values.Mutable() {
		watch(t, &c.value, "the broadcast made at "+c.site)
	}
}

func (b Broadcast[T]) reference() reference {
	if b.cell == nil {
		return reference{}
	}
	return reference{Valid: true, ID: b.cell.id, Site: b.cell.site}
}

func (b Broadcast[T]) within(s *scope) any {
	if b.cell != nil {
		s.requireOwn(b.cell.app)
		s.share(b.cell)
	}
	return b
}

func (b Broadcast[T]) resolve(ref reference, r *rebuilding) any {
	if !ref.Valid {
		return b
	}
	return loadBroadcast[T](r, ref.ID, ref.Site)
}
