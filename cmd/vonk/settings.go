package main

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// shorthands are the flags that stand for a setting.
var shorthands = []struct{ flag, key, usage string }{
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
func addSettingFlags(flags *pflag.FlagSet, pages bool) func(name string) (map[string]string, error) {
	conf := flags.StringArray("conf", nil, "a setting, as `KEY=VALUE`; may be repeated")
	for _, s := range shorthands {
		flags.String(s.flag, "", s.usage)
	}
	return func(name string) (map[string]string, error) {
		settings := map[string]string{"app.name": name}
		if pages {
			settings["ui.enabled"] = "true"
		}
		for _, entry := range *conf {
			key, value, ok := strings.Cut(entry, "=")
			if !ok {
				return nil, fmt.Errorf("--conf takes KEY=VALUE, not %q", entry)
			}
			settings[strings.TrimPrefix(strings.TrimSpace(key), "spark.")] = value
		}
		for _, s := range shorthands {
			if flag := flags.Lookup(s.flag); flag.Changed {
				settings[s.key] = flag.Value.String()
			}
		}
		return settings, nil
	}
}
