package eventlog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/faultlab"
)

const (
	maxLine = 64 << 20
	// batchBytes is about how much of a log is decoded at once.
	batchBytes = 1 << 20
)

// ErrNotEventLog is returned for a file that does not start with a LogStart.
var ErrNotEventLog = errors.New("not an event log: its first line is no LogStart")

var eventTypes = sync.OnceValue(func() map[string]reflect.Type {
	types := faultlab.Events()
	for _, event := range []any{LogStart{}, ApplicationStart{}, AccumulatorUpdated{}, EventsDropped{}, ApplicationEnd{}} {
		types[nameOf(event)] = reflect.TypeOf(event)
	}
	return types
})

// Read yields a log's events, starting with its LogStart. An error, if there is one, comes last. Read
// skips unknown events, and a broken last line, which is what a crash leaves.
func Read(r io.Reader) iter.Seq2[actors.Event, error] {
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
	for line := range decodeLines(lines) {
		if number++; len(line.text) == 0 {
			continue
		}
		e, err := line.event, line.err
		start, isStart := e.Value.(LogStart)
		switch {
		case broken != nil:
			return broken
		case !started && err != nil && bytes.Contains(line.text, []byte(`"LogStart"`)):
			return fmt.Errorf("line %d is not one valid LogStart: %w", number, err)
		case !started && !isStart:
			return ErrNotEventLog
		case started && isStart:
			return fmt.Errorf("line %d: a second log starts here; keep each in a file of its own", number)
		case isStart && start.Version != Version:
			return fmt.Errorf("the event log has version %d, and this program reads version %d", start.Version, Version)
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

type logLine struct {
	text  []byte
	event actors.Event
	err   error
}

// decodeLines yields each line in order, but decodes batches of them on all cores. The
// batches start small, for a reader that wants only the first events.
func decodeLines(lines *bufio.Scanner) iter.Seq[logLine] {
	return func(yield func(logLine) bool) {
		var batch []logLine
		for limit, more := 1, true; more; limit = min(16*limit, batchBytes) {
			batch = batch[:0]
			for size := 0; size < limit && more; size += 1 + len(lines.Bytes()) {
				if more = lines.Scan(); more {
					batch = append(batch, logLine{text: bytes.Clone(bytes.TrimSpace(lines.Bytes()))})
				}
			}
			var decoding sync.WaitGroup
			for chunk := range slices.Chunk(batch, len(batch)/runtime.GOMAXPROCS(0)+1) {
				decoding.Go(func() {
					for i, line := range chunk {
						chunk[i].event, chunk[i].err = decodeEvent(line.text)
					}
				})
			}
			decoding.Wait()
			for _, line := range batch {
				if !yield(line) {
					return
				}
			}
		}
	}
}

// decodeEvent returns a nil Value and no error for an unknown event.
func decodeEvent(line []byte) (actors.Event, error) {
	head, err := parseHeader(line)
	if err != nil {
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

// Header is the part that every line of a log has. Only a LogStart has no Time.
type Header struct {
	Event string    `json:"event"`
	Time  time.Time `json:"time"`
}

// parseHeader avoids parsing the whole line if it starts with a known event and its time, exactly as
// Writer writes them. The rest of such a line is not validated.
func parseHeader(line []byte) (head Header, _ error) {
	rest, named := bytes.CutPrefix(line, []byte(`{"event":"`))
	event, rest, _ := bytes.Cut(rest, []byte(`","time":"`))
	at, _, _ := bytes.Cut(rest, []byte(`"`))
	if named && eventTypes()[string(event)] != nil && head.Time.UnmarshalText(at) == nil {
		return Header{string(event), head.Time}, nil
	}
	err := json.Unmarshal(line, &head)
	return head, err
}
