package ui

import "github.com/vonk/vonk/backend/internal/monitor/eventlog"

// Trace writes a simulation's messages to a file. Pass its Record method to the simulator in sim.Config.
// Its Close method reports the first failure to write.
type Trace = eventlog.Trace

// NewTrace creates the file.
func NewTrace(path string) (*Trace, error) { return eventlog.NewTrace(path) }
