// Package results has the jobs behind every action: collect, count, save and checkpoint. Each has a
// half that runs on the driver, and a half that is the result task. None needs a function from the
// user, since every other action is a transformation followed by one of these.
package results

import (
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

// resultTask is what the tasks of a job's last stage do with their records.
type resultTask struct {
	Kind taskKind
	// Limit is the most records to collect, or negative for all.
	Limit int
	// Staging is the folder to save in, and Encoding says how.
	Staging  store.Path
	Encoding output.Encoding
}

type taskKind int

const (
	collectTask taskKind = iota
	countTask
	saveTask
	checkpointTask
	sizeTask
)

func runJob(p lineage.Planner, d *lineage.Dataset, partitions []int, what resultTask) ([][]byte, error) {
	encoded, err := codec.Marshal(what)
	if err != nil {
		return nil, err
	}
	return p.RunJob(d, partitions, encoded)
}

// RunTask runs a result task on its partition of a dataset, and returns the encoded result.
func RunTask(t *executor.Task, d *lineage.Dataset) []byte {
	what, err := codec.Unmarshal[resultTask](t.Plan().Action)
	t.Check(err)
	switch what.Kind {
	case countTask:
		return countPartition(t, d)
	case sizeTask:
		return sizePartition(t, d)
	case saveTask:
		return savePartition(t, d, what)
	case checkpointTask:
		return checkpointPartition(t, d, what.Staging)
	default:
		return collectPartition(t, d, what.Limit)
	}
}

func encodeResult[R any](t *executor.Task, result R) []byte {
	encoded, err := codec.Marshal(result)
	t.Check(err)
	return encoded
}

func decodeEach[R any](results [][]byte, err error) ([]R, error) {
	decoded := make([]R, len(results))
	for i := 0; err == nil && i < len(results); i++ {
		decoded[i], err = codec.Unmarshal[R](results[i])
	}
	return decoded, err
}
