package dagscheduler

import (
	"cmp"
	"slices"

	"github.com/vonk/vonk/executor/task"
)

// maxSteps bounds a StageInfo, since a loop can put any number of steps in one stage.
const maxSteps = 24

// StageInfo describes a stage for display.
type StageInfo struct {
	Stage task.StageID `json:"stage"`
	Name  string       `json:"name"`
	// Partitions is how many tasks it takes to run the whole stage.
	Partitions int `json:"partitions"`
	// Parents is empty for a skipped stage, until that stage loses output and has to run.
	Parents []task.StageID `json:"parents,omitempty"`
	// Skipped says that the stage's output already existed when the stage was created.
	Skipped bool `json:"skipped,omitempty"`
	// Steps lists the stage's datasets, the oldest first. It leaves out the ancestors of a
	// step that is Cached.
	Steps []Step `json:"steps"`
	// MoreSteps says that the stage has too many steps to list, so early ones are left out.
	MoreSteps bool `json:"moreSteps,omitempty"`
}

// Step is one of the datasets that a stage's tasks compute.
type Step struct {
	RDD        task.RDDID `json:"rdd"`
	Name       string     `json:"name"`
	Partitions int        `json:"partitions"`
	// Storage is set if the dataset is persisted. Cached says that all its partitions are
	// cached already.
	Storage task.Storage `json:"storage,omitzero"`
	Cached  bool         `json:"cached,omitempty"`
}

func (d *DAGScheduler) graph(stages []*stage) []StageInfo {
	graph := make([]StageInfo, len(stages))
	for i, s := range stages {
		graph[i] = d.describeStage(s)
	}
	return graph
}

func (d *DAGScheduler) describeStage(s *stage) StageInfo {
	info := StageInfo{Stage: s.id, Name: s.name, Partitions: s.rdd.Partitions, Skipped: s.skipped}
	if s.result != nil {
		info.Partitions = len(s.result.partitions)
	}
	for _, parent := range s.parents {
		info.Parents = append(info.Parents, parent.id)
	}
	walkNarrow(s.rdd, func(r *RDD) bool {
		if len(info.Steps) == maxSteps {
			info.MoreSteps = true
			return false
		}
		step := Step{RDD: r.ID, Name: r.Name, Partitions: r.Partitions, Cached: d.fullyCached(r)}
		if cached := d.persisted[r.ID]; cached != nil {
			step.Storage = cached.storage
		}
		info.Steps = append(info.Steps, step)
		return !step.Cached
	})
	slices.SortFunc(info.Steps, func(a, b Step) int { return cmp.Compare(a.RDD, b.RDD) })
	return info
}
