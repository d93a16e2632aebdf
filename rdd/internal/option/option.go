// Package option implements rdd.Option, so that packages explore and rddtest can make options that programs
// cannot.
package option

import (
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd/internal/probe"
)

// Chosen is the combined effect of the options of one Context.
type Chosen struct {
	Settings map[string]string
	// Plan stands in for the file that faults.file would name.
	Plan  *fault.Plan
	Probe *probe.Probe
}

// Option changes what has been chosen.
type Option struct{ choose func(*Chosen) }

const faultsKey = "faults.file"

// Set gives a setting a value.
func Set(key, value string) Option {
	return Option{func(c *Chosen) {
		if c.Settings[key] = value; key == faultsKey {
			c.Plan = nil
		}
	}}
}

// Faults chooses a plan, in place of any file.
func Faults(plan fault.Plan) Option {
	return Option{func(c *Chosen) { c.Settings[faultsKey], c.Plan = "", &plan }}
}

// Probe lets its caller see inside the Context.
func Probe(p *probe.Probe) Option { return Option{func(c *Chosen) { c.Probe = p }} }

// Add applies an option. The zero Option chooses nothing.
func (c *Chosen) Add(o Option) {
	if o.choose != nil {
		o.choose(c)
	}
}
