package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/vonk/vonk/rdd/internal/store"
)

// _SUCCESS is empty unless another run of the same program may come to the folder. It then has two kinds of line,
// each with the version of its format.
const (
	// attemptLine has a submission, and the latest of its attempts that has published. It keeps earlier attempts out.
	attemptLine   = attemptPrefix + "1 %q %d\n"
	attemptPrefix = "vonk-attempt "
	// publisherLine has a publisher's job, and its creator's submission and number. The next publish drops the line.
	publisherLine = "vonk-job 1 %s %q %d\n"

	// attemptsKept is how many submissions _SUCCESS remembers.
	attemptsKept   = 32
	maxSuccessSize = 64 << 10
)

// publisher is the job that has published a whole folder.
type publisher struct {
	job string
	// creator is the job's attempt if the job asked for mode New, and otherwise zero.
	creator store.Attempt
}

// readSuccess returns the text of a folder's _SUCCESS, which need not exist.
func readSuccess(ctx context.Context, s store.Store, folder store.Path) (string, error) {
	text, err := store.ReadStart(ctx, s, folder.Join(store.Success), maxSuccessSize)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}

// publisherIn returns zero if the text of _SUCCESS names no job.
func publisherIn(text string) publisher {
	for line := range strings.Lines(text) {
		var p publisher
		if _, err := fmt.Sscanf(line, publisherLine, &p.job, &p.creator.Submission, &p.creator.Number); err == nil {
			return p
		}
	}
	return publisher{}
}

// successText returns what the job writes to _SUCCESS.
func (f *Folder) successText(ctx context.Context) []byte {
	if !f.mayBeTaken || f.options.Mode.Adds() {
		return []byte(f.attemptLines)
	}
	var creator store.Attempt
	if f.wantsNew {
		creator = store.SessionOf(ctx).Attempt
	}
	return fmt.Appendf([]byte(f.attemptLines), publisherLine, f.job, creator.Submission, creator.Number)
}

// nextAttemptLines takes the old text of _SUCCESS, and returns the attempt lines that an attempt must write there.
func nextAttemptLines(old string, own store.Attempt) (string, error) {
	var lines []string
	for line := range strings.Lines(old) {
		var other store.Attempt
		switch _, err := fmt.Sscanf(line, attemptLine, &other.Submission, &other.Number); {
		case !strings.HasPrefix(line, attemptPrefix) || !strings.HasSuffix(line, "\n"): // a publisherLine, or another tool's text
		case err != nil: // another version's line, which that version's drivers still need
			lines = append(lines, line)
		case other.Supersedes(own):
			return "", fmt.Errorf("attempt %d of this application has published to it, and this is attempt %d", other.Number, own.Number)
		case other.Submission != own.Submission:
			lines = append(lines, line)
		}
	}
	if own.Number > 1 {
		lines = append(lines, fmt.Sprintf(attemptLine, own.Submission, own.Number))
	}
	return strings.Join(lines[max(len(lines)-attemptsKept, 0):], ""), nil
}
