package master

import (
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
)

const (
	// returnWithin is how long a driver or its worker has to register again, after its link has ended. Both
	// try each second.
	returnWithin = 3 * time.Second
	// maxLaunches is how often a driver is tried whose process could not be started, even if it is not
	// supervised.
	maxLaunches = 3
)

// attempt is what the Master knows of a running attempt, beyond its record.
type attempt struct {
	// worker is nil while the worker is not registered.
	worker                 *workerInfo
	workerLost, driverLost suspicion
	// failure is why the attempt's latest application failed, which says more than the exit status does.
	failure string
}

// suspicion is the wait for a lost peer to come back.
type suspicion struct {
	reason string
	timer  *actors.Timer
}

func (s *suspicion) begin(ctx actors.Context, reason string) {
	s.clear()
	s.reason, s.timer = reason, ctx.After(returnWithin, submissionDue{})
}

func (s *suspicion) clear() {
	s.timer.Cancel()
	*s = suspicion{}
}

// confirmed reports whether the wait is over, and the peer has not come back.
func (s *suspicion) confirmed() bool { return s.reason != "" && !s.timer.Pending() }

// latest returns the record of the latest attempt, which is zero before the first.
func (s *submission) latest() attemptRecord {
	if n := len(s.record.Attempts); n > 0 {
		return s.record.Attempts[n-1]
	}
	return attemptRecord{}
}

func (s *submission) running() bool { return s.latest().Number > 0 && s.latest().Outcome == "" }

func (s *submission) driverKey() standalone.DriverKey {
	return standalone.DriverKey{App: s.record.ID, Attempt: s.latest().Number}
}

// runningAs returns the submission whose running attempt has that key, or nil.
func (m *Master) runningAs(key standalone.DriverKey) *submission {
	return m.findSubmission(func(s *submission) bool { return s.running() && s.driverKey() == key })
}

// launchDriver stores the attempt before the worker hears of it, so no later master uses its number again.
func (m *Master) launchDriver(ctx actors.Context, s *submission, w *workerInfo) {
	m.openAttempt(ctx, s, w, s.latest().Number+1)
	m.addHolder(s, w)
	m.send(w.link, standalone.LaunchDriver{DriverKey: s.driverKey(), Driver: *s.record.Driver, Sources: s.sources()})
}

func (m *Master) openAttempt(ctx actors.Context, s *submission, w *workerInfo, number int) {
	s.record.Attempts = append(s.record.Attempts, attemptRecord{Number: number, Worker: w.ID, WorkerAddress: w.Address, WorkerUI: w.UI, Started: ctx.Now().UTC()})
	s.worker = w
	m.put(s.record)
	m.book(w, s.driverKey(), *s.record.Driver)
	ctx.Log().Info().Msgf("attempt %d of %s is on %s", number, s.record.ID, w.ID)
}

// endAttempt decides what follows an attempt: the application's end, or a pause and another attempt.
func (m *Master) endAttempt(ctx actors.Context, s *submission, exit standalone.DriverExit) {
	if exit.Code == 0 {
		m.closeAttempt(ctx, s, standalone.Succeeded, "")
		m.endSubmission(ctx, s, standalone.Succeeded, "")
		return
	}
	reason, number := exit.Reason, s.latest().Number
	if exit.NeverRan {
		reason = "its driver could not be started: " + reason
	} else if exit.Code > 0 && s.failure != "" {
		reason = fmt.Sprintf("exit status %d: %s", exit.Code, s.failure)
	}
	m.closeAttempt(ctx, s, standalone.Failed, reason)
	switch {
	case number < s.record.Driver.MaxAttempts || exit.NeverRan && number < maxLaunches:
		ctx.Log().Warn().Msgf("attempt %d of %s failed: %s", number, s.record.ID, reason)
		s.pause = ctx.After(doubledPause(number-1), submissionDue{})
	case number > 1:
		m.endSubmission(ctx, s, standalone.Failed, fmt.Sprintf("gave up after %d attempts: %s", number, reason))
	default:
		m.endSubmission(ctx, s, standalone.Failed, reason)
	}
}

// closeAttempt records the attempt's end, and ends what is left of it. Its driver may be alive and out of
// reach. That driver is killed when its worker is back, and no master accepts it again.
func (m *Master) closeAttempt(ctx actors.Context, s *submission, outcome, reason string) {
	key := s.driverKey()
	// A write in progress may be reading the earlier slice.
	s.record.Attempts = slices.Clone(s.record.Attempts)
	a := &s.record.Attempts[len(s.record.Attempts)-1]
	a.Outcome, a.Reason, a.Ended = outcome, standalone.Summarize(reason), ctx.Now().UTC()
	m.put(s.record)
	if w := s.worker; w != nil && w.runs(key) {
		m.send(w.link, standalone.KillDriver{DriverKey: key, AtOnce: outcome != standalone.Killed})
	}
	for _, app := range m.applicationsOf(key) {
		m.removeApplication(ctx, app, standalone.Killed, attemptOver(key, a.Reason))
	}
	s.workerLost.clear()
	s.driverLost.clear()
	s.attempt = attempt{}
}

func attemptOver(key standalone.DriverKey, reason string) string {
	if reason != "" {
		reason = ": " + reason
	}
	return fmt.Sprintf("attempt %d of %s is over%s", key.Attempt, key.App, reason)
}

func (m *Master) applicationsOf(key standalone.DriverKey) []*appInfo {
	return slices.DeleteFunc(slices.Clone(m.apps), func(a *appInfo) bool { return a.record.launchedAs() != key })
}

// isOver reports whether the master knows that an attempt has ended.
func (m *Master) isOver(key standalone.DriverKey) bool {
	if s := m.submissionByID(key.App); s != nil {
		return key.Attempt <= s.latest().Number && m.runningAs(key) == nil
	}
	_, ended := m.endedSubmission(func(r submissionRecord) bool { return r.ID == key.App })
	return ended
}

// noteApplicationStart tells an attempt, if there is one, that its driver has registered.
func (m *Master) noteApplicationStart(app *appInfo) {
	if s := m.runningAs(app.record.launchedAs()); s != nil {
		s.driverLost.clear()
		s.failure = ""
	}
}

// noteApplicationEnd tells an attempt, if there is one, how an application of its driver has ended. A
// driver that hangs is lost to the master although its worker still has the process.
func (m *Master) noteApplicationEnd(ctx actors.Context, ended appRecord) {
	switch s := m.runningAs(ended.launchedAs()); {
	case s == nil || ended.outcome() != standalone.Failed:
	case ended.State == standalone.Lost:
		s.driverLost.begin(ctx, ended.Reason)
	default:
		s.failure = ended.Reason
	}
}
