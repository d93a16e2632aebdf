package actors

import "time"

// Event is something that an actor has published to the system's subscribers.
type Event struct {
	Time time.Time
	// Value's type says what happened.
	Value any
}

// Publish announces an event to the system's subscribers.
func (c Context) Publish(value any) {
	// A subscriber may have killed the system while the actor was handling this message.
	if system := c.cell.system; system.Err() == nil {
		system.Publish(value)
	}
}

// Publish announces an event from outside any actor, even if the system has ended.
func (s *System) Publish(value any) {
	if s.events.Length() > 0 {
		s.events.Publish(Event{Time: s.Now(), Value: value})
	}
}

// Subscribe calls f with every later event. The publishing actor makes the call, so f must not
// block, and several actors may call f at once.
func (s *System) Subscribe(f func(Event)) (unsubscribe func()) {
	subscription := s.events.Subscribe(func(published any) {
		if event, ok := published.(Event); ok {
			f(event)
		}
	})
	return func() { s.events.Unsubscribe(subscription) }
}
