package actors

import (
	"context"
	"time"

	"github.com/vonk/vonk/actors/internal/world"
)

// Ahead returns how far the clock of work started by Go has run ahead of System.Now. In a
// simulation that is the time which the work has declared. For real work it is zero.
func Ahead(ctx context.Context) time.Duration {
	pace := world.PaceOf(ctx)
	if _, isReal := pace.(world.Real); isReal {
		return 0
	}
	return pace.Elapsed()
}
