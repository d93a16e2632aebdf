package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// Program is a Job whose driver may be restarted. It is called again for each attempt, with the same dir. That is
// an empty folder at first, for the program's outputs and checkpoints.
type Program[R any] func(ctx context.Context, sc *rdd.Context, dir string) (R, error)

// The promises that only a restart can break.
const (
	wrongOutput = "wrong output"
	notFenced   = "a cut-off driver wrote"
)

// Restarts runs a program with resume.dir, and under each seed ends its driver up to three times: at any message,
// or at any step of storing or publishing. The driver is either killed, or cut off until its successor has
// finished. Some seeds add the faults of [Seeds]. Beside the checks of Seeds:
//
//   - the last attempt returns the result of an undisturbed run;
//   - each output in dir has the files of an undisturbed run, apart from the names that Append gives them;
//   - no checkpoint, lock or temporary file is left, and the resume.dir has at most its mark of success;
//   - a driver that comes back after being cut off changes no file.
//
// It returns an error only if ctx ends, or if the program fails without any faults.
func Restarts[R any](ctx context.Context, config Config, program Program[R]) (Summary, error) {
	x := &restarter[R]{explorer: &explorer[R]{config: config}, program: program}
	if err := x.runUndisturbed(ctx); err != nil {
		return Summary{}, err
	}
	return x.explore(ctx, x.scenario, x.try)
}

// restarter runs one program under many crashes.
type restarter[R any] struct {
	*explorer[R]
	program Program[R]
	// outputs and points are those of the undisturbed run.
	outputs []string
	points  points
}

func (x *restarter[R]) runUndisturbed(ctx context.Context) error {
	r, err := x.newRun(Scenario{Seed: referenceSeed}, nil)
	if err != nil {
		return err
	}
	defer r.remove()
	d := &driver{}
	t := r.attempt(ctx, d, extras{recordsWork: true})
	if err := cmp.Or(context.Cause(ctx), t.startErr, t.err); err != nil {
		return err
	} else if t.violation != nil {
		return t.violation
	}
	x.reference, x.points = &reference{canonical(t.result), t.profile, t.work}, d.passed
	files, err := listFiles(r.dir())
	x.outputs = files.outputs()
	return err
}

// faultsOneIn is the share of the seeds that have other faults too.
const faultsOneIn = 4

func (x *restarter[R]) scenario(seed uint64) Scenario {
	if x.config.Plan == nil && seed%faultsOneIn != 0 {
		return Scenario{Seed: seed}
	}
	s := x.explorer.scenario(seed)
	delete(s.Settings, settings.FallbackKey) // a killed driver would leave a folder outside the run's own
	return s
}

func (x *restarter[R]) try(ctx context.Context, s Scenario) trial[R] {
	r, err := x.newRun(s, drawCrashes(s.Seed, x.points))
	if err != nil {
		return trial[R]{startErr: err}
	}
	defer r.remove()
	t := r.toTheEnd(ctx)
	if t.violation = r.violation; t.violation == nil && t.startErr == nil && ctx.Err() == nil {
		t.startErr = r.checkFiles()
		t.violation = r.violation
	}
	if t.violation != nil {
		t.violation.Detail += "\n" + r.story.String()
	}
	t.exercised, t.landed, t.aborted, t.recovered = r.exercised, r.landed, r.aborted, r.attempts > 1
	t.exercised.note(reusedStep, strings.Contains(r.story.String(), ": reused "))
	t.exercised.note(keptParts, strings.Contains(r.story.String(), " parts\n"))
	return t
}

// run is all the attempts of one seed. Only one of them runs at any moment.
type run[R any] struct {
	*restarter[R]
	Scenario
	root     string
	crashes  []crashPoint
	attempts int64
	story    story
	verdict
}

func (x *restarter[R]) newRun(s Scenario, crashes []crashPoint) (*run[R], error) {
	root, err := os.MkdirTemp("", "vonk-restarts-")
	if err != nil {
		return nil, err
	}
	r := &run[R]{restarter: x, Scenario: s, root: root, crashes: crashes, verdict: verdict{exercised: exercised{}}}
	return r, os.Mkdir(r.dir(), 0o700)
}

func (r *run[R]) dir() string       { return filepath.Join(r.root, "program") }
func (r *run[R]) resumeDir() string { return filepath.Join(r.root, "resume") }
func (r *run[R]) remove()           { _ = os.RemoveAll(r.root) }

