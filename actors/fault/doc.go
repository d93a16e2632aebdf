// Package fault describes what should go wrong in a run, and when.
//
// A [Plan] is a list of rules. Each has a trigger, a fault and a target:
//
//	# Kill an executor as soon as the first stage is done.
//	- on: StageCompleted
//	  nth: 1
//	  do: kill
//	  target: executor/0
//	# Two seconds in, cut a machine off for half a minute.
//	- at: 2s
//	  do: partition
//	  target: worker/1
//	  for: 30s
//	# Lose one status update in ten. The link sends it again.
//	- on: StatusUpdate
//	  do: drop
//	  probability: 0.1
//
// [Load] reads such a file, and a plan prints itself in the same form. In Go,
// the first rule is:
//
//	fault.Rule{On: "StageCompleted", Nth: 1, Do: fault.Kill, Target: "executor/0"}
//
// On names an event or a message by its Go type, and Where narrows it by that
// type's fields, as in where: {stage: 1, partition: 3}. The targets sender and
// receiver are the two ends of the triggering message.
//
// A plan does nothing by itself. Give it to a command, a Context or a simulated
// network, which runs it:
//
//	vonk run wordcount books/ --master 'sim[4,2]' --faults plan.yaml
//	sc, err := rdd.NewContext(rdd.Master("sim[4,2]"), rdd.Faults(plan))
//	faults, err := network.Inject(plan) // your own endpoints: see package simnet
//
// Each of these knows which events, fields and targets exist. Before anything runs,
// it refuses a rule that it cannot carry out. During the run it reports
// [FaultInjected], [FaultHealed] and [FaultMissed]. In the simulator, one plan and
// one seed always give the same run.
//
// The reference is docs/fault-plans.md.
package fault
