// Package textfile divides files into partitions, and reads their text, lines and records.
package textfile

import (
	"fmt"

	"github.com/vonk/vonk/rdd/internal/pathcolumn"
	"github.com/vonk/vonk/rdd/internal/store"
)

const (
	// openCost is added to each file's size when dividing, so that many small files are spread over partitions
	// too.
	openCost = 4 << 10
	// minBytesPerTask is the least input for which a further core is used.
	minBytesPerTask = 64 << 10
)

// Split is the records of a file that start in a range of its bytes.
type Split struct {
	store.File
	Start, End int64
	// Hint comes from a format.Surveyor.
	Hint []byte
	// Columns are those in the file's path.
	Columns []pathcolumn.Column
	// Damage, if set, is why the whole file is left out. The split is then not read.
	Damage string
	// Quarantine, if set, is the folder for the split's bad records.
	Quarantine store.Path
}

// Partial reports whether the file has other splits.
func (s Split) Partial() bool { return s.End-s.Start < s.Size }

// CollapseDamaged takes the reason why each damaged file is damaged, by path. It replaces all splits of such a file
// with a single split that has Damage set.
func CollapseDamaged(splits []Split, damage map[string]string) (kept []Split) {
	for _, s := range splits {
		if s.Damage = damage[s.Path.String()]; s.Damage == "" {
			kept = append(kept, s)
		} else if s.Start == 0 {
			s.End = s.Size
			kept = append(kept, s)
		}
	}
	return kept
}

// Layout says how to divide files.
type Layout struct {
	// Partitions is the least number wanted, or zero to go by Parallelism.
	Partitions  int
	Parallelism int
	MaxBytes    int64
	// Whole keeps every file in one piece.
	Whole bool
}

// Divide returns the splits of each partition. The files are laid end to end
// and cut at equal distances. There is always a partition, and some may be empty.
func Divide(files []store.File, layout Layout, most int64) ([][]Split, error) {
	var size int64
	for _, f := range files {
		size += f.Size
	}
	total := size + openCost*int64(max(len(files)-1, 0))
	n := layout.count(size, total)
	if n > most {
		return nil, fmt.Errorf("the input would have %d partitions, over the limit of %d: raise files.maxPartitionBytes", n, most)
	}
	partitions := make([][]Split, n)
	width := max(ceilDiv(total, n), 1)

	var at int64
	for _, f := range files {
		for start, first := int64(0), true; first || start < f.Size; first = false {
			i := min((at+start)/width, n-1)
			end := min((i+1)*width-at, f.Size)
			if layout.Whole || decompressorOf(f.Path.Name) != nil {
				end = f.Size
			}
			partitions[i] = append(partitions[i], Split{File: f, Start: start, End: end})
			start = end
		}
		at += f.Size + openCost
	}
	return partitions, nil
}

// count returns the number of partitions. For a large input that is a multiple of the cores, so that the last
// round of tasks uses them all.
func (l Layout) count(size, total int64) int64 {
	needed, cores := ceilDiv(size, l.MaxBytes), int64(l.Parallelism)
	switch {
	case l.Partitions > 0:
		return max(needed, int64(l.Partitions))
	case needed > cores:
		return ceilDiv(needed, cores) * cores
	}
	return max(needed, min(max(total/minBytesPerTask, 2), cores))
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
