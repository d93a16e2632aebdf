package standalone

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv"
)

const (
	retryEvery = time.Second
	// registerWithin is how long a master may be out of reach before it is an error.
	registerWithin = 25 * time.Second
)

var errStandby = errors.New("it is a standby")

// registration is how workers and clients find their master. It keeps a link
// open to every listed master until one accepts.
type registration struct {
	masters []string
	// hello makes the first message of a link.
	hello func() any

	// master is zero while unregistered.
	master actors.Ref
	// term is the latest that it has heard of. No earlier master is obeyed.
	term Term
	// links and failures are parallel to masters.
	links    []actors.Ref
	failures []error
	since    time.Time
	retry    *actors.Timer
	warned   bool
}

func (r *registration) registered() bool { return r.master != actors.Ref{} }

func (r *registration) fromMaster(ctx actors.Context) bool {
	return r.registered() && ctx.Sender() == r.master
}

func (r *registration) begin(ctx actors.Context) {
	r.master, r.since, r.warned = actors.Ref{}, ctx.Now(), false
	r.links, r.failures = make([]actors.Ref, len(r.masters)), make([]error, len(r.masters))
	r.try(ctx)
}

func (r *registration) try(ctx actors.Context) {
	if !r.warned && !slices.Contains(r.failures, nil) {
		r.warned = true
		ctx.Log().Warn().Msgf("%v; trying again", r.failure())
	}
	for i, address := range r.masters {
		if r.links[i] == (actors.Ref{}) {
			r.links[i] = rpcenv.Connect(ctx, address, MasterName)
			ctx.Send(r.links[i], r.hello())
		}
	}
	r.retry.Cancel()
	r.retry = ctx.After(retryEvery, retryRegistration{})
}

// tell sends to the master or, while there is none, to all that might become it:
// what their hello said is out of date.
func (r *registration) tell(ctx actors.Context, msg any) {
	for _, link := range append([]actors.Ref{r.master}, r.links...) {
		if link != (actors.Ref{}) {
			ctx.Send(link, msg)
		}
	}
}

// heeds reports whether the sender answers an open request and is not known to be
// deposed.
func (r *registration) heeds(ctx actors.Context, term Term) bool {
	if term.before(r.term) {
		r.turnAway(ctx, fmt.Errorf("it leads at revision %d, and a master at revision %d has replaced it", term.Revision, r.term.Revision))
	}
	return slices.Contains(r.links, ctx.Sender())
}

// turnAway gives up on the sender until the next try.
func (r *registration) turnAway(ctx actors.Context, cause error) {
	if i := slices.Index(r.links, ctx.Sender()); i >= 0 {
		rpcenv.Disconnect(ctx, ctx.Sender())
		r.links[i], r.failures[i] = actors.Ref{}, cause
	}
}

// follow answers a new master's call by registering, and reports whether that meant
// leaving another. The call's own link is not used: two links to one master would
// each end the other.
func (r *registration) follow(ctx actors.Context, term Term) (leftMaster bool) {
	rpcenv.Disconnect(ctx, ctx.Sender())
	if newcomer := r.term.Cluster == "" && !r.registered(); !newcomer && !r.term.before(term) {
		return false
	}
	if r.term = term; !r.registered() {
		r.try(ctx)
		return false
	}
	ctx.Log().Warn().Msgf("leaving the master at %s, because the one at %s has taken over", r.master.Address, ctx.Sender().Address)
	rpcenv.Disconnect(ctx, r.master)
	r.begin(ctx)
	return true
}

// accept makes the sender the master, unless another was quicker or is later.
func (r *registration) accept(ctx actors.Context, term Term) bool {
	if !r.heeds(ctx, term) {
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

// onDisconnected starts over if the link was the master's, and reports that.
func (r *registration) onDisconnected(ctx actors.Context, m rpcenv.Disconnected) (lostMaster bool) {
	if i := slices.Index(r.links, m.Peer); i >= 0 {
		r.links[i], r.failures[i] = actors.Ref{}, m.Err
	}
	if m.Peer != r.master {
		return false
	}
	ctx.Log().Warn().Msgf("lost the master at %s: %v", m.Peer.Address, m.Err)
	r.begin(ctx)
	return true
}

// shutOut reports whether trying again cannot help.
func (r *registration) shutOut() bool {
	return !r.registered() && !slices.ContainsFunc(r.failures, func(err error) bool { return !errors.Is(err, rpcenv.ErrWrongSecret) })
}

func (r *registration) waited(ctx actors.Context) time.Duration { return ctx.Now().Sub(r.since) }

func (r *registration) failure() error {
	reasons := make([]string, len(r.masters))
	for i, err := range r.failures {
		if err == nil {
			err = rpcenv.ErrSilent
		}
		reasons[i] = fmt.Sprintf("%s: %v", r.masters[i], err)
	}
	if r.shutOut() {
		return fmt.Errorf("cannot join the master at %s; give both sides the same %s", strings.Join(reasons, "; nor at "), rpcenv.SecretVariable)
	}
	return fmt.Errorf("cannot reach a master at %s", strings.Join(reasons, "; nor at "))
}
