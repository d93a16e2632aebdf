package pods

import "time"

// Settings says where an application's pods go, and what they are like.
type Settings struct {
	// Server is what follows k8s://. If Server, Context or Namespace is empty, it comes from the
	// kubeconfig or from the driver's own pod.
	Server, Context, Namespace string
	// DriverPod names the driver's pod, if there is one. That pod owns everything that is created.
	DriverPod string

	// Instances is the number of executors, unless the application sets a limit.
	Instances int
	// Timeout is how long the application may wait with no executor.
	Timeout time.Duration
	// NetworkTimeout is how long a pod lets its executor, or the driver, be silent.
	NetworkTimeout time.Duration

	// Template is the absolute path of a pod's manifest, if there is one.
	Template              string
	Image, ServiceAccount string
	// CPURequest and CPULimit are in thousandths of a core. A limit of zero is none.
	CPURequest, CPULimit int64
	// MemoryOverhead and ScratchSize are in bytes. A size of zero is no limit.
	MemoryOverhead, ScratchSize int64
}

// DriverSettings says what the pod of a driver in cluster deploy mode is like.
type DriverSettings struct {
	// Template is the path of a pod's manifest, if there is one.
	Template, ServiceAccount string
	// CPURequest is in thousandths of a core, and MemoryOverhead in bytes.
	CPURequest, MemoryOverhead int64
	// TTL is how long the Job stays after its end.
	TTL time.Duration
}
