package faultlab

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/fault/inject"
)

// inExecutor reports whether the fault acts on tasks or their data. If the target is a worker, such a
// fault acts on the worker's executors.
func inExecutor(do fault.Kind) bool {
	return slices.Contains([]fault.Kind{fault.Slow, fault.FailTask, fault.LoseShuffle, fault.CorruptShuffle, fault.LoseCache, fault.DiskFull}, do)
}

// hitsTask reports whether the rule picks one task.
func hitsTask(r fault.Rule) bool { return r.Do == fault.FailTask || r.After != 0 }

var nodeName = regexp.MustCompile(`^(driver|master|(worker|executor)/(0|[1-9]\d{0,8}))$`)

func (s site) Admit(r *fault.Rule, on *inject.Topic) (field string, _ error) {
	if r.Do.OnStorage() || on != nil && slices.Contains(storageTopics, on.Type) {
		return s.admitStorageRule(r, on)
	}
	var ends route
	if on != nil {
		ends = topics().routeOf(on.Type)
		if err := s.admitTrigger(on, ends); err != nil {
			return "on", err
		}
	}
	if err := s.admitFault(r.Do); err != nil {
		return "do", err
	}
	role, err := s.targetRole(r, on, ends)
	if err == nil && role != "" {
		err = s.admitTarget(r, role)
	}
	return "target", err
}

func (s site) admitTrigger(on *inject.Topic, ends route) error {
	switch {
	case !on.Message || s.sim != nil:
	case !ends.passes(driverRole):
		return fmt.Errorf("on %s the driver evaluates the rules, and it cannot count on seeing %s: use a master of the form sim[executors,cores]", s.config.Master, on.Name)
	case s.local && !ends.passes(executorRole):
		return fmt.Errorf("%s has no master, so there is no %s", s.config.Master, on.Name)
	}
	return nil
}

func (s site) admitFault(do fault.Kind) error {
	switch {
	case s.local && !inExecutor(do) && !do.OnStorage():
		return fmt.Errorf("%s is one process with no network, so it cannot %s; choose from slow, fail-task, lose-shuffle, corrupt-shuffle, "+
			"lose-cache, disk-full, fail-io, slow-io, cut-io, or use sim or local-cluster", s.config.Master, do)
	case !s.local && s.cluster == nil && s.masters == nil:
		return fmt.Errorf("%s cannot inject faults", s.config.Master)
	}
	return nil
}

// targetRole returns "" if the rule has no target, or if the target's role is unknown until the rule
// fires.
func (s site) targetRole(r *fault.Rule, on *inject.Topic, ends route) (string, error) {
	if r.Target == "" && hitsTask(*r) {
		if !ends.passes(executorRole) {
			return "", fmt.Errorf("%s is not about an executor, so %s needs a target", on.Name, r.Do)
		}
		r.Target = map[bool]string{true: "sender", false: "receiver"}[ends.sender == executorRole]
	}
	node := strings.TrimPrefix(r.Target, "node/")
	switch role := roleOf(node); {
	case r.Target == "":
		return "", nil
	case r.Target == "sender" && !on.Message && ends.sender == "":
		return "", fmt.Errorf("%s is not about an executor, so it has no sender; choose from %s", on.Name, s.targetChoices())
	case r.Target == "sender":
		return ends.sender, nil
	case r.Target == "receiver":
		return ends.receiver, nil
	case node != "executor/random" && s.Knows(node) != nil:
		return "", s.Knows(node)
	case on != nil && on.Message && r.Do.PerMessage() && ends.sender != "" && ends.receiver != "" && !ends.passes(role) && (role != workerRole || !ends.passes(executorRole)):
		return "", fmt.Errorf("%s goes from %s to %s, and never passes %s", on.Name, ends.sender, ends.receiver, r.Target)
	default:
		return role, nil
	}
}

func (s site) Knows(node string) error {
	if s.cluster != nil && slices.Contains(s.cluster.Masters, node) {
		return nil
	}
	role, number, _ := strings.Cut(node, "/")
	n, _ := strconv.Atoi(number) // zero if there is none
	if !nodeName.MatchString(node) || s.local && (role != executorRole || n > 0) || s.cluster != nil && role == workerRole && n >= s.cluster.Workers {
		return fmt.Errorf("%s has no node named %q; choose from %s", s.config.Master, node, s.targetChoices())
	}
	return nil
}

func (s site) targetChoices() string {
	switch {
	case s.local:
		return "executor/0, executor/random"
	case s.cluster == nil:
		return "driver, executor/N, executor/random"
	}
	return fmt.Sprintf("driver, master, worker/0 to worker/%d, executor/N, executor/random", s.cluster.Workers-1)
}

func (s site) admitTarget(r *fault.Rule, role string) error {
	daemon := role == masterRole || role == workerRole
	switch {
	case s.cluster == nil && (daemon || r.Do == fault.Drain):
		return fmt.Errorf("the master and workers of %s serve other applications too, so a plan may not touch them; choose from %s", s.config.Master, s.targetChoices())
	case r.Do == fault.Drain && role != workerRole:
		return fmt.Errorf("only a worker can drain, not the %s", role)
	case r.Do == fault.Kill && r.After != 0 && role != executorRole:
		return fmt.Errorf("a kill with after is for the executor that runs the task, not for the %s", role)
	case inExecutor(r.Do) && role != executorRole && role != workerRole:
		return fmt.Errorf("%s is for an executor, or for those of a worker: the %s runs no tasks", r.Do, role)
	case r.Do == fault.Kill && r.For != 0 && !daemon:
		return fmt.Errorf("for starts a killed master or worker again, but not the %s", role)
	case r.Do == fault.Pause && r.For == 0 && role == driverRole:
		return errors.New("nothing would ever end a job whose driver stays paused: add for")
	}
	return nil
}
