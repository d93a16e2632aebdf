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
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vonk/vonk/backend/internal/eventlog"
	"github.com/vonk/vonk/backend/internal/monitor/status"
)

const (
	// edgeSize holds a log's last whole line, unless that is unusually long.
	edgeSize = 16 << 10
	// largestWindow is that of zstd --long. It bounds the memory of a decoder.
	largestWindow = 128 << 20
)

var errEmpty = errors.New("the file is empty")

// read gives f the file's content, decompressed if its name says so. A compressed
// file that is cut off just ends, as a plain one does.
func read(dir, name string, f func(io.Reader) error) error {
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
		return f(cutOff{plain})
	case ".zst":
		plain, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
		if err != nil {
			return err
		}
		defer plain.Close()
		return f(cutOff{plain})
	}
	return f(file)
}

type cutOff struct{ io.Reader }

func (c cutOff) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// summarize parses only the two ends of a log, so that a folder of large ones lists quickly.
func summarize(dir, name string, info fs.FileInfo) (app status.Application, _ error) {
	if !info.Mode().IsRegular() {
		return app, errors.New("not a plain file; folders within the folder are not searched")
	} else if info.Size() == 0 {
		return app, errEmpty
	}
	err := read(dir, name, func(r io.Reader) error {
		store := status.New(status.Config{})
		for e, err := range eventlog.Read(r) {
			if err != nil {
				return err
			}
			if store.Add(e); !e.Time.IsZero() {
				break
			}
		}
		app = store.Application()
		return nil
	})
	if err != nil {
		return app, err
	}
	var last lineHead
	// Whoever opens the log hears what is wrong with the rest of it.
	_ = read(dir, name, func(r io.Reader) error {
		last = lastEvent(r, info.Size())
		return nil
	})
	app.Settings, app.Now = nil, cmp.Or(last.Time, info.ModTime())
	if app.Start = cmp.Or(app.Start, app.Now); last.Event == "ApplicationEnd" {
		app.Ended, app.End = true, app.Now
	}
	app.Duration = max(last.Time.Sub(app.Start), 0)
	return app, nil
}

type lineHead struct {
	Event string
	Time  time.Time
}

// lastEvent keeps the first two bytes, which may say that the text is UTF-16.
func lastEvent(r io.Reader, size int64) lineHead {
	e := edges{}
	_, _ = io.CopyN(&e, r, 2)
	if file, plain := r.(io.Seeker); plain && size > 2*edgeSize {
		_, _ = file.Seek((size-edgeSize)&^1, io.SeekStart) // UTF-16 comes in pairs, even if the file is cut within one
	}
	_, _ = io.Copy(&e, r)
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), e)
	for _, line := range slices.Backward(bytes.Split(text, []byte("\n"))) {
		if head := (lineHead{}); json.Unmarshal(line, &head) == nil && head.Event != "" {
			return head
		}
	}
	return lineHead{}
}

// edges is a Writer that drops the middle.
type edges []byte

func (e *edges) Write(p []byte) (int, error) {
	if *e = append(*e, p...); len(*e) > 2*edgeSize {
		*e = append((*e)[:2], (*e)[(len(*e)-edgeSize)&^1:]...)
	}
	return len(p), nil
}
