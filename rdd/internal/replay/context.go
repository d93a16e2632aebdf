package replay

import (
	"errors"

	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
)

// Context is where code builds lineage: in which process, and in which call of a definition.
type Context struct {
	Graph *lineage.Graph
	// Scope is nil in the main program.
	Scope *Scope
}

// Fail fails the call of the definition or, outside any definition, the next action.
func (c Context) Fail(err error) {
	switch {
	case err == nil:
	case c.Scope.IsOpen():
		c.Scope.Fail(err)
	case c.Graph.OnDriver():
		c.Graph.Driver.Actions.FailNext(err)
	}
}

// OnDriver sets a variable to a value that only the driver can know. On the driver, compute sets the
// variable, which is then recorded. On an executor, the variable gets the recorded value.
func (c Context) OnDriver(site string, valueType *records.Type, variable records.Pointer, compute func() error) error {
	encoded, err := c.share(site, valueType, variable, compute)
	c.Scope.identify(func(call *callIdentity) { call.seen = call.seen.Type(valueType.Reflect).Bytes(encoded) })
	return err
}

// share is OnDriver for a value that is no part of the call's identity. It also returns the encoded value.
func (c Context) share(site string, valueType *records.Type, variable records.Pointer, compute func() error) (encoded []byte, err error) {
	if c.Graph.OnDriver() {
		if err = compute(); err == nil {
			encoded, err = valueType.Marshal(variable)
		}
		if err == nil {
			c.Scope.recordValue(site, encoded)
		}
	} else if c.Scope.IsOpen() {
		encoded, err = c.Scope.nextValue(site)
	} else {
		panic(errors.New("OnDriver, NewBroadcast and NewCounter belong in a definition or the main program, not in a task"))
	}
	if valueType.Assign(variable, valueType.New()); err != nil {
		return nil, err
	}
	return encoded, valueType.Unmarshal(encoded, variable) // the driver gets a copy too, so that it sees what executors see
}

// sharedID returns the same new id on the driver and on executors. On the driver it also calls setUp.
func (c Context) sharedID(site string, setUp func(id int64) error) (id int64, _ error) {
	_, err := c.share(site, records.TypeOf[int64](), records.PointerTo(&id), func() error {
		id = c.Graph.Driver.NextID()
		return setUp(id)
	})
	return id, err
}
