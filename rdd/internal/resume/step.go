package resume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// Step is one action of this run. A nil Step reuses and stores nothing.
type Step struct {
	journal *Journal
	node    *Node
	name    string
	origin  origin
	// key covers asked, and the number of this step among those that were asked for in the same way.
	key, asked Digest
	number     int64
	// rollbacks is the journal's count when the step began.
	rollbacks int
	// isAnnounced says that the step has a begunEntry.
	isAnnounced bool
	isFinished  bool
}

// Begin starts a step on a dataset. Op says which kind of action it is, and args covers the action's own
// arguments. Begin returns nil if the journal is nil, or the dataset has no key. End must follow.
func (j *Journal) Begin(n *Node, name, op string, args Digest) *Step {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !n.HasKey() {
		if !j.hasWarnedOfOutside {
			j.config.Log.Warn().Msgf("resume: a rerun will repeat %s, because %s is outside any definition, where nobody can tell what it depends on: "+
				"move it into a package-level rdd.Define", name, n.outside)
		}
		j.hasWarnedOfOutside = true
		return nil
	}
	s := &Step{journal: j, node: n, name: name, asked: Hash{}.Digest(n.key).Text(op).Digest(args).Sum(), rollbacks: j.rollbacks}
	s.origin = origin{Hash{}.Digest(n.origin.Shape).Text(op).Sum(), Hash{}.Digest(n.origin.Args).Digest(args).Sum(), n.origin.Input}
	s.number = j.steps.take(s.asked)
	s.key = Hash{}.Digest(s.asked).Number(s.number).Sum()
	return s
}

// End gives the number of a failed step to the program's next try, since a rerun may succeed at the first try.
func (s *Step) End() {
	if s == nil || s.isFinished {
		return
	}
	j := s.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.hasFailed = true; s.asked != (Digest{}) {
		j.steps.free(s.asked, s.number)
	}
}

// whyUnfit says why the facts behind the step's entry no longer stand.
func (s *Step) whyUnfit() string {
	return cmp.Or(s.node.whyReadAgain, "a shuffle or checkpoint that it was made from is damaged, or has come out differently since")
}

// checkRepeat refuses a Foreach or an Append that an earlier attempt of this submission has finished with another
// input. The user has started the program only once, and the records that both inputs have would count twice.
func (s *Step) checkRepeat(ctx context.Context) error {
	j := s.journal
	j.mu.Lock()
	var done *entry
	if j.finished[s.key] == nil {
		for _, e := range j.ownEffects[origin{Shape: s.origin.Shape, Args: s.origin.Args}] {
			if !e.isClaimed && e.Origin.Input != s.origin.Input {
				done = e
			}
		}
	}
	if j.mu.Unlock(); done == nil {
		return nil
	}
	if done.Save != nil {
		if state, err := j.standingOf(ctx, done); err != nil || state == gone {
			return err
		}
	}
	return fmt.Errorf("%s has finished in attempt %d of this application, and its input has changed since: it would repeat the records that both inputs have. "+
		"To let it happen again, submit the application again", s.name, done.run.Attempt.Number)
}

// claim returns the entry of an earlier run for the step. If there is none, it logs why. It needs mu.
func (s *Step) claim() *entry {
	j := s.journal
	if e := j.finished[s.key]; e != nil {
		e.isClaimed = true
		return e
	}
	if other, reason := s.whyNotFound(); reason != "" && other.isEffect() {
		j.logStep(&j.refused, "%s happens again, on top of what the earlier run has done: %s", s.name, reason)
	} else if reason != "" {
		j.logRefused(s.name, reason)
	} else if j.isResuming {
		j.config.Log.Warn().Msgf("resume: %s is the first step that no earlier run had finished", s.name)
		j.isResuming = false
	}
	return nil
}

