package cluster

import "github.com/vonk/vonk/backend/internal/standalone/executorprocess"

type (
	// ExecutorSpec is what a worker tells the process that it starts.
	ExecutorSpec = executorprocess.ExecutorSpec
	// ExecutorSetup is what an executor makes of its application's settings.
	ExecutorSetup = executorprocess.ExecutorSetup
)

// IsExecutor reports whether a worker or a pod started this process.
func IsExecutor() bool { return executorprocess.IsExecutor() }

// RunExecutor is the main function of an executor process. It never returns.
func RunExecutor(setUp func(ExecutorSpec) (ExecutorSetup, error)) { executorprocess.Run(setUp) }
