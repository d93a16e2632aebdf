package etcd

import (
	"context"
	"errors"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
)

// resignWithin bounds the attempt to revoke the lease, which saves the next leader from waiting for it
// to expire.
const resignWithin = time.Second

var errLeaseLost = errors.New("its lease ran out, because etcd was out of reach or the master stood still")

// Leadership is a won election, and the [statestore.Store] that only its winner
// can write to.
type Leadership struct {
	client  *Client
	session *concurrency.Session
	// key is the candidate's key in the election, and revision is the etcd revision that created the
	// key.
	key      string
	revision int64
	// version is etcd's version of the key, which rises with each write.
	version int64
	// leading is cancelled, with the cause, when the leadership is lost.
	leading context.Context
	end     context.CancelCauseFunc
}

// Campaign waits until the caller leads or ctx ends. It calls report with nil each time the caller
// becomes a candidate, and with the cause each time a candidacy fails.
func (c *Client) Campaign(ctx context.Context, name string, report func(error)) (*Leadership, error) {
	for {
		l, err := c.campaignOnce(ctx, name, report)
		if err == nil {
			return l, nil
		}
		if ctx.Err() == nil {
			report(fmt.Errorf("cannot stand for election in %s: %w", c, err))
		}
		if err := actors.Sleep(ctx, retryEvery); err != nil {
			return nil, err
		}
	}
}

func (c *Client) campaignOnce(ctx context.Context, name string, report func(error)) (*Leadership, error) {
	granting, cancel := context.WithTimeout(ctx, c.config.Lease)
	defer cancel()
	lease, err := c.etcd.Grant(granting, int64(c.config.Lease/time.Second))
	if err != nil {
		return nil, err
	}
	l := &Leadership{client: c}
	if l.session, err = concurrency.NewSession(c.etcd, concurrency.WithLease(lease.ID)); err != nil {
		return nil, err
	}
	l.leading, l.end = context.WithCancelCause(context.Background())
	context.AfterFunc(l.session.Ctx(), func() { l.depose(errLeaseLost) })
	report(nil)
	if err := l.win(ctx, name); err != nil {
		l.Resign()
		return nil, err
	}
	go l.watch()
	return l, nil
}

func (l *Leadership) win(ctx context.Context, name string) error {
	election, won := concurrency.NewElection(l.session, l.client.config.Prefix+"election"), make(chan error, 1)
	// A cancelled Campaign withdraws with no time limit, so do not wait for it to return.
	go func() { won <- election.Campaign(l.leading, name) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-l.leading.Done():
		return errLeaseLost
	case err := <-won:
		if err != nil {
			return err
		}
	}
	// Campaign returns when the older keys are gone, even if the candidate's own key is gone too. The
	// empty commit checks the key.
	l.key, l.revision, l.version = election.Key(), election.Rev(), 1
	return l.commit(ctx, nil)
}

// watch notices if the candidate's key is deleted while its lease lives on. etcd ends a watch whose
// revision has been compacted, so each new watch starts by reading the key.
func (l *Leadership) watch() {
	for {
		if now, err := l.client.etcd.Get(l.leading, l.key); err == nil {
			if len(now.Kvs) == 0 || l.awaitDeletion(now.Header.Revision+1) {
				l.depose(errKeyGone)
			}
		}
		if actors.Sleep(l.leading, retryEvery) != nil {
			return
		}
	}
}

// awaitDeletion returns false if the watch ends first.
func (l *Leadership) awaitDeletion(from int64) bool {
	for response := range l.client.etcd.Watch(l.leading, l.key, clientv3.WithRev(from), clientv3.WithFilterPut()) {
		if len(response.Events) > 0 {
			return true
		}
	}
	return false
}

func (l *Leadership) depose(cause error) {
	l.end(fmt.Errorf("%w in %s: %w", statestore.ErrDeposed, l.client, cause))
}

// Wait returns when the lead is lost or ctx ends, and says why.
func (l *Leadership) Wait(ctx context.Context) error {
	select {
	case <-l.leading.Done():
		return context.Cause(l.leading)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Resign lets the next candidate lead at once.
func (l *Leadership) Resign() {
	l.depose(errors.New("it has resigned"))
	l.session.Orphan()
	ctx, cancel := context.WithTimeout(context.Background(), resignWithin)
	defer cancel()
	_, _ = l.client.etcd.Revoke(ctx, l.session.Lease()) // if this fails, the lease expires
}
