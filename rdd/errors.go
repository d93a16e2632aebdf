package rdd

import (
	"fmt"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// Permanent marks an error that a retry would only repeat. A task that returns the
// error, or panics with it, fails the job at once, also if the error is wrapped
// again. Permanent returns nil for a nil error.
func Permanent(err error) error { return executor.Hopeless(err) }

// RegisterError lets [errors.Is] find a sentinel error in the error of an action,
// if the task that failed the job returned the sentinel or wrapped it. Other errors
// reach the driver only as text. Call it at package level. It returns err.
//
//	var ErrNoCustomer = rdd.RegisterError(errors.New("no such customer"))
//	var _ = rdd.RegisterError(sql.ErrNoRows)
//
// RegisterError panics if err is nil, or if Init has been called.
func RegisterError(err error) error {
	switch {
	case err == nil:
		panic("rdd.RegisterError: the error is nil at " + callsite.Caller())
	case replay.DefinitionsAreClosed():
		panic(fmt.Sprintf("rdd.RegisterError: %q is registered at %s, after Init, where executors would never see it: register it at package level", err, callsite.Caller()))
	}
	executor.RegisterSentinel(err)
	return err
}
