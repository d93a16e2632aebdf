package resume

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vonk/vonk/rdd/internal/output"
)

// Parts keeps track of the finished parts of a Save, across runs.
//
// Parts fit together only if all were made from the same shuffles and with the same encoding. So each part is stored
// with a basis, and the parts of an earlier run are published only if the other parts turn out to have that basis too.
type Parts struct {
	step     *Step
	folder   *output.Folder
	mode     output.Mode
	encoding Digest

	mu sync.Mutex
	// finished has the parts that are not stored yet, and basis is what they stand on.
	finished map[int][]output.Part
	basis    Digest
	hasAny   bool
	// timer is set while a write is due or running.
	timer   *time.Timer
	writing sync.WaitGroup
	began   time.Time
}

// TrackParts is for a Save whose folder is started. Encoding covers how its tasks write. Stop must follow.
func (s *Step) TrackParts(folder *output.Folder, mode output.Mode, encoding Digest) *Parts {
	return &Parts{step: s, folder: folder, mode: mode, encoding: encoding, began: time.Now()}
}

// Basis returns what a part that is finished now stands on, or zero after a rollback.
func (p *Parts) Basis() Digest {
	if basis := p.step.basis(); basis != (Digest{}) {
		return Hash{}.Digest(basis).Digest(p.encoding).Sum()
	}
	return Digest{}
}

// Kept returns the parts of earlier runs that are still there and have the present basis, by partition.
func (p *Parts) Kept(ctx context.Context) (map[int][]output.Part, error) {
	kept, whyLost, err := p.findKept(ctx)
	if len(kept) == 0 && whyLost != "" {
		p.Refuse(whyLost)
	}
	return kept, err
}

// HasAllParts reports whether earlier runs have finished every partition of the step, which is a Save. The dataset
// need not be planned then, unless ReuseAll finds that the parts cannot be used.
func (s *Step) HasAllParts() bool {
	if s == nil {
		return false
	}
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	return s.journal.hasAllParts(s.key, s.node.key, stamp{})
}

// hasAllParts reports whether the parts of a Save were complete at some time after a stamp. It needs mu.
func (j *Journal) hasAllParts(step, dataset Digest, after stamp) bool {
	entries := j.parts[step]
	if len(entries) == 0 {
		return false
	}
	last, finished := entries[len(entries)-1], map[int][]output.Part{}
	for _, e := range entries {
		if e.Basis == last.Basis {
			maps.Copy(finished, e.Save.Parts)
		}
	}
	return last.stamp.compare(after) > 0 && len(finished) == j.factsOf(dataset).partitions()
}

// ReuseAll returns the parts of each partition if earlier runs have left them all, and otherwise nil. It may be called
// only if HasAllParts.
func (p *Parts) ReuseAll(ctx context.Context) ([][]output.Part, error) {
	kept, _, err := p.findKept(ctx)
	if err != nil {
		return nil, err
	}
	p.step.journal.mu.Lock()
	all := make([][]output.Part, p.step.node.facts.partitions())
	p.step.journal.mu.Unlock()
	for partition := range all {
		var isKept bool
		if all[partition], isKept = kept[partition]; !isKept {
			return nil, nil
		}
	}
	p.Reuse(len(all), len(all))
	return all, nil
}

// findKept is Kept without the log. WhyLost says why a part of an earlier run would be missing.
func (p *Parts) findKept(ctx context.Context) (kept map[int][]output.Part, whyLost string, _ error) {
	j, basis := p.step.journal, p.Basis()
	j.mu.Lock()
	entries := j.parts[p.step.key]
	j.mu.Unlock()
	if len(entries) == 0 {
		return nil, "", nil
	}
	areThere, err := p.folder.KeptParts(ctx)
	if err != nil {
		return nil, "", err
	}
	kept, whyLost = map[int][]output.Part{}, "its finished parts have been removed"
	for _, e := range entries {
		if e.Basis != basis {
			whyLost = p.step.whyUnfit()
			continue
		}
		for partition, parts := range e.Save.Parts {
			parts = slices.Clone(parts)
			for i := range parts {
				parts[i].Job = e.Save.Job
			}
			if areThere(parts) {
				kept[partition] = parts
			}
		}
	}
	return kept, whyLost, nil
}

// Refuse logs that the kept parts are not used. An empty reason stands for an input that has come out differently.
func (p *Parts) Refuse(reason string) {
	j := p.step.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	j.logRefused(p.step.name, cmp.Or(reason, p.step.whyUnfit()))
}

// Reuse says that some kept parts will be published.
func (p *Parts) Reuse(kept, partitions int) {
	s, j := p.step, p.step.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	entries := j.parts[s.key]
	j.relyOn(s.node, reliance{s.name, !p.mode.Adds()})
	j.restoreUpdates(entries[len(entries)-1].stamp)
	j.logReused(s.name, fmt.Sprintf("%d of %d parts", kept, partitions))
}

// A finished part waits for others before it is stored: minPartsDelay, or a share of the time that the Save has run.
// That bounds both the work that a crash loses and the number of entries.
const (
	minPartsDelay   = 50 * time.Millisecond
	partsDelayShare = 100
)

// Finished takes the parts of a partition that a task has just written.
func (p *Parts) Finished(ctx context.Context, partition int, parts []output.Part) {
	basis := p.Basis()
	if basis == (Digest{}) {
		return
	}
	p.mu.Lock()
	if p.finished == nil || p.basis != basis {
		p.finished, p.basis = map[int][]output.Part{}, basis
	}
	p.finished[partition], p.hasAny = parts, true
	isSimulated := p.step.journal.config.IsSimulated
	if p.timer == nil && !isSimulated {
		p.writing.Add(1)
		p.timer = time.AfterFunc(max(minPartsDelay, time.Since(p.began)/partsDelayShare), func() {
			defer p.writing.Done()
			p.store(ctx)
		})
	}
	if p.mu.Unlock(); isSimulated {
		p.store(ctx)
	}
}

// store only logs a failure, since the Save can still succeed.
func (p *Parts) store(ctx context.Context) {
	j := p.step.journal
	p.mu.Lock()
	e := &entry{Kind: partsEntry, Key: p.step.key, Name: p.step.name, Basis: p.basis}
	e.Save = &storedSave{Folder: p.folder.Path(), Mode: p.mode, Job: p.folder.Job(), Parts: p.finished}
	p.finished, p.timer = nil, nil
	p.mu.Unlock()
	if len(e.Save.Parts) == 0 {
		return
	}
	j.noteQuarantines(ctx, p.step.node)
	j.mu.Lock()
	j.staged[e.Save.Folder] = true
	j.mu.Unlock()
	if err := j.append(ctx, e, nil); err != nil {
		j.config.Log.Info().Msgf("resume: %s: some finished parts were not stored: %v", p.step.name, err)
	}
}

// Stop ends the tracking, stores the last parts, and reports whether a rerun can use any part.
func (p *Parts) Stop(ctx context.Context) (areWorthKeeping bool) {
	p.mu.Lock()
	if p.timer != nil && p.timer.Stop() {
		p.writing.Done()
	}
	p.mu.Unlock()
	p.writing.Wait()
	p.store(ctx)
	j := p.step.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	return p.hasAny || len(j.parts[p.step.key]) > 0
}
