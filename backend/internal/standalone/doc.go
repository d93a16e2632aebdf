// Package standalone is Vonk's own cluster manager.
//
// A [Worker] offers a machine's cores and memory to a [Master]. A driver's
// [ClientEndpoint] sends the master RegisterApplication. The master divides the
// workers among the applications and sends LaunchExecutor, upon which a worker
// fetches the driver's binary and starts it as an executor. From then on the
// executor talks to the driver, and the master only hears when it ends.
//
// A master writes who has registered to a [Store] before it acts on that. The
// next one reads it, calls on them all with MasterChanged, and learns of the
// executors from their answers. Its [Term] tells it from a deposed master.
//
// The three are plain actors. Processes and files are behind a worker's
// [Launcher] and a master's Store, which is all that the simulator has to replace.
package standalone
