package eventlog

import (
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors"
)

// Version is the version of the event log's format. New events and fields
// do not change it.
const Version = 1

// Writer writes events to a file as they happen.
type Writer struct {
	*Feed
	lines  *jsonLines
	log    zerolog.Logger
	warned bool
}

// Create creates an event log. The Writer logs a warning if it has to drop events, or cannot write.
func Create(path, app, master string, log zerolog.Logger) (*Writer, error) {
	lines, err := createJSONLines(path)
	if err != nil {
		return nil, fmt.Errorf("event log: %w", err)
	}
	lines.write(nameOf(LogStart{}), nil, LogStart{Version: Version, App: app, Master: master})
	lines.flush()
	l := &Writer{lines: lines, log: log}
	l.Feed = NewFeed(l.write)
	return l, nil
}

func (l *Writer) write(events []actors.Event) {
	for i, e := range events {
		if gap, ok := e.Value.(EventsDropped); ok {
			l.log.Warn().Msgf("the event log lacks %d events, because its file is written too slowly", gap.Count)
		}
		l.lines.write(nameOf(e.Value), &events[i].Time, e.Value)
	}
	if l.lines.flush(); l.lines.err != nil && !l.warned {
		l.warned = true
		l.log.Warn().Msgf("the event log is no longer written: %v", l.lines.err)
	}
}

// Close writes the queued events, and reports the first failure to write. It gives up if a write does not
// finish within ioTimeout.
func (l *Writer) Close() error { return l.close(ioTimeout) }

func (l *Writer) close(timeout time.Duration) error {
	closed := make(chan error, 1)
	go func() {
		l.drain()
		closed <- l.lines.close()
	}()
	for {
		select {
		case <-l.lines.wrote:
		case err := <-closed:
			if err != nil {
				return fmt.Errorf("event log: %w", err)
			}
			return nil
		case <-time.After(timeout):
			_ = l.lines.file.SetWriteDeadline(time.Now()) // frees the goroutine, where the file allows it
			return fmt.Errorf("event log: %s lacks its end, because a write to it did not finish in %s", l.lines.file.Name(), timeout)
		}
	}
}
