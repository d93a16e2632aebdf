package replay

import (
	"reflect"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
)

// Argument is a variable that holds an RDD, a broadcast, an accumulator or a resource. Among a definition's
// arguments, such a value travels to executors as a reference.
type Argument interface {
	// reference describes the value to executors.
	reference() reference
	// passTo makes the value an argument of a call, in the caller's own process.
	passTo(*Scope)
	// resolve sets the variable for a call that an executor repeats.
	resolve(reference, *Scope)
}

type reference struct {
	// Valid is false for a zero value.
	Valid      bool
	ID         int64
	Name, Site string
	Origin     task.Origin
	// CountsAttempts is for accumulators.
	CountsAttempts bool
}

type encodedArgs struct {
	data       []byte
	references []reference
}

// copyArgs replaces the arguments by a copy, as executors will see them, and returns them encoded.
func (def *Definition) copyArgs(args records.Pointer, s *Scope) (encoded encodedArgs, _ error) {
	c, err := def.argsCodec()
	if err != nil {
		return encoded, err
	}
	var w codec.Writer
	if c.Encode(&w, args); w.Err != nil {
		return encoded, w.Err
	}
	encoded = encodedArgs{w.Buf, make([]reference, len(w.Handles))}
	return encoded, def.decodeArgs(w.Buf, args, func(i int, variable reflect.Value) {
		variable.Elem().Set(reflect.ValueOf(w.Handles[i]))
		argument := def.ArgumentAt(variable)
		encoded.references[i] = argument.reference()
		argument.passTo(s)
	})
}

// decodeArgs has set fill in the i-th Argument, through a pointer to a zero value of its type.
func (def *Definition) decodeArgs(data []byte, args records.Pointer, set func(i int, variable reflect.Value)) error {
	c, err := def.argsCodec()
	if err != nil {
		return err
	}
	r := codec.NewReader(data)
	r.Handle = func(i int, zero any) any {
		variable := reflect.New(reflect.TypeOf(zero))
		set(i, variable)
		return variable.Elem().Interface()
	}
	c.Decode(r, args)
	return r.Err
}

// DatasetArgument returns the Argument in an RDD.
//
//go:noinline
func DatasetArgument(h *Handle, recordType *records.Type) Argument {
	return datasetArgument{h, recordType}
}

type datasetArgument struct {
	handle    *Handle
	valueType *records.Type
}

func (a datasetArgument) reference() reference {
	d := a.handle.dataset
	if d == nil {
		return reference{}
	}
	return reference{Valid: true, ID: int64(d.ID), Name: d.Op, Site: d.Site, Origin: d.Origin()}
}

func (a datasetArgument) passTo(s *Scope) {
	if a.handle.Scope = s; a.handle.dataset != nil {
		s.requireSameGraph(a.handle.dataset.Graph)
	}
}

// resolve makes a placeholder, which rebuilds the call behind the dataset only when a task
// reads it. So an executor never builds more of a long history than it runs.
func (a datasetArgument) resolve(ref reference, s *Scope) {
	if a.handle.Scope = s; !ref.Valid {
		return
	}
	rebuilder := s.rebuilder
	a.handle.dataset = &lineage.Dataset{
		Graph: rebuilder.graph, ID: task.RDDID(ref.ID), Type: a.valueType, Op: ref.Name, Site: ref.Site,
		Compute: func(t *executor.Task, partition int, out records.Consumer) {
			rebuilder.Find(t, ref.Origin).Compute(t, partition, out)
		},
	}
}

// HandleOf returns the handle in an RDD's Argument, and nil for any other Argument.
func HandleOf(a Argument) *Handle {
	dataset, _ := a.(datasetArgument)
	return dataset.handle
}
