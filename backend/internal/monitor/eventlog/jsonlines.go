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

// ioTimeout limits opening a file, and each write to it. Both block forever on a pipe that nobody reads.
const ioTimeout = 10 * time.Second

// jsonLines is a file of events, with one JSON object a line. The event's name is the first field.
type jsonLines struct {
	file *os.File
	out  *bufio.Writer
	// encoder writes to object.
	encoder *json.Encoder
	object  bytes.Buffer
	err     error
	// wrote is signalled, without blocking, after each write to the file.
	wrote chan struct{}
}

// CheckReplaceable returns an error if path is a file whose content does not start with prefix. A missing
// or empty file is accepted. This keeps a slip on the command line from destroying someone's data.
func CheckReplaceable(path, prefix string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		old, err := os.Open(path)
		if err != nil {
			return err
		}
		defer old.Close()
		if start, _ := io.ReadAll(io.LimitReader(old, int64(len(prefix)))); string(start) != prefix {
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
	file, err := createWithTimeout(path, ioTimeout)
	if err != nil {
		return nil, err
	}
	j := &jsonLines{file: file, wrote: make(chan struct{}, 1)}
	j.out, j.encoder = bufio.NewWriterSize(notifyingWriter{file, j.wrote}, 64<<10), json.NewEncoder(&j.object)
	return j, nil
}

// createWithTimeout creates a file. If the file opens only after the timeout, the garbage collector closes
// it.
func createWithTimeout(path string, timeout time.Duration) (*os.File, error) {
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
	case <-time.After(timeout):
		return nil, fmt.Errorf("%s did not open in %s: if it is a pipe, start its reader first", path, timeout)
	}
}

// notifyingWriter signals each finished write, so that Close can tell a slow file from a stuck one.
type notifyingWriter struct {
	to    io.Writer
	wrote chan<- struct{}
}

func (s notifyingWriter) Write(p []byte) (int, error) {
	n, err := s.to.Write(p)
	select {
	case s.wrote <- struct{}{}:
	default:
	}
	return n, err
}

func nameOf(value any) string { return reflect.TypeOf(value).Name() }

// write appends one line: the event's name, the time unless at is nil, and the fields of a struct.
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
	_, _ = j.out.Write(append(line, "}\n"...)) // Flush reports the error
}

func (j *jsonLines) flush() { j.err = cmp.Or(j.err, j.out.Flush()) }

func (j *jsonLines) close() error {
	j.flush()
	return cmp.Or(j.err, j.file.Close())
}
