package replay

import (
	"maps"
	"slices"

	"github.com/vonk/vonk/rdd/internal/resume"
)

// callIdentity gathers, on the driver and with resume.dir, all that a call's functions can see. The ids of
// broadcasts, accumulators and resources are no part of it, since they count what the program has made so far.
// The RDDs among the arguments are covered by the datasets that read them.
type callIdentity struct {
	seen         resume.Hash
	accumulators []int64
	// usesOutside says that the call was given a resource that was made outside any definition.
	usesOutside bool
}

// identify adds to the identity of an open call, if there is a journal.
func (s *Scope) identify(add func(*callIdentity)) {
	if s != nil && s.call.Graph.Journal() != nil {
		s.whileOpen(func() { add(&s.identity) })
	}
}

func (s *Scope) identifyAccumulator(a *Accumulator) {
	s.identify(func(c *callIdentity) {
		c.seen, c.accumulators = c.seen.Text(a.Name).Type(a.valueType), append(c.accumulators, a.ID)
	})
}

// identifyResource is for a resource among the arguments, whose functions can see what their own call could.
func (s *Scope) identifyResource(r *Resource) {
	s.identify(func(c *callIdentity) {
		switch {
		case r.call == s.call:
		case r.call == nil || r.call.Identity == nil:
			c.usesOutside = true
		default:
			c.seen = c.seen.Digest(r.call.Identity.Shape).Digest(r.call.Identity.Args).Number(int64(slices.Index(r.call.Resources, &r.Spec)))
		}
	})
}

// finishIdentity is for a call that has been closed.
func (s *Scope) finishIdentity(def *Definition, args encodedArgs) {
	call := s.call
	if call.Graph.Journal() == nil || s.identity.usesOutside {
		return
	}
	seen := s.identity.seen.Digest(def.argsDigest()).Bytes(args.data)
	for _, ref := range args.references {
		if ref.Valid {
			seen = seen.Number(1)
		} else {
			seen = seen.Number(0)
		}
	}
	for _, b := range call.Broadcasts {
		seen = seen.Digest(b.Digest)
	}
	call.Identity = &resume.Call{Shape: resume.Hash{}.Text(call.Name).Sum(), Args: seen.Sum(), Accumulators: s.identity.accumulators}
}

// DefinitionNames returns the names of the program's definitions, in order.
func DefinitionNames() []string {
	definitions.Lock()
	defer definitions.Unlock()
	return slices.Sorted(maps.Keys(definitions.byName))
}
