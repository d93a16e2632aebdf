package replay

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/resources"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// Resource names a resource, in the driver or in an executor.
type Resource struct {
	resources.Spec
	graph *lineage.Graph
	// call made the resource. It is nil for a resource of the main program, and for an executor's
	// copy of an argument. On the driver, it keeps the record from which executors get Open.
	call *lineage.Call
}

// NewResource returns a resource that executors close when the driver can no longer reach it.
func (c Context) NewResource(hasFunction bool, open resources.Open) *Resource {
	r := &Resource{Spec: resources.Spec{Site: callsite.Caller(), Open: open}, graph: c.Graph}
	var err error
	r.ID, err = c.sharedID(r.Site, func(id int64) error {
		switch master := c.Graph.Settings.Master; {
		case !hasFunction:
			return errors.New("the function open is nil")
		case !c.Scope.IsOpen() && master.Kind != settings.Local:
			return fmt.Errorf("it is outside any definition, so the executors of %s cannot rebuild it: make it in a definition, which may return it", master.URL)
		}
		// A resource has no blocks. It borrows the notice that frees a broadcast, whose ids come from the same count.
		lineage.RemoveBlocksWith(c.Graph, r, blocks.Group{Kind: blocks.Broadcast, Owner: id})
		return nil
	})
	if err != nil {
		c.Fail(fmt.Errorf("NewResource at %s: %w", r.Site, err))
		return nil
	}
	isInCall := c.Scope.addResource(r)
	if isInCall {
		r.call = c.Scope.call
	}
	if !isInCall || !c.Graph.OnDriver() {
		c.Graph.Resources.Declare(r.Spec)
	}
	return r
}

func (s *Scope) addResource(r *Resource) (isOpen bool) {
	return s.whileOpen(func() { s.call.Resources = append(s.call.Resources, &r.Spec) })
}

// Get returns the address of this process's value, which stays open while the task runs.
func (r *Resource) Get(ctx context.Context, t *executor.Task) (records.Pointer, error) {
	defer runtime.KeepAlive(r)
	return r.graph.Resources.Get(ctx, t, &r.Spec)
}

// ResourceArgument returns the Argument in a Resource.
//
//go:noinline
func ResourceArgument(variable **Resource) Argument { return resourceArgument{variable} }

type resourceArgument struct {
	variable **Resource
}

func (a resourceArgument) reference() reference {
	r := *a.variable
	if r == nil {
		return reference{}
	}
	ref := reference{Valid: true, ID: r.ID, Site: r.Site, Origin: task.Origin{Call: lineage.NoCall}}
	if r.call != nil {
		ref.Origin.Call = r.call.ID
	}
	return ref
}

func (a resourceArgument) passTo(s *Scope) {
	if r := *a.variable; r != nil {
		s.requireSameGraph(r.graph)
		s.addResource(r)
		s.identifyResource(r)
		if r.call != nil && r.call != s.call && r.call.Err != nil {
			s.Fail(r.call.Err)
		}
	}
}

// resolve rebuilds the call that made the resource, since only that call has the resource's functions.
func (a resourceArgument) resolve(ref reference, s *Scope) {
	if !ref.Valid {
		return
	}
	r := s.rebuilder
	if ref.Origin.Call != lineage.NoCall {
		r.datasetsOf(s.task, ref.Origin.Call)
	}
	spec, isDeclared := r.graph.Resources.Declared(ref.ID)
	if !isDeclared {
		s.Fail(fmt.Errorf("the resource made at %s is no longer in use", ref.Site))
		return
	}
	*a.variable = &Resource{Spec: spec, graph: r.graph}
}
