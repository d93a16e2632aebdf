package explore

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/vonk/vonk/actors/fault"
)

// A plan of any faults seldom has the three or four that a deep bug needs, and its worst fault excuses nearly any
// outcome. So half of the seeds keep to one theme.

// theme draws the faults of one part of the system.
type theme struct {
	// settle, if set, adds the settings that the theme needs.
	settle func(d generator, settings map[string]string)
	rule   func(d generator, earlier fault.Plan) fault.Rule
	// rules is the least that a plan has.
	rules int
}

var themes = []theme{
	{tightLimits, generator.machineLoss, 3},
	{tightLimits, generator.dominoes, 2},
	{tightLimits, generator.lossThenFailure, 2},
	{standbys, generator.masterFault, 2},
	{standbys, generator.masterFault, 2},
	{nil, generator.briefFault, 2},
	{shuffleService, generator.linkFault, 1},
	{nil, generator.lateNews, 3},
	{nil, generator.lateNews, 3},
	{nil, generator.drainFault, 2},
	{someTightLimits, generator.badExecutor, 3},
}

// Of every rareEvery seeds, one seed disturbs the start of the executors, and one has a repeating fault.
// Other draws seldom do either.
const rareEvery = 25

func (d generator) theme(seed uint64) (_ theme, isThemed bool) {
	switch {
	case seed%rareEvery == rareEvery-1:
		return theme{nil, generator.startFault, 2}, true
	case seed%rareEvery == rareEvery-2 && len(d.tasks) > 0:
		return pick(d, repeatingFaults...), true
	case len(d.renames()) > 0 && d.IntN(4) == 0:
		return publishing, true
	case d.IntN(2) == 0:
		return pick(d, themes...), true
	}
	return theme{rule: generator.rule, rules: 1}, false
}

// tightLimits makes a job fail if two lost machines are counted against it.
func tightLimits(_ generator, settings map[string]string) {
	maps.Copy(settings, map[string]string{"task.maxFailures": "2", "stage.maxConsecutiveAttempts": "2"})
}

func someTightLimits(d generator, settings map[string]string) {
	if d.IntN(2) == 0 {
		settings["excludeOnFailure.enabled"] = "true"
	} else if d.IntN(2) == 0 {
		tightLimits(d, settings)
	}
}

func shuffleService(_ generator, settings map[string]string) {
	settings["shuffle.service.enabled"] = "true"
}

const standbysKey = "sim.standbyMasters"

func standbys(d generator, settings map[string]string) {
	if n := pick(d, 0, 1, 1, 2); n > 0 {
		settings[standbysKey] = strconv.Itoa(n)
	}
}

func (d generator) worker() string { return fmt.Sprint("worker/", d.IntN(d.executors)) }

// longOutage is longer than any link waits.
func (d generator) longOutage() time.Duration {
	return silenceLimit + time.Second + d.within(10*time.Second).Round(time.Millisecond)
}

func (d generator) aimed(r fault.Rule, earlier fault.Plan) fault.Rule {
	d.aim(&r, earlier)
	return r
}

// machineLoss loses machines, which no job may fail of.
func (d generator) machineLoss(earlier fault.Plan) fault.Rule {
	r := fault.Rule{Do: pick(d, fault.Kill, fault.Kill, fault.Partition, fault.Partition, fault.Pause), Target: d.worker(), For: d.longOutage()}
	if r.Do == fault.Kill {
		r.For = d.duration()
	}
	switch kind := d.IntN(6); {
	case len(earlier) == 0 && kind < 2: // between two stages
		r.On, r.Nth = "StageCompleted", 1+d.IntN(max(d.counts["StageCompleted"]-1, 1))
	case len(earlier) == 0 && kind < 5:
		r.At = d.busyTime()
	case kind < 2: // when lost output has been computed again
		r.On, r.Where, r.Nth = "StageCompleted", map[string]string{"attempt": "1"}, 1
	case kind < 4:
		r.On, r.Where, r.Nth = "TaskStart", map[string]string{pick(d, "attempt", "stageAttempt"): pick(d, "1", "1", "2")}, 1+d.IntN(3)
	default:
		d.aim(&r, earlier)
	}
	return r
}

// dominoes kills a worker each time that output is found lost, before the driver hears of the last death.
func (d generator) dominoes(earlier fault.Plan) fault.Rule {
	r := fault.Rule{Do: fault.Kill, Target: d.worker(), For: d.duration()}
	if len(earlier) == 0 {
		r.At = d.busyTime()
	} else {
		r.On, r.Nth = "OutputsLost", (len(earlier)+1)/2
	}
	return r
}

