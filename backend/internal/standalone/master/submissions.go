package master

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
)

// submission is an application whose driver the cluster launches. Each context that an attempt starts
// registers as an application of its own, so no attempt shares an executor or a store with another.
type submission struct {
	record submissionRecord
	// executor stands for the applications to come, to tell where their executors would fit.
	executor *appInfo
	// pause is pending between a failed attempt and the next.
	pause *actors.Timer
	// stuck says that no worker had room. The next try waits until some worker has gained room.
	stuck bool
	attempt
	copies
}

func newSubmission(record submissionRecord) *submission {
	d := record.Driver
	return &submission{record: record, executor: &appInfo{ApplicationDescription: standalone.ApplicationDescription{
		Platform: d.Platform, ExecutorCores: d.ExecutorCores, ExecutorMemory: d.ExecutorMemory, ExecutorResources: d.ExecutorResources,
	}}}
}

func (m *Master) findSubmission(match func(*submission) bool) *submission {
	if i := slices.IndexFunc(m.submissions, match); i >= 0 {
		return m.submissions[i]
	}
	return nil
}

func (m *Master) submissionByID(id string) *submission {
	return m.findSubmission(func(s *submission) bool { return s.record.ID == id })
}

func (m *Master) submissionByToken(token string) *submission {
	return m.findSubmission(func(s *submission) bool { return s.record.Token == token })
}

func (m *Master) endedSubmission(match func(submissionRecord) bool) (_ submissionRecord, found bool) {
	if i := slices.IndexFunc(m.endedSubmissions, match); i >= 0 {
		return m.endedSubmissions[i], true
	}
	return submissionRecord{}, false
}

func (m *Master) onRequestSubmitDriver(ctx actors.Context, msg standalone.RequestSubmitDriver) {
	m.proveLeadership()
	m.reply(ctx, m.submit(ctx, msg.Driver))
}

func (m *Master) submit(ctx actors.Context, d standalone.DriverDescription) standalone.SubmitDriverResponse {
	if s := m.submissionByToken(d.Token); s != nil {
		return standalone.SubmitDriverResponse{App: s.record.ID, Safe: m.recovery == nil && s.filesAreSafe()}
	}
	if ended, found := m.endedSubmission(func(r submissionRecord) bool { return r.Token == d.Token }); found {
		m.releaseOwnCopy(ctx, d.Token) // the submitter has uploaded the files again
		return standalone.SubmitDriverResponse{App: ended.ID, Safe: true}
	}
	if m.recovery != nil {
		return standalone.SubmitDriverResponse{}
	}
	// Output folders know a submission by its id alone, so the random part keeps clusters apart too.
	s := newSubmission(m.newSubmissionRecord(ctx, fmt.Sprintf("%s-%012x", m.nextIDStem(ctx), ctx.Rand().Int64N(1<<48)), d))
	if reason := cmp.Or(m.whyNotAccepted(s), m.whyUnfit(s)); reason != "" {
		m.releaseOwnCopy(ctx, d.Token)
		return standalone.SubmitDriverResponse{Error: reason}
	}
	m.addSubmission(ctx, s)
	return standalone.SubmitDriverResponse{App: s.record.ID}
}

func (m *Master) whyNotAccepted(s *submission) string {
	switch {
	case m.config.Files == nil:
		return "this master launches no drivers"
	case !s.record.complete():
		return "the description of the driver is incomplete"
	case s.record.tooLarge():
		return fmt.Sprintf("the program's arguments and settings are over the %d KiB that a master stores: put them in a side file", maxDescription>>10)
	}
	return ""
}

func (m *Master) newSubmissionRecord(ctx actors.Context, id string, d standalone.DriverDescription) submissionRecord {
	return submissionRecord{ID: id, Token: d.Token, Name: shorten(d.Name), Serial: m.registeredApps, Submitted: ctx.Now().UTC(), Driver: &d}
}

func (m *Master) addSubmission(ctx actors.Context, s *submission) {
	m.registeredApps++
	m.submissions = append(m.submissions, s)
	m.put(s.record)
	ctx.Log().Info().Msgf("accepted %s, named %q", s.record.ID, s.record.Name)
}

// restoreSubmissions takes over the stored submissions. The workers will say which attempts still run.
func (m *Master) restoreSubmissions(ctx actors.Context, records []submissionRecord) {
	for _, record := range records {
		if m.registeredApps = max(m.registeredApps, record.Serial+1); record.Outcome != "" {
			m.retainSubmission(record)
			continue
		}
		s := newSubmission(record)
		if m.submissions = append(m.submissions, s); s.running() {
			s.workerLost.begin(ctx, "its worker did not answer a new master")
		}
	}
}

// killSubmission reports whether the id was that of a submission, or of one of its applications.
func (m *Master) killSubmission(ctx actors.Context, id string) bool {
	if app := m.findApp(func(a *appInfo) bool { return a.record.ID == id }); app != nil {
		id = app.record.Submission
	}
	s := m.submissionByID(id)
	if s == nil {
		return false
	}
	if s.running() {
		m.closeAttempt(ctx, s, standalone.Killed, standalone.KilledReason)
	}
	m.endSubmission(ctx, s, standalone.Killed, standalone.KilledReason)
	return true
}

// endSubmission drops the description from the record, since arguments and settings may hold secrets.
func (m *Master) endSubmission(ctx actors.Context, s *submission, outcome, reason string) {
	s.pause.Cancel()
	m.releaseCopies(ctx, s)
	r := &s.record
	r.Outcome, r.Reason, r.Ended, r.Driver = outcome, shorten(reason), ctx.Now().UTC(), nil
	m.put(*r)
	m.submissions = slices.DeleteFunc(m.submissions, func(other *submission) bool { return other == s })
	m.retainSubmission(*r)
	m.noteEnd(ctx, r.state())
}

func (m *Master) retainSubmission(ended submissionRecord) {
	if m.endedSubmissions = append(m.endedSubmissions, ended); len(m.endedSubmissions) > retainedApplications {
		m.erase(m.endedSubmissions[0].key())
		m.endedSubmissions = m.endedSubmissions[1:]
	}
}

// scheduleDrivers runs before executors are given out, so a driver that waits gets the next free cores.
func (m *Master) scheduleDrivers(ctx actors.Context) {
	for _, s := range slices.Clone(m.submissions) {
		if s.workerLost.confirmed() || s.driverLost.confirmed() {
			m.endAttempt(ctx, s, standalone.DriverExit{Code: -1, Reason: cmp.Or(s.workerLost.reason, s.driverLost.reason)})
		} else if !s.running() && s.filesAreLost() {
			m.endSubmission(ctx, s, standalone.Failed, "no master or worker has its files any longer: "+s.copyError)
		}
	}
	for _, s := range m.submissions {
		s.stuck = s.stuck && len(m.freed) == 0
		if m.replicate(ctx, s); s.running() || s.pause.Pending() || s.stuck || !s.hasFiles() {
			continue
		}
		w := m.hostFor(s)
		if s.stuck = w == nil; !s.stuck {
			m.launchDriver(ctx, s, w)
		}
	}
}
