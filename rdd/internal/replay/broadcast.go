package replay

import (
	"fmt"

	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
)

// NewBroadcast copies the value in a variable, which it then owns. Executors always get the driver's copy.
func (c Context) NewBroadcast(valueType *records.Type, variable records.Pointer) *lineage.Broadcast {
	b := &lineage.Broadcast{Graph: c.Graph, Site: callsite.Caller(), Type: valueType}
	var err error
	b.ID, err = c.sharedID(b.Site, func(id int64) error {
		b.ID = id
		return b.Put(variable)
	})
	switch {
	case err != nil:
		c.Fail(fmt.Errorf("NewBroadcast at %s: %w", b.Site, err))
	case !c.Graph.OnDriver():
		return c.Scope.loadBroadcast(valueType, b.ID, b.Site)
	}
	c.Scope.addBroadcast(b)
	return b
}

// loadBroadcast fetches the value while the call is rebuilt, because Broadcast.Value has no task to fail.
func (s *Scope) loadBroadcast(valueType *records.Type, id int64, site string) *lineage.Broadcast {
	r := s.rebuilder
	b := lazyIn(r, r.broadcasts, id).Get(func() *lineage.Broadcast {
		fetched := &lineage.Broadcast{Graph: r.graph, ID: id, Site: site, Type: valueType}
		fetched.Fetch(s.task)
		return fetched
	})
	s.addBroadcast(b)
	return b
}

// BroadcastArgument returns the Argument in a Broadcast.
//
//go:noinline
func BroadcastArgument(variable **lineage.Broadcast, valueType *records.Type) Argument {
	return broadcastArgument{variable, valueType}
}

type broadcastArgument struct {
	variable  **lineage.Broadcast
	valueType *records.Type
}

func (a broadcastArgument) reference() reference {
	if b := *a.variable; b != nil {
		return reference{Valid: true, ID: b.ID, Site: b.Site}
	}
	return reference{}
}

func (a broadcastArgument) passTo(s *Scope) {
	if b := *a.variable; b != nil {
		s.requireSameGraph(b.Graph)
		s.addBroadcast(b)
	}
}

func (a broadcastArgument) resolve(ref reference, s *Scope) {
	if ref.Valid {
		*a.variable = s.loadBroadcast(a.valueType, ref.ID, ref.Site)
	}
}
