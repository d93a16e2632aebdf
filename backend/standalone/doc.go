// Package standalone is Vonk's own cluster manager. It is part of the engine:
// programs use package rdd, and operators the vonk command.
//
// A [Worker] offers a machine's cores and memory to a [Master]. A driver's
// [ClientEndpoint] sends the master RegisterApplication. The master divides the
// workers among the applications and sends LaunchExecutor, upon which a worker
// fetches the driver's binary and starts it as an executor. From then on the
// executor talks to the driver, and the master only hears when it ends.
//
// The three are plain actors. Processes and files are behind a worker's
// [Launcher], which is all that the simulator has to replace.
package standalone
