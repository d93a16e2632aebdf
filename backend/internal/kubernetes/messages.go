package kubernetes

import "github.com/vonk/vonk/executor/task"

// The Master also takes the messages of package pods, and those that a
// ClientEndpoint sends.

// Shutdown is from whoever runs the Master. It ends every application, and stops
// when their pods are deleted.
type Shutdown struct{}

// forApplication wraps each outcome and timer below.
type forApplication struct {
	app *application
	msg any
}

// From the Master's calls to Kubernetes.
type (
	// connected answers a Prepare.
	connected struct {
		cluster cluster
		err     error
	}
	// secretCreated comes before any pod is asked for.
	secretCreated struct{ err error }
	// listed brings all the pods, first and after each watch that has ended.
	listed struct {
		pods []podState
		err  error
	}
	// changed brings the next change since then, or the end of the watch.
	changed struct {
		pod podState
		err error
	}
	// podCreated ends an attempt to create an executor's pod.
	podCreated struct {
		executor task.ExecutorID
		err      error
	}
	// podDeleted ends an attempt to delete the first of the doomed.
	podDeleted struct{ err error }
	// cleared ends an attempt to delete everything.
	cleared struct{ err error }
)

// Timers.
type (
	// resume ends a pause, after a failed call or a crash.
	resume struct{}
	// podSlow is the Master's, for a pod that has yet to start.
	podSlow struct{ executor task.ExecutorID }
	// starved is the Master's, while an application wants executors and has none.
	starved struct{}
	// registrationOverdue is a keeper's, until its executor has reached the driver.
	registrationOverdue struct{}
)

// terminate is from RunPod to its keeper, on a signal.
type terminate struct{}
