package app

import (
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/resume"
	"github.com/vonk/vonk/rdd/internal/settings"
	"github.com/vonk/vonk/rdd/internal/store"
)

// A cluster sets these for a driver that it launches.
const (
	submissionVariable = "VONK_SUBMISSION"
	attemptVariable    = "VONK_ATTEMPT"
)

// storeSession says which attempt this driver is.
func (d *Driver) storeSession() (s store.Session, err error) {
	if d.probe != nil && d.probe.Session != nil {
		return *d.probe.Session, nil
	}
	if s.Attempt.Submission = os.Getenv(submissionVariable); s.Attempt.Submission == "" {
		return s, nil
	}
	if s.Attempt.Number, err = strconv.ParseInt(os.Getenv(attemptVariable), 10, 64); err != nil {
		return s, fmt.Errorf("%s is set, so %s must be a whole number, and is %q", submissionVariable, attemptVariable, os.Getenv(attemptVariable))
	}
	return s, nil
}

// addJournal opens the resume.dir, if that is set.
func (d *Driver) addJournal(ctx context.Context, config *backend.Config, description cluster.ApplicationDescription) (err error) {
	s, state := d.settings, d.Graph.Driver
	if s.ResumeDir == (store.Path{}) {
		return nil
	}
	run := resume.Config{
		Session: state.Session, Log: d.log, IsSimulated: s.Master.Kind == settings.Sim,
		App: s.AppName, Definitions: replay.DefinitionNames(),
		AnyBinary: s.ResumeAnyBinary, AnyCommandLine: s.ResumeAnyCommandLine, AnySource: s.ResumeAnySource,
		CommandLine: resume.Hash{}.Text(StartArgs[1:]...).Sum(), Layout: layoutSettings(s),
		Parallelism: s.Parallelism, ChoseParallelism: s.Given["default.parallelism"] != "",
		Accumulators: &state.Accumulators, Abort: state.Actions.Abort,
	}
	if run.Folder, err = s.ResumeDir.Absolute(); err != nil {
		return fmt.Errorf("setting resume.dir: %w", err)
	}
	if run.Binary, err = resume.ThisBinary(); err != nil {
		return fmt.Errorf("resume.dir needs to read the program's binary: %w", err)
	}
	if run.Environment, err = d.taskEnvironment(); err != nil {
		return err
	}
	if state.Journal, err = resume.Open(ctx, run); err != nil {
		return err
	}
	config.Stages.Fingerprints, s.Parallelism = state.Journal, state.Journal.Parallelism()
	description.Settings["default.parallelism"] = strconv.Itoa(s.Parallelism)
	return nil
}

// loadJournal must follow addFaults.
func (d *Driver) loadJournal(config *backend.Config) {
	if state := d.Graph.Driver; state.Journal != nil {
		config.Prepare = append(config.Prepare, func(ctx context.Context, _ *backend.Driver) error {
			return state.Journal.Load(state.Actions.Prepare(ctx))
		})
	}
}

// layoutSettings covers the settings, other than default.parallelism, that decide how datasets are divided.
func layoutSettings(s *settings.Settings) resume.Digest {
	h := resume.Hash{}.Number(s.MaxPartition)
	if s.Adaptive.Enabled {
		h = h.Text(fmt.Sprint(s.Adaptive))
	}
	return h.Sum()
}

// taskEnvironment covers what the settings give to every task: side files and variables. Vonk's own variables
// differ between attempts.
func (d *Driver) taskEnvironment() (resume.Digest, error) {
	h := resume.Hash{}.Text(slices.DeleteFunc(slices.Clone(d.settings.ExecutorEnv), func(variable string) bool { return strings.HasPrefix(variable, "VONK_") })...)
	for _, name := range slices.Sorted(maps.Keys(d.Graph.Files)) {
		content, err := resume.HashFile(d.Graph.Files[name])
		if err != nil {
			return content, fmt.Errorf("side file: %w", err)
		}
		h = h.Text(name).Digest(content)
	}
	return h.Sum(), nil
}

// closeJournal must follow the last action.
func (d *Driver) closeJournal(hasSucceeded bool) error {
	if journal := d.Graph.Driver.Journal; journal != nil {
		return journal.Close(hasSucceeded)
	}
	return nil
}

// isPanicking reports whether the caller runs as a deferred call during a panic.
func isPanicking() bool {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function == "runtime.gopanic" {
			return true
		}
	}
	return false
}
