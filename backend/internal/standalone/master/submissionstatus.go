package master

import (
	"cmp"
	"slices"

	"github.com/vonk/vonk/backend/internal/standalone"
)

func (r submissionRecord) state() standalone.ApplicationState {
	a := standalone.ApplicationState{
		ID: r.ID, Name: r.Name, State: r.Outcome, Outcome: r.Outcome, Reason: r.Reason, Registered: r.Submitted, Ended: r.Ended, DeployMode: standalone.ClusterMode,
	}
	if r.Outcome == standalone.Succeeded {
		a.State = standalone.Finished
	}
	return a
}

func (r submissionRecord) driverStates() (states []standalone.DriverState) {
	for _, a := range r.Attempts {
		states = append(states, standalone.DriverState{
			Application: r.ID, Attempt: a.Number, State: cmp.Or(a.Outcome, standalone.Running), Reason: a.Reason, Started: a.Started, Ended: a.Ended,
			Worker: a.Worker, WorkerAddress: a.WorkerAddress, WorkerUI: a.WorkerUI,
		})
	}
	return states
}

func (m *Master) liveDriverStates() (states standalone.DriverStates) {
	for _, s := range m.submissions {
		states = append(states, s.record.driverStates()...)
	}
	return states
}

// addSubmissions gives each submission one entry, in place of the applications of its attempts.
func (m *Master) addSubmissions(state *standalone.MasterState) {
	if len(m.submissions)+len(m.endedSubmissions) == 0 {
		return
	}
	parts := map[string]standalone.ApplicationState{}
	for _, ended := range m.finished {
		if ended.Submission != "" {
			parts[ended.ID] = standalone.ApplicationState{}
		}
	}
	for _, app := range m.apps {
		if m.runningAs(app.record.launchedAs()) != nil {
			parts[app.record.ID] = standalone.ApplicationState{}
		}
	}
	state.Applications = slices.DeleteFunc(state.Applications, func(a standalone.ApplicationState) bool {
		_, isPart := parts[a.ID]
		if isPart {
			parts[a.ID] = a
		}
		return isPart
	})
	for _, ended := range m.endedSubmissions {
		state.Applications, state.Drivers = append(state.Applications, ended.state()), append(state.Drivers, ended.driverStates()...)
	}
	for _, s := range m.submissions {
		a, drivers := m.liveSubmissionState(s, parts), s.record.driverStates()
		if s.running() {
			drivers[len(drivers)-1].UI = a.UI
		}
		state.Applications, state.Drivers = append(state.Applications, a), append(state.Drivers, drivers...)
	}
	slices.SortStableFunc(state.Applications, func(a, b standalone.ApplicationState) int {
		if a.Outcome == "" || b.Outcome == "" { // the live ones go last
			return cmp.Or(cmp.Compare(b.Outcome, a.Outcome), a.Registered.Compare(b.Registered))
		}
		return a.Ended.Compare(b.Ended)
	})
}

// liveSubmissionState is like the state of the latest application of the running attempt, if there is one.
func (m *Master) liveSubmissionState(s *submission, parts map[string]standalone.ApplicationState) standalone.ApplicationState {
	a := standalone.ApplicationState{State: standalone.Running}
	if !s.running() {
		a.State, a.Reason = standalone.Waiting, m.whyNoDriver(s)
	}
	for _, app := range m.applicationsOf(s.driverKey()) {
		earlier := a
		a = parts[app.record.ID]
		a.Executors, a.Cores, a.Memory = a.Executors+earlier.Executors, a.Cores+earlier.Cores, a.Memory+earlier.Memory
	}
	a.ID, a.Name, a.Registered, a.DeployMode = s.record.ID, s.record.Name, s.record.Submitted, standalone.ClusterMode
	return a
}

// partsOf returns the ids of the applications that a submission's attempts have registered.
func (m *Master) partsOf(submission string) (ids []string) {
	records := slices.Clone(m.finished)
	for _, app := range m.apps {
		records = append(records, app.record)
	}
	for _, r := range records {
		if r.Submission != "" && r.Submission == submission {
			ids = append(ids, r.ID)
		}
	}
	return ids
}
