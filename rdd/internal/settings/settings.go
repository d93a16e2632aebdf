// Package settings holds the one table of Vonk's settings, and parses them.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/rdd/internal/store"
)

// ErrInvalid is wrapped by every error of Parse.
var ErrInvalid = errors.New("invalid setting")

type invalid struct{ error }

func (invalid) Is(target error) bool { return target == ErrInvalid }

// Invalid marks an error that was found after Parse as an ErrInvalid.
func Invalid(err error) error { return invalid{err} }

// Settings is a checked configuration, with every default filled in.
type Settings struct {
	// Given holds what was set, by key, for an executor to parse again.
	Given map[string]string

	Master      Master
	AppName     string
	Parallelism int
	LocalDir    string
	// FallbackPath is zero if there is no fallback storage. Once the driver has started, it is the
	// application's own folder there.
	FallbackPath store.Path
	// ResumeDir is zero if nothing is kept for a rerun.
	ResumeDir            store.Path
	ResumeAnyBinary      bool
	ResumeAnyCommandLine bool
	ResumeAnySource      bool

	scheduling
	allocation
	Adaptive      Adaptive
	CheckReadOnly bool

	ExecutorMemory          int64
	ExecutorCores, MaxCores int
	ExecutorCommand         []string
	ExecutorEnv             []string
	Files                   []string
	Pods                    cluster.PodSettings
	Deploy                  Deploy

	DriverHost, DriverBind   string
	DriverPort, ExecutorPort int
	NetworkTimeout           time.Duration

	MaxResult, MaxDirectResult, MaxMessage int64
	MaxPartition, MaxLine                  int64

	monitoring
	ProfileDir string
	LogLevel   zerolog.Level

	Seed  uint64
	Trace string
	// Bandwidth is in bytes a second, or zero for no limit.
	Bandwidth int64
	Standbys  int

	FaultsFile string
	Reports    []string
}

// Key normalizes a key: it drops outer spaces and the prefix "spark.".
func Key(key string) string { return strings.TrimPrefix(strings.TrimSpace(key), "spark.") }

// Parse checks settings whose keys have been through Key.
func Parse(given map[string]string) (*Settings, error) {
	s := &Settings{Given: maps.Clone(given), scheduling: newScheduling()}
	for _, entry := range Table {
		if entry.Default != "" {
			if err := entry.set(s, "", entry.Default); err != nil {
				return nil, err
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if err := s.set(key, given[key]); err != nil {
			return nil, invalid{err}
		}
	}
	if err := s.derive(); err != nil {
		return nil, invalid{err}
	}
	return s, nil
}

func (s *Settings) set(key, value string) error {
	for _, entry := range Table {
		name, ok := entry.match(key)
		if !ok {
			continue
		}
		if name == "" || entry.Type != "text" { // a variable in executorEnv keeps its spaces
			value = strings.TrimSpace(value)
		}
		err := entry.set(s, name, value)
		if err != nil && key != "master" {
			return fmt.Errorf("setting %s: %w", key, err)
		}
		return err
	}
	return fmt.Errorf("unknown setting %q: the nearest is %s", key, nearest(key))
}

// match reports whether a key is this entry's, and returns what the key has in place of NAME.
func (e Entry) match(key string) (name string, ok bool) {
	prefix, suffix, named := strings.Cut(e.Key, "NAME")
	if !named {
		return "", key == e.Key
	}
	rest, starts := strings.CutPrefix(key, prefix)
	name, ends := strings.CutSuffix(rest, suffix)
	return name, starts && ends && name != ""
}

func nearest(key string) string {
	distance := func(e Entry) int {
		return levenshtein.ComputeDistance(strings.ToLower(key[:min(len(key), 100)]), strings.ToLower(e.Key))
	}
	return slices.MinFunc(Table, func(a, b Entry) int { return cmp.Compare(distance(a), distance(b)) }).Key
}

// clusterParallelism is the default parallelism when the number of cores is not known. It is a constant,
// because partition counts must not depend on how many executors have registered.
const clusterParallelism = 16

// derive fills in the defaults that depend on the master.
func (s *Settings) derive() error {
	m := &s.Master
	if m.Kind == Local && m.Cores == 0 {
		m.Cores = runtime.GOMAXPROCS(0)
	}
	s.ExecutorMemory = cmp.Or(s.ExecutorMemory, m.Memory, 1<<30)
	if err := s.deriveKubernetes(); err != nil {
		return err
	}
	s.deriveAdaptive()
	s.Parallelism = cmp.Or(s.Parallelism, m.Workers*m.Cores, s.MaxCores, clusterParallelism)
	s.CheckReadOnly = s.CheckReadOnly || m.Kind == Sim && s.Given["debug.checkReadOnly"] == ""
	s.MaxDirectResult = min(s.MaxDirectResult, s.MaxMessage/2)

	switch {
	case s.MaxCores > 0 && s.ExecutorCores > s.MaxCores:
		return fmt.Errorf("executor.cores (%d) is more than cores.max (%d), so no executor could start", s.ExecutorCores, s.MaxCores)
	case (m.Kind == LocalCluster || m.Kind == Sim) && s.ExecutorCores > m.Cores:
		return fmt.Errorf("executor.cores (%d) is more than the workers of %s have", s.ExecutorCores, m.URL)
	case m.Kind == LocalCluster && s.ExecutorMemory > m.Memory:
		return fmt.Errorf("executor.memory (%s) is more than the workers of %s have", s.Given["executor.memory"], m.URL)
	case s.EventLog != "" && s.EventLogDir != "":
		return errors.New("give eventLog.file or eventLog.dir, not both")
	case s.Bandwidth != 0 && m.Kind != Sim:
		return errors.New("sim.bandwidth needs a master of the form sim[executors,cores]")
	case s.Standbys != 0 && m.Kind != Sim:
		return errors.New("sim.standbyMasters needs a master of the form sim[executors,cores]")
	case s.Trace != "" && m.Kind != Sim:
		return errors.New("sim.trace needs a master of the form sim[executors,cores]")
	}
	if err := s.deriveDeploy(); err != nil {
		return err
	}
	if err := s.deriveScheduling(); err != nil {
		return err
	}
	return s.deriveAllocation()
}
