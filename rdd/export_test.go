package rdd

import (
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/cluster"
)

// DriverOf lets tests listen to events and inject faults.
func DriverOf(sc *Context) *backend.Driver { return sc.driver.Graph.Driver.Schedulers }

// SimulationOf returns the backend of a context on sim.
func SimulationOf(sc *Context) cluster.Simulation { return DriverOf(sc).Backend.(cluster.Simulation) }
