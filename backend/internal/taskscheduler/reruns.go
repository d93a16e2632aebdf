package taskscheduler

// An executor that holds output of every shuffle in a chain costs one round of tasks for each shuffle
// when it is lost, because each lost output needs the lost outputs before it. Once those rounds take
// longer than the time between two losses, the job stands still. So each executor is the last choice
// for the reruns of every fourth map stage. An executor that joined after a stage first ran then
// holds none of that stage's output, and recovery from its loss stops there.
const lastChoiceEvery = 4

// hasLastChoices leaves out a stage's first rerun, so that a single loss is mended as fast as can be,
// and small clusters, where a rerun needs every executor.
func (s *TaskScheduler) hasLastChoices(m *TaskSetManager) bool {
	return m.WritesShuffle && m.ID.Attempt > 1 && len(s.executors) >= 2*lastChoiceEvery
}

// passesOver reports whether an executor gets no task of the set for now. A last choice gets tasks
// after the other executors have had their turn, and only if those would need over one more round.
// It always gets the tasks whose input it has cached.
func (s *TaskScheduler) passesOver(m *TaskSetManager, e *executor, ceiling level, othersFirst bool) bool {
	return s.hasLastChoices(m) && (int(m.ID.Stage)+int(e.Location.Executor))%lastChoiceEvery == 0 &&
		ceiling != processLocal && (othersFirst || ceiling == nodeLocal || m.queue.size() <= len(m.running))
}
