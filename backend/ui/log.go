package ui

import (
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"
)

// NewLogger returns a logger of lines for people, on standard error.
func NewLogger(level zerolog.Level) zerolog.Logger {
	console := zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.DateTime, NoColor: true}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		console.Out, console.NoColor = overProgress{os.Stderr}, false
	}
	if level > zerolog.DebugLevel {
		console.FieldsExclude = []string{"actor"}
	}
	return zerolog.New(console).Level(level).With().Timestamp().Logger()
}

// overProgress writes in the place of the progress line, which returns below.
type overProgress struct{ terminal io.Writer }

func (o overProgress) Write(line []byte) (int, error) {
	n, err := o.terminal.Write(append([]byte(eraseLine), line...))
	return max(n-len(eraseLine), 0), err
}
