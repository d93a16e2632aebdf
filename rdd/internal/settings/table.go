package settings

import (
	"math"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/rdd/internal/store"
)

// Entry describes one setting.
type Entry struct {
	// Key may have NAME in it, which stands for any text.
	Key string
	// Default is parsed like a given value. If it is empty, Description says what
	// happens instead.
	Default     string
	Description string
	kind
}

// FallbackKey is the setting that names the fallback storage.
const FallbackKey = "storage.decommission.fallbackStorage.path"

const mib = 1 << 20

// Table lists every setting.
var Table = slices.Concat(general, adaptiveEntries, monitoringEntries, allocationEntries, kubernetesEntries, DeployEntries)

var general = []Entry{
	{"master", "local[*]", "Where jobs run.",
		parsed("URL", parseMaster, func(s *Settings) *Master { return &s.Master })},
	{"app.name", "", "The application's name. By default, the program's.",
		text(func(s *Settings) *string { return &s.AppName })},
	{"default.parallelism", "", "The usual number of partitions. By default the cores in the master URL, or else `cores.max`, or else 16.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Parallelism })},
	{"local.dir", "", "Where shuffle and spill files go. By default a worker's folder, or else the system's temporary one.",
		text(func(s *Settings) *string { return &s.LocalDir })},
	{"scheduler.mode", "FIFO", "The order among jobs: FIFO, the oldest first, or FAIR, by pool.",
		parsed("word", parseMode, func(s *Settings) *bool { return &s.Endpoint.Fair })},
	{"scheduler.allocation.file", "", "A file that defines FAIR pools, in the XML of Spark's `fairscheduler.xml`.",
		text(func(s *Settings) *string { return &s.PoolFile })},
	{"scheduler.pool.NAME", "", "Defines the pool NAME, as in `weight=2,minShare=4,schedulingMode=FAIR`. It beats the file.",
		kind{"text", (*Settings).definePool}},
	{"scheduler.minRegisteredResourcesRatio", "0", "The share of `cores.max`, or of the cores in the master URL, that the first tasks wait for.",
		ratio(0, 1, func(s *Settings) *float64 { return &s.minRegistered })},
	{"scheduler.maxRegisteredResourcesWaitingTime", "30s", "The longest that the first tasks wait for those cores.",
		duration(0, func(s *Settings) *time.Duration { return &s.Endpoint.MaxWarmUp })},
	{"task.cpus", "1", "The cores that each task takes.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Endpoint.TaskCores })},
	{"task.resource.NAME.amount", "", "How many addresses of the resource NAME, such as `gpu`, each task takes.",
		amounts(func(s *Settings) map[string]int { return s.Endpoint.TaskResources })},
	{"executor.resource.NAME.amount", "", "How many addresses of the resource NAME each executor takes from its worker. By default, what one task takes.",
		amounts(func(s *Settings) map[string]int { return s.ExecutorResources })},
	{"task.maxFailures", "", "How many failures of one task fail its job. By default 4, and 1 on `local[N]`.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Endpoint.MaxFailures })},
	{"task.maxAttemptsWithoutProgress", "50", "How often lost executors may make one partition run while its job gets no further.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Stages.MaxAttemptsWithoutProgress })},
	{"task.reaper.killTimeout", "30s", "How long a killed task may keep its slot. Then its executor is replaced. 0 means for ever.",
		duration(0, func(s *Settings) *time.Duration { return &s.KillTimeout })},
	{"stage.maxConsecutiveAttempts", "4", "How many attempts of a stage in a row may fail to fetch their input from executors that are alive.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Stages.MaxConsecutiveAttempts })},
	{"stage.maxAttempts", "", "How many attempts a stage may have in all. By default, any number.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Stages.MaxAttempts })},
	{"locality.wait", "3s", "How long tasks wait for a slot near their input, at each level, before they take the next.",
		duration(0, func(s *Settings) *time.Duration { return &s.localityWait })},
	{"locality.wait.process", "", "The wait for the executor that has cached the input. By default `locality.wait`.",
		duration(0, func(s *Settings) *time.Duration { return &s.Endpoint.LocalityWait.Process })},
	{"locality.wait.node", "", "The wait for its host. By default `locality.wait`.",
		duration(0, func(s *Settings) *time.Duration { return &s.Endpoint.LocalityWait.Node })},
	{"locality.wait.rack", "", "The wait for its rack. By default `locality.wait`.",
		duration(0, func(s *Settings) *time.Duration { return &s.Endpoint.LocalityWait.Rack })},
	{"shuffle.reduceLocality.enabled", "true", "Whether reducers prefer the hosts that hold a fifth of their input.",
		boolean(func(s *Settings) *bool { return &s.Stages.ReducerLocality })},
	{"shuffle.service.enabled", "false", "Whether workers serve map output, so that it outlives its executor. It has no effect on `local[N]` or Kubernetes.",
		boolean(func(s *Settings) *bool { return &s.shuffleService })},
	{FallbackKey, "", "A folder that every machine sees, or a bucket's URL, to which [draining](cluster.md#fallback-storage) executors move their map output.",
		parsed("text", store.Parse, func(s *Settings) *store.Path { return &s.FallbackPath })},
	{"resume.dir", "", "A folder, or a bucket's URL, in which a run keeps what a [rerun](resume.md) can reuse.",
		parsed("text", store.Parse, func(s *Settings) *store.Path { return &s.ResumeDir })},
	{"resume.anyBinary", "false", "Whether a rerun may reuse what another binary has stored, as after the fix of a bug.",
		boolean(func(s *Settings) *bool { return &s.ResumeAnyBinary })},
	{"resume.anyCommandLine", "false", "Whether a rerun with another command line may reuse the steps whose definitions get the same arguments. It is safe if no function reads a flag itself, and is set by `vonk run`.",
		boolean(func(s *Settings) *bool { return &s.ResumeAnyCommandLine })},
	{"resume.anySource", "false", "Whether a rerun may reuse what was made from `sqldb.Read` or `FromSource`, whose changes it cannot see.",
		boolean(func(s *Settings) *bool { return &s.ResumeAnySource })},
	{"speculation", "false", "Whether slow tasks get a second copy on another worker.",
		boolean(func(s *Settings) *bool { return &s.speculate })},
	{"speculation.interval", "100ms", "How often slow tasks are looked for.",
		duration(time.Millisecond, func(s *Settings) *time.Duration { return &s.speculation.Interval })},
	{"speculation.quantile", "0.9", "The share of a stage's tasks that must have succeeded first.",
		ratio(0, 1, func(s *Settings) *float64 { return &s.speculation.Quantile })},
	{"speculation.multiplier", "3", "How many times the median of the finished tasks a task must have run to get a second copy.",
		ratio(0, 1e6, func(s *Settings) *float64 { return &s.speculation.Multiplier })},
	{"speculation.minTaskRuntime", "100ms", "The least time that a task must have run to get a second copy.",
		duration(0, func(s *Settings) *time.Duration { return &s.speculation.MinRuntime })},
	{"speculation.task.duration.threshold", "", "In a stage that would fit on one executor, a run time that is slow whatever the other tasks do.",
		duration(time.Millisecond, func(s *Settings) *time.Duration { return &s.speculation.Threshold })},
	{"excludeOnFailure.enabled", "false", "Whether tasks keep away from the executors and workers where they have failed.",
		boolean(func(s *Settings) *bool { return &s.exclude })},
	{"excludeOnFailure.timeout", "1h", "How long such a bar lasts beyond its stage.",
		duration(time.Millisecond, func(s *Settings) *time.Duration { return &s.exclusion.Timeout })},
	{"scheduler.excludeOnFailure.unschedulableTaskSetTimeout", "120s", "How long a task that is barred everywhere waits for a new executor.",
		duration(0, func(s *Settings) *time.Duration { return &s.exclusion.UnschedulableTimeout })},
	{"executor.memory", "", "The memory of each executor, or of a `local` run. By default that in a `local-cluster` URL, or else 1GiB.",
		size(mib, 1<<10, func(s *Settings) *int64 { return &s.ExecutorMemory })},
	{"executor.cores", "", "The cores of each executor. By default each worker runs one, with all the cores it gives.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.ExecutorCores })},
	{"cores.max", "", "The most cores that the application takes from a cluster. By default, all.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.MaxCores })},
	{"executor.command", "", "The words that start an executor, where `{program}` is the driver's binary and arguments. Double quotes keep spaces.",
		list(' ', func(s *Settings) *[]string { return &s.ExecutorCommand })},
	{"executorEnv.NAME", "", "Sets the variable NAME in each executor's environment.",
		kind{"text", func(s *Settings, name, value string) error {
			s.ExecutorEnv = append(s.ExecutorEnv, name+"="+value)
			return nil
		}}},
	{"files", "", "Side files to ship to executors, with commas between them.",
		list(',', func(s *Settings) *[]string { return &s.Files })},
	{"driver.host", "", "The host, or host:port, at which workers and executors reach the driver. By default `driver.bindAddress`.",
		text(func(s *Settings) *string { return &s.DriverHost })},
	{"driver.bindAddress", "", "The address that the driver listens on. By default that of `driver.host`, or else loopback.",
		text(func(s *Settings) *string { return &s.DriverBind })},
	{"driver.port", "0", "The driver's port. 0 takes a free one.",
		count(0, 65535, func(s *Settings) *int { return &s.DriverPort })},
	{"blockManager.port", "0", "The first of 16 ports that executors try. 0 takes a free one.",
		count(0, 65535, func(s *Settings) *int { return &s.ExecutorPort })},
	{"network.timeout", "15s", "How long a peer may be silent before it counts as lost.",
		duration(500*time.Millisecond, func(s *Settings) *time.Duration { return &s.NetworkTimeout })},
	{"driver.maxResultSize", "1GiB", "The most that the tasks of one stage may return. 0 means no limit.",
		size(1, 0, func(s *Settings) *int64 { return &s.MaxResult })},
	{"driver.maxDirectBytes", "256KiB", "How much the driver itself sends of one broadcast, one set of arguments or one stage's plan, counting every copy. Executors relay the rest to each other.",
		size(1, 1, func(s *Settings) *int64 { return &s.Endpoint.MaxDirect })},
	{"task.maxDirectResultSize", "1MiB", "The largest result that travels in a message. The driver fetches larger ones.",
		size(1, 0, func(s *Settings) *int64 { return &s.MaxDirectResult })},
	{"rpc.message.maxSize", "128MiB", "The largest message, and so the largest task. Data and arguments do not count.",
		size(mib, 64<<10, func(s *Settings) *int64 { return &s.MaxMessage })},
	{"files.maxPartitionBytes", "128MiB", "The most input that one partition of a file source gets.",
		size(1, 1, func(s *Settings) *int64 { return &s.MaxPartition })},
	{"files.maxLineBytes", "64MiB", "The longest line that is read. A longer one fails the job.",
		size(1, 1, func(s *Settings) *int64 { return &s.MaxLine })},
	{"profile.dir", "", "A folder in which the driver and each executor write a CPU profile, on their own machines.",
		text(func(s *Settings) *string { return &s.ProfileDir })},
	{"log.level", "warn", "What is logged to standard error: trace, debug, info, warn, error or disabled.",
		parsed("word", parseLevel, func(s *Settings) *zerolog.Level { return &s.LogLevel })},
	{"debug.checkReadOnly", "", "Whether tasks check that no step changes a cached record or a broadcast, which is slow. By default only on `sim`.",
		boolean(func(s *Settings) *bool { return &s.CheckReadOnly })},
	{"faults.file", "", "A YAML file with a [fault plan](fault-plans.md) to inject.",
		text(func(s *Settings) *string { return &s.FaultsFile })},
	{"faults.report", "", "Files to write the [recovery report](report.md) to, with commas between them. Each ends in `.txt`, `.json` or `.html`.",
		list(',', func(s *Settings) *[]string { return &s.Reports })},
	{"sim.bandwidth", "", "What each simulated node can send in a second, and receive, such as `1Gbit` or `100Mbit`. By default there is no limit.",
		parsed("rate", parseBandwidth, func(s *Settings) *int64 { return &s.Bandwidth })},
	{"sim.seed", "1", "The seed of a simulation, and on any master of a fault plan's draws.",
		parsed("number", parseSeed, func(s *Settings) *uint64 { return &s.Seed })},
	{"sim.standbyMasters", "0", "How many simulated masters wait to take over from the leader, as with `--etcd`.",
		count(0, 8, func(s *Settings) *int { return &s.Standbys })},
	{"sim.trace", "", "A file to write a simulation's messages to.",
		text(func(s *Settings) *string { return &s.Trace })},
}
