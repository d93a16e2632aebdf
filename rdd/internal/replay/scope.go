package replay

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/lineage"
)

// callRecord is all that an executor needs to repeat a call.
type callRecord struct {
	Definition string
	Args       []byte
	References []reference
	Values     []driverValue
	Steps      []step
}

// driverValue is a result of OnDriver.
type driverValue struct {
	Site  string
	Value []byte
}

// step describes one dataset of a call.
type step struct {
	ID    task.RDDID
	Shape string
	// IsFailed says that the dataset descends from a failed RDD. Such a dataset never runs, and
	// may lack its record type on the driver, so its shape is not compared.
	IsFailed bool
}

// Scope is a call of a definition, while the body runs. A nil Scope counts as closed.
type Scope struct {
	call *lineage.Call
	// rebuilder and task are set if the call is an executor's.
	rebuilder *Rebuilder
	task      *executor.Task

	mu       sync.Mutex
	isClosed bool
	datasets []*lineage.Dataset
	// values is filled on the driver, and emptied on an executor.
	values   []driverValue
	identity callIdentity
}

func openScope(g *lineage.Graph, def *Definition) *Scope {
	call := &lineage.Call{Graph: g, Name: def.Name}
	if g.OnDriver() {
		call.ID = g.Driver.NextCall()
	}
	return &Scope{call: call}
}

// whileOpen calls f with the lock held, unless the scope is closed.
func (s *Scope) whileOpen(f func()) (isOpen bool) {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isClosed {
		f()
	}
	return !s.isClosed
}

// IsOpen reports whether the definition's body is still running.
func (s *Scope) IsOpen() bool { return s.whileOpen(func() {}) }

func (s *Scope) addDataset(d *lineage.Dataset) {
	s.whileOpen(func() {
		d.Call, d.Position = s.call, len(s.datasets)
		s.datasets = append(s.datasets, d)
	})
}

func (s *Scope) addBroadcast(b *lineage.Broadcast) {
	s.whileOpen(func() { s.call.Broadcasts = append(s.call.Broadcasts, b) })
}

func (s *Scope) requireSameGraph(g *lineage.Graph) {
	if g != nil && g != s.call.Graph {
		s.Fail(errors.New("an argument belongs to another context"))
	}
}

// Fail keeps the first error of an open call.
func (s *Scope) Fail(err error) {
	s.whileOpen(func() {
		if s.call.Err == nil {
			s.call.Err = fmt.Errorf("definition %q: %w", s.call.Name, err)
		}
	})
}

func (s *Scope) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.call.Err
}

// catchPanic turns a panic of the definition's body into the call's failure. It returns
// the panic's value, unless the panic merely followed from an earlier failure.
func (s *Scope) catchPanic(body func()) (panicked any) {
	defer func() {
		if value := recover(); value != nil && s.failure() == nil {
			panicked = value
			s.Fail(fmt.Errorf("panic: %v\n%s", value, callsite.Stack()))
		}
	}()
	body()
	return nil
}

func (s *Scope) recordValue(site string, value []byte) {
	s.whileOpen(func() { s.values = append(s.values, driverValue{site, value}) })
}

func (s *Scope) nextValue(site string) (value []byte, err error) {
	err = errors.New("the driver did not come this way: the body of a definition must do the same in every process")
	s.whileOpen(func() {
		if len(s.values) > 0 && s.values[0].Site == site {
			value, err, s.values = s.values[0].Value, nil, s.values[1:]
		}
	})
	return value, err
}

// close returns what the scope has gathered.
func (s *Scope) close() (datasets []*lineage.Dataset, values []driverValue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	datasets, values = s.datasets, s.values
	s.isClosed, s.datasets, s.values, s.rebuilder, s.task = true, nil, nil, nil, nil
	return datasets, values
}

// putRecord closes a call on the driver, and stores the call's record where executors find it.
func (s *Scope) putRecord(args encodedArgs) {
	call := s.call
	datasets, values := s.close()
	if call.Err != nil || !call.Graph.OnDriver() || len(datasets)+len(call.Resources) == 0 {
		return
	}
	record := callRecord{Definition: call.Name, Args: args.data, References: args.references, Values: values}
	for _, d := range datasets {
		record.Steps = append(record.Steps, step{d.ID, shapeOf(d), d.Graph == nil})
	}
	encoded, err := codec.Marshal(record)
	if err == nil {
		err = call.Graph.Driver.Schedulers.Blocks.PutFrames(recordBlock(call.ID), slices.Collect(slices.Chunk(encoded, blocks.FrameSize)))
	}
	call.Err = err
	lineage.RemoveBlocksWith(call.Graph, call, recordBlock(call.ID).Group)
}

func recordBlock(call int) blocks.ID {
	return blocks.ID{Group: blocks.Group{Kind: blocks.Call, Owner: int64(call)}}
}

// shapeOf returns what must be the same in the driver's and an executor's copy of a dataset.
func shapeOf(d *lineage.Dataset) string {
	shape := fmt.Sprintf("%s(%s) at %s, of %s", d.Op, d.Detail, d.Site, d.Type.Reflect)
	for _, input := range d.Inputs() {
		if input.Call == d.Call {
			shape += fmt.Sprint(", from step ", input.Position)
		} else {
			shape += fmt.Sprint(", from RDD ", input.ID)
		}
	}
	return shape
}
