package ui

import (
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
)

// EventLogVersion is the version of the event log's format.
const EventLogVersion = 1

// LogStart is the first line of an event log.
type LogStart struct {
	Version int    `json:"version"`
	App     string `json:"app"`
	Master  string `json:"master"`
}

// EventLog writes events to a file as they happen.
type EventLog struct {
	*feed
	lines *jsonLines
}

// NewEventLog creates the file.
func NewEventLog(path, app, master string) (*EventLog, error) {
	lines, err := createJSONLines(path)
	if err != nil {
		return nil, fmt.Errorf("event log: %w", err)
	}
	start := LogStart{Version: EventLogVersion, App: app, Master: master}
	lines.write(nameOf(start), start)
	lines.flush()
	return &EventLog{lines: lines, feed: newFeed(func(events []actors.Event) {
		for _, e := range events {
			lines.write(nameOf(e.Value), struct {
				Time time.Time `json:"time"`
			}{e.Time.UTC()}, e.Value)
		}
		lines.flush()
	})}, nil
}

// Close writes what is left, and reports the first failure to write.
func (l *EventLog) Close() error {
	l.drain()
	if err := l.lines.close(); err != nil {
		return fmt.Errorf("event log: %w", err)
	}
	return nil
}
