package ui

import (
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/vonk/vonk/backend/internal/monitor/logs"
)

// NewLogger returns a logger that writes human-readable lines to standard error, and the same lines
// without colour to each of copies.
func NewLogger(level zerolog.Level, copies ...io.Writer) zerolog.Logger {
	console := zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.DateTime, NoColor: true}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		console.Out, console.NoColor = progressEraser{os.Stderr}, false
	}
	if level > zerolog.DebugLevel {
		console.FieldsExclude = []string{"actor"}
	}
	outputs := []io.Writer{console}
	for _, console.Out = range copies {
		console.NoColor = true
		outputs = append(outputs, console)
	}
	return zerolog.New(zerolog.MultiLevelWriter(outputs...)).Level(level).With().Timestamp().Logger()
}

// LogTail keeps the end of a log for the pages. The zero value is ready to use.
type LogTail struct{ tail logs.Tail }

func (t *LogTail) Write(p []byte) (int, error) { return t.tail.Write(p) }

// progressEraser erases the progress line before each log line. The next redraw puts the progress line
// below the log line.
type progressEraser struct{ terminal io.Writer }

func (o progressEraser) Write(line []byte) (int, error) {
	n, err := o.terminal.Write(append([]byte(eraseLine), line...))
	return max(n-len(eraseLine), 0), err
}
