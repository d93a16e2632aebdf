package rdd

import (
	"context"
	"errors"
	"slices"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/rdd/internal/option"
)

// Faults runs the application under a fault plan, in place of any that the
// setting faults.file names. NewContext refuses a plan that the master cannot
// carry out, with ErrSetting. Stop warns of the rules that never fired.
func Faults(plan fault.Plan) Option { return Option(option.Faults(slices.Clone(plan))) }

// Inject adds a rule to the fault plan. If the rule has neither On nor At, Inject
// returns once the fault has landed, or with a fault.FaultMissed if it could not.
// Otherwise it arms the rule and returns. A rule that the master cannot carry out
// is an ErrSetting.
func (sc *Context) Inject(ctx context.Context, rule fault.Rule) error {
	if !sc.isMainProgram() || callsite.InTask() {
		return errors.New("only the driver's main program can inject a fault, not a definition or a task")
	}
	return sc.driver.Inject(ctx, rule)
}
