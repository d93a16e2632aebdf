// Package kubernetes runs executors as pods. Only package daemon links it.
//
// The command starts a [Master] beside the driver. Towards the ClientEndpoint it
// speaks as a standalone master does, but it creates a pod instead of sending
// LaunchExecutor. In the pod, [RunPod] does a worker's part for one executor: it fetches
// the driver's binary and runs it. The master learns how that went from the pod's
// status, so pods need to reach only the driver and each other.
//
// The master is a plain actor. Kubernetes is behind the cluster interface, whose
// blocking calls the master runs with Context.Go.
package kubernetes
