package report

import (
	"cmp"
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// never is the end time of a span that has not ended.
const never = time.Duration(1<<63 - 1)

// run is what is known of an application so far. Its times count from epoch.
type run struct {
	config Config
	epoch  time.Time
	now    time.Duration

	// jobs spans the first JobStart to the last JobEnd.
	jobs        timeline.Span
	jobCount    int
	runningJobs map[task.JobID]string
	failures    []jobFailure
	// failure is the application's error, if it has failed.
	failure string

	executors map[task.ExecutorID]*executorRecord
	// services has the live shuffle service of each worker.
	services map[string]*executorRecord
	history
	causes

	// accounts is indexed by cause, so accounts[unknown] has the costs that no fault explains.
	accounts []*account
	// faultsByNode has the faults that have landed on each node, and at "" the faults on the whole
	// network.
	faultsByNode map[string][]*faultSpan
	// hitMasters names the masters among those nodes.
	hitMasters []string
	// lastLoss is the latest loss of cached partitions or of an executor.
	lastLoss loss
	// lastFailureOn has the cause of the latest task failure on each worker.
	lastFailureOn map[string]cause

	messageLog
}

// executorRecord is the history of one executor, from its ExecutorAdded on.
type executorRecord struct {
	timeline.Lane
	attempts []*attempt
	// service is nil if the executor serves its own map output.
	service *executorRecord
	// losses lists each time that the driver gave up on the executor's outputs.
	losses []loss
	// lastHeard is when the executor last reported a task's end. silentSince is never until a fault has
	// removed the executor, and then the last time that the executor is known to have worked.
	lastHeard, silentSince time.Duration
	// lastFailure is the cause of the latest task failure on the executor.
	lastFailure cause
	// newExclusions counts the exclusions that a failure has caused whose TaskEnd is yet to come.
	newExclusions int
}

type loss struct {
	at    time.Duration
	cause cause
}

func newRun(config Config) *run {
	return &run{
		config: config, runningJobs: map[task.JobID]string{}, executors: map[task.ExecutorID]*executorRecord{}, services: map[string]*executorRecord{},
		history: newHistory(), causes: newCauses(), accounts: []*account{{}}, faultsByNode: map[string][]*faultSpan{}, messageLog: newMessageLog(),
		lastFailureOn: map[string]cause{},
	}
}

func (r *run) since(t time.Time) time.Duration {
	if r.epoch.IsZero() {
		r.epoch = t
	}
	return t.Sub(r.epoch)
}

func (r *run) receive(event actors.Event) {
	// On real processes events can arrive out of order, since actors read the clock before they get the
	// Recorder's lock.
	r.now = max(r.now, r.since(event.Time))
	switch e := event.Value.(type) {
	case observedMessage:
		r.onMessage(r.now, e.node, e.envelope)
	case fault.FaultInjected:
		r.onFaultInjected(e)
		if e.Target == driver && (e.Fault == fault.FailIO || e.Fault == fault.CutIO) {
			r.notice(&faultSpan{Span: timeline.Span{From: r.now}, cause: causeOf(e.Rule)}, "its own access to storage fails")
		}
	case fault.FaultHealed:
		r.note(causeOf(e.Rule), stepHealed, e.Target, string(e.Fault)+" ends")
	case fault.FaultMissed:
		r.account(causeOf(e.Rule)).miss(e)
	case dagscheduler.JobStart:
		r.onJobStart(e)
	case dagscheduler.JobEnd:
		r.onJobEnd(e)
	case dagscheduler.StageSubmitted:
		r.onStageSubmitted(e)
	case dagscheduler.StageCompleted:
		r.onStageCompleted(e)
	case dagscheduler.ShuffleChanged:
		r.onShuffleChanged(e)
	case backend.TaskStart:
		r.onTaskStart(e)
	case dagscheduler.TaskEnd:
		r.onTaskEnd(e)
	case dagscheduler.OutputsLost:
		r.onOutputsLost(e)
	case backend.ExecutorAdded:
		r.onExecutorAdded(e)
	case backend.ExecutorRemoved:
		r.onExecutorRemoved(e)
	case backend.ExecutorDecommissioned:
		r.onExecutorDecommissioned(e)
	case backend.ShuffleServiceDecommissioned:
		r.onServiceDecommissioned(sanitize(e.Host))
	case backend.ShuffleServiceRemoved:
		r.onServiceRemoved(sanitize(e.Host), sanitize(e.Reason))
	case backend.ExecutorExcluded:
		r.onExecutorExcluded(e)
	}
}

func (r *run) onJobStart(e dagscheduler.JobStart) {
	if r.jobCount++; r.jobCount == 1 {
		r.jobs = timeline.Span{From: r.now, To: r.now}
	}
	r.runningJobs[e.Job] = e.Name
}

func (r *run) onJobEnd(e dagscheduler.JobEnd) {
	if r.jobs.To = r.now; e.Error != "" {
		why, _ := r.whyAborted(e.Err)
		r.failJob(e.Job, e.Error, why)
	}
	delete(r.runningJobs, e.Job)
}

func (r *run) failJob(id task.JobID, text string, why cause) {
	if len(r.failures) < maxListed {
		r.failures = append(r.failures, jobFailure{Job: id, Name: sanitize(r.runningJobs[id]), Error: sanitize(text), Rule: why.rule()})
	}
	r.account(why).JobsFailed++
	r.note(why, stepJobFailed, scheduler, fmt.Sprintf("job %d fails", id))
}

func (r *run) onExecutorAdded(e backend.ExecutorAdded) {
	lane := timeline.Lane{Span: timeline.Span{From: r.now, To: never}, Name: e.Executor.Node(), Host: sanitize(e.Host), Slots: e.Slots}
	r.executors[e.Executor], r.hosts[lane.Name] = &executorRecord{Lane: lane, silentSince: never}, lane.Host
	if e.ShuffleService {
		r.executors[e.Executor].service = r.serviceOn(lane.Host)
	}
}

func (r *run) onExecutorDecommissioned(e backend.ExecutorDecommissioned) {
	if x := r.executors[e.Executor]; x != nil {
		why := r.notice(r.blame(decommissioned, r.now, x), x.Name+" is decommissioned")
		x.losses = append(x.losses, loss{r.now, why})
	}
}

func (r *run) onExecutorRemoved(e backend.ExecutorRemoved) {
	x := r.executors[e.Executor]
	if x == nil {
		return
	}
	if x.To, x.Removed, x.Released = r.now, sanitize(e.Reason), e.Released; e.Released {
		return
	}
	var m *faultSpan
	if !e.Excluded {
		m = r.whyRemoved(x)
	}
	why := r.notice(m, x.Name+" is removed: "+x.Removed)
	switch {
	case e.Excluded: // for failures of its own, or of its worker's other executors
		why = cmp.Or(x.lastFailure, r.lastFailureOn[x.Host])
	case m == nil:
	case m.kind == fault.Partition || m.node == x.Name && (m.kind == fault.Kill || m.kind == fault.Pause):
		x.silentSince = m.From
	default: // it may have worked on for a while, as after the loss of its worker
		x.silentSince = max(m.From, x.lastHeard)
	}
	x.losses, r.lastLoss = append(x.losses, loss{r.now, why}), loss{r.now, why}
	r.account(why).Lost.Executors = append(r.account(why).Lost.Executors, e.Executor)
}

// onExecutorExcluded waits with an exclusion from one task set, which is published before the failure behind it.
func (r *run) onExecutorExcluded(e backend.ExecutorExcluded) {
	if x := r.executors[e.Executor]; x != nil && e.Set != "" {
		x.newExclusions++
	} else if x != nil {
		r.chargeExclusion(x)
	}
}

func (r *run) chargeExclusion(x *executorRecord) {
	r.account(x.lastFailure).Lost.Exclusions++
	r.note(x.lastFailure, stepExcluded, driver, x.Name+" is excluded")
}

func (r *run) noteFailureOn(x *executorRecord, why cause) {
	x.lastFailure, r.lastFailureOn[x.Host] = why, why
	for ; x.newExclusions > 0; x.newExclusions-- {
		r.chargeExclusion(x)
	}
}

func (r *run) onOutputsLost(e dagscheduler.OutputsLost) {
	why := unknown
	x := r.executors[e.Executor]
	if x != nil && e.InStore {
		x = x.holder()
	}
	if x != nil && len(x.losses) > 0 {
		why = x.losses[len(x.losses)-1].cause
	}
	lost := &r.account(why).Lost
	lost.MapOutputs += e.MapOutputs
	if lost.CachedPartitions += e.CachedPartitions; e.CachedPartitions > 0 {
		r.lastLoss = loss{r.now, why}
	}
	r.note(why, stepOutputsLost, scheduler, "writes off "+losses{MapOutputs: e.MapOutputs, CachedPartitions: e.CachedPartitions}.String())
}
