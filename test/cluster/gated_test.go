package cluster_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// gatedCount is a word count whose tasks wait at the gates "map" and "reduce",
// so that a fault lands at a known point of the job.
type gatedCount struct {
	*process
	gates string
}

func (c *cluster) gatedCount(flags ...string) gatedCount {
	return c.gatedCountWith(nil, flags...)
}

func (c *cluster) gatedCountWith(probeFlags []string, flags ...string) gatedCount {
	gates := must(os.MkdirTemp(c.dir, "gates"))
	args := slices.Concat(flags, []string{"--event-log", filepath.Join(gates, "events"), "--executor-memory=32m", probe}, probeFlags)
	args = append(args, "-ballast", "-gates", gates, "count", corpus)
	return gatedCount{c.submit(args...), gates}
}

// waitingAt returns the process ids of the executors at a gate, once there are n.
func (g gatedCount) waitingAt(gate string, n int) (pids []int) {
	g.t.Helper()
	var marks []string
	prefix := filepath.Join(g.gates, gate) + "-"
	g.until("executors at the gate "+gate, func() bool {
		marks = must(filepath.Glob(prefix + "*"))
		return len(marks) >= n
	})
	for _, mark := range marks {
		pids = append(pids, must(strconv.Atoi(strings.TrimPrefix(mark, prefix))))
	}
	return pids
}

func (g gatedCount) open(gate string) {
	check(g.t, os.WriteFile(filepath.Join(g.gates, gate), nil, 0o600))
}

// midReduce returns when each of two executors has map output and a reduce task.
func (g gatedCount) midReduce() (pids []int) {
	g.t.Helper()
	g.waitingAt("map", 2)
	g.open("map")
	return g.waitingAt("reduce", 2)
}

func (g gatedCount) finishes() {
	g.t.Helper()
	g.open("map")
	g.open("reduce")
	g.prints(wordCounts())
}

type event struct {
	Event, Reason  string
	Stage, Attempt int
	Rack           string
	Resources      map[string][]string
}

func (g gatedCount) events(name string) (events []event) {
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(g.gates, "events")))) {
		var e event
		if bytes.HasSuffix(line, []byte("\n")) {
			check(g.t, json.Unmarshal(line, &e))
		}
		if e.Event == name {
			events = append(events, e)
		}
	}
	return events
}

func (g gatedCount) await(name string) event {
	g.t.Helper()
	g.until(name, func() bool { return len(g.events(name)) > 0 })
	return g.events(name)[0]
}

func (g gatedCount) ranMapStageAgain() bool {
	stages := g.events("StageSubmitted")
	return slices.ContainsFunc(stages, func(e event) bool { return e.Stage == stages[0].Stage && e.Attempt > stages[0].Attempt })
}
