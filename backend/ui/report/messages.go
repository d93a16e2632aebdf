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

// A party is a column of a sequence diagram. Each node is one party, except the driver's node, which has a
// party for each of three actors.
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

// message is what is kept of an actor's message. It holds no payload, and is formatted only if it is
// shown.
type message struct {
	serial         int64
	at             time.Duration
	name, from, to string
	// about is the executor or peer that the message concerns, if any.
	about string
	// set is valid if hasSet or hasTask is true, and task and partition if hasTask is true.
	hasSet, hasTask bool
	set             task.StageAttempt
	task            task.ID
	partition       int
	remark          string
}

// worthShowing leaves out frames, timers, housekeeping, and most messages within one node. Until a fault
// is expected it also leaves out the messages of each task, to keep the cost per task low.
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

// messageLog maps addresses to parties, and keeps each party's recent messages.
type messageLog struct {
	// parties maps an address to the executor there, and hosts maps an executor to its worker.
	parties, hosts map[string]string
	// recent has a ring for each party, and at "" a ring of all messages. The driver's ring has only the
	// messages that stay on the driver's node.
	recent map[string]*ring
	serial int64
}

func newMessageLog() messageLog {
	return messageLog{parties: map[string]string{}, hosts: map[string]string{}, recent: map[string]*ring{}}
}

// party returns the party of an actor. An actor without an address is on node.
func (b *messageLog) party(node string, ref actors.Ref) string {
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
	r.describeMessage(&m, e.Message)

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

func (b *messageLog) remember(party string, m message) {
	g := b.recent[party]
	if g == nil {
		g = &ring{}
		b.recent[party] = g
	}
	g.add(m)
}

// describeMessage fills in the executor, task or stage that a message concerns.
func (r *run) describeMessage(m *message, value any) {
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
		r.hosts[m.about] = sanitize(v.Worker)
	case standalone.ExecutorStateChanged:
		if m.about, m.remark = v.Executor.Node(), "running"; v.Exit != nil {
			m.remark = "exited"
		}
	case standalone.KillExecutors:
		if len(v.Executors) > 0 {
			m.about = v.Executors[0].Node()
		}
	case executor.RegisterExecutor, executor.ExecutorRunning: // the executor is the sender, so about would repeat it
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
