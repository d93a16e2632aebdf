// Package extension lets the packages beside rdd build operations out of rdd's own, and still report
// errors as rdd's operations do.
package extension

import (
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/results"
)

// Open returns the inside of the RDD or the Job that a pointer points to. The job is nil for
// an RDD. Package rdd sets it.
var Open func(pointer any) (*replay.Handle, *results.Job)

// Name renames the last step of a new RDD or Job, and returns that step for checks of arguments.
func Name(pointer any, op string) *lineage.Dataset {
	h, job := Open(pointer)
	if job != nil {
		job.Op = op
	}
	d := h.Dataset()
	d.Op = op
	return d
}
