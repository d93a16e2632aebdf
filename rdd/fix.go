package rdd

import (
	"context"
	"fmt"
	"slices"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// fix gives a dataset and its ancestors their layouts, parents first. This is
// when files are listed, and when steps that need a job of their own run it.
func (a *action) fix(root *dataset) error {
	for stack := []*dataset{root}; len(stack) > 0; {
		d, depth := stack[len(stack)-1], len(stack)
		if d.fixed.Load() == nil {
			for _, source := range slices.Backward(d.sources()) {
				if source.fixed.Load() == nil {
					stack = append(stack, source)
				}
			}
		}
		if len(stack) > depth {
			continue
		}
		if err := a.fixOne(d); err != nil {
			return err
		}
		stack = stack[:depth-1]
	}
	return nil
}

func (a *action) fixOne(d *dataset) (err error) {
	if err := d.usable(); err != nil {
		return err
	}
	if err := d.fixing.lock(a.ctx); err != nil {
		return err
	}
	defer d.fixing.unlock()
	if d.fixed.Load() != nil {
		return nil
	}
	var l layout
	if d.lay != nil {
		if l, err = d.lay(a); err != nil {
			return err
		}
	} else if l.partitions = d.parents[0].layout().partitions; d.keepsKeys {
		l.partitioner = d.parents[0].layout().partitioner
	}
	if l.partitions > maxPartitions {
		return fmt.Errorf("%s would have %d partitions, over the limit of %d", d.name(), l.partitions, maxPartitions)
	}
	if d.call == nil {
		d.app.loose.add(d)
	}
	if d.call == nil || l.shuffled {
		d.own()
	}
	d.fixed.Store(&fixedDataset{l, d.describe(l)})
	return nil
}

func (d *dataset) usable() error {
	switch {
	case d.call != nil && d.call.err != nil:
		return d.call.err
	case d.err != nil:
		return d.err
	case d.call == nil && d.app.settings.Master.Kind != settings.Local:
		return fmt.Errorf("%s is outside any definition, so the executors of %s cannot rebuild it: "+
			"move it into a package-level rdd.Define, and pass that the RDDs it uses as arguments", d.name(), d.app.settings.Master.URL)
	}
	return nil
}

// describe returns the dataset as the DAGScheduler sees it.
func (d *dataset) describe(l layout) *dagscheduler.RDD {
	rdd := &dagscheduler.RDD{ID: d.id, Name: d.name(), Origin: d.origin(), Partitions: l.partitions, Hosts: l.hosts, Checkpoint: l.checkpoint}
	if l.shuffled {
		rdd.Shuffles = []*dagscheduler.ShuffleDependency{{
			ID: d.shuffleID(), Parent: d.parents[0].fixed.Load().rdd, Name: d.name(), Origin: d.origin(), Reducers: l.partitions,
		}}
		return rdd
	}
	for i, parent := range d.parents {
		dep := dagscheduler.NarrowDependency{Parent: parent.fixed.Load().rdd}
		if l.needs != nil {
			dep.Needs = func(partition int) (from, to int) { return l.needs(i, partition) }
		}
		rdd.Narrow = append(rdd.Narrow, dep)
	}
	return rdd
}

// turnstile is a lock whose waiters can be cancelled.
type turnstile chan struct{}

func (t turnstile) lock(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turnstile) unlock() { <-t }
