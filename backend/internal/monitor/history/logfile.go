package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vonk/vonk/backend/internal/monitor/eventlog"
	"github.com/vonk/vonk/backend/internal/monitor/status"
)

const (
	// tailSize is enough to hold a log's last whole line, unless that line is unusually long.
	tailSize = 16 << 10
	// headEvents is how far a summary looks for the first executor.
	headEvents = 100
	// maxZstdWindow is the window of zstd --long. It bounds the memory of a decoder.
	maxZstdWindow = 128 << 20
)

var errEmpty = errors.New("the file is empty")

// readFile passes f the file's content, decompressed if its extension says so. A truncated compressed file
// ends without an error, as a plain file does.
func readFile(dir, name string, f func(io.Reader) error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	// Opening a named pipe would otherwise wait for its writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	switch strings.ToLower(filepath.Ext(name)) {
	case ".gz":
		plain, err := gzip.NewReader(file)
		if err != nil {
			return err
		}
		return f(truncationTolerant{plain})
	case ".zst":
		plain, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
		defer plain.Close()
		return f(truncationTolerant{plain})
	}
	return f(file)
}

// truncationTolerant turns a decompressor's io.ErrUnexpectedEOF into io.EOF.
type truncationTolerant struct{ io.Reader }

func (c truncationTolerant) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// summarize parses only the start and the end of a log, so that a folder of large logs lists quickly.
func summarize(dir, name string, info fs.FileInfo) (app status.Application, _ error) {
	if !info.Mode().IsRegular() {
		return app, errors.New("not a plain file; folders within the folder are not searched")
	} else if info.Size() == 0 {
		return app, errEmpty
	}
	err := readFile(dir, name, func(r io.Reader) error {
		store := status.New(status.Config{})
		events := 0
		for e, err := range eventlog.Read(r) {
			if err != nil && app.Start.IsZero() {
				return err
			}
			store.Add(e)
			// Only an executor's event has the master's id of the application.
			app, events = store.Application(), events+1
			if !app.Start.IsZero() && (err != nil || !app.OnStandalone() || app.ClusterID != "" || events == headEvents) {
				break
			}
		}
		return nil
	})
	if err != nil {
		return app, err
	}
	var last lastLine
	// An error here is ignored. It is reported when the log is loaded in full.
	_ = readFile(dir, name, func(r io.Reader) error {
		last = lastEvent(r, info.Size())
		return nil
	})
	app.Settings, app.Now = nil, cmp.Or(last.Time, info.ModTime())
	if app.Start = cmp.Or(app.Start, app.Now); last.Event == "ApplicationEnd" {
		app.Ended, app.End, app.Outcome, app.Error = true, app.Now, status.State(last.Outcome), last.Error
	}
	app.Duration = max(last.Time.Sub(app.Start), 0)
	return app, nil
}

// lastLine is the header of any event, and the fields of an ApplicationEnd.
type lastLine struct {
	eventlog.Header
	eventlog.ApplicationEnd
}

// lastEvent returns the last line that is whole. It skips to the end of the log, but keeps
// the first two bytes, which may be a UTF-16 byte order mark.
func lastEvent(r io.Reader, size int64) lastLine {
	e := tailWriter{}
	_, _ = io.CopyN(&e, r, 2)
	if file, plain := r.(io.Seeker); plain && size > 2*tailSize {
		_, _ = file.Seek((size-tailSize)&^1, io.SeekStart) // an even offset, so as not to split a UTF-16 code unit
	}
	_, _ = io.Copy(&e, r)
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), e)
	for _, line := range slices.Backward(bytes.Split(text, []byte("\n"))) {
		if head := (lastLine{}); json.Unmarshal(line, &head) == nil && head.Event != "" {
			return head
		}
	}
	return lastLine{}
}

// tailWriter keeps the first two bytes written to it, and at least the last tailSize bytes.
type tailWriter []byte

func (e *tailWriter) Write(p []byte) (int, error) {
	if *e = append(*e, p...); len(*e) > 2*tailSize {
		*e = append((*e)[:2], (*e)[(len(*e)-tailSize)&^1:]...)
	}
	return len(p), nil
}
