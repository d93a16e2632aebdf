// Package actors is a small actor system on Proto.Actor whose actors can also
// run, unchanged, in the deterministic simulator of package sim.
//
// An actor is a state machine with one method:
//
//	type greeter struct{ greeted int }
//
//	func (g *greeter) Receive(ctx actors.Context, msg any) {
//		switch m := msg.(type) {
//		case Hello:
//			g.greeted++
//			ctx.Reply(Welcome{Name: m.Name, Number: g.greeted})
//		}
//	}
//
// An actor handles one message at a time, and touches the world only through its
// [Context]. There it sends messages, sets timers, reads the clock, draws random
// numbers, logs, publishes events and hands off blocking work. An actor that
// follows this rule, and never lets the order of a map decide anything, replays
// exactly from a seed.
//
// A [System] holds the actors of one node. Ordinary goroutines talk to them
// through an [Inbox]. Package rpcenv joins systems across processes.
//
// An actor that panics is never restarted, because it would come back without
// its state. The panic ends the whole system, and whoever waits on the system
// gets a [PanicError].
package actors
