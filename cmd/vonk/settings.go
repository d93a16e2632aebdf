package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// shorthand is a flag that stands for a setting.
type shorthand struct{ flag, key, usage string }

var shorthands = []shorthand{
	{"master", "master", "where to run: local[N], local-cluster[WORKERS,CORES,MiB], vonk://HOST:PORT, k8s://[URL] or sim[EXECUTORS,CORES] as a `URL` (default local[*])"},
	{"name", "app.name", "the application's `NAME`"},
	{"executor-memory", "executor.memory", "the memory of each executor, as a `SIZE` such as 2g (default 1g)"},
	{"executor-cores", "executor.cores", "give each executor `N` cores"},
	{"total-executor-cores", "cores.max", "take at most `N` cores from the cluster"},
	{"files", "files", "side `FILES` for the executors, with commas between them"},
	{"faults", "faults.file", "inject the faults that the plan in `FILE` lists"},
	{"report", "faults.report", "write the recovery report to `FILES` that end in .txt, .json or .html, with commas between them"},
	{"event-log", "eventLog.file", "write the application's events to `FILE`, as JSON Lines"},
	{"log-level", "log.level", "log from `LEVEL` up: debug, info, warn or error (default warn)"},
}

// addSettingFlags adds --conf and the shorthands. It returns a function that gives the
// settings once the flags are parsed. A shorthand overrides --conf, and --conf overrides the
// defaults that name and pages set.
func addSettingFlags(flags *pflag.FlagSet, pages bool, more ...shorthand) func(name string) (map[string]string, error) {
	conf := flags.StringArray("conf", nil, "a setting, as `KEY=VALUE`; may be repeated")
	all := slices.Concat(shorthands, more)
	for _, s := range all {
		flags.String(s.flag, "", s.usage)
	}
	return func(name string) (map[string]string, error) {
		settings := map[string]string{"app.name": name}
		if pages {
			settings["ui.enabled"] = "true"
		}
		if err := addConf(settings, *conf); err != nil {
			return nil, err
		}
		for _, s := range all {
			if flag := flags.Lookup(s.flag); flag.Changed {
				settings[s.key] = flag.Value.String()
			}
		}
		return settings, nil
	}
}

func addConf(settings map[string]string, entries []string) error {
	for _, entry := range entries {
		key, value, ok := strings.Cut(entry, "=")
		if !ok {
			return fmt.Errorf("--conf takes KEY=VALUE, not %q", entry)
		}
		settings[strings.TrimPrefix(strings.TrimSpace(key), "spark.")] = value
	}
	return nil
}
