package rdd

import (
	"errors"
	"fmt"
	"sync"

	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// looseCall is the call in the origin of a dataset made outside any definition.
const looseCall = -1

// call is one call of a definition. It does not refer to its datasets, so each
// can be freed by itself.
type call struct {
	app  *application
	id   int
	name string
	// err is final once the call's scope is closed.
	err error
	// shared holds the broadcasts that the call's functions may use. On the
	// driver, that keeps them from being freed.
	shared []sharedValue
}

// callRecord is all that an executor needs to repeat a call.
type callRecord struct {
	Definition string
	Args       []byte
	Handles    []reference
	Replays    []replayed
	Steps      []step
}

// replayed is a value that only the driver could know.
type replayed struct {
	Site  string
	Value []byte
}

// step is the shape of one dataset of a call.
type step struct {
	ID    task.RDDID
	Shape string
}

// scope is a call while its definition runs. A nil scope is a closed one.
type scope struct {
	call *call
	// rebuilding is set if the call is an executor's.
	rebuilding *rebuilding

	mu       sync.Mutex
	closed   bool
	datasets []*dataset
	// replays is written by the driver, and consumed by an executor.
	replays []replayed
}

func (app *application) openCall(def *definition) *scope {
	return &scope{call: &call{app: app, id: int(app.lastCall.Add(1)), name: def.name}}
}

func (d *dataset) origin() task.Origin {
	if d.call == nil {
		return task.Origin{Call: looseCall, Position: int(d.id)}
	}
	return task.Origin{Call: d.call.id, Position: d.position}
}

// whileOpen calls f with the lock held, unless the scope is closed.
func (s *scope) whileOpen(f func()) (open bool) {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		f()
	}
	return !s.closed
}

func (s *scope) isOpen() bool { return s.whileOpen(func() {}) }

func (s *scope) add(d *dataset) {
	s.whileOpen(func() {
		d.call, d.position = s.call, len(s.datasets)
		s.datasets = append(s.datasets, d)
	})
}

func (s *scope) requireOwn(app *application) {
	if app != nil && app != s.call.app {
		s.fail(errors.New("an argument belongs to another context"))
	}
}

func (s *scope) share(value sharedValue) {
	s.whileOpen(func() { s.call.shared = append(s.call.shared, value) })
}

func (s *scope) fail(err error) {
	s.whileOpen(func() {
		if s.call.err == nil {
			s.call.err = fmt.Errorf("definition %q: %w", s.call.name, err)
		}
	})
}

func (s *scope) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.call.err
}

// guard turns a panic of a definition's body into the call's failure. It returns
// the panic, unless that merely followed from an earlier failure.
func (s *scope) guard(body func()) (panicked any) {
	defer func() {
		if value := recover(); value != nil && s.failure() == nil {
			panicked = value
			s.fail(fmt.Errorf("panic: %v\n%s", value, callsite.Stack()))
		}
	}()
	body()
	return nil
}

func (s *scope) record(site string, value []byte) {
	s.whileOpen(func() { s.replays = append(s.replays, replayed{site, value}) })
}

func (s *scope) replay(site string) (value []byte, err error) {
	err = errors.New("the driver did not come this way: the body of a definition must do the same in every process")
	s.whileOpen(func() {
		if len(s.replays) > 0 && s.replays[0].Site == site {
			value, err, s.replays = s.replays[0].Value, nil, s.replays[1:]
		}
	})
	return value, err
}

// end closes the scope and returns what it gathered.
func (s *scope) end() (datasets []*dataset, replays []replayed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	datasets, replays = s.datasets, s.replays
	s.closed, s.datasets, s.replays, s.rebuilding = true, nil, nil, nil
	return datasets, replays
}

// close ends a call on the driver, and puts its record where executors find it.
func (s *scope) close(args encodedArgs) {
	c := s.call
	datasets, replays := s.end()
	if c.err != nil || !c.app.onDriver() || len(datasets) == 0 {
		return
	}
	record := callRecord{Definition: c.name, Args: args.data, Replays: replays}
	for _, h := range args.handles {
		record.Handles = append(record.Handles, h.reference())
	}
	for _, d := range datasets {
		record.Steps = append(record.Steps, step{d.id, d.shape()})
	}
	encoded, err := codec.Marshal(record)
	if err == nil {
		err = c.app.driver.Blocks.Put(callBlock(c.id), encoded)
	}
	c.err = err
	freeWith(c.app, c, callBlock(c.id).Group)
}

func callBlock(id int) blocks.ID {
	return blocks.ID{Group: blocks.Group{Kind: blocks.Call, Owner: int64(id)}}
}

// shape is what must be the same in the driver's and an executor's copy.
func (d *dataset) shape() string {
	shape := fmt.Sprintf("%s(%s) at %s, of %s", d.op, d.detail, d.site, d.typed.recordType())
	for _, parent := range d.inputs() {
		if parent.call == d.call {
			shape += fmt.Sprint(", from step ", parent.position)
		} else {
			shape += fmt.Sprint(", from RDD ", parent.id)
		}
	}
	return shape
}
