package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/cmd/jobs"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/explore"
)

type simCommand struct {
	executors, cores, seeds int
	seed                    uint64
	trace                   string
	settings                func(name string) (map[string]string, error)
}

func newSim() *cobra.Command {
	s := &simCommand{}
	var members []*cobra.Command
	for _, job := range jobs.All {
		members = append(members, newJob(job, s.run))
	}
	cmd := group("sim JOB ARG...", "Run a bundled job in the simulator, or search for a fault that breaks it", "job", members...)
	cmd.Long = `Run a bundled job in the simulator, and print its summary. No output is saved.

With --faults, the job runs with and without them. The results must agree, and a
recovery report says what each fault cost. One seed always gives the same run.

With --seeds, each seed has faults of its own, unless --faults names some. Seed 1
cuts every task off halfway, seed 2 runs every task twice, and seed 3 kills
executors in the middle of tasks. The other seeds draw their faults. The
first run that goes wrong is shrunk, and printed with the command that replays it.`
	cmd.Example = "  vonk sim wordcount README.md --faults plan.yaml --report report.html\n  vonk sim wordcount README.md --seeds 1000"
	flags := cmd.PersistentFlags()
	s.settings = addSettingFlags(flags, false)
	flags.Lookup("master").Hidden = true
	flags.IntVar(&s.executors, "executors", 4, "simulate `N` workers, with an executor each")
	flags.IntVar(&s.cores, "cores", 2, "give each `N` cores")
	flags.Uint64Var(&s.seed, "seed", 1, "the seed `N`, or the first of --seeds")
	flags.IntVar(&s.seeds, "seeds", 0, "explore `COUNT` seeds")
	flags.StringVar(&s.trace, "trace", "", "write every message to `FILE`, as JSON Lines")
	return cmd
}

func (s *simCommand) run(cmd *cobra.Command, body jobs.Body, inputs []string, out string) error {
	given, err := s.settings(cmd.Name())
	exploring := cmd.Flags().Changed("seeds")
	switch {
	case err != nil:
		return err
	case given["master"] != "" || given["sim.seed"] != "":
		return errors.New("vonk sim sets the master and the seed itself: use --executors, --cores and --seed")
	case s.executors < 1 || s.cores < 1 || exploring && s.seeds < 1:
		return errors.New("--executors, --cores and --seeds must be more than zero")
	case out != "":
		fmt.Fprintf(cmd.ErrOrStderr(), "vonk: a simulation saves nothing, so %s is not written\n", out)
	}
	if s.trace != "" {
		given["sim.trace"] = s.trace
	}
	config := explore.Config{Executors: s.executors, Cores: s.cores, Seeds: s.seeds, FirstSeed: s.seed, Parallel: runtime.GOMAXPROCS(0)}
	if path := takeSettings(given, "faults.file")["faults.file"]; path != "" {
		plan, err := fault.Load(path)
		if err != nil {
			return fmt.Errorf("fault plan: %w", err)
		}
		config.Plan = append(fault.Plan{}, plan...)
	}
	records := takeSettings(given, "sim.trace", "eventLog.file", "eventLog.dir", "faults.report")
	if config.Options = options(given); exploring && len(records) > 0 {
		return errors.New("--trace, --event-log and --report record one run: use --seed, not --seeds")
	}

	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	// Each run overwrites summary. In a replay, the run to print comes last.
	var summary atomic.Pointer[string]
	job := func(ctx context.Context, sc *rdd.Context) ([][]word, error) {
		var short, whole strings.Builder
		out := jobs.Output{Summary: &short}
		if exploring || config.Plan != nil {
			out.Whole = wholeResult{&whole, ctx}
		}
		err := body(ctx, sc, inputs, out)
		summary.Store(new(short.String()))
		return wordsOf(short.String() + whole.String()), err
	}
	if exploring {
		return failed(exploreSeeds(ctx, cmd, config, job))
	}
	_, err = explore.Replay(ctx, config, explore.Scenario{Seed: s.seed, Plan: config.Plan}, job, cmd.ErrOrStderr(), options(records)...)
	if err == nil {
		_, err = fmt.Fprint(cmd.OutOrStdout(), *summary.Load())
	}
	return failed(err)
}

// wholeResult keeps the action that collects the whole result away from the faults, and out of the report.
type wholeResult struct {
	*strings.Builder
	run context.Context
}

func (w wholeResult) Begin() { explore.EndFaults(w.run) }

// takeSettings moves some settings to a map of their own.
func takeSettings(from map[string]string, keys ...string) map[string]string {
	taken := map[string]string{}
	for _, key := range keys {
		if value := from[key]; value != "" {
			taken[key] = value
		}
		delete(from, key)
	}
	return taken
}

// word is a word of a job's output. A word with a decimal point is kept as a Number and not as
// Text, so that it is compared with a tolerance.
type word struct {
	Text   string
	Number float64
}

func wordsOf(text string) (lines [][]word) {
	for line := range strings.Lines(text) {
		var words []word
		for _, piece := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n{}", r) }) {
			if number, err := strconv.ParseFloat(piece, 64); err == nil && strings.Contains(piece, ".") {
				words = append(words, word{Number: number})
			} else {
				words = append(words, word{Text: piece})
			}
		}
		lines = append(lines, words)
	}
	return lines
}
