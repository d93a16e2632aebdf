package rdd

import (
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// ErrSetting is in the error of NewContext, for errors.Is, when a setting or
// the master URL is at fault.
var ErrSetting = settings.ErrInvalid

// Option configures a Context. Of two for one setting, the later counts.
type Option option.Option

// Set gives a setting a value. A leading "spark." in the key is dropped.
func Set(key, value string) Option { return Option(option.Set(settings.Key(key), value)) }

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