// lossThenFailure silences a machine under one of the first tasks, and fails a retry. The two must not add up.
func (d generator) lossThenFailure(earlier fault.Plan) fault.Rule {
	if len(earlier) > 0 {
		return fault.Rule{On: "TaskStart", Where: map[string]string{"attempt": "1"}, Nth: len(earlier), Do: fault.FailTask, Target: "sender", After: fault.AfterLast}
	}
	d.tasks = d.tasks[:min(len(d.tasks), d.executors)]
	return fault.Rule{At: d.busyTime(), Do: fault.Partition, Target: d.worker(), For: d.longOutage()}
}

// startFault stalls a worker while its first executor starts, and then replaces that worker.
func (d generator) startFault(earlier fault.Plan) fault.Rule {
	switch len(earlier) {
	case 0:
		return fault.Rule{At: d.within(d.waited), Do: fault.Pause, Target: pick(d, "worker/0", d.worker()), For: time.Second + d.within(time.Second)}
	case 1:
		return fault.Rule{At: earlier[0].At + d.within(earlier[0].For), Do: fault.Kill, Target: earlier[0].Target, For: time.Millisecond + d.within(50*time.Millisecond)}
	}
	return d.rule(earlier)
}

// masterFault hits leaders, and gives the masters something to do meanwhile.
func (d generator) masterFault(earlier fault.Plan) fault.Rule {
	r := fault.Rule{Do: pick(d, fault.Kill, fault.Kill, fault.Pause, fault.Partition), Target: "master", For: pick(d, d.duration(), d.duration(), d.longOutage())}
	if len(earlier) > 0 && d.IntN(3) > 0 {
		r = d.fault(pick(d, fault.Kill, fault.Kill, fault.Kill, fault.Drain, fault.Partition, fault.Pause))
	}
	switch last := len(earlier) - 1; {
	case last == 0 && earlier[0].On == "" && d.settings[standbysKey] != "" && d.IntN(4) == 0: // the successor, before its election
		r = fault.Rule{At: earlier[0].At + d.within(takeoverTime), Do: pick(d, fault.Pause, fault.Partition, fault.Kill), Target: "master/1", For: d.duration()}
	case last >= 0 && d.IntN(3) == 0: // during the takeover
		r.On, r.Nth = pick(d, "MasterChanged", "RegisterWorker", "RegisteredWorker", "LaunchExecutor", "ExecutorStateChanged"), 1+d.IntN(d.executors)
		if r.On != "MasterChanged" { // the others are also sent as the cluster starts
			r.Nth += d.executors * d.masters(r.On)
		}
	case last >= 0 && earlier[last].On == "" && d.IntN(2) == 0: // as the earlier fault ends
		r.At = max(earlier[last].At+earlier[last].For-time.Second+d.within(2*time.Second), time.Millisecond)
	case last < 0 && d.IntN(2) == 0:
		r.At = d.busyTime()
	default:
		d.aim(&r, earlier)
	}
	return r
}

// masters returns how many masters a worker sends a message to.
func (d generator) masters(message string) int {
	if standbys, _ := strconv.Atoi(d.settings[standbysKey]); message == "RegisterWorker" {
		return 1 + standbys
	}
	return 1
}

// briefFault draws what links must hide from the schedulers.
func (d generator) briefFault(earlier fault.Plan) fault.Rule {
	r := d.fault(pick(d, fault.Drop, fault.Drop, fault.Delay, fault.Duplicate, fault.Disconnect, fault.Partition))
	if r.For != 0 {
		r.For = time.Millisecond + d.within(pick(d, time.Millisecond, 20*time.Millisecond, 300*time.Millisecond))
	}
	if r.Do == fault.Delay {
		r.By = time.Millisecond + d.within(100*time.Millisecond)
	}
	if r.Do.PerMessage() && d.IntN(2) == 0 {
		r.On, r.Nth, r.Target, r.For = pick(d, "LaunchTask", "StatusUpdate"), 1+d.IntN(max(len(d.tasks), 1)), "", 0
		return r
	}
	return d.aimed(r, earlier)
}

// linkFault ends one link, by losing one kind of message, while both of its nodes stay in touch with all others.
// Or it resets a link that is just opening.
func (d generator) linkFault(earlier fault.Plan) fault.Rule {
	r := fault.Rule{Nth: 1 + d.IntN(d.executors), Do: fault.Drop, Target: "receiver", For: d.longOutage()}
	switch kind := d.IntN(4); {
	case kind == 0:
		r.On, r.Do, r.Target, r.For = "RegisteredExecutor", fault.Disconnect, "driver", 0
	case kind == 1 && len(earlier) > 0:
		return d.aimed(d.fault(fault.Kill), earlier)
	default:
		r.On = pick(d, "KeepShuffleFiles", "KeepShuffleFiles", "LaunchExecutor", "ExecutorStateChanged", "ExecutorUpdated", "KillExecutor", "LaunchTask", "StatusUpdate")
	}
	return r
}

