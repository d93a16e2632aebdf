// Package deploy reads settings for the vonk command, when a cluster is to launch the driver. It is part of
// the engine: programs have no need of it.
package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/rdd/internal/settings"
	"github.com/vonk/vonk/rdd/internal/store"
)

var (
	// handedOver lists the settings, besides files, that name a file for the driver to read.
	handedOver = []string{"faults.file", "scheduler.allocation.file", "kubernetes.executor.podTemplateFile"}
	// anchored lists the settings whose path must be the same in every attempt, wherever it runs.
	anchored = []string{"resume.dir", "eventLog.file", "eventLog.dir", settings.FallbackKey}
)

// Describe checks settings, as the driver will, and returns the submission that they describe. The caller
// adds the program's arguments. Errors in the settings match rdd.ErrSetting.
func Describe(given map[string]string) (cluster.Submission, error) {
	s, err := settings.Parse(given)
	if err != nil {
		return cluster.Submission{}, err
	}
	app := cluster.ApplicationDescription{
		Name: s.AppName, Env: s.Deploy.Env, Settings: maps.Clone(given),
		ExecutorCores: cmp.Or(s.ExecutorCores, s.Endpoint.TaskCores), ExecutorMemory: s.ExecutorMemory, ExecutorResources: s.ExecutorResources,
	}
	maps.DeleteFunc(app.Settings, func(key, _ string) bool { return settings.IsForDeploying(key) })
	if app.Files, err = sideFiles(s); err != nil {
		return cluster.Submission{}, err
	}
	for _, key := range anchored {
		if path := strings.TrimSpace(given[key]); path != "" && !strings.Contains(path, "://") {
			if app.Settings[key], err = store.Absolute(path); err != nil {
				return cluster.Submission{}, err
			}
		}
	}
	submission := cluster.Submission{
		Masters: s.Master.Addresses, Pods: s.Pods, Application: app,
		Cores: s.Deploy.Cores, Memory: s.Deploy.Memory, MaxAttempts: 1, DriverPod: s.Deploy.Pod,
	}
	if s.Deploy.Supervise {
		submission.MaxAttempts = s.Deploy.MaxAttempts
	}
	submission.SettingFiles, err = settingFiles(s)
	return submission, err
}

func sideFiles(s *settings.Settings) (files []cluster.File, _ error) {
	byName := map[string]string{}
	for _, path := range s.Files {
		name := filepath.Base(path)
		if other, taken := byName[name]; taken {
			return nil, fmt.Errorf("side files %s and %s have the same name", other, path)
		} else if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("side file: %w", err)
		}
		files, byName[name] = append(files, cluster.File{Name: name, Path: path}), path
	}
	return files, nil
}

func settingFiles(s *settings.Settings) (map[string]string, error) {
	paths := map[string]string{}
	for _, key := range handedOver {
		if path := strings.TrimSpace(s.Given[key]); path != "" {
			if _, err := os.Stat(path); err != nil {
				return nil, fmt.Errorf("setting %s: %w", key, err)
			}
			paths[key] = path
		}
	}
	return paths, nil
}
