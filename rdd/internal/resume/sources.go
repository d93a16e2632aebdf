package resume

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
)

// A source may have to be read again although its key is unchanged. It then gets a new reading, which is a fact, and
// so no result, checkpoint or part from an earlier reading fits. The key stays, so no Foreach or Append is repeated.

// readAgain needs mu.
func (j *Journal) readAgain(n *Node, readingName, reason string) {
	if value := (Hash{}).Text(readingName).Sum(); n.facts.values[reading] != value {
		_ = j.setFact(n, reading, value) // nothing stands on a new node yet, so nothing can misfit
		n.whyReadAgain = reason
	}
}

// readOpaque is for a source whose changes cannot be seen. The attempts of one submission count as one run of the
// program, during which no input may change. It needs mu.
func (j *Journal) readOpaque(n *Node) {
	if j.config.AnySource {
		return
	}
	name := j.config.Session.Attempt.Submission
	if name == "" {
		name = rand.Text()
	}
	j.readAgain(n, name, fmt.Sprintf("the records of %s may have changed, and resume.anySource is not set", n.name))
}

// quarantine is the files in which a source keeps its bad records. Reusing what was made from the source would
// lose those records if the files have been removed.
type quarantine struct {
	source Digest
	folder string
	list   func(context.Context) ([]string, error)
}

// unlisted stands for the names in a quarantine that could not be listed. No later run finds such a file.
const unlisted = ""

// WatchQuarantine takes a function that names the files with a source's bad records. The function must not keep
// the dataset alive.
func (j *Journal) WatchQuarantine(source Digest, folder string, list func(context.Context) ([]string, error)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.quarantines[source] = &quarantine{source, folder, list}
}

// checkQuarantine has a source read again if a file of its quarantine is missing.
func (j *Journal) checkQuarantine(ctx context.Context, n *Node) {
	q := n.quarantine
	j.mu.Lock()
	stored := len(j.quarantined[q.source])
	j.mu.Unlock()
	if stored == 0 {
		return
	}
	present, err := q.list(ctx)
	j.mu.Lock()
	defer j.mu.Unlock()
	if err == nil && len(slices.DeleteFunc(present, func(name string) bool { return !j.quarantined[q.source][name] })) == stored {
		return
	}
	j.readAgain(n, rand.Text(), fmt.Sprintf("bad records of %s are missing from %s", n.name, q.folder))
	j.addQuarantined(quarantined{Source: q.source, StartsAnew: true})
}

// noteQuarantines puts in the news the files that the sources behind a dataset have written.
func (j *Journal) noteQuarantines(ctx context.Context, root *Node) {
	for _, q := range j.quarantinesBehind(root) {
		names, err := q.list(context.WithoutCancel(ctx))
		if err != nil {
			names = []string{unlisted}
		}
		j.mu.Lock()
		if names = slices.DeleteFunc(names, func(name string) bool { return j.quarantined[q.source][name] }); len(names) > 0 {
			j.addQuarantined(quarantined{Source: q.source, Names: names})
		}
		j.mu.Unlock()
	}
}

// quarantinesBehind does not look behind earlier checkpoints, whose entries have covered their sources.
func (j *Journal) quarantinesBehind(root *Node) (found []*quarantine) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.quarantines) == 0 {
		return nil
	}
	seen := map[*Node]bool{}
	root.walk(func(n *Node) bool {
		if seen[n] || n.isCheckpoint && n != root {
			return false
		}
		if seen[n] = true; n.quarantine != nil {
			found = append(found, n.quarantine)
		}
		return true
	})
	return found
}

// addQuarantined needs mu.
func (j *Journal) addQuarantined(q quarantined) {
	j.indexQuarantined(q)
	j.news.Quarantined = append(j.news.Quarantined, q)
}

func (j *Journal) indexQuarantined(q quarantined) {
	if q.StartsAnew || j.quarantined[q.Source] == nil {
		j.quarantined[q.Source] = map[string]bool{}
	}
	for _, name := range q.Names {
		j.quarantined[q.Source][name] = true
	}
}
