package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/vonk/vonk/rdd/internal/store"
)

// A driver that was only cut off may come back after its successor has started. Three things keep it from
// publishing. The successor takes the folder's lock, and the earlier attempt checks that lock before each step.
// With resume.dir, each check also covers the lock of that folder. And for an earlier attempt that asks for the
// lock only after its successor has gone, _SUCCESS names the later attempts that have published.

func (f *Folder) takeLock(ctx context.Context) (err error) {
	waiting := f.options.Waiting
	if waiting == nil {
		waiting = func() {}
	}
	if f.lock, err = f.store.Lock(ctx, f.path, waiting); err == nil && f.options.Rerun != nil {
		f.lock = rerunLock{f.lock, f.options.Rerun}
	}
	return err
}

// rerunLock is a folder's lock that also counts as lost once another run has taken over.
type rerunLock struct {
	store.Lock
	rerun *Rerun
}

func (l rerunLock) Check(ctx context.Context) error {
	if err := l.rerun.check(ctx); err != nil {
		return err
	}
	return l.Lock.Check(ctx)
}

// checkNotTaken comes before the steps that are harmless to another job, but not to a successor.
func (f *Folder) checkNotTaken(ctx context.Context) error {
	if !f.mayBeTaken {
		return nil
	}
	return f.lock.Check(ctx)
}

// Explain takes the failure of the job's tasks. If a successor has taken the folder, it returns that as the cause,
// since the tasks could only tell that their staging folder had gone.
func (f *Folder) Explain(ctx context.Context, failure error) error {
	if lost := f.checkNotTaken(context.WithoutCancel(ctx)); errors.Is(lost, store.ErrLockLost) {
		return fmt.Errorf("output %s: %w", f.options.Path, lost)
	}
	return failure
}

// abandonLock removes _LOCK if that still belongs to this job. The next job takes over a lock that remains.
func (f *Folder) abandonLock(ctx context.Context) {
	_ = f.lock.Release(context.WithoutCancel(ctx))
	f.lock.Close()
}

const (
	// attemptLine has the version of the format, the submission and the attempt's number.
	attemptLine   = attemptPrefix + "1 %q %d\n"
	attemptPrefix = "vonk-attempt "
	// attemptsKept is how many submissions _SUCCESS remembers.
	attemptsKept   = 32
	maxSuccessSize = 64 << 10
)

// checkAttempt refuses a folder to which a later attempt has published. It also settles the job's mode, now
// that the folder is locked, and prepares the text of _SUCCESS.
func (f *Folder) checkAttempt(ctx context.Context) error {
	own := store.SessionOf(ctx).Attempt
	if own == (store.Attempt{}) {
		return nil
	}
	text, err := store.ReadStart(ctx, f.store, f.path.Join(store.Success), maxSuccessSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.chooseMode(string(text), own)
	if f.successText, err = nextSuccessText(string(text), own); f.wantsNew {
		f.successText = fmt.Appendf(f.successText, creatorLine, own.Submission, own.Number)
	}
	return err
}

// nextSuccessText returns what an attempt must write to _SUCCESS in place of the old text.
func nextSuccessText(old string, own store.Attempt) ([]byte, error) {
	var lines []string
	for line := range strings.Lines(old) {
		var other store.Attempt
		switch _, err := fmt.Sscanf(line, attemptLine, &other.Submission, &other.Number); {
		case !strings.HasPrefix(line, attemptPrefix) || !strings.HasSuffix(line, "\n"): // a jobLine, a creatorLine, or another tool's text
		case err != nil: // another version's line, which that version's drivers still need
			lines = append(lines, line)
		case other.Supersedes(own):
			return nil, fmt.Errorf("attempt %d of this application has published to it, and this is attempt %d", other.Number, own.Number)
		case other.Submission != own.Submission:
			lines = append(lines, line)
		}
	}
	if own.Number > 1 {
		lines = append(lines, fmt.Sprintf(attemptLine, own.Submission, own.Number))
	}
	return []byte(strings.Join(lines[max(len(lines)-attemptsKept, 0):], "")), nil
}