// whyNotFound looks for an entry of the same step that has another key.
func (s *Step) whyNotFound() (other *entry, reason string) {
	j := s.journal
	candidates := j.byShape[s.origin.Shape]
	for len(candidates) > 0 && candidates[0].isClaimed {
		candidates = candidates[1:]
	}
	if j.byShape[s.origin.Shape] = candidates; len(candidates) == 0 {
		return nil, ""
	}
	e := candidates[0]
	switch j.byShape[s.origin.Shape] = candidates[1:]; {
	case j.unusable[e] != "":
		return e, j.unusable[e]
	case e.Origin.Args != s.origin.Args:
		return e, "an argument has changed"
	case e.Origin.Input != s.origin.Input:
		return e, "its input has changed"
	}
	return e, ""
}

// fits reports whether the facts behind an entry still stand. It needs mu.
func (s *Step) fits(e *entry) bool { return e.Basis == s.journal.basisOf(s.node) }

// reuse needs mu.
func (s *Step) reuse(e *entry, isFirm bool, what string) {
	j := s.journal
	if s.fits(e) {
		j.relyOn(s.node, reliance{s.name, isFirm})
	}
	j.restoreUpdates(e.stamp)
	j.logReused(s.name, what)
	s.isFinished = true
}

// Reuse returns the results that an earlier run has stored for the step, if they may be reused.
func (s *Step) Reuse(ctx context.Context) (results [][]byte, isReused bool, err error) {
	if s == nil {
		return nil, false, nil
	}
	if err := s.checkRepeat(ctx); err != nil {
		return nil, false, err
	}
	j := s.journal
	j.mu.Lock()
	e := s.claim()
	j.mu.Unlock()
	if e == nil {
		return nil, false, nil
	}
	if results, err = j.folder.readResults(ctx, e); err != nil && !errors.Is(err, errDamaged) {
		return nil, false, fmt.Errorf("%s: reading %s: %w", s.name, e.file.Path, err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case e.Kind == foreachEntry:
		s.reuse(e, false, "the earlier run's, whose effects have happened")
	case err != nil:
		j.logRefused(s.name, fmt.Sprintf("%s is damaged", e.file.Path))
	case !s.fits(e):
		j.logRefused(s.name, s.whyUnfit())
	default:
		s.reuse(e, true, "the result")
	}
	return results, s.isFinished, nil
}

// Start comes before the step runs a job.
func (s *Step) Start(ctx context.Context) error {
	if s == nil || s.isAnnounced {
		return nil
	}
	j := s.journal
	j.mu.Lock()
	s.isAnnounced = s.node.readsVolatile()
	j.mu.Unlock()
	if !s.isAnnounced {
		return j.Check(ctx)
	}
	return j.append(ctx, &entry{Kind: begunEntry, Key: s.key, Dataset: s.node.key}, nil)
}

// basis returns what the step's results stand on. After a rollback it returns zero, since the results may stand
// on either version.
func (s *Step) basis() Digest {
	j := s.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.rollbacks != s.rollbacks {
		return Digest{}
	}
	return j.basisOf(s.node)
}

func (s *Step) newEntry(kind entryKind) *entry {
	return &entry{Kind: kind, Key: s.key, Dataset: s.node.key, Name: s.name, Origin: s.origin, Basis: s.basis()}
}

// Store keeps the results of a step that has succeeded. With hasEffects, a rerun never repeats the step.
func (s *Step) Store(ctx context.Context, results [][]byte, hasEffects bool) error {
	if s == nil {
		return nil
	}
	kind := resultsEntry
	if hasEffects {
		kind = foreachEntry
	}
	return s.finish(ctx, s.newEntry(kind), results)
}

func (s *Step) finish(ctx context.Context, e *entry, results [][]byte) error {
	j := s.journal
	j.noteQuarantines(ctx, s.node)
	retiring := j.retireUnreachable()
	if err := j.append(ctx, e, results); err != nil {
		return fmt.Errorf("%s has finished, but that could not be stored: %w", s.name, err)
	}
	s.isFinished = true
	j.removeRetired(ctx, retiring)
	return j.Misfit()
}

// Misfit returns the error that has aborted this run, if any.
func (j *Journal) Misfit() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.misfit
}
