# The code that is recovery, for the list that make explore prints. A branch is a block of Go's coverage profile.
# Blocks that only pass an error on are left out. branches_test.go describes the fields.

- file: dagscheduler/completion.go
  except: [updateAccumulators]
- file: dagscheduler/recovery.go
- file: dagscheduler/rollback.go
- file: dagscheduler/progress.go
  unreachable:
    "unreadableHolder: fetch == nil && len(misses)": A simulated fetch happens at one instant, so no cached partition breaks off halfway
    "unreadableHolder: return nil": Only a fetch that has broken off, or a second miss of a cache behind 32 steps, has no holder
    "trackProgress: missesMovedFile": No fault reaches fallback storage
- file: dagscheduler/stores.go
- file: dagscheduler/moves.go
  unreachable:
    "nextMove: maxMovedOutputs": It takes 1,024 map outputs on one executor
    "onOutputsMoved: was released": Only the garbage collector releases a shuffle, and a seed cannot decide when
- file: dagscheduler/scratch.go
  except: [reportStorage]
- file: dagscheduler/submit.go
  only: [submitStage, missingParents, endAttempt]
- file: dagscheduler/tracker.go
  only: [register, move, unregister, unregisterHolder, drop]
  unreachable:
    "unregister: o == nil": Only the garbage collector releases a shuffle, and a seed cannot decide when
- file: dagscheduler/cached.go
  only: [onCacheChanges, removeCopy, dropCachedOn]
- file: backend/endpoint.go
  only: [onStatusUpdate, onResultFetched, finish]
- file: backend/executors.go
  unreachable:
    "whyRefused: d.config.Slots": The master starts no executor that is too small
    "onPodEnding": Only pods send Decommission
- file: backend/stores.go
  except: [onRemoveBlocks]
  unreachable:
    "joinStore: warnedOfNoStore": Every simulated worker has the shuffle service
- file: backend/moves.go
  except: [removeMoved]
- file: backend/internal/taskscheduler/outcomes.go
  except: [taskTooLarge]
  unreachable:
    "Admit: a == nil": A link delivers each StatusUpdate once, and none of a removed executor gets this far
    "Finish: a == nil": As for Admit
    "Admit: driver.maxResultSize": The results are too large with or without faults
- file: backend/internal/taskscheduler/executors.go
  only: [Close, RemoveExecutor, RemoveStore, resubmit]
- file: backend/internal/taskscheduler/taskset.go
- file: backend/internal/taskscheduler/scheduler.go
  only: [Cancel, MarkCompleted, abort, retireIfDone]
- file: backend/internal/taskscheduler/disks.go
- file: backend/internal/taskscheduler/exclusion.go
- file: backend/internal/taskscheduler/reruns.go
- file: backend/internal/taskscheduler/speculation.go
- file: rpcenv/internal/link/link.go
  unreachable:
    "Receive: case lateIn": Only real connections are faulted in the link. The simulator faults its network
    "Receive: case lateOut": As for lateIn
    "Receive: case reset": As for lateIn
    "onClose: errors.New(reason)": Close has a reason only after a message that is too large or cannot be decoded
    "finish: closeFrame.Reason": As for onClose
- file: rpcenv/internal/link/connection.go
  unreachable:
    "completeHandshake: wanted < l.heartbeatEvery": All simulated nodes have the same time-out
- file: rpcenv/internal/link/delivery.go
  unreachable:
    "deliver: MaxMessageSize": All simulated nodes have the same limit, and the sender checks it
    "deliver: l.config.Deliver": No fault damages a frame, which TLS would refuse
- file: rpcenv/internal/link/window.go
- file: backend/internal/standalone/master/master.go
  only: [followUp, onDisconnected, resign]
- file: backend/internal/standalone/master/recovery.go
  unreachable:
    "load: store == nil": A simulated master always has a store
- file: backend/internal/standalone/master/journal.go
  unreachable:
    "change: j.store == nil": A simulated master always has a store
- file: backend/internal/standalone/master/workers.go
  only: [onRegisterWorker, reconcileWorker, adopt, onWorkerDraining, setDraining, removeWorker]
  unreachable:
    "onRegisterWorker: w.ID != d.ID": A simulated worker keeps its id when it is started again
- file: backend/internal/standalone/master/applications.go
  only: [tell, onRegisterApplication, whyRefused, reconcileApp, onKillExecutors, removeApplication]
  unreachable:
    "whyRefused: m.isOver": The simulated driver is not launched by the cluster
    "whyRefused: msg.Term.SameCluster": The master forgets an application only after 200 others have ended
- file: backend/internal/standalone/master/executors.go
  only: [kill, onExecutorStateChanged]
- file: backend/internal/standalone/master/failures.go
  unreachable:
    "onCrash: app.crashes": A simulated executor is only ever killed, and a panic ends the whole simulation
    "onCrash: other": As for the count of crashes
- file: backend/internal/standalone/registration/registration.go
  unreachable:
    "Failure: err == nil": It takes a master that keeps its link and gives no answer for 25 s, and the simulated store never stalls
    "Failure: r.WrongSecret": The simulated network has no secret
- file: rdd/internal/output/publish.go
  unreachable:
    "Publish: f.store.Sync": No fault fails a sync
    "storeRecord: fs.ErrExist": Only a job of the first release publishes without the lock
    "commit: only the response was lost": No fault loses the response to a removal
- file: rdd/internal/output/undo.go
  unreachable:
    "undoDeadPublish: mark.Size == 0": Only the first release leaves an empty marker
    "undoDeadPublish: has been removed since": Only a person removes the staging folder of a dead job
    "readRecord: r.leavesFolder": No fault damages a stored record
- file: rdd/internal/output/fence.go
  unreachable:
    "takeLock: waiting == nil": A Save always sets Waiting
- file: rdd/internal/output/success.go
  only: [nextAttemptLines]
  unreachable:
    "nextAttemptLines: other.Supersedes": The lock of resume.dir stops an earlier attempt before it gets here
    "nextAttemptLines: other.Submission != own": One application uses the folder
    "nextAttemptLines: another version's line": One application uses the folder
- file: rdd/internal/output/acquire.go
  only: [acquire, adoptExisting, inspect, clearTemporary]
  unreachable:
    "acquire: store.ErrNoFolder": The path is a file, with or without faults
    "acquire: store.ErrLocked": One application uses the folder, and its later attempt takes the lock over
    "acquire: the other job's now": As for ErrLocked
    "acquire: return errExists": One application uses the folder
    "adoptExisting: f.path.Bucket": The outputs are on a disk
    "adoptExisting: case isNew": A rerun knows of its own finished Save, and nobody else uses the folder
    "clearTemporary: !isJob(job)": No other tool uses the folder
- file: rdd/internal/output/output.go
  only: [fail, Discard, removeStaging, removeTemporary]
  unreachable:
    "fail: errExists": "As for adoptExisting: nobody else uses the folder"
