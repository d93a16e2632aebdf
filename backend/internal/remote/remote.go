// Package remote is what the vonk command does with a cluster that launches drivers, be that a standalone
// cluster or Kubernetes. It links the client of neither.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/appfiles"
	"github.com/vonk/vonk/backend/internal/standalone/registration"
	"github.com/vonk/vonk/rpcenv"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
	// outageWithin is how long a cluster that has answered before may be out of reach. It is as long as
	// workers wait for a master.
	outageWithin = 10 * time.Minute
	// relearnWithin is how long a master that has lost its state gets to hear of an application again.
	relearnWithin = 10 * time.Second
)

// Cluster is the vonk command's view of a cluster manager.
type Cluster interface {
	// State has at least the application with that id and its drivers, if the cluster knows it.
	State(ctx context.Context, app string) (standalone.MasterState, error)
	// CopyLog writes an attempt's output from a position on, as far as it goes now, or with follow until it
	// ends. It returns by how much the position has advanced, also with an error. The start is 0.
	CopyLog(ctx context.Context, attempt standalone.DriverState, from int64, follow bool, out io.Writer) (int64, error)
	Kill(ctx context.Context, app string) error
}

// Final marks an error that trying again will not mend.
type Final struct{ Err error }

func (f Final) Error() string { return f.Err.Error() }
func (f Final) Unwrap() error { return f.Err }

// Poller paces the questions to a cluster, and rides out a change of master.
type Poller struct {
	Log zerolog.Logger

	pause    time.Duration
	answered bool
	// failingSince is zero unless the latest question failed.
	failingSince time.Time
}

// Pause waits a little longer each time.
func (p *Poller) Pause(ctx context.Context) error {
	p.pause = min(max(p.pause*5/4, firstPause), longestPause)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(p.pause):
		return nil
	}
}

// Retry calls ask until it succeeds, or the failure is final or has lasted too long.
func (p *Poller) Retry(ctx context.Context, ask func() error) error {
	for {
		err, limit := ask(), registration.Timeout
		if p.answered {
			limit = outageWithin
		}
		switch {
		case err == nil:
			p.answered, p.failingSince = true, time.Time{}
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.As(err, &Final{}) || errors.Is(err, rpcenv.ErrWrongSecret):
			return err
		case p.failingSince.IsZero():
			p.failingSince = time.Now()
			p.Log.Warn().Msgf("%v; trying again", err)
		case time.Since(p.failingSince) > limit:
			return err
		}
		if err := p.Pause(ctx); err != nil {
			return err
		}
	}
}

// watcher follows one application.
type watcher struct {
	Poller
	cluster Cluster
	id      string
	// seen is when the cluster last knew the application, or came back from an outage.
	seen time.Time
}

func (w *watcher) look(ctx context.Context) (app standalone.ApplicationState, attempts []standalone.DriverState, err error) {
	for {
		var state standalone.MasterState
		err := w.Retry(ctx, func() (err error) {
			if state, err = w.cluster.State(ctx, w.id); err != nil && !w.seen.IsZero() {
				w.seen = time.Now()
			}
			return err
		})
		if err != nil {
			return app, nil, err
		}
		if i := slices.IndexFunc(state.Applications, func(a standalone.ApplicationState) bool { return a.ID == w.id }); i >= 0 {
			w.seen = time.Now()
			return state.Applications[i], slices.DeleteFunc(state.Drivers, func(d standalone.DriverState) bool { return d.Application != w.id }), nil
		} else if time.Since(w.seen) > relearnWithin {
			return app, nil, fmt.Errorf("the cluster knows no application with the id %q, or no longer: see vonk status", w.id)
		}
		if err := w.Pause(ctx); err != nil {
			return app, nil, err
		}
	}
}

func hasEnded(a standalone.ApplicationState) bool {
	return a.State != standalone.Waiting && a.State != standalone.Running
}

// explainAfter is how long an application waits for one reason before the reason is logged.
const explainAfter = 2 * time.Second

// Wait returns when an application has ended, with an error unless it has succeeded.
func Wait(ctx context.Context, cluster Cluster, id string, log zerolog.Logger) error {
	w := watcher{Poller: Poller{Log: log}, cluster: cluster, id: id}
	reason, logged, since := "", "", time.Now()
	for {
		app, _, err := w.look(ctx)
		switch {
		case err != nil:
			return err
		case hasEnded(app):
			return outcomeError(app)
		case app.Reason != reason:
			reason, since = app.Reason, time.Now()
		case reason != logged && reason != "" && time.Since(since) > explainAfter:
			logged = reason
			log.Warn().Msgf("%s is waiting: %s", id, reason)
		}
		if err := w.Pause(ctx); err != nil {
			return err
		}
	}
}

