package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/faultlab"
	"github.com/vonk/vonk/rdd/internal/running"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// Inject is Context.Inject.
func (d *Driver) Inject(ctx context.Context, rule fault.Rule) error {
	if d.Graph.Driver.Actions.IsStopped() {
		return running.ErrStopped
	}
	if d.recorder != nil {
		d.recorder.Expect()
	}
	return refusalAsBadSetting(d.faults.Inject(ctx, rule))
}

func loadFaultPlan(s *settings.Settings, chosen *fault.Plan) (plan fault.Plan, err error) {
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

func (d *Driver) addFaults(config *backend.Config) (err error) {
	s := d.settings
	d.faults, err = faultlab.New(faultlab.Config{Backend: config.Backend, Master: s.Master.URL, Plan: d.faultPlan, Seed: s.Seed, Log: d.log})
	config.Prepare = append(config.Prepare, func(ctx context.Context, schedulers *backend.Driver) error {
		return refusalAsBadSetting(d.faults.Attach(ctx, schedulers))
	})
	return refusalAsBadSetting(err)
}

func refusalAsBadSetting(err error) error {
	if errors.As(err, &faultlab.Refusal{}) {
		return settings.Invalid(err)
	}
	return err
}
