// Package rpcenv joins named actors, called endpoints, within a process and
// across processes.
//
// Register the message types, start an [Env] in each process, and spawn
// endpoints on it:
//
//	func init() { rpcenv.Register[Add](); rpcenv.Register[Total]() }
//
//	env, err := rpcenv.New(rpcenv.Config{Bind: "127.0.0.1:9000"})
//	env.Spawn("counter", &counter{})
//
// One endpoint reaches another with [Connect]. An ordinary goroutine reaches an
// endpoint with [Env.Dial] and [Ask]. An endpoint's lifecycle arrives as messages:
// actors.Started, actors.Stopped and [Disconnected].
//
// # Links
//
// Each Connect makes a link between two endpoints. On a link, messages arrive
// in order and once, or each endpoint gets one Disconnected. That ends the link
// for good: unacknowledged messages may be lost, and later sends to the link's Ref
// are dropped. To go on, an endpoint connects again and resends its state.
//
// If a TCP connection drops, the link reconnects and the endpoints do not notice.
// The link ends if the peer is silent for Config.Timeout, or leaves a message
// unacknowledged for that long.
//
// Bulk data travels as streams, on connections of their own: see [Env.Serve].
//
// # Security
//
// Every connection is mutual TLS, keyed from one cluster secret: see
// [LoadSecret]. Whoever has the secret is trusted entirely.
//
// Package simnet runs the same code on a simulated network, and can inject faults.
package rpcenv
