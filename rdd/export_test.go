package rdd

import (
	"io"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/probe"
)

// DriverOf lets tests listen to events and inject faults.
func DriverOf(sc *Context) *backend.Driver { return sc.driver.Graph.Driver.Schedulers }

// LogTo sends the driver's log to a test.
func LogTo(log io.Writer) Option { return Option(option.Probe(&probe.Probe{Log: log})) }

// SimulationOf returns the backend of a context on sim.
func SimulationOf(sc *Context) cluster.Simulation { return DriverOf(sc).Backend.(cluster.Simulation) }
