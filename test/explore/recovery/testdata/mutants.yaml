# Deliberate breaks of recovery, which make explore-mutants builds in with an overlay. "new" replaces "old",
# which must occur once in the file. BROKEN is true only in the run of that mutant.
#
# Two rules have no mutant, because the search does not notice their absence. Scripts in package backend guard both.
# - A stage's needsAllParents ends a loop of evictions, and drawn faults all heal.
# - The driver gives up the executors of a lost store. Under the drawn faults, those executors end soon anyway.

# The DAGScheduler
- name: an old attempt's fetch failure ends the new attempt
  file: dagscheduler/recovery.go
  old: "if m.StageAttempt != s.attempt {"
  new: "if m.StageAttempt != s.attempt && !BROKEN {"
- name: a second fetch failure ends its attempt again
  file: dagscheduler/recovery.go
  old: "if s.state != running {"
  new: "if s.state != running && !BROKEN {"
- name: a fetch failure drops only the one output
  file: dagscheduler/recovery.go
  old: "d.dropHeldBy(ctx, id)"
  new: "if !BROKEN { d.dropHeldBy(ctx, id) }"
- name: a fetch failure of an old epoch drops new output
  file: dagscheduler/recovery.go
  old: "!known || epoch > last"
  new: "!known || epoch > last || BROKEN"
- name: late output of a failed holder is registered
  file: dagscheduler/completion.go
  old: "!failed || m.Epoch > epoch"
  new: "!failed || m.Epoch > epoch || BROKEN"
- name: a lost executor keeps its output
  file: dagscheduler/recovery.go
  old: "d.dropOutputsOn(ctx, m.Executor)"
  new: "if !BROKEN { d.dropOutputsOn(ctx, m.Executor) }"
- name: a lost store keeps its output
  file: dagscheduler/stores.go
  old: "d.dropStore(ctx, m.Store)"
  new: "if !BROKEN { d.dropStore(ctx, m.Store) }"
- name: a fetch from a lost machine counts against the stage
  file: dagscheduler/progress.go
  old: "from != nil && d.lost[*from]"
  new: "from != nil && d.lost[*from] && !BROKEN"
- name: a dead machine's refusal counts against the stage
  file: dagscheduler/progress.go
  old: "!expected && !s.isFirstRefusal(m)"
  new: "!expected && (BROKEN || !s.isFirstRefusal(m))"
- name: a result is delivered again
  file: dagscheduler/completion.go
  old: "if !wanted {"
  new: "if !wanted && !BROKEN {"
- name: changed output is not rolled back
  file: dagscheduler/tracker.go
  old: "return differs && o.read"
  new: "return differs && o.read && !BROKEN"
- name: a rollback keeps the delivered results
  file: dagscheduler/rollback.go
  old: "if r.version == version {"
  new: "if r.version == version || BROKEN {"
- name: a rollback keeps the later shuffles
  file: dagscheduler/rollback.go
  old: "seen[id] = true; id != changed {"
  new: "seen[id] = true; id != changed && !BROKEN {"
- name: a rollback keeps the cache
  file: dagscheduler/rollback.go
  old: "version := d.tracker.inputVersion(r)\n"
  new: "version := d.tracker.inputVersion(r); if BROKEN { version = cached.version }\n"
- name: a rollback lets a running stage go on
  file: dagscheduler/rollback.go
  old: "if s == nil {"
  new: "if s == nil || BROKEN && s.state == running {"
- name: a task from before a rollback counts
  file: dagscheduler/completion.go
  old: "m.StageAttempt < s.firstValidAttempt"
  new: "m.StageAttempt < s.firstValidAttempt && !BROKEN"

# The DriverEndpoint and its TaskScheduler
- name: a lost executor's tasks never end
  file: backend/internal/taskscheduler/executors.go
  old: "s.Finish(a.info.Task, Outcome{Failure: failure})"
  new: "if !BROKEN { s.Finish(a.info.Task, Outcome{Failure: failure}) }"
- name: a lost machine counts against its tasks
  file: backend/executors.go
  old: "Msg(failure.Message); m.AppsFault {"
  new: "Msg(failure.Message); m.AppsFault || BROKEN {"
- name: a silent machine is never excused
  file: backend/executors.go
  old: "d.unexplained[m.Executor] && !m.AppsFault"
  new: "d.unexplained[m.Executor] && !m.AppsFault && !BROKEN"
- name: a task is not queued again when its last copy fails
  file: backend/internal/taskscheduler/taskset.go
  old: "if m.tasks[index].copies > 0 {"
  new: "if m.tasks[index].copies > 0 || BROKEN && m.tasks[index].launches > 2 {"
- name: a result that cannot be fetched counts as empty
  file: backend/endpoint.go
  old: "if m.err != nil {"
  new: "if m.err != nil && !BROKEN {"

# Links
- name: a lost frame is not sent again
  file: rpcenv/internal/link/delivery.go
  old: "l.transmit(ctx, l.out.oldest()...)"
  new: "if !BROKEN { l.transmit(ctx, l.out.oldest()...) }"
- name: a repeated frame is delivered again
  file: rpcenv/internal/link/window.go
  old: "if f.Seq > in.last+1 {"
  new: "if BROKEN && f.Seq == in.last { deliver(f) }; if f.Seq > in.last+1 {"
