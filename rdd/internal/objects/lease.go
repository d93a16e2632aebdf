package objects

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/vonk/vonk/rdd/internal/store"
)

// A bucket cannot tell that a process has died, so its lock is a lease. The holder keeps rewriting the object
// _LOCK, and a job that sees no change in it for leaseTime takes it over. Each job measures time only on its
// own clock. A job does not wait for a holder that is an earlier attempt of itself, or that has exited on the
// same machine.
const (
	leaseTime = 30 * time.Second
	// trustTime is how long after a renewal the holder may start to change the folder. The rest of leaseTime
	// is a safety margin for requests in flight.
	trustTime  = 15 * time.Second
	renewEvery = 5 * time.Second
	pollEvery  = time.Second
)

type lease struct {
	bucket     bucket
	lock, mark store.Path
	// holder identifies this job. The lock's content is holder, followed by a count of the writes.
	holder string
	// mayBeTaken says that a later attempt may take the lock at any moment, so each check must read the lock.
	mayBeTaken bool
	// stop ends the renewals, and waits for any renewal in progress.
	stop func()

	mu       sync.Mutex
	writes   int
	renewed  time.Time
	released bool
}

func (b bucket) Lock(ctx context.Context, folder store.Path, waiting func()) (store.Lock, error) {
	l := &lease{bucket: b, lock: folder.Join(store.Locked), mark: folder.Join(store.Unfinished)}
	l.holder, l.mayBeTaken = store.DescribeHolder(ctx), store.SessionOf(ctx).Attempt != store.Attempt{}
	tookOver, err := l.acquire(ctx, waiting)
	if err != nil {
		return nil, err
	}
	l.keepRenewing(ctx)
	if !tookOver {
		if err := l.waitForCommit(ctx, waiting); err != nil {
			return nil, errors.Join(err, l.Release(context.WithoutCancel(ctx)))
		}
	}
	return l, nil
}

func (l *lease) acquire(ctx context.Context, waiting func()) (tookOver bool, err error) {
	first, err := l.bucket.get(ctx, l.lock)
	holder := store.ParseHolder(first.data)
	isFree := holder.IsSuperseded(ctx) || holder.HasExited()
	if err == nil && !isFree {
		waiting()
	}
	for start := time.Now(); err == nil && !isFree && time.Since(start) < leaseTime; {
		var now smallObject
		if err = pause(ctx); err == nil {
			now, err = l.bucket.get(ctx, l.lock)
		}
		if err == nil && !bytes.Equal(now.data, first.data) {
			return false, store.ParseHolder(now.data).Refusal(ctx)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	tookOver = err == nil
	// From here on the lock may be this job's, so a cancelled job must go on to release it.
	ctx = context.WithoutCancel(ctx)
	start := time.Now()
	putErr := l.write(ctx, Condition{Absent: !tookOver, ETag: first.etag})
	if tookOver {
		time.Sleep(pollEvery) // on a store that ignores the condition, the last of two writes wins
	}
	switch now, err := l.bucket.get(ctx, l.lock); {
	case err != nil:
		return false, errors.Join(putErr, err)
	case tookOver && putErr != nil && bytes.Equal(now.data, first.data):
		return false, putErr
	case !l.isHolderOf(now) && putErr != nil && store.ParseHolder(now.data).IsSuperseded(ctx):
		return l.acquire(ctx, waiting) // the earlier attempt has just renewed its lease
	case !l.isHolderOf(now):
		return false, store.ParseHolder(now.data).Refusal(ctx)
	}
	l.renewed = start
	return tookOver, nil
}

func (l *lease) isHolderOf(lock smallObject) bool {
	return bytes.HasPrefix(lock.data, []byte(l.holder))
}

func (l *lease) write(ctx context.Context, condition Condition) error {
	l.writes++
	return l.bucket.put(ctx, l.lock, fmt.Appendln([]byte(l.holder), l.writes), condition)
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(pollEvery):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// waitForCommit gives a job that has just released its lock the time to remove its marker.
func (l *lease) waitForCommit(ctx context.Context, waiting func()) error {
	for start, first := time.Now(), true; time.Since(start) < leaseTime; first = false {
		mark, err := l.bucket.Stat(ctx, l.mark)
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && mark.Size == 0:
			return nil
		case err != nil:
			return err
		case first:
			waiting()
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
	return nil
}

// keepRenewing continues after ctx has ended, since a cancelled job still has to undo its moves.
func (l *lease) keepRenewing(ctx context.Context) {
	stopped := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(renewEvery):
				_ = l.renewAfter(context.WithoutCancel(ctx), 0) // Check tries again, and reports
			}
		}
	})
	l.stop = sync.OnceFunc(func() {
		close(stopped)
		renewing.Wait()
	})
}

// age is the time since the last renewal. It includes time that the machine was suspended, which only the wall
// clock counts.
func (l *lease) age() time.Duration {
	return max(time.Since(l.renewed), time.Since(l.renewed.Round(0)))
}

// renewAfter renews the lease if it has reached the given age. An expired lease can still be renewed if no
// other job has taken it over.
func (l *lease) renewAfter(ctx context.Context, age time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.age() < age {
		return nil
	} else if l.released {
		return store.ErrLockLost
	}
	start := time.Now()
	now, err := l.readOwn(ctx)
	if errors.Is(err, store.ErrLockLost) {
		return err
	} else if err == nil {
		err = l.write(ctx, Condition{ETag: now.etag})
	}
	if err != nil {
		return fmt.Errorf("renewing %s: %w", l.lock, err)
	}
	if l.renewed = start; l.age() >= trustTime {
		return fmt.Errorf("renewing %s took %v, so another job may have taken it over", l.lock, l.age().Round(time.Second))
	}
	return nil
}

func (l *lease) Check(ctx context.Context) error {
	if err := l.renewAfter(ctx, trustTime); err != nil || !l.mayBeTaken {
		return err
	}
	l.mu.Lock()
	released := l.released
	l.mu.Unlock()
	if released {
		return nil
	}
	_, err := l.readOwn(ctx)
	return err
}

// readOwn returns the lock's object, unless that is gone or has another holder.
func (l *lease) readOwn(ctx context.Context) (smallObject, error) {
	now, err := l.bucket.get(ctx, l.lock)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !l.isHolderOf(now) {
		return now, store.ErrLockLost
	}
	return now, err
}

func (l *lease) Mark(ctx context.Context, record []byte, _ store.Path) error {
	err := l.bucket.put(ctx, l.mark, record, Condition{Absent: true})
	if err != nil {
		if now, getErr := l.bucket.get(ctx, l.mark); getErr == nil && !bytes.Equal(now.data, record) {
			return fs.ErrExist
		}
	}
	return err
}

func (l *lease) Release(ctx context.Context) error {
	if l.stop(); l.released {
		return nil
	}
	// Renewing first leaves enough of the lease to remove the marker afterwards.
	if err := l.renewAfter(ctx, renewEvery); err != nil {
		return err
	}
	if err := l.Check(ctx); err != nil {
		return err
	}
	l.mu.Lock()
	l.released = true
	l.mu.Unlock()
	return l.bucket.Remove(store.Fenced(ctx, l), l.lock)
}

func (l *lease) Close() { l.stop() }
