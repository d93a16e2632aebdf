package rdd

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend/standalone"
	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// ErrSetting is in the error of NewContext, for errors.Is, when a setting or
// the master URL is at fault.
var ErrSetting = settings.ErrInvalid

// Option configures a Context. Of two for one setting, the later counts.
type Option struct {
	key, value string
	probe      *probe.Probe
	// plan stands in for the file that faults.file would name.
	plan *fault.Plan
}

// Set gives a setting a value. A leading "spark." in the key is dropped.
func Set(key, value string) Option { return Option{key: settings.Key(key), value: value} }

// Master says where jobs run:
//
//	local, local[N], local[*]        in this process, on 1, N or all cores
//	local[N,F]                       the same, and a task may fail F times
//	local-cluster[workers,cores,MiB] in executor processes on this machine
//	vonk://host:7077[,host:7077]     on a standalone cluster
//	k8s://[URL]                      in Kubernetes pods, under vonk submit
//	sim[executors,cores]             in the deterministic simulator
func Master(url string) Option { return Set("master", url) }

// AppName names the application.
func AppName(name string) Option { return Set("app.name", name) }

// resolve lays options over what vonk submit has set.
func resolve(opts []Option) (*settings.Settings, error) {
	given := map[string]string{"app.name": filepath.Base(os.Args[0])}
	if submitted := os.Getenv(standalone.SettingsVariable); submitted != "" {
		var values map[string]string
		if err := json.Unmarshal([]byte(submitted), &values); err != nil {
			return nil, fmt.Errorf("reading %s: %w", standalone.SettingsVariable, err)
		}
		for key, value := range values {
			given[settings.Key(key)] = value
		}
	}
	for _, opt := range opts {
		if opt.probe == nil {
			given[opt.key] = opt.value
		}
	}
	return settings.Parse(given)
}
