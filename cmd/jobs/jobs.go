// Package jobs holds the programs that "vonk run" bundles. They use only the
// public API of package rdd, and are meant to be copied.
package jobs

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/vonk/vonk/rdd"
)

// Job is a bundled program.
type Job struct {
	Name, Summary string
	// Inputs names the arguments that are required.
	Inputs []string
	// Saves says that a further argument may name an output folder.
	Saves bool
	// Flags declares the job's own flags, and returns its body.
	Flags func(*pflag.FlagSet) Body
}

// Body runs a job. If out is empty it prints a short summary instead of saving.
type Body func(ctx context.Context, sc *rdd.Context, inputs []string, out string, summary io.Writer) error

// All lists the bundled jobs.
var All = []Job{wordCount, sortLines, join, pageRank, kMeans, pi}

func noFlags(body Body) func(*pflag.FlagSet) Body {
	return func(*pflag.FlagSet) Body { return body }
}

// count declares a flag for a whole number that is at least least.
func count(flags *pflag.FlagSet, name string, value, least int64, usage string) *int64 {
	flags.Func(name, fmt.Sprintf("%s, `N` (default %d)", usage, value), func(text string) (err error) {
		if value, err = strconv.ParseInt(text, 10, 64); err != nil || value < least {
			return fmt.Errorf("use a whole number from %d", least)
		}
		return nil
	})
	return &value
}
