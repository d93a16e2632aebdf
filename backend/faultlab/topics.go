package faultlab

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// The roles of nodes, which are also how their names begin.
const (
	driverRole   = "driver"
	masterRole   = "master"
	workerRole   = "worker"
	executorRole = "executor"
)

func roleOf(node string) string {
	role, _, _ := strings.Cut(node, "/")
	return role
}

func typesOf(values ...any) (types []reflect.Type) {
	for _, value := range values {
		types = append(types, reflect.TypeOf(value))
	}
	return types
}

// driverEvents is written out because Go cannot list a package's types. A test
// checks that none is missing.
var driverEvents = typesOf(
	dagscheduler.JobStart{}, dagscheduler.StageSubmitted{}, dagscheduler.TaskEnd{}, dagscheduler.StageCompleted{},
	dagscheduler.ShuffleChanged{}, dagscheduler.OutputsLost{}, dagscheduler.JobEnd{}, dagscheduler.JobExtended{}, dagscheduler.CacheDropped{},
	dagscheduler.PlanAdapted{},
	backend.ExecutorAdded{}, backend.ExecutorRemoved{}, backend.ExecutorDecommissioned{}, backend.ExecutorExcluded{},
	backend.ShuffleServiceDecommissioned{}, backend.ShuffleServiceRemoved{}, backend.ExecutorsRequested{}, backend.TaskStart{},
)

// Events returns the type of everything that a driver publishes, by name.
func Events() map[string]reflect.Type {
	byName := map[string]reflect.Type{}
	for _, t := range slices.Concat(driverEvents, typesOf(fault.FaultInjected{}, fault.FaultHealed{}, fault.FaultMissed{})) {
		byName[t.Name()] = t
	}
	return byName
}

// inDriver lists the driver's events, and then the messages among its own actors.
var inDriver = slices.Concat(driverEvents, typesOf(
	dagscheduler.JobSubmitted{}, dagscheduler.MapStageSubmitted{}, dagscheduler.JobCancelled{}, dagscheduler.SubmitTasks{},
	dagscheduler.CancelTasks{}, dagscheduler.CompletionEvent{}, dagscheduler.Resubmitted{}, dagscheduler.TaskSetFailed{},
	dagscheduler.ExecutorLost{}, dagscheduler.ResubmitFailedStages{}, dagscheduler.PartitionDone{}, dagscheduler.JobDone{},
	backend.ReviveOffers{}, backend.RemoveExecutor{},
))

// route is the roles of a message's sender and receiver. A role is empty if it varies.
type route struct{ sender, receiver string }

func (r route) passes(role string) bool { return r.sender == role || r.receiver == role }

// routes lets the lab refuse a rule before the rule fires. A message that is not listed still works as
// a trigger in the simulator, where a target that makes no sense is then reported as a miss.
var routes = map[route][]reflect.Type{
	{executorRole, driverRole}: typesOf(executor.RegisterExecutor{}, executor.LaunchedExecutor{}, executor.StatusUpdate{}, executor.BlocksMoved{}),
	{driverRole, executorRole}: typesOf(executor.RegisteredExecutor{}, executor.RegisterExecutorFailed{}, executor.LaunchTask{},
		executor.KillTask{}, executor.ForgetTaskSet{}, executor.RemoveBlocks{}, executor.MoveBlocks{}, executor.StopExecutor{}),
	{executorRole, workerRole}: typesOf(executor.ExecutorRunning{}),
	{driverRole, masterRole}:   typesOf(standalone.RegisterApplication{}, standalone.RequestExecutors{}, standalone.KillExecutors{}, standalone.UnregisterApplication{}),
	{masterRole, driverRole}: typesOf(standalone.RegisteredApplication{}, standalone.ExecutorAdded{}, standalone.ExecutorUpdated{},
		standalone.ApplicationWaiting{}, standalone.ApplicationRemoved{}),
	{workerRole, masterRole}: typesOf(standalone.RegisterWorker{}, standalone.ExecutorStateChanged{}, standalone.WorkerDraining{},
		standalone.FilesKept{}, standalone.DriverStateChanged{}),
	{workerRole, driverRole}: typesOf(standalone.ExecutorDrained{}, standalone.ShuffleServiceDraining{}),
	{driverRole, workerRole}: typesOf(standalone.KeepShuffleFiles{}, standalone.RemoveShuffleFiles{}),
	{"", ""}:                 typesOf(executor.Decommission{}),
	{"", driverRole}:         typesOf(standalone.ExecutorDraining{}),
	{masterRole, ""}:         typesOf(standalone.MasterChanged{}, standalone.MasterInStandby{}),
	{masterRole, workerRole}: typesOf(standalone.RegisteredWorker{}, standalone.RegisterWorkerFailed{}, standalone.LaunchExecutor{}, standalone.KillExecutor{},
		standalone.KeepFiles{}, standalone.ReleaseFiles{}, standalone.LaunchDriver{}, standalone.KillDriver{}, standalone.ForgetDriver{}),
}

// catalogue never changes, and is made only for an application that has a rule.
type catalogue struct {
	vocabulary *inject.Vocabulary
	routes     map[reflect.Type]route
	// subjects has, for each type of inDriver, the index of the field that says which
	// executor it is about, or nil.
	subjects map[reflect.Type][]int
}

var topics = sync.OnceValue(func() *catalogue {
	engine := path.Dir(reflect.TypeFor[backend.Driver]().PkgPath()) + "/"
	messages := slices.DeleteFunc(rpcenv.Registered(), func(t reflect.Type) bool { return !strings.HasPrefix(t.PkgPath(), engine) })
	c := &catalogue{inject.NewVocabulary(slices.Concat(inDriver, storageTopics), messages), map[reflect.Type]route{}, map[reflect.Type][]int{}}
	for r, types := range routes {
		for _, t := range types {
			c.routes[t] = r
		}
	}
	for _, t := range inDriver {
		c.subjects[t] = nil
		if field, _ := t.FieldByName("Executor"); field.Type == reflect.TypeFor[task.ExecutorID]() {
			c.subjects[t] = field.Index
		}
	}
	return c
})

// routeOf counts the executor that an event is about as its sender.
func (c *catalogue) routeOf(t reflect.Type) route {
	if c.subjects[t] != nil {
		return route{sender: executorRole}
	}
	return c.routes[t]
}

// occurrence describes an event or a message within the driver's node. On local[N] the executor shares
// that node, so the message may also be one between the driver and the executor.
func (c *catalogue) occurrence(value any, local bool) (o inject.Occurrence, known bool) {
	t := reflect.TypeOf(value)
	o.Value = value
	if subject, inside := c.subjects[t]; inside {
		if subject != nil {
			o.Sender = task.ExecutorID(reflect.ValueOf(value).FieldByIndex(subject).Int()).Node()
		}
		return o, true
	}
	r, known := c.routes[t]
	if o.Sender, o.Receiver = driverRole, task.ExecutorID(0).Node(); r.sender == executorRole {
		o.Sender, o.Receiver = o.Receiver, o.Sender
	}
	return o, known && local
}
