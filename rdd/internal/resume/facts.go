package resume

import (
	"encoding/binary"
	"fmt"

	"github.com/vonk/vonk/executor/task"
)

// A rerun computes again the shuffles that it needs, and those may come out differently. There are three cases.
//
//   - Nothing that stands on the old fact has been reused yet. Such entries no longer match their basis, and are
//     computed again. To make this the usual case, the shuffles that the last run was still reading are computed
//     before any entry that stands on them is reused.
//   - The program has been given a result that stands on the old fact. That cannot be taken back, so the run fails.
//     It stores the new fact, and the next run is in the first case.
//   - Only a Foreach or an Append stands on the old fact. No run could take that back, so the log warns of it.

// Aspect is the subject of a fact about a dataset.
type Aspect uint8

const (
	// partitionCount is the number of partitions, in the first bytes of the fact's value.
	partitionCount Aspect = iota
	// Layout is which slices of a shuffle the partitions read, with adaptive.enabled.
	Layout
	// DriverData is what the driver has given the dataset's tasks, such as a sort's bounds or a broadcast side.
	DriverData
	// content is the dataset's shuffle, or its checkpoint.
	content
	// reading names the time that a source was read. See sources.go.
	reading
	aspects
)

type facts struct {
	values [aspects]Digest
	// isFresh says that this run has found the value.
	isFresh [aspects]bool
	// countedBy names the reused step that stands only on partitionCount.
	countedBy string
}

// partitions returns the partitionCount, or -1 if that is unknown.
func (f *facts) partitions() int {
	stored, _ := binary.Varint(f.values[partitionCount][:])
	return int(stored - 1)
}

// reliance says which reused step stands on a dataset's facts.
type reliance struct {
	by string
	// isFirm says that the program has been given the step's result.
	isFirm bool
}

func (j *Journal) factsOf(dataset Digest) *facts {
	if j.facts[dataset] == nil {
		j.facts[dataset] = &facts{}
	}
	return j.facts[dataset]
}

// Found records a fact about a dataset. A nil Journal ignores it.
func (j *Journal) Found(n *Node, aspect Aspect, value Digest) {
	if j == nil || !n.HasKey() {
		return
	}
	j.mu.Lock()
	misfit := j.setFact(n, aspect, value)
	j.mu.Unlock()
	if misfit != nil {
		j.config.Abort(misfit)
	}
}

// ShuffleComplete implements dagscheduler.Fingerprints.
func (j *Journal) ShuffleComplete(shuffle task.ShuffleID, fingerprint [16]byte) {
	j.mu.Lock()
	n := j.byID[task.RDDID(shuffle)]
	j.mu.Unlock()
	j.Found(n, content, fingerprint)
}

func (j *Journal) setFact(n *Node, aspect Aspect, value Digest) (misfit error) {
	old, wasFresh := n.facts.values[aspect], n.facts.isFresh[aspect]
	if n.facts.isFresh[aspect] = true; old == value {
		return nil
	}
	j.replaceFact(n, aspect, value)
	j.news.Facts = append(j.news.Facts, fact{n.key, aspect, value})
	if wasFresh {
		j.rollbacks++
	}
	r := n.reliance
	if aspect == partitionCount && n.facts.countedBy != "" {
		r = reliance{n.facts.countedBy, true}
	}
	switch {
	case old == Digest{} || r.by == "" || j.misfit != nil:
		return nil //nolint:nilerr // an earlier misfit has already failed the run
	case !r.isFirm:
		j.logStep(&j.refused, "%s came out differently than in the earlier run, whose %s is not repeated and has seen the old records", n.name, r.by)
		return nil
	}
	j.misfit = fmt.Errorf("%s came out differently than in the earlier run, from which %s was reused, and the two would not fit together: "+
		"run the program again, which computes both anew. To avoid this, make the functions before it deterministic, or Checkpoint it", n.name, r.by)
	return j.misfit
}

func (j *Journal) replaceFact(n *Node, aspect Aspect, value Digest) {
	if n.facts.values[aspect] = value; n.basisVersion == j.version {
		j.version++
	}
}

// basisOf returns a hash of all the facts about a dataset and its ancestors. It needs mu.
func (j *Journal) basisOf(root *Node) Digest {
	for stack := []*Node{root}; len(stack) > 0; {
		n, depth := stack[len(stack)-1], len(stack)
		if n.basisVersion != j.version {
			for _, input := range n.inputs {
				if input.basisVersion != j.version {
					stack = append(stack, input)
				}
			}
			if len(stack) > depth {
				continue
			}
			var h Hash
			for _, value := range n.facts.values {
				h = h.Digest(value)
			}
			for _, input := range n.inputs {
				h = h.Digest(input.basis)
			}
			n.basis, n.basisVersion = h.Sum(), j.version
		}
		stack = stack[:depth-1]
	}
	return root.basis
}

// relyOn notes that a reused step stands on all the facts behind a dataset. It needs mu.
func (j *Journal) relyOn(root *Node, r reliance) {
	root.walk(func(n *Node) bool {
		if n.reliance.isFirm || n.reliance.by != "" && !r.isFirm {
			return false
		}
		n.reliance = r
		return true
	})
}

// Planned records how many partitions a dataset has. A nil Journal ignores it.
func (j *Journal) Planned(n *Node, partitions int) {
	var value Digest
	copy(value[:], Hash{}.Number(int64(partitions)+1))
	j.Found(n, partitionCount, value)
}

// Partitions returns how many partitions a dataset had in an earlier run, for a step that needs no more than that.
func (j *Journal) Partitions(n *Node, step string) (partitions int, isKnown bool) {
	if j == nil || !n.HasKey() {
		return 0, false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if partitions = n.facts.partitions(); partitions >= 0 && !n.facts.isFresh[partitionCount] {
		n.facts.countedBy = step
	}
	return partitions, partitions >= 0
}

// isVolatile reports whether the dataset has a fact that only running a job can confirm.
func (n *Node) isVolatile() bool {
	return !n.isCheckpoint && (n.facts.values[content] != Digest{} || n.facts.values[DriverData] != Digest{})
}

// readsVolatile reports whether a job on the dataset would read what an earlier job has computed. It needs mu.
func (n *Node) readsVolatile() (found bool) {
	seen := map[*Node]bool{}
	n.walk(func(n *Node) bool {
		isNew := !seen[n]
		seen[n], found = true, found || n.isVolatile()
		return isNew && !found && !n.isCheckpoint
	})
	return found
}

// findNeeded follows the actions that began and never finished, back to their checkpoints. A Save that has only
// to publish needs no dataset.
func (j *Journal) findNeeded(entries []*entry) {
	var queue []Digest
	for _, e := range entries {
		if done := j.finished[e.Key]; e.Kind == begunEntry && j.unusable[e] == "" && (done == nil || done.stamp.compare(e.stamp) < 0) &&
			!j.hasAllParts(e.Key, e.Dataset, e.stamp) {
			queue = append(queue, e.Dataset)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if key := queue[0]; !j.needed[key] && j.finished[key] == nil {
			j.needed[key], queue = true, append(queue, j.edges[key]...)
		}
	}
	j.edges = nil
}

// MustConfirm reports whether the dataset should be planned, and its shuffle computed, before anything that stands
// on it is reused. That costs little, since the action that was cut short needs the dataset anyway.
func (j *Journal) MustConfirm(n *Node) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return n.HasKey() && j.needed[n.key] && n.isVolatile()
}
