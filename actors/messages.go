package actors

// Started is the first message of every actor.
type Started struct{}

// Stopped is the last message of an actor, unless its system was killed. The
// actor may still send while handling it.
type Stopped struct{}

// Terminated tells a watcher that an actor has stopped. It arrives after every message that
// the actor sent to the watcher.
type Terminated struct{ Actor Ref }
