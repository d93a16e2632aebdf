package ui

import (
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"
)

// NewLogger returns a logger of lines for people, on standard error.
func NewLogger(level zerolog.Level) zerolog.Logger {
	console := zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.DateTime, NoColor: !term.IsTerminal(int(os.Stderr.Fd()))}
	if level > zerolog.DebugLevel {
		console.FieldsExclude = []string{"actor"}
	}
	return zerolog.New(console).Level(level).With().Timestamp().Logger()
}
