package eventlog

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"time"
)

// longestWait is for a file to open, or to take one write. A pipe that nobody reads does neither.
const longestWait = 10 * time.Second

// jsonLines is a file of events, one JSON object a line, each led by its name.
type jsonLines struct {
	file *os.File
	out  *bufio.Writer
	// encoder writes to object.
	encoder *json.Encoder
	object  bytes.Buffer
	err     error
	// wrote gets a signal, if it has room, after each write to the file.
	wrote chan struct{}
}

// CheckReplaceable accepts only a file that is missing or empty, or that has the
// opening of what will replace it: a slip on the command line must not destroy
// someone's data.
func CheckReplaceable(path, opening string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		old, err := os.Open(path)
		if err != nil {
			return err
		}
		defer old.Close()
		if start, _ := io.ReadAll(io.LimitReader(old, int64(len(opening)))); string(start) != opening {
			return fmt.Errorf("%s exists and holds something else, so it is not overwritten", path)
		}
	}
	return nil
}

func createJSONLines(path string) (*jsonLines, error) {
	if err := CheckReplaceable(path, `{"event":`); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := createWithin(path, longestWait)
	if err != nil {
		return nil, err
	}
	j := &jsonLines{file: file, wrote: make(chan struct{}, 1)}
	j.out, j.encoder = bufio.NewWriterSize(signalling{file, j.wrote}, 64<<10), json.NewEncoder(&j.object)
	return j, nil
}

// createWithin leaves a file that opens too late for the collector to close.
func createWithin(path string, patience time.Duration) (*os.File, error) {
	var file *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
		opened <- err
	}()
	select {
	case err := <-opened:
		return file, err
	case <-time.After(patience):
		return nil, fmt.Errorf("%s did not open in %s: if it is a pipe, start its reader first", path, patience)
	}
}

type signalling struct {
	to    io.Writer
	wrote chan<- struct{}
}

func (s signalling) Write(p []byte) (int, error) {
	n, err := s.to.Write(p)
	select {
	case s.wrote <- struct{}{}:
	default:
	}
	return n, err
}

func nameOf(value any) string { return reflect.TypeOf(value).Name() }

// write makes one line of the fields of a struct, after the time if there is one.
func (j *jsonLines) write(event string, at *time.Time, fields any) {
	line := append(append(append(j.out.AvailableBuffer(), `{"event":"`...), event...), '"')
	if at != nil {
		line = append(at.UTC().AppendFormat(append(line, `,"time":"`...), time.RFC3339Nano), '"')
	}
	j.object.Reset()
	j.err = cmp.Or(j.err, j.encoder.Encode(fields))
	if inner := bytes.TrimSuffix(bytes.TrimPrefix(j.object.Bytes(), []byte("{")), []byte("}\n")); len(inner) > 0 {
		line = append(append(line, ','), inner...)
	}
	_, _ = j.out.Write(append(line, "}\n"...)) // Flush reports it
}

func (j *jsonLines) flush() { j.err = cmp.Or(j.err, j.out.Flush()) }

func (j *jsonLines) close() error {
	j.flush()
	return cmp.Or(j.err, j.file.Close())
}
