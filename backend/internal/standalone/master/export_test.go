package master

import "github.com/vonk/vonk/backend/internal/standalone"

const RetainedApplications = retainedApplications

type AppRecord = appRecord

func (m *Master) Term() standalone.Term { return m.term }
func (m *Master) FirstApp() AppRecord   { return m.apps[0].record }

// AwaitedWorker returns the id of the worker that the recovery expects at an address, or "".
func (m *Master) AwaitedWorker(address string) string {
	if w := m.recovery.absent[workerKey(address)]; w != nil {
		return w.id
	}
	return ""
}
