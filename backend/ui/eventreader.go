package ui

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/faultlab"
)

const maxLine = 64 << 20

// ErrNotEventLog is the error for a file that is something else.
var ErrNotEventLog = errors.New("not an event log: its first line is no LogStart")

var eventTypes = sync.OnceValue(func() map[string]reflect.Type {
	types := faultlab.Events()
	for _, event := range []any{LogStart{}, ApplicationStart{}, AccumulatorUpdated{}, EventsDropped{}, ApplicationEnd{}} {
		types[nameOf(event)] = reflect.TypeOf(event)
	}
	return types
})

// ReadEventLog yields a log's events, from its LogStart on, and ends with any error.
// It passes over events that it does not know, and over a broken last line, which
// is what a crash leaves.
func ReadEventLog(r io.Reader) iter.Seq2[actors.Event, error] {
	return func(yield func(actors.Event, error) bool) {
		if err := readEvents(r, func(e actors.Event) bool { return yield(e, nil) }); err != nil {
			yield(actors.Event{}, err)
		}
	}
}

func readEvents(r io.Reader, yield func(actors.Event) bool) error {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	var broken error
	number, started := 0, false
	for lines.Scan() {
		number++
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		e, err := decodeEvent(line)
		start, isStart := e.Value.(LogStart)
		switch {
		case broken != nil:
			return broken
		case !started && !isStart:
			return ErrNotEventLog
		case started && isStart:
			return fmt.Errorf("line %d: a second log starts here; keep each in a file of its own", number)
		case isStart && start.Version != EventLogVersion:
			return fmt.Errorf("the event log has version %d, and this program reads version %d", start.Version, EventLogVersion)
		case err != nil:
			broken = fmt.Errorf("line %d: %w", number, err)
		case e.Value != nil && !yield(e):
			return nil
		}
		started = true
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is over the limit of 64 MiB", number+1)
	case err == nil && !started:
		return ErrNotEventLog
	default:
		return err
	}
}

// decodeEvent gives no value for an event that it does not know.
func decodeEvent(line []byte) (actors.Event, error) {
	var head struct {
		Event string    `json:"event"`
		Time  time.Time `json:"time"`
	}
	if err := json.Unmarshal(headOf(line), &head); err != nil {
		return actors.Event{}, err
	}
	t := eventTypes()[head.Event]
	switch {
	case head.Event == "":
		return actors.Event{}, errors.New("it names no event")
	case t == nil:
		return actors.Event{}, nil
	case head.Time.IsZero() && t != reflect.TypeFor[LogStart]():
		return actors.Event{}, fmt.Errorf("the %s has no time", head.Event)
	}
	value := reflect.New(t)
	if err := json.Unmarshal(line, value.Interface()); err != nil {
		return actors.Event{}, err
	}
	return actors.Event{Time: head.Time, Value: value.Elem().Interface()}, nil
}

// headOf cuts a line short after its event and time, if those come first as they
// were written. That saves parsing all of it twice.
func headOf(line []byte) []byte {
	if fields := bytes.SplitN(line, []byte(`",`), 3); len(fields) == 3 &&
		bytes.HasPrefix(fields[0], []byte(`{"event":"`)) && bytes.HasPrefix(fields[1], []byte(`"time":"`)) {
		return append(bytes.Clone(line[:len(line)-len(fields[2])-1]), '}')
	}
	return line
}
