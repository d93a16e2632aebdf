package shuffle

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/internal/keyhash"
)

const (
	spillBits  = 4
	spillParts = 1 << spillBits
	// maxSpillDepth ends the dividing of keys whose hashes are all but equal.
	maxSpillDepth = 12
)

// hashSpill divides entries into spillParts by the next bits of their keys' ranks.
//
// A very common key would be written again at each depth, until it is alone in its part. So if the
// input is itself a part with such a key, the key's new part is not written, but read from the input.
type hashSpill struct {
	spill
	keyed  *entryType
	depth  int
	counts [spillParts]keyCounts
	// unwritten is the part that is read from input, or -1.
	unwritten int
	input     iter.Seq[*untyped]
}

// keyCounts finds the hash of most records, if there is one, by Boyer and Moore's majority vote.
type keyCounts struct {
	leader uint64
	// At least lead of the total records have the leader's hash.
	lead, total int64
}

// part is one part of a hashSpill. With no counts, it stands for an input that can be read only once.
type part struct {
	records iter.Seq[*untyped]
	keyCounts
	// isFiltered says that the records share their frames with those of other parts.
	isFiltered bool
}

// newHashSpill takes the part that will be added to it, or a zero part.
func newHashSpill(t *executor.Task, keyed *entryType, depth int, input part) *hashSpill {
	s := &hashSpill{spill: spill{task: t, records: keyed.entry, segments: spillParts}, keyed: keyed, depth: depth, unwritten: -1}
	if 4*input.lead > input.total {
		s.unwritten, s.input = s.partOf(input.leader), input.records
	}
	return s
}

func (s *hashSpill) partOf(hash uint64) int {
	return int(bits.RotateLeft64(rankOf(hash), spillBits*(s.depth+1)) % spillParts)
}

// add always returns true, so that it can consume a sequence.
func (s *hashSpill) add(entry *untyped) bool {
	s.addHashed(entry, s.keyed.hash(entry))
	return true
}

func (s *hashSpill) addAll(entries keyhash.Column, hashes []uint64) {
	for i, hash := range hashes {
		s.addHashed(recordAt(entries, i), hash)
	}
}

func (s *hashSpill) addHashed(entry *untyped, hash uint64) {
	number := s.partOf(hash)
	c := &s.counts[number]
	if c.total++; c.lead == 0 || c.leader == hash {
		c.leader, c.lead = hash, c.lead+1
	} else {
		c.lead--
	}
	if number != s.unwritten {
		s.write(number, entry)
	}
}

func (s *hashSpill) part(number int) part {
	if number != s.unwritten {
		return part{records: s.read(number), keyCounts: s.counts[number]}
	}
	return part{keyCounts: s.counts[number], isFiltered: true, records: func(yield func(*untyped) bool) {
		s.input(func(entry *untyped) bool { return s.partOf(s.keyed.hash(entry)) != number || yield(entry) })
	}}
}

// hasOneKey reads the part to make sure, if all its records have the same hash.
func (p part) hasOneKey(keyed *entryType) bool {
	if p.total == 0 || p.lead < p.total {
		return false
	}
	var first *untyped
	for entry := range p.records {
		if first == nil {
			first = keyed.key.New()
			keyed.key.Assign(first, entry)
		} else if !keyed.equalKeys(unsafe.Pointer(first), unsafe.Pointer(entry)) {
			return false
		}
	}
	return true
}
