// Package standalone is the protocol of Vonk's own cluster manager: the messages between
// masters, workers and drivers, and the descriptions in them. A message is known on the wire
// by its package's name, so these types must stay in this package.
//
// A Worker offers a machine's cores and memory to a Master. A driver's ClientEndpoint
// sends the master [RegisterApplication]. The master divides the workers among the
// applications and sends [LaunchExecutor]. The worker then fetches the driver's binary
// and starts it as an executor. From then on the executor talks to the driver, and the
// master only hears when the executor ends.
//
// In cluster deploy mode, the vonk command uploads a program and sends [RequestSubmitDriver]. The master
// has some workers keep the files, and sends one of them [LaunchDriver]. That driver then registers like
// any other.
//
// A master stores each registration before it acts on it. The next master reads the
// store, sends [MasterChanged] to every worker and driver in it, and learns of the
// executors from their answers. The [Term] tells the new master from a deposed one.
//
// Each of the three actors has a package below this one: master, worker and client.
// The other packages serve them:
//
//	registration     how a worker or a client finds the leading master
//	statestore       where a master keeps its state
//	launcher         a worker's [Launcher], which starts executors and drivers as child processes
//	executorprocess  the main function of such a process
//	appfiles         how the binary and the side files get to a worker
//	submitter        the vonk command's side of cluster deploy mode
//	driverlogs       how the output of a launched driver gets to its reader
//	inprocess        a master and workers in the driver's process, for local-cluster and sim
//
// The actors reach processes and files only through a Launcher and a store, so the
// simulator replaces only those two.
package standalone
