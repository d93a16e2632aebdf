package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
)

const (
	// A write keeps within etcd's default limits, of 128 operations and 1.5 MiB.
	entriesPerWrite = 24
	bytesPerWrite   = 1 << 20
	// maxTries ends a leader that can renew its lease but not write.
	maxTries = 20
)

var errKeyGone = errors.New("its key in the election is gone")

func (l *Leadership) path(key string) string { return l.client.config.Prefix + "state/" + key }

// Locate implements statestore.Store.
func (l *Leadership) Locate(key string) string { return "the etcd key " + l.path(key) }

// Load implements statestore.Store.
func (l *Leadership) Load(ctx context.Context) (election int64, entries []statestore.Entry, _ error) {
	err := l.retry(ctx, func(ctx context.Context) error {
		response, err := l.client.etcd.Get(ctx, l.path(""), clientv3.WithPrefix())
		if err != nil {
			return err
		}
		for _, kv := range response.Kvs {
			entries = append(entries, statestore.Entry{Key: strings.TrimPrefix(string(kv.Key), l.path("")), Value: kv.Value})
		}
		return nil
	})
	return l.revision, entries, err
}

// Write implements statestore.Store.
func (l *Leadership) Write(ctx context.Context, _ int64, entries []statestore.Entry) error {
	for len(entries) > 0 {
		batch := firstBatch(entries)
		entries = entries[len(batch):]
		var ops []clientv3.Op
		for _, entry := range batch {
			if entry.Value == nil {
				ops = append(ops, clientv3.OpDelete(l.path(entry.Key)))
			} else {
				ops = append(ops, clientv3.OpPut(l.path(entry.Key), string(entry.Value)))
			}
		}
		if err := l.commit(ctx, ops); err != nil {
			return err
		}
	}
	return nil
}

// firstBatch returns as many entries as one write may have, and at least one.
func firstBatch(entries []statestore.Entry) []statestore.Entry {
	size := 0
	for i, entry := range entries {
		if size += len(entry.Value); i == entriesPerWrite || i > 0 && size > bytesPerWrite {
			return entries[:i]
		}
	}
	return entries
}

// commit applies ops exactly once, and only while the candidate's key exists. An attempt that timed
// out may still reach etcd, even after a later write. So each commit checks and raises the key's
// version: a late attempt then fails, and a retry can see that an earlier attempt has succeeded.
func (l *Leadership) commit(ctx context.Context, ops []clientv3.Op) error {
	ops = append(ops, clientv3.OpPut(l.key, "", clientv3.WithIgnoreValue(), clientv3.WithIgnoreLease()))
	return l.retry(ctx, func(ctx context.Context) error {
		response, err := l.client.etcd.Txn(ctx).
			If(clientv3.Compare(clientv3.CreateRevision(l.key), "=", l.revision), clientv3.Compare(clientv3.Version(l.key), "=", l.version)).
			Then(ops...).Else(clientv3.OpGet(l.key)).Commit()
		if err != nil {
			return err
		}
		if !response.Succeeded {
			found := response.Responses[0].GetResponseRange().Kvs
			if len(found) == 0 || found[0].CreateRevision != l.revision || found[0].Version != l.version+1 {
				l.depose(errKeyGone)
				return errKeyGone
			}
		}
		l.version++
		return nil
	})
}

// retry repeats a call while etcd elects a new leader of its own, or has just lost a member.
func (l *Leadership) retry(ctx context.Context, call func(context.Context) error) error {
	for try := 1; ; try++ {
		attempt, cancel := context.WithTimeout(ctx, l.client.config.Lease)
		stop := context.AfterFunc(l.leading, cancel)
		err := call(attempt)
		stop()
		cancel()
		switch {
		case err == nil:
			return nil
		case l.leading.Err() != nil:
			return context.Cause(l.leading)
		case try == maxTries || !transient(err) || actors.Sleep(ctx, retryEvery) != nil:
			return fmt.Errorf("%s: %w", l.client, err)
		}
	}
}

func transient(err error) bool {
	code := status.Code(err)
	if own, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		code = own.Code()
	}
	return code == codes.Unavailable || code == codes.DeadlineExceeded || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, rpctypes.ErrTooManyRequests)
}
