// Package master is the actor that divides a standalone cluster's workers among its applications.
//
// Start at [Master.Receive]. After each message, the master schedules (schedule.go), and then
// stores what has changed before it sends any message (journal.go). A new master takes over
// from the stored records (recovery.go). Cluster deploy mode starts at submissions.go.
package master

import (
	"github.com/google/btree"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
	"github.com/vonk/vonk/rpcenv"
)

// Config describes a Master.
type Config struct {
	// Pack fills one worker before using the next. The default is to spread an application over as
	// many workers as possible.
	Pack bool
	// DefaultCores caps the cores of the applications that set no cap. Zero means no cap.
	DefaultCores int
	// Store keeps the state for the next master. If it is nil, each master starts empty.
	Store statestore.Store
	// Files keeps the files of submitted applications. If it is nil, the master accepts none.
	Files standalone.FileKeeper
	// Standby has the master wait for ElectedLeader, which brings the Store.
	Standby bool
	// AllowFaults tells drivers that they may run fault plans here.
	AllowFaults bool
	// UI is the URL of the master's pages, which the workers' pages link to.
	UI string
}

// Master is the actor that divides workers among applications.
type Master struct {
	config Config
	// Every message to a worker or an application goes through the journal.
	journal
	// leading is false until the stored state has been read.
	leading bool
	term    standalone.Term
	// recovery is nil unless a worker or driver in the stored state has yet to register again.
	recovery *recovery

	workerByLink    map[actors.Ref]*workerInfo
	workerByAddress map[string]*workerInfo
	// ranked holds the workers that are not draining, most free cores first.
	ranked *btree.BTreeG[*workerInfo]
	// freed lists the workers that have gained room since the last schedule.
	freed  []*workerInfo
	losses losses

	// apps holds the live applications, in order of registration.
	apps      []*appInfo
	appByLink map[actors.Ref]*appInfo
	// finished holds the applications that ended most recently, oldest first.
	finished       []appRecord
	registeredApps int
	// outcomes counts the applications that have ended under this master.
	outcomes map[string]int
	review   *actors.Timer
	// ended holds the executors that ended most recently, oldest first.
	ended []standalone.ExecutorState

	// submissions and endedSubmissions are like apps and finished.
	submissions      []*submission
	endedSubmissions []submissionRecord
}

// New returns the actor, to be spawned as MasterName.
func New(config Config) *Master {
	const degree = 16
	return &Master{
		config:       config,
		workerByLink: map[actors.Ref]*workerInfo{}, workerByAddress: map[string]*workerInfo{},
		ranked:    btree.NewG(degree, func(a, b *workerInfo) bool { return byRank(a, b) < 0 }),
		appByLink: map[actors.Ref]*appInfo{}, outcomes: map[string]int{},
	}
}

// Receive implements actors.Actor.
func (m *Master) Receive(ctx actors.Context, msg any) {
	if !m.leading {
		m.standBy(ctx, msg)
		return
	}
	switch msg := msg.(type) {
	case standalone.RegisterWorker:
		m.onRegisterWorker(ctx, msg)
	case standalone.WorkerDraining:
		m.onWorkerDraining(ctx)
	case standalone.ExecutorStateChanged:
		m.onExecutorStateChanged(ctx, msg)
	case standalone.RegisterApplication:
		m.onRegisterApplication(ctx, msg)
	case standalone.RequestExecutors:
		m.onRequestExecutors(ctx, msg)
	case standalone.KillExecutors:
		m.onKillExecutors(ctx, msg)
	case standalone.UnregisterApplication:
		m.onUnregisterApplication(ctx, msg)
	case standalone.RequestSubmitDriver:
		m.onRequestSubmitDriver(ctx, msg)
	case standalone.DriverStateChanged:
		m.onDriverStateChanged(ctx, msg)
	case standalone.FilesKept:
		m.onFilesKept(ctx, msg)
	case ownCopyMade:
		m.onOwnCopyMade(ctx, msg)
	case copyAgain:
		msg.submission.forgetFailedCopies()
	case releaseFiles:
		m.releaseOwnCopy(ctx, msg.token)
	case standalone.RequestDriverStates:
		ctx.Reply(m.liveDriverStates())
	case rpcenv.Disconnected:
		m.onDisconnected(ctx, msg)
	case reviewApplications:
		m.onReview(ctx)
	case announceAgain:
		m.announce(ctx)
	case recoveryOverdue:
		m.completeRecovery(ctx)
	case standalone.RequestMasterState:
		ctx.Reply(m.State())
	case standalone.RequestExecutorStates:
		ctx.Reply(m.executorStates(msg.App))
	case standalone.KillApplication:
		m.onKillApplication(ctx, msg)
	case written:
		m.onWritten(ctx)
	case RevokedLeadership:
		resign(ctx, msg.Err)
		return
	case actors.Stopped:
		return
	}
	m.followUp(ctx)
}

// standBy is Receive until the master leads.
func (m *Master) standBy(ctx actors.Context, msg any) {
	switch msg := msg.(type) {
	case actors.Started:
		m.start(ctx)
	case ElectedLeader:
		m.load(ctx, msg.Store)
	case loaded:
		m.takeOver(ctx, msg)
	case RevokedLeadership:
		resign(ctx, msg.Err)
	case standalone.RegisterWorker, standalone.RegisterApplication, standalone.RequestMasterState, standalone.KillApplication,
		standalone.RequestSubmitDriver, standalone.RequestDriverStates:
		ctx.Reply(standalone.MasterInStandby{})
	}
}

// followUp runs after each message: it ends a recovery that is complete, schedules, and stores what
// has changed.
func (m *Master) followUp(ctx actors.Context) {
	if m.recovery != nil && len(m.recovery.absent) == 0 {
		m.completeRecovery(ctx)
	}
	if m.recovery == nil {
		m.scheduleDrivers(ctx)
		m.schedule(ctx)
	}
	m.flush(ctx)
}

func (m *Master) onDisconnected(ctx actors.Context, msg rpcenv.Disconnected) {
	if app := m.appByLink[msg.Peer]; app != nil {
		m.removeApplication(ctx, app, standalone.Lost, "lost its driver: "+msg.Err.Error())
	} else if w := m.workerByLink[msg.Peer]; w != nil {
		m.removeWorker(ctx, w, msg.Err)
	} else if m.recovery != nil {
		m.recovery.onCallEnded(msg)
	}
}

func resign(ctx actors.Context, cause error) {
	ctx.Publish(standalone.MasterFailed{Err: cause})
	ctx.Stop()
}