- name: a frame is delivered across a gap
  file: rpcenv/internal/link/window.go
  old: "if in.outOfOrder == nil {"
  new: "if BROKEN { in.last = f.Seq; deliver(f); return }; if in.outOfOrder == nil {"
- name: an acknowledgement covers one frame too many
  file: rpcenv/internal/link/window.go
  old: "o.unacked[n].Seq <= ack {"
  new: "(o.unacked[n].Seq <= ack || BROKEN && ack > 2 && o.unacked[n].Seq == ack+1) {"
- name: a dropped connection is not dialled again
  file: rpcenv/internal/link/connection.go
  old: "ctx.After(redialAfter, redial{})"
  new: "if !BROKEN { ctx.After(redialAfter, redial{}) }"
- name: a connection that drops as it opens ends the link
  file: rpcenv/internal/link/connection.go
  old: "l.redials == openRedials"
  new: "l.redials == openRedials || BROKEN"
- name: a silent peer is never given up
  file: rpcenv/internal/link/connection.go
  old: "if left <= 0 {"
  new: "if BROKEN { left = l.heartbeatEvery }; if left <= 0 {"

# The master
- name: an executor's id is used before it is stored
  file: backend/internal/standalone/master/schedule.go
  old: "m.put(app.record)"
  new: "if !BROKEN { m.put(app.record) }"
- name: a lost worker keeps its executors
  file: backend/internal/standalone/master/workers.go
  old: "m.removeExecutor(e, fmt.Sprintf(\"its worker was lost: %v\", cause), false)"
  new: "if !BROKEN { m.removeExecutor(e, fmt.Sprintf(\"its worker was lost: %v\", cause), false) }"
- name: a returning worker's ended executors stay listed
  file: backend/internal/standalone/master/workers.go
  old: "if !slices.ContainsFunc(listed,"
  new: "if !BROKEN && !slices.ContainsFunc(listed,"
- name: a worker is not stored
  file: backend/internal/standalone/master/workers.go
  old: "if !expected {"
  new: "if !expected && !BROKEN {"
- name: a new master does not wait for the workers
  file: backend/internal/standalone/master/master.go
  old: "m.recovery != nil && len(m.recovery.absent) == 0"
  new: "m.recovery != nil && (len(m.recovery.absent) == 0 || BROKEN && len(m.appByLink) > 0)"
- name: a new master waits for ever for a worker that has left
  file: backend/internal/standalone/master/master.go
  old: "case recoveryOverdue:"
  new: "case recoveryOverdue: if BROKEN { break };"
- name: a new leader does not announce itself
  file: backend/internal/standalone/master/recovery.go
  old: "ctx.Send(a.call, standalone.MasterChanged{Term: m.term})"
  new: "if !BROKEN { ctx.Send(a.call, standalone.MasterChanged{Term: m.term}) }"
- name: a deposed master takes a failed write for stored
  file: backend/internal/standalone/master/journal.go
  old: "election, changes); err != nil {"
  new: "election, changes); err != nil && !BROKEN {"
- name: a returning driver's old link stays its own
  file: backend/internal/standalone/master/applications.go
  old: "app.link, m.appByLink[ctx.Sender()] = ctx.Sender(), app"
  new: "if !BROKEN || msg.Previous == \"\" { app.link = ctx.Sender() }; m.appByLink[ctx.Sender()] = app"
- name: a worker keeps the link of its predecessor's executor
  file: backend/internal/standalone/worker/worker.go
  old: "rpcenv.Disconnect(ctx, ctx.Sender())"
  new: "if !BROKEN { rpcenv.Disconnect(ctx, ctx.Sender()) }"

# Publishing
- name: files move without the marker
  file: rdd/internal/output/publish.go
  old: "ctx, mark := context.WithoutCancel(ctx), f.path.Join(store.Unfinished)"
  new: "if BROKEN { return nil }; ctx, mark := context.WithoutCancel(ctx), f.path.Join(store.Unfinished)"
- name: an undo leaves the new parts
  file: rdd/internal/output/undo.go
  old: "parts := make([]store.Path, len(names))"
  new: "if BROKEN { names = nil }; parts := make([]store.Path, len(names))"
- name: an undo does not bring the old parts back
  file: rdd/internal/output/undo.go
  old: "range [][]move{data, success} {"
  new: "range [][]move{data, success} { if BROKEN { break }"
- name: an undo removes old parts that never moved
  file: rdd/internal/output/undo.go
  old: "return liesIn(isReplaced, name)"
  new: "return liesIn(isReplaced, name) && !BROKEN"
- name: a failed undo clears the backups away
  file: rdd/internal/output/undo.go
  old: "if err := f.undo(ctx, r); err != nil {\n\t\t_ ="
  new: "if err := f.undo(ctx, r); err != nil && !BROKEN {\n\t\t_ ="
- name: a dead job's marker is removed without an undo
  file: rdd/internal/output/undo.go
  old: "r, err := f.readRecord(ctx, mark)"
  new: "if BROKEN { return f.removeSynced(ctx, mark.Path) }; r, err := f.readRecord(ctx, mark)"
- name: a reader takes an unpublished folder for empty
  file: rdd/internal/store/marks.go
  old: "&& !has(Success) {"
  new: "&& !has(Success) && !BROKEN {"
- name: a driver that was cut off still cleans up
  file: rdd/internal/output/fence.go
  old: "if !f.mayBeTaken {"
  new: "if !f.mayBeTaken || BROKEN {"
