package replay

import (
	"fmt"
	"reflect"
	"runtime"

	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/lineage"
)

// Accumulator names an accumulator, in the driver or in an executor.
type Accumulator struct {
	graph *lineage.Graph
	ID    int64
	Name  string
	// valueType is set on the driver.
	valueType reflect.Type
	// CountsAttempts makes it a counter of every attempt.
	CountsAttempts bool
}

func newAccumulator(g *lineage.Graph, id int64, name string) *Accumulator {
	g.UsesAccumulators.Store(true)
	return &Accumulator{graph: g, ID: id, Name: name}
}

// NewAccumulator opens an accumulator on the driver, until the result is unreachable. Format
// merges its sums into text for the pages.
func (c Context) NewAccumulator(name string, valueType reflect.Type, format func(sums [][]byte) string) *Accumulator {
	a, site := newAccumulator(c.Graph, 0, name), callsite.Caller()
	a.valueType = valueType
	var err error
	a.ID, err = c.sharedID(site, func(id int64) error {
		totals := &c.Graph.Driver.Accumulators
		totals.Open(id, name, format)
		lineage.WhenUnreachable(c.Graph, a, func() { totals.Close(id) })
		_, err := codec.ForType(valueType, nil)
		return err
	})
	if err != nil {
		c.Fail(fmt.Errorf("the accumulator %q at %s: %w", name, site, err))
	}
	c.Scope.identifyAccumulator(a)
	return a
}

// Sums returns the encoded sums of the tasks that have ended. It panics on an executor.
func (a *Accumulator) Sums() [][]byte {
	if !a.graph.OnDriver() {
		panic(fmt.Sprintf("only the driver's main program can read the accumulator %q", a.Name))
	}
	sums, _ := a.graph.Driver.Accumulators.Sums(a.ID)
	runtime.KeepAlive(a)
	return sums
}

// AccumulatorArgument returns the Argument in an Accumulator or a Counter.
//
//go:noinline
func AccumulatorArgument(variable **Accumulator) Argument { return accumulatorArgument{variable} }

type accumulatorArgument struct {
	variable **Accumulator
}

func (a accumulatorArgument) reference() reference {
	if set := *a.variable; set != nil {
		return reference{Valid: true, ID: set.ID, Name: set.Name, CountsAttempts: set.CountsAttempts}
	}
	return reference{}
}

func (a accumulatorArgument) passTo(s *Scope) {
	if set := *a.variable; set != nil {
		s.requireSameGraph(set.graph)
		s.identifyAccumulator(set)
	}
}

func (a accumulatorArgument) resolve(ref reference, s *Scope) {
	if ref.Valid {
		*a.variable = newAccumulator(s.call.Graph, ref.ID, ref.Name)
		(*a.variable).CountsAttempts = ref.CountsAttempts
	}
}
