package replay

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
)

// Handle is an RDD without its record type.
type Handle struct {
	// dataset is nil in the zero Handle.
	dataset *lineage.Dataset
	// Scope is the call of a definition that the handle was made in or passed to. While that
	// call is open, the datasets that are derived from the handle belong to it.
	Scope *Scope
}

var errZeroRDD = errors.New("the RDD is a zero value: an RDD must reach a definition through its arguments, and not through a variable")

// Failed returns a handle whose every action fails.
func Failed(err error) Handle { return Handle{dataset: lineage.Failed(err)} }

// IsZero reports whether the handle was never set.
func (h Handle) IsZero() bool { return h.dataset == nil }

// Dataset returns the handle's dataset. For the zero Handle, that is a failed dataset.
//
//go:noinline
func (h Handle) Dataset() *lineage.Dataset {
	if h.dataset == nil {
		return lineage.Failed(errZeroRDD)
	}
	return h.dataset
}

// KeepingKeys marks the dataset as keeping each key in its partition, and returns h.
func (h Handle) KeepingKeys() Handle {
	h.dataset.KeepsKeys = true
	return h
}

// NewSource starts a lineage. The caller sets ComputeLayout and Compute.
func (c Context) NewSource(op string, recordType *records.Type) Handle {
	if c.Graph == nil {
		return Failed(fmt.Errorf("%s at %s: the context is nil", op, callsite.Caller()))
	}
	return c.add(lineage.New(c.Graph, op, recordType, nil))
}

// Derive adds a step to a lineage. A nil recordType stands for that of the first input. The
// caller sets Compute.
func Derive(op string, recordType *records.Type, inputs ...Handle) Handle {
	parents, scope := make([]*lineage.Dataset, len(inputs)), inputs[0].Scope
	for i, input := range inputs {
		if parents[i] = input.Dataset(); input.Scope != scope || input.IsZero() {
			scope = nil
		}
	}
	graph := parents[0].Graph
	d := lineage.New(graph, op, cmp.Or(recordType, parents[0].Type), parents)
	for _, parent := range parents {
		d.Require(parent.Graph == graph || parent.Graph == nil || graph == nil, "its inputs belong to different contexts")
	}
	return Context{graph, scope}.add(d)
}

func (c Context) add(d *lineage.Dataset) Handle {
	c.Scope.addDataset(d)
	return Handle{d, c.Scope}
}
