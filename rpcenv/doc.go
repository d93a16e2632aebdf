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
// An endpoint reaches another with [Connect], and an ordinary goroutine with
// [Env.Dial] and [Ask]. Its hooks are messages: actors.Started, actors.Stopped
// and [Disconnected].
//
// # Links
//
// Each Connect makes a link between two endpoints. On a link, messages arrive
// in order and once, or each endpoint gets one Disconnected. That ends the link
// for good: what was not acknowledged is lost, and later sends to its Ref are
// dropped. An endpoint that wants to go on connects again and says everything
// anew. A dropped TCP connection heals unseen. Silence for Config.Timeout, or a
// message unacknowledged for as long, ends the link.
//
// Bulk data travels as streams, on connections of their own: see [Env.Serve].
//
// # Security
//
// Every connection is mutual TLS, keyed from one cluster secret: see
// [LoadSecret]. Whoever has the secret is trusted entirely.
//
// Package simnet runs the same code on a simulated network, and can fault it.
package rpcenv
