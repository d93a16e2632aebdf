package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/faultlab"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/internal/running"
	"github.com/vonk/vonk/rdd/internal/settings"
	"github.com/vonk/vonk/rdd/internal/store"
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
	d.Graph.Driver.Actions.Prepare = func(ctx context.Context) context.Context {
		return store.WithFaults(ctx, probed(d.faults.StorageFaults(), d.probe, true))
	}
	config.Prepare = append(config.Prepare, func(ctx context.Context, schedulers *backend.Driver) error {
		return refusalAsBadSetting(d.faults.Attach(ctx, schedulers))
	})
	return refusalAsBadSetting(err)
}

// prepareFaults makes a task meet the faults that wait inside it. Call done when the task ends.
func (e *Executor) prepareFaults(t *executor.Task) (done func()) {
	if faults := probed(t.StorageFaults(), e.probe, false); faults != nil {
		t.Context = store.WithFaults(t.Context, faults)
	}
	after, inject := t.FaultAfter()
	isProbed := e.probe != nil && e.probe.Halfway != nil
	if after == 0 && !isProbed {
		return func() {}
	}
	counter := &lineage.Counter{After: after, Inject: inject}
	counter.Attach(t)
	return func() {
		if isProbed {
			e.probe.Halfway(t.Description, counter.Halfway())
		}
	}
}

// probed shows a probe the accesses to storage of a run that has no faults of storage.
func probed(faults store.Faults, p *probe.Probe, onDriver bool) store.Faults {
	if faults != nil || p == nil || p.Accessed == nil {
		return faults
	}
	return func(_ context.Context, access, of, _ string) (bool, error) {
		p.Accessed(onDriver, access, of)
		return false, nil
	}
}

// endFaults is Probe.EndFaults.
func (d *Driver) endFaults() {
	if d.faults.Retire(); d.recorder != nil {
		d.finishReport()
	}
}

func refusalAsBadSetting(err error) error {
	if errors.As(err, &faultlab.Refusal{}) {
		return settings.Invalid(err)
	}
	return err
}
