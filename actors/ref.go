package actors

// Actor is a state machine driven by messages.
type Actor interface {
	Receive(ctx Context, msg any)
}

// Func adapts a function to the Actor interface.
type Func func(ctx Context, msg any)

// Receive calls f.
func (f Func) Receive(ctx Context, msg any) { f(ctx, msg) }

// Ref names an actor. It is comparable, and is valid only in the system that made it. To tell
// another node about an actor, send the actor's address and name.
type Ref struct {
	Name string
	// Address is the node of a remote actor, and empty for a local one.
	Address string
	// Link is the transport's number for the link that leads to a remote actor. It is zero for
	// a local actor.
	Link uint64
}

// Local reports whether the actor is in this system.
func (r Ref) Local() bool { return r.Link == 0 }

func (r Ref) String() string {
	if r.Local() {
		return r.Name
	}
	return r.Name + "@" + r.Address
}

// Envelope is a message with its sender and receiver.
type Envelope struct {
	From, To Ref
	// Tag matches a reply to its request. It is zero on other messages.
	Tag     uint64
	Message any
}

// Transport carries envelopes to other nodes.
type Transport interface {
	// Carry must not block.
	Carry(Envelope)
}
