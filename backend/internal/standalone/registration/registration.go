// Package registration finds the leading master for a worker or a client, and follows each change of leader.
package registration

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

const (
	retryEvery = time.Second
	// Timeout is how long a master may be out of reach before it is an error.
	Timeout = 25 * time.Second
)

// ErrStandby is the cause to reject a master for, when it answers MasterInStandby.
var ErrStandby = errors.New("it is a standby")

// Registration is a worker's or a client's search for its master, and then its link to that master. It
// is plain state of the actor. It keeps a link open to every listed master until one accepts.
type Registration struct {
	masters []string
	// hello makes the first message of a link.
	hello        func() any
	retryMessage any

	// master is zero while unregistered.
	master actors.Ref
	// term is the latest term heard of. A master of an earlier term is not obeyed.
	term standalone.Term
	// links and failures are parallel to masters.
	links    []actors.Ref
	failures []error
	since    time.Time
	retry    *actors.Timer
	warned   bool
}

// New returns a registration with the masters at the given addresses. While it has no master, it
// sends its actor retryMessage every second, and the actor calls Try or gives up.
func New(masters []string, retryMessage any, hello func() any) *Registration {
	return &Registration{masters: masters, retryMessage: retryMessage, hello: hello}
}

// Master returns the address of the master that has accepted the registration.
func (r *Registration) Master() string { return r.master.Address }

// Term returns the latest term that the registration has heard of.
func (r *Registration) Term() standalone.Term { return r.term }

// Registered reports whether a master has accepted the registration, and is still connected.
func (r *Registration) Registered() bool { return r.master != actors.Ref{} }

// FromMaster reports whether the current message is from the accepted master.
func (r *Registration) FromMaster(ctx actors.Context) bool {
	return r.Registered() && ctx.Sender() == r.master
}

// Begin starts to look for a master, and forgets any earlier one.
func (r *Registration) Begin(ctx actors.Context) {
	r.master, r.since, r.warned = actors.Ref{}, ctx.Now(), false
	r.links, r.failures = make([]actors.Ref, len(r.masters)), make([]error, len(r.masters))
	r.Try(ctx)
}

// Try sends hello to each master that has no open link, and sets the retry timer.
func (r *Registration) Try(ctx actors.Context) {
	if !r.warned && !slices.Contains(r.failures, nil) {
		r.warned = true
		ctx.Log().Warn().Msgf("%v; trying again", r.Failure())
	}
	for i, address := range r.masters {
		if r.links[i] == (actors.Ref{}) {
			r.links[i] = rpcenv.Connect(ctx, address, standalone.MasterName)
			ctx.Send(r.links[i], r.hello())
		}
	}
	r.retry.Cancel()
	r.retry = ctx.After(retryEvery, r.retryMessage)
}

// Tell sends a message to the master. While there is none, it sends to every master that has an open
// link, because the hello on that link is now out of date.
func (r *Registration) Tell(ctx actors.Context, msg any) {
	for _, link := range append([]actors.Ref{r.master}, r.links...) {
		if link != (actors.Ref{}) {
			ctx.Send(link, msg)
		}
	}
}

// CheckAnswer reports whether the current message answers an open request to register. It rejects a
// master of an earlier term, and reports false for it.
func (r *Registration) CheckAnswer(ctx actors.Context, term standalone.Term) bool {
	if term.Before(r.term) {
		r.Reject(ctx, fmt.Errorf("it leads at revision %d, and a master at revision %d has replaced it", term.Revision, r.term.Revision))
	}
	return slices.Contains(r.links, ctx.Sender())
}

// Reject closes the link to the sender, and notes the cause. The next Try opens a new link.
func (r *Registration) Reject(ctx actors.Context, cause error) {
	if i := slices.Index(r.links, ctx.Sender()); i >= 0 {
		rpcenv.Disconnect(ctx, ctx.Sender())
		r.links[i], r.failures[i] = actors.Ref{}, cause
	}
}

// Follow answers MasterChanged by registering again, and reports whether that meant leaving another
// master. It closes the link that the message came on: a master keeps one link for each peer, so two
// links would each end the other.
func (r *Registration) Follow(ctx actors.Context, term standalone.Term) (leftMaster bool) {
	rpcenv.Disconnect(ctx, ctx.Sender())
	if newcomer := r.term.Cluster == "" && !r.Registered(); !newcomer && !r.term.Before(term) {
		return false
	}
	if r.term = term; !r.Registered() {
		r.Try(ctx)
		return false
	}
	ctx.Log().Warn().Msgf("leaving the master at %s, because the one at %s has taken over", r.master.Address, ctx.Sender().Address)
	rpcenv.Disconnect(ctx, r.master)
	r.Begin(ctx)
	return true
}

// Accept makes the sender the master, unless another master has answered first or has a later term.
func (r *Registration) Accept(ctx actors.Context, term standalone.Term) bool {
	if !r.CheckAnswer(ctx, term) {
		return false
	}
	for _, link := range r.links {
		if link != ctx.Sender() {
			rpcenv.Disconnect(ctx, link)
		}
	}
	r.retry.Cancel()
	r.master, r.links, r.term = ctx.Sender(), nil, term
	return true
}

// OnDisconnected starts a new search if the link was the master's, and reports whether it was.
func (r *Registration) OnDisconnected(ctx actors.Context, m rpcenv.Disconnected) (lostMaster bool) {
	if i := slices.Index(r.links, m.Peer); i >= 0 {
		r.links[i], r.failures[i] = actors.Ref{}, m.Err
	}
	if m.Peer != r.master {
		return false
	}
	ctx.Log().Warn().Msgf("lost the master at %s: %v", m.Peer.Address, m.Err)
	r.Begin(ctx)
	return true
}

// WrongSecret reports whether every master has refused the cluster secret, so that retrying cannot
// help.
func (r *Registration) WrongSecret() bool {
	return !r.Registered() && !slices.ContainsFunc(r.failures, func(err error) bool { return !errors.Is(err, rpcenv.ErrWrongSecret) })
}

// Waited returns the time since Begin.
func (r *Registration) Waited(ctx actors.Context) time.Duration { return ctx.Now().Sub(r.since) }

// Failure says why each master could not be joined.
func (r *Registration) Failure() error {
	reasons := make([]string, len(r.masters))
	for i, err := range r.failures {
		if err == nil {
			err = rpcenv.ErrSilent
		}
		reasons[i] = fmt.Sprintf("%s: %v", r.masters[i], err)
	}
	if r.WrongSecret() {
		return fmt.Errorf("cannot join the master at %s; give both sides the same %s", strings.Join(reasons, "; nor at "), rpcenv.SecretVariable)
	}
	return fmt.Errorf("cannot reach a master at %s", strings.Join(reasons, "; nor at "))
}
