// Package kubernetes runs executors as pods, and in cluster deploy mode the driver too. Only package daemon links it.
//
// The command starts a [Master] beside the driver. Towards the ClientEndpoint it
// speaks as a standalone master does, but it creates a pod instead of sending
// LaunchExecutor. In the pod, [RunPod] does a worker's part for one executor: it fetches
// the driver's binary and runs it. The master learns how that went from the pod's
// status, so pods need to reach only the driver and each other.
//
// The master is a plain actor. Kubernetes is behind the cluster interface, whose
// blocking calls the master runs with Context.Go.
//
// In cluster deploy mode, [Jobs] makes a Job whose pod runs the driver and its Master. Kubernetes
// supervises that pod, so no actor takes part. The program reaches the pod in Secrets.
package kubernetes
