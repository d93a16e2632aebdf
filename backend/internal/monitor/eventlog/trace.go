package eventlog

import (
	"fmt"
	"go/token"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
)

// Trace writes a simulation's messages to a file. It leaves out messages of unexported types, which are
// private to one component.
type Trace struct{ lines *jsonLines }

// NewTrace creates the file.
func NewTrace(path string) (*Trace, error) {
	lines, err := createJSONLines(path)
	if err != nil {
		return nil, fmt.Errorf("trace: %w", err)
	}
	return &Trace{lines}, nil
}

// Record writes one delivered message. Pass it to the simulator in sim.Config.
func (t *Trace) Record(d sim.Delivery) {
	switch d.Message.(type) {
	case actors.Started, actors.Stopped, actors.Terminated:
		return
	}
	if name := nameOf(d.Message); token.IsExported(name) {
		t.lines.write(name, nil, struct {
			At      string `json:"at"`
			Node    string `json:"node"`
			From    string `json:"from,omitempty"`
			To      string `json:"to"`
			Message any    `json:"message"`
		}{d.Elapsed.String(), d.Node, d.From, d.To, d.Message})
	}
}

// Close reports the first failure to write.
func (t *Trace) Close() error {
	if err := t.lines.close(); err != nil {
		return fmt.Errorf("trace: %w", err)
	}
	return nil
}