func (r *run[R]) fail(check, detail string) {
	r.violation = cmp.Or(r.violation, &Violation{r.Scenario, check, detail})
}

// toTheEnd starts attempts until one succeeds, and returns that.
func (r *run[R]) toTheEnd(ctx context.Context) (t trial[R]) {
	for ctx.Err() == nil && r.violation == nil {
		d, successor, before := &driver{}, (*trial[R])(nil), fileSet(nil)
		if len(r.crashes) > 0 {
			d.crash, r.crashes = r.crashes[0], r.crashes[1:]
		}
		d.whileCutOff = func() {
			successor = new(r.toTheEnd(ctx))
			before, _ = listFiles(r.root) // the same failure is reported below
			r.story.add("the driver that was cut off goes on")
		}
		t = r.attempt(ctx, d, extras{})
		switch {
		case successor != nil:
			after, err := listFiles(r.root)
			if successor.startErr = cmp.Or(successor.startErr, err); !maps.Equal(before, after) {
				r.fail(notFenced, before.difference(after))
			}
			return *successor
		case d.isDead:
		case t.violation != nil:
			r.fail(t.violation.Check, t.violation.Detail)
		case t.aborted, t.startErr != nil && strings.Contains(t.startErr.Error(), "injected by a fault plan"):
			r.aborted = true
		case t.startErr != nil && r.attempts > 1:
			r.fail(needlessFail, t.startErr.Error())
			t.startErr = nil
		default:
			return t
		}
	}
	return t
}

var errKilled = errors.New("the driver has been killed")

// attemptsWithFaults ends the faults at some point, in case they make each attempt fail.
const attemptsWithFaults = 3

func (r *run[R]) attempt(ctx context.Context, d *driver, more extras) trial[R] {
	ctx, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	r.attempts++
	s, number, hasReturned := r.Scenario, r.attempts, false
	if number > attemptsWithFaults {
		s.Plan = nil
	}
	d.onCrash = func() (mayCrash bool) {
		// A run that has begun to empty its folder has succeeded, and a rerun would rightly start afresh or be refused.
		if hasReturned && !holdsUnfinishedRun(r.resumeDir()) {
			return false
		}
		r.story.add(fmt.Sprintf("attempt %d is %v", number, d.crash))
		r.exercised.note(crashedInStore, d.crash.at != atMessage)
		r.exercised.note(cutDriverOff, d.crash.cutsOff)
		if r.exercised.note(killedDriver, !d.crash.cutsOff); !d.crash.cutsOff {
			kill(errKilled)
		}
		return true
	}
	more.options = []rdd.Option{rdd.Set("resume.dir", r.resumeDir()), rdd.Set("log.level", "warn")}
	more.attach = func(p *probe.Probe) {
		p.Log = &r.story
		d.attach(p, number)
	}
	once := &explorer[R]{config: r.config, reference: r.reference, job: func(ctx context.Context, sc *rdd.Context) (R, error) {
		defer func() { hasReturned = true }()
		return r.program(ctx, sc, r.dir())
	}}
	t := once.try(ctx, s, more)
	r.landed = append(r.landed, t.landed...)
	maps.Copy(r.exercised, t.exercised)
	return t
}

func holdsUnfinishedRun(folder string) (holds bool) {
	files, _ := os.ReadDir(folder) // a folder that cannot be read shows in the checks
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".succeeded") {
			return false
		}
		holds = holds || strings.HasSuffix(file.Name(), ".run")
	}
	return holds
}

// checkFiles follows the attempt that has succeeded.
func (r *run[R]) checkFiles() error {
	files, err := listFiles(r.dir())
	if err != nil {
		return err
	}
	if difference := canonical(r.outputs).difference(canonical(files.outputs())); difference != "" {
		r.fail(wrongOutput, difference)
	}
	if name, found := files.leftover(); found {
		r.fail(leftBehind, name+" is left")
	}
	stored, err := os.ReadDir(r.resumeDir())
	for _, file := range stored {
		if len(stored) > 1 || !strings.HasSuffix(file.Name(), ".succeeded") {
			r.fail(leftBehind, "the resume.dir still holds "+file.Name())
		}
	}
	return err
}