// lateNews loses map output, and holds reports back until recovery has gone on without them.
func (d generator) lateNews(earlier fault.Plan) fault.Rule {
	late := time.Millisecond + d.within(pick(d, resubmitDelay/2, 2*resubmitDelay, 4*resubmitDelay))
	switch kind := d.IntN(5); {
	case kind < 2 || len(earlier) == 0:
		return d.aimed(fault.Rule{Do: pick(d, fault.LoseShuffle, fault.LoseShuffle, fault.Kill, fault.LoseCache), Target: "executor/random"}, earlier)
	case kind < 3:
		return fault.Rule{On: "StatusUpdate", Nth: 1 + d.IntN(max(2*len(d.tasks), 1)), Do: fault.Delay, By: late}
	case kind < 4:
		return d.aimed(fault.Rule{Do: fault.Slow, Target: "executor/random", Factor: pick(d, 10.0, 22, 25, 45, 70), For: 2 * time.Second}, earlier)
	}
	return d.aimed(fault.Rule{Do: fault.Pause, Target: "executor/random", For: late}, earlier)
}

// drainFault drains workers, and disturbs them while their output moves.
func (d generator) drainFault(earlier fault.Plan) fault.Rule {
	if len(earlier) == 0 || d.IntN(3) == 0 {
		return d.aimed(d.fault(fault.Drain), earlier)
	}
	r := d.fault(pick(d, fault.Kill, fault.Kill, fault.LoseShuffle, fault.CorruptShuffle, fault.Slow, fault.Pause))
	if d.IntN(2) == 0 {
		return d.aimed(r, earlier)
	}
	if r.On, r.Nth = pick(d, "MoveBlocks", "ExecutorDecommissioned"), pick(d, 1, 1, 2); isExecutor(r.Target) {
		r.Target = map[string]string{"MoveBlocks": "receiver", "ExecutorDecommissioned": "sender"}[r.On]
	}
	return r
}

// publishing is the theme of a job that saves.
var publishing = theme{nil, generator.publishFault, 2}

func (w work) renames() []access {
	return slices.DeleteFunc(slices.Clone(w.accesses), func(a access) bool { return a.kind != "rename" })
}

// publishFault mostly hits the driver, as it publishes and as it takes a publish back.
func (d generator) publishFault(earlier fault.Plan) fault.Rule {
	r := d.onAccess(pick(d, fault.FailIO, fault.CutIO), pick(d, pick(d, d.renames(), d.renames(), d.accesses)...))
	if last := len(earlier) - 1; last >= 0 && d.IntN(2) == 0 {
		r.On, r.Where, r.Target, r.For = earlier[last].On, earlier[last].Where, earlier[last].Target, earlier[last].For
		r.Nth = earlier[last].Nth + 1 + d.IntN(2)
	} else if last > 0 && d.IntN(4) == 0 { // as the next Save reads the record of a publish that failed
		r.On, r.Where, r.Nth, r.Target, r.For = "StorageRead", map[string]string{"of": "output"}, 1, "driver", 0
	}
	return r
}

// badExecutor fails or kills the same tasks and executors again and again.
func (d generator) badExecutor(earlier fault.Plan) fault.Rule {
	r := fault.Rule{On: "TaskStart", Nth: 1 + d.IntN(max(len(d.tasks), 1)), Do: pick(d, fault.FailTask, fault.FailTask, fault.Kill), Target: "sender"}
	switch kind := d.IntN(6); {
	case kind == 0: // before the executor has registered, or just after
		r.On, r.Nth, r.Do = pick(d, "RegisterExecutor", "LaunchedExecutor"), 1+d.IntN(2*d.executors), fault.Kill
	case kind == 1:
		return d.aimed(fault.Rule{Do: fault.DiskFull, Target: d.worker(), For: d.duration()}, earlier)
	case kind == 2 && d.IntN(2) == 0:
		r.Do, r.For = pick(d, fault.Pause, fault.Partition), d.longOutage()
	case kind < 5 && len(earlier) > 0:
		r.Where, r.Nth = map[string]string{"attempt": strconv.Itoa(1 + d.IntN(min(len(earlier), 3)))}, pick(d, 1, 1, 2)
	}
	return r
}
