package sim

import "github.com/asynkron/protoactor-go/actor"

// mailbox queues an actor's messages until the simulation picks it. It need not
// handle suspension, because no panic ever reaches Proto.Actor's supervisors.
type mailbox struct {
	sim          *Sim
	invoker      actor.MessageInvoker
	system, user []any
}

// NewMailbox returns a mailbox whose messages the simulation delivers. Systems call it for each actor.
func (s *Sim) NewMailbox() actor.Mailbox { return &mailbox{sim: s} }

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.invoker = invoker
}

func (m *mailbox) Start()                    {}
func (m *mailbox) PostUserMessage(msg any)   { m.post(&m.user, msg) }
func (m *mailbox) PostSystemMessage(msg any) { m.post(&m.system, msg) }

func (m *mailbox) UserMessageCount() int {
	m.sim.mu.Lock()
	defer m.sim.mu.Unlock()
	return len(m.user)
}

func (m *mailbox) empty() bool { return len(m.system)+len(m.user) == 0 }

func (m *mailbox) post(queue *[]any, msg any) {
	m.sim.mu.Lock()
	defer m.sim.mu.Unlock()
	if m.empty() {
		m.sim.ready = append(m.sim.ready, m)
	}
	*queue = append(*queue, msg)
}

// takeMessage picks a random mailbox that is not empty, and takes its oldest message. System
// messages go before user messages.
func (s *Sim) takeMessage() (box *mailbox, msg any, system bool) {
	i := s.rand.IntN(len(s.ready))
	box = s.ready[i]
	queue := &box.user
	if system = len(box.system) > 0; system {
		queue = &box.system
	}
	msg, (*queue)[0] = (*queue)[0], nil
	*queue = (*queue)[1:]
	if box.empty() {
		last := len(s.ready) - 1
		s.ready[i], s.ready[last] = s.ready[last], nil
		s.ready = s.ready[:last]
	}
	return box, msg, system
}

func (m *mailbox) deliver(msg any, system bool) {
	if system {
		m.invoker.InvokeSystemMessage(msg)
	} else {
		m.invoker.InvokeUserMessage(msg)
	}
}
