package rdd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/faultlab"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/settings"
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
	if !sc.app.onDriver() || sc.scope.isOpen() || callsite.InTask() {
		return errors.New("only the driver's main program can inject a fault, not a definition or a task")
	}
	if sc.app.life.Err() != nil {
		return ErrStopped
	}
	if sc.app.recorder != nil {
		sc.app.recorder.Expect()
	}
	return refusalAsSetting(sc.app.faults.Inject(ctx, rule))
}

func faultPlan(s *settings.Settings, chosen *fault.Plan) (plan fault.Plan, err error) {
	if chosen != nil {
		return *chosen, nil
	}
	if s.FaultsFile != "" {
		if plan, err = fault.Load(s.FaultsFile); err != nil {
			return nil, settings.Invalid(fmt.Errorf("fault plan: %w", err))
		}
	}
	return plan, nil
}

func (app *application) addFaults(config *backend.Config) (err error) {
	s := app.settings
	app.faults, err = faultlab.New(faultlab.Config{Backend: config.Backend, Master: s.Master.URL, Plan: app.plan, Seed: s.Seed, Log: app.log})
	config.Prepare = append(config.Prepare, func(ctx context.Context, d *backend.Driver) error {
		return refusalAsSetting(app.faults.Attach(ctx, d))
	})
	return refusalAsSetting(err)
}

func refusalAsSetting(err error) error {
	if errors.As(err, &faultlab.Refusal{}) {
		return settings.Invalid(err)
	}
	return err
}
