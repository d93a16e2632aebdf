package rpcenv

import (
	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv/internal/link"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

// Disconnected tells an endpoint that a link has ended. It comes once, after
// the last message from Peer.
type Disconnected struct {
	// Peer equals what Connect returned, and the Sender of the peer's messages.
	Peer actors.Ref
	Err  error
}

// These are reasons in Disconnected.Err, and errors of Ask and of streams, to
// be matched with errors.Is.
var (
	// ErrClosed says that the peer stopped, or ended the link on purpose.
	ErrClosed = link.ErrClosed
	// ErrRefused says that nothing listens at the address.
	ErrRefused = wire.ErrRefused
	// ErrWrongSecret says that the peer belongs to another cluster.
	ErrWrongSecret = wire.ErrWrongSecret
	// ErrSilent says that the peer did not answer in time.
	ErrSilent = wire.ErrSilent
)
