package cluster

import "github.com/vonk/vonk/backend/internal/standalone"

type (
	// ExecutorSpec is what a worker tells the process that it starts.
	ExecutorSpec = standalone.ExecutorSpec
	// ExecutorSetup is what an executor makes of its application's settings.
	ExecutorSetup = standalone.ExecutorSetup
)

// IsExecutor reports whether a worker or a pod started this process.
func IsExecutor() bool { return standalone.IsExecutor() }

// RunExecutor is the whole life of an executor process. It never returns.
func RunExecutor(setUp func(ExecutorSpec) (ExecutorSetup, error)) { standalone.RunExecutor(setUp) }