func outcomeError(a standalone.ApplicationState) error {
	switch {
	case a.Outcome == standalone.Succeeded:
		return nil
	case a.Reason == "":
		return fmt.Errorf("%s has ended, and its outcome is unknown: its driver or its master is of the first release, which does not report outcomes", a.ID)
	case a.Outcome == standalone.Unknown:
		return fmt.Errorf("%s has ended, and its outcome is unknown: %s", a.ID, a.Reason)
	}
	return fmt.Errorf("%s failed: %s", a.ID, a.Reason)
}

// Logs writes the output of each attempt to out, and to notes where each ran and why it was repeated.
// With follow, it goes on until the application has ended. A log that is lost is noted, and is an error only
// if no log could be read.
func Logs(ctx context.Context, cluster Cluster, id string, follow bool, out, notes io.Writer, log zerolog.Logger) error {
	w := watcher{Poller: Poller{Log: log}, cluster: cluster, id: id}
	var failure error
	for last, read := 0, false; ; {
		app, attempts, err := w.look(ctx)
		if err != nil {
			return err
		} else if app.DeployMode != standalone.ClusterMode {
			return fmt.Errorf("the driver of %s ran where it was submitted, so its output is there: only --deploy-mode cluster keeps it", id)
		}
		for i, attempt := range attempts {
			if attempt.Attempt <= last {
				continue
			}
			if i > 0 && attempts[i-1].Reason != "" { // a driver that was killed has printed no reason
				fmt.Fprintf(notes, "vonk: attempt %d ended: %q\n", attempts[i-1].Attempt, attempts[i-1].Reason)
			}
			last = attempt.Attempt
			fmt.Fprintf(notes, "vonk: attempt %d, on %s\n", attempt.Attempt, attempt.Worker)
			passed, err := w.copyLog(ctx, attempt, follow, out)
			if errors.As(err, &Final{}) || ctx.Err() != nil {
				return err
			} else if err != nil {
				fmt.Fprintf(notes, "vonk: attempt %d: %v\n", attempt.Attempt, err)
				failure = err
			}
			read = read || err == nil || passed > 0
		}
		if !follow || hasEnded(app) {
			if read {
				return nil
			} else if last == 0 {
				fmt.Fprintf(notes, "vonk: no driver of %s has started: %s\n", id, app.Reason)
			}
			return failure
		}
		if err := w.Pause(ctx); err != nil {
			return err
		}
	}
}

// copyLog looks at the cluster after a failure and tries again, so a change of master does not cut the log short.
// When it follows, it goes on trying for as long as the attempt runs, and once more afterwards.
func (w *watcher) copyLog(ctx context.Context, attempt standalone.DriverState, follow bool, out io.Writer) (offset int64, _ error) {
	for retried := false; ; retried = true {
		passed, err := w.cluster.CopyLog(ctx, attempt, offset, follow, out)
		lastTry := retried && (!follow || attempt.State != standalone.Running)
		if offset += passed; err == nil || lastTry || errors.As(err, &Final{}) {
			return offset, err
		}
		if err := w.Pause(ctx); err != nil {
			return offset, err
		}
		_, attempts, lost := w.look(ctx)
		if lost != nil {
			return offset, Final{lost}
		}
		i := slices.IndexFunc(attempts, func(d standalone.DriverState) bool { return d.Attempt == attempt.Attempt })
		if i < 0 {
			return offset, err
		}
		attempt = attempts[i]
	}
}

// Program returns the path of the binary to run on a platform. An empty path stands for the vonk command
// that the cluster already has.
type Program func(platform string) (path string, _ error)

// Complete adds the program for a platform to a driver's files, and gives the files their hashes.
func Complete(driver *standalone.DriverDescription, platform string, program Program) error {
	for _, text := range slices.Concat(driver.Args, driver.Env) {
		if !utf8.ValidString(text) { // the description is stored as JSON
			return fmt.Errorf("in cluster deploy mode, arguments and variables must be UTF-8, and %.40q is not", text)
		}
	}
	path, err := program(platform)
	if err != nil {
		return err
	}
	if driver.Platform, driver.Files = platform, slices.Clone(driver.Files); path != "" {
		driver.Files = append(driver.Files, standalone.DriverFile{Name: filepath.Base(path), Path: path})
	}
	return appfiles.Hash(driver.Files)
}
