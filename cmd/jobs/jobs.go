// Package jobs holds the programs that "vonk run" bundles. They use only the
// public API of package rdd and its formats, and are meant to be copied.
//
// Start with wordcount.go. To run one from a program of your own:
//
//	job := jobs.All[0]
//	body := job.Flags(pflag.CommandLine)
//	err := body(ctx, sc, []string{"books/"}, jobs.Output{Summary: os.Stdout})
package jobs

import (
	"cmp"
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

// Body runs a job.
type Body func(ctx context.Context, sc *rdd.Context, inputs []string, out Output) error

// Output says where a job's result goes.
type Output struct {
	// Dir is the folder to save to. If it is empty, Summary gets a few lines instead.
	Dir     string
	Summary io.Writer
	// Whole, if set, also gets a line for each record, for comparing two runs. That takes one more
	// action, which comes last. If Whole has a method Begin(), that is called just before the action.
	Whole io.Writer
}

// deliver saves a result, or else calls summarize.
func deliver[T any](ctx context.Context, result rdd.RDD[T], out Output, summarize func() error) (err error) {
	if out.Dir != "" {
		err = result.SaveAsTextFile(ctx, out.Dir)
	} else {
		err = summarize()
	}
	if err != nil || out.Whole == nil {
		return err
	}
	if whole, ok := out.Whole.(interface{ Begin() }); ok {
		whole.Begin()
	}
	records, err := result.Collect(ctx)
	return cmp.Or(err, printLines(out.Whole, records))
}

// All lists the bundled jobs.
var All = []Job{wordCount, sortLines, join, pageRank, kMeans, pi, convert}

func noFlags(body Body) func(*pflag.FlagSet) Body {
	return func(*pflag.FlagSet) Body { return body }
}

// count declares a flag for a whole number, and refuses values below least.
func count(flags *pflag.FlagSet, name string, value, least int64, usage string) *int64 {
	flags.Func(name, fmt.Sprintf("%s, `N` (default %d)", usage, value), func(text string) (err error) {
		if value, err = strconv.ParseInt(text, 10, 64); err != nil || value < least {
			return fmt.Errorf("use a whole number from %d", least)
		}
		return nil
	})
	return &value
}
