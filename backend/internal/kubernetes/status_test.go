package kubernetes

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/vonk/vonk/executor"
)

func TestAPodsStatusIsPutInKubernetesOwnWords(t *testing.T) {
	state := func(s string) string {
		return "containerStatuses: [{name: sidecar, state: {running: {}}}, {name: executor, state: {" + s + "}}]"
	}
	exit := func(reason string, code int, log string) string {
		return state(fmt.Sprintf("terminated: {reason: %s, exitCode: %d, message: %q}", reason, code, log))
	}
	alone := func(end string) string {
		return "containerStatuses: [{name: executor, state: {terminated: {" + end + "}}}]"
	}
	asked := fmt.Sprintf(`reason: Error, exitCode: %d, startedAt: "2020-01-01T00:00:00Z"`, executor.ExitSignalled)
	const notFound = "reason: ContainerStatusUnknown, exitCode: 137"
	const disrupted = `conditions: [{type: DisruptionTarget, status: "True", reason: PreemptionByScheduler, message: to make room}], `
	for _, c := range []struct {
		status string
		gone   bool
		want   podState
	}{
		{"phase: Pending", false, podState{}},
		{state("waiting: {reason: ContainerCreating}"), false, podState{reason: "ContainerCreating"}},
		{state("waiting: {reason: ImagePullBackOff, message: no such tag}"), false, podState{phase: stuck, reason: "a pod cannot start: ImagePullBackOff: no such tag"}},
		{"initContainerStatuses: [{state: {waiting: {reason: ErrImagePull}}}], " + state("waiting: {reason: PodInitializing}"), false, podState{phase: stuck, reason: "a pod cannot start: ErrImagePull"}},
		{`conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: "0/3 nodes\n are available"}]`, false,
			podState{phase: stuck, reason: "a pod is not scheduled: Unschedulable: 0/3 nodes are available"}},
		{state("running: {}"), false, podState{phase: running}},
		{disrupted + state("running: {}"), false, podState{phase: running}}, // it may yet be called off
		{disrupted + state("running: {}"), true, podState{phase: removed, reason: "its pod was taken away: PreemptionByScheduler: to make room", deleting: true}},
		{disrupted + exit("Error", 137, ""), false, podState{phase: removed, reason: "its pod was taken away: PreemptionByScheduler: to make room"}},
		{state("running: {}"), true, podState{phase: removed, reason: deletedReason, deleting: true}},
		{"phase: Failed, reason: Evicted, message: over its limit", false, podState{phase: crashed, reason: "its pod failed: Evicted: over its limit", appsFault: true}},
		{"phase: Failed, reason: OutOfcpu, message: the node is full", false, podState{phase: failedToStart, reason: "its pod failed: OutOfcpu: the node is full"}},
		{"phase: Failed, initContainerStatuses: [{name: fetch, state: {terminated: {reason: Error, exitCode: 3}}}]", false,
			podState{phase: failedToStart, reason: "its pod failed: container fetch: Error, exit code 3"}},
		{"phase: Failed, reason: OutOfcpu, message: the node is full, " + alone(notFound), false, podState{phase: failedToStart, reason: "its pod failed: OutOfcpu: the node is full"}},
		{"phase: Failed, reason: OutOfcpu, initContainerStatuses: [{state: {terminated: {" + notFound + "}}}]", false, podState{phase: failedToStart, reason: "its pod failed: OutOfcpu"}},
		{"phase: Failed, reason: DeadlineExceeded, message: too long, " + alone(asked), false, podState{phase: removed, reason: "its pod failed: DeadlineExceeded: too long"}},
		{"phase: Running, " + alone(asked), false, podState{}}, // the reason comes with the next status
		{"phase: Running, " + alone(notFound), false, podState{}},
		{"phase: Failed, " + alone(asked), false, podState{phase: removed, reason: fmt.Sprint("Error, exit code ", executor.ExitSignalled)}},
		{exit("OOMKilled", 137, ""), false, podState{phase: crashed, reason: "OOMKilled: its pod ran out of memory; raise executor.memoryOverhead or executor.memory", appsFault: true}},
		{exit("Error", 2, "noise\nvonk pod: panic: oh\n"), false, podState{phase: crashed, reason: "Error, exit code 2: panic: oh", appsFault: true}},
		{exit("Error", executor.ExitSignalled, ""), false, podState{phase: removed, reason: fmt.Sprint("Error, exit code ", executor.ExitSignalled)}},
		{exit("StartError", 128, "no vonk"), false, podState{phase: failedToStart, reason: "StartError, exit code 128: no vonk"}},
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte(`{metadata: {labels: {vonk-executor: "0"}}, status: {`+c.status+`}}`), &pod); err != nil {
			t.Fatal(err)
		}
		if got, ours := stateOf(&pod, c.gone); got != c.want || !ours {
			t.Errorf("%s:\n got %+v\nwant %+v", c.status, got, c.want)
		}
	}
	if _, ours := stateOf(&corev1.Pod{}, false); ours {
		t.Error("a pod with no label passed for an executor's")
	}
}
