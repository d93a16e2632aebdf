package rdd

import (
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/rdd/internal/probe"
)

// Probe is for packages explore and rddtest.
func Probe(p *probe.Probe) Option { return Option{probe: p} }

// traceTo adds a tracer to a simulation, unless that is nil.
func traceTo(config *sim.Config, tracer func(sim.Delivery)) {
	switch earlier := config.Trace; {
	case earlier == nil:
		config.Trace = tracer
	case tracer != nil:
		config.Trace = func(d sim.Delivery) {
			earlier(d)
			tracer(d)
		}
	}
}
