package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd/explore"
)

// exploringGCPercent trades some megabytes for speed. Each seed's run has a small heap, all of
// which becomes garbage when the run ends.
const exploringGCPercent = 1000

func exploreSeeds[R any](ctx context.Context, cmd *cobra.Command, config explore.Config, job explore.Job[R]) error {
	debug.SetGCPercent(exploringGCPercent)
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 2*gib))
	onTerminal := term.IsTerminal(int(os.Stderr.Fd()))
	if onTerminal {
		config.Progress = func(done int) { fmt.Fprintf(os.Stderr, "\r%d of %d seeds", done, config.Seeds) }
	}
	began := time.Now()
	summary, err := explore.Seeds(ctx, config, job)
	if onTerminal {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
	if summary.Seeds > 0 {
		fmt.Fprint(cmd.OutOrStdout(), summary)
		fmt.Fprintf(cmd.ErrOrStderr(), "%.0f seeds a second\n", float64(summary.Seeds)/time.Since(began).Seconds())
	}
	if err != nil || summary.Violation == nil {
		return err
	}
	v := summary.Violation
	path, err := savePlan(v.Plan)
	if err == nil {
		fmt.Fprintf(cmd.OutOrStdout(), "\n%v\n\nTo replay it:\n  %s\n", v, replayCommand(os.Args, v.Scenario, path))
	}
	return errors.Join(fmt.Errorf("seed %d: %s", v.Seed, v.Check), err)
}

func savePlan(plan fault.Plan) (path string, _ error) {
	file, err := os.CreateTemp("", "vonk-plan-*.yaml")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(plan.String())
	return file.Name(), errors.Join(err, file.Close())
}

// replayCommand returns the command line that replays a scenario. The scenario's settings come
// before the user's own flags, which override them as they did in the exploration.
func replayCommand(args []string, s explore.Scenario, plan string) string {
	at := slices.Index(args, "sim") + 1
	words := append(slices.Clone(args[:at]), "--seed", fmt.Sprint(s.Seed), "--faults", plan)
	for _, key := range slices.Sorted(maps.Keys(s.Settings)) {
		words = append(words, "--conf", key+"="+s.Settings[key])
	}
	for ; at < len(args); at++ {
		if flag, _, joined := strings.Cut(args[at], "="); !slices.Contains([]string{"--seed", "--seeds", "--faults"}, flag) {
			words = append(words, args[at])
		} else if !joined {
			at++
		}
	}
	for i, w := range words {
		if !plainWord.MatchString(w) {
			words[i] = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./=:,+@-]+$`)
