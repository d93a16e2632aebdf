package steps

import (
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// Narrow adds a step that handles one record at a time. Given the step's own consumer, wrap returns
// the consumer of the step's input. So the steps of a stage become one chain of direct calls.
func Narrow(op string, in replay.Handle, recordType *records.Type, hasFunction bool, wrap func(*executor.Task, records.Consumer) records.Consumer) replay.Handle {
	h := replay.Derive(op, recordType, in)
	d := h.Dataset()
	parent := d.Parents[0]
	d.RequireFunction(hasFunction)
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) { parent.Read(t, partition, wrap(t, out)) }
	return h
}

// Filter is Narrow for RDD.Filter. Wrap also gets the consumer as untyped code feeds it.
//
//go:noinline
func Filter(in replay.Handle, hasFunction bool, wrap func(records.Consumer, records.Yield) records.Consumer) replay.Handle {
	recordType := in.Dataset().Type
	return Narrow("Filter", in, nil, hasFunction, func(_ *executor.Task, out records.Consumer) records.Consumer {
		return wrap(out, recordType.Untyped(out))
	}).KeepingKeys()
}
