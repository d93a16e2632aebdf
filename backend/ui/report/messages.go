package report

import (
	"cmp"
	"fmt"
	"go/token"
	"net"
	"reflect"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// The parties of a sequence are nodes, except that the driver's has three actors.
const (
	scheduler = dagscheduler.Name
	driver    = executor.DriverEndpointName
	client    = "client"
	master    = standalone.MasterName
)

func onDriver(party string) bool { return party == scheduler || party == driver || party == client }

func nodeOf(party string) string {
	if onDriver(party) {
		return driver
	}
	return party
}

// message is what is kept of one. It holds no payload, and is put in words only if shown.
type message struct {
	serial         int64
	at             time.Duration
	name, from, to string
	// about is the executor that it speaks of, if any.
	about string
	// set is valid with hasSet, and task and partition with hasTask.
	hasSet, hasTask bool
	set             task.StageAttempt
	task            task.ID
	partition       int
	remark          string
}

// worthShowing leaves out frames, timers, housekeeping, and most of what stays on one node.
// Until a fault is expected it also leaves out each task's messages, to cost tasks little.
func worthShowing(e actors.Envelope, expecting bool) bool {
	switch e.Message.(type) {
	case executor.ForgetTaskSet, executor.RemoveBlocks, nil:
		return false
	case executor.LaunchTask, executor.StatusUpdate:
		return expecting
	case rpcenv.Disconnected, standalone.ProcessExited, backend.RemoveExecutor,
		backend.ReplaceExecutor, backend.DecommissionExecutor, dagscheduler.ExecutorLost, dagscheduler.Resubmitted,
		dagscheduler.SubmitTasks, dagscheduler.TaskSetFailed, dagscheduler.ExecutorUnneeded:
		return true
	}
	return (e.From.Address != "" || e.To.Address != "") && token.IsExported(reflect.TypeOf(e.Message).Name())
}

// ring keeps the last few messages.
type ring struct {
	slots [6]message
	next  int
}

func (g *ring) add(m message) { g.slots[g.next%len(g.slots)], g.next = m, g.next+1 }

func (g *ring) all() []message {
	if g == nil {
		return nil
	}
	return g.slots[:min(g.next, len(g.slots))]
}

// switchboard knows who is who, and what each has said lately.
type switchboard struct {
	// parties has the executor at each address, and hosts the worker of each executor.
	parties, hosts map[string]string
	// recent has a ring for each party. That of the driver has only what stays on its node.
	recent map[string]*ring
	serial int64
}

func newSwitchboard() switchboard {
	return switchboard{parties: map[string]string{}, hosts: map[string]string{}, recent: map[string]*ring{}}
}

// party names an actor, which is on node unless it has an address.
func (b *switchboard) party(node string, ref actors.Ref) string {
	switch known := b.parties[ref.Address]; {
	case known != "":
		return known
	case ref.Name == master || onDriver(ref.Name):
		return ref.Name
	case ref.Address == "" && node == driver && ref.Name == "executor": // a local master
		return task.ExecutorID(0).Node()
	case ref.Address == "":
		return node
	}
	host, _, _ := net.SplitHostPort(ref.Address) // in a simulation, the node's name
	return host
}

func (r *run) onMessage(at time.Duration, node string, e actors.Envelope) {
	r.now = max(r.now, at)
	if m, ok := e.Message.(executor.RegisterExecutor); ok {
		r.parties[m.Address] = m.Executor.Node()
	}
	r.serial++
	m := message{serial: r.serial, at: r.now, name: reflect.TypeOf(e.Message).Name(), from: r.party(node, e.From), to: r.party(node, e.To)}
	r.read(&m, e.Message)

	for _, party := range []string{m.from, m.to} {
		if onDriver(m.from) && onDriver(m.to) {
			r.remember(driver, m)
			break
		} else if !onDriver(party) {
			r.remember(party, m)
		}
	}
	r.remember("", m)
	for _, a := range r.accounts {
		if a.sequence != nil {
			a.sequence.offer(m, r.hosts)
		}
	}
}

func (b *switchboard) remember(party string, m message) {
	g := b.recent[party]
	if g == nil {
		g = &ring{}
		b.recent[party] = g
	}
	g.add(m)
}

func (r *run) read(m *message, value any) {
	switch v := value.(type) {
	case executor.LaunchTask:
		m.hasTask, m.task, m.set, m.partition = true, v.Task.ID, v.Task.Set, v.Task.Partition
	case executor.StatusUpdate:
		if m.hasTask, m.task, m.set, m.partition = true, v.Task, v.Set, v.Partition; v.Failure != nil {
			m.remark = string(v.Failure.Kind)
		}
	case executor.KillTask:
		m.remark = fmt.Sprint("task ", v.Task)
	case dagscheduler.SubmitTasks:
		m.hasSet, m.set, m.remark = true, v.Set.ID, counted(len(v.Set.Partitions), "task")
	case dagscheduler.TaskSetFailed:
		m.hasSet, m.set = true, v.Set
	case dagscheduler.Resubmitted:
		m.hasSet, m.set, m.remark = true, v.Set, fmt.Sprint("partition ", v.Partition)
	case rpcenv.Disconnected:
		m.about, m.from = r.party("", v.Peer), m.to
		r.onLinkEnded(m.to, m.about, "its link to "+m.about+" has ended")
	case standalone.ProcessExited:
		m.about, m.from = v.Executor.Node(), m.to
		r.onLinkEnded(m.to, m.about, "the process of "+m.about+" has exited")
	case standalone.LaunchExecutor:
		m.about = v.Executor.Node()
		r.hosts[m.about] = m.to
	case standalone.ExecutorAdded:
		m.about = v.Executor.Node()
		r.hosts[m.about] = tidy(v.Worker)
	case standalone.ExecutorStateChanged:
		if m.about, m.remark = v.Executor.Node(), "running"; v.Exit != nil {
			m.remark = "exited"
		}
	case standalone.KillExecutors:
		if len(v.Executors) > 0 {
			m.about = v.Executors[0].Node()
		}
	case executor.RegisterExecutor, executor.ExecutorRunning: // the sender says it
	default:
		if fields := reflect.ValueOf(value); fields.Kind() == reflect.Struct {
			if field := fields.FieldByName("Executor"); field.IsValid() && field.Type() == reflect.TypeFor[task.ExecutorID]() {
				m.about = task.ExecutorID(field.Int()).Node()
			}
		}
	}
}

func (m message) detail() string {
	subject := m.about
	if m.hasTask {
		subject = fmt.Sprintf("task %d (stage %s, partition %d)", m.task, m.set, m.partition)
	} else if m.hasSet {
		subject = "stage " + m.set.String()
	}
	if subject == "" || m.remark == "" {
		return cmp.Or(subject, m.remark)
	}
	return strings.Join([]string{subject, m.remark}, ", ")
}
