package kubernetes

import "github.com/vonk/vonk/executor/task"

// The Master also takes the messages of package pods, and those that a
// ClientEndpoint sends.

// Shutdown is from the code that runs the Master. The Master ends every application, and stops when
// their pods are deleted.
type Shutdown struct{}

// forApplication wraps each result and timer below, and says which application it is for.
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
	// listed carries all the pods. They are listed at the start, and again after each watch ends.
	listed struct {
		pods []podState
		err  error
	}
	// changed carries the next change to a pod since the list, or the error that ended the watch.
	changed struct {
		pod podState
		err error
	}
	// podCreated ends an attempt to create an executor's pod.
	podCreated struct {
		executor task.ExecutorID
		err      error
	}
	// podDeleted ends an attempt to delete the first pod in calls.toDelete.
	podDeleted struct{ err error }
	// cleared ends an attempt to delete everything.
	cleared struct{ err error }
)

// Timers.
type (
	// resume ends a pause, after a failed call or a crash.
	resume struct{}
	// podSlow is the Master's timer for a pod that has yet to start.
	podSlow struct{ executor task.ExecutorID }
	// starved is the Master's timer while an application wants executors and has none.
	starved struct{}
	// registrationOverdue is a podWorker's timer until its executor has registered with the driver.
	registrationOverdue struct{}
)

// terminate is from RunPod to its podWorker, on a signal.
type terminate struct{}
