package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
)

const (
	deletedReason = "its pod was deleted"
	// exitKilled is how a runtime reports SIGKILL, and a kubelet a container that it cannot find.
	exitKilled = 137
)

// phase is how far a pod is, in the terms that the Master acts on.
type phase int

const (
	starting phase = iota
	// stuck is starting, with something in the way.
	stuck
	running
	// The rest are ends.
	stopped
	removed
	failedToStart
	crashed
)

// podState is what the Master needs of a pod.
type podState struct {
	executor task.ExecutorID
	phase    phase
	// reason is in Kubernetes' own words, where it has any.
	reason    string
	appsFault bool
	// leaving says that it needs no deleting.
	leaving bool
}

// stateOf reports false for a pod that is not an executor's.
func stateOf(pod *corev1.Pod, gone bool) (podState, bool) {
	id, err := strconv.Atoi(pod.Labels[executorLabel])
	s := podState{executor: task.ExecutorID(id), leaving: gone || pod.DeletionTimestamp != nil}
	disruption := condition(pod, corev1.DisruptionTarget, corev1.ConditionTrue)
	own := statusOf(pod, containerName)
	end := own.State.Terminated
	switch failed := pod.Status.Phase == corev1.PodFailed; {
	case disruption != "" && (failed || s.leaving || end != nil):
		s.phase, s.reason = removed, "its pod was taken away: "+disruption
	case s.leaving:
		s.phase, s.reason = removed, deletedReason
	case failed && pod.Status.Reason == "Evicted": // with no disruption, for a limit of its own
		s.phase, s.reason, s.appsFault = crashed, "its pod failed: "+words(pod.Status.Reason, pod.Status.Message), true
	case failed && pod.Status.Reason != "" && end != nil && !end.StartedAt.IsZero():
		s.phase, s.reason = removed, "its pod failed: "+whyFailed(pod)
	case failed && (pod.Status.Reason != "" || end == nil): // a kubelet makes up an end for a pod that it turns away
		s.phase, s.reason = failedToStart, "its pod failed: "+whyFailed(pod)
	case end != nil && !failed && reasonFollows(pod, end):
	case end != nil:
		s.phase, s.reason, s.appsFault = endOf(end)
	case own.State.Running != nil:
		s.phase = running
	default:
		s.phase, s.reason = progressOf(pod)
	}
	return s, err == nil
}

// reasonFollows reports whether the kubelet may have stopped the pod. It tells of
// the containers' ends first, and gives its reason only with the pod's failure.
func reasonFollows(pod *corev1.Pod, end *corev1.ContainerStateTerminated) bool {
	signalled := end.ExitCode == executor.ExitSignalled || end.ExitCode == exitKilled && end.Reason != "OOMKilled"
	return signalled && !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Terminated == nil })
}

func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return cmp.Or(words(c.Reason, c.Message), string(kind))
		}
	}
	return ""
}

func words(reason, message string) string {
	return strings.Trim(reason+": "+strings.Join(strings.Fields(message), " "), ": ")
}

// lastLine is where RunPod says why it ends. The kubelet keeps the end of the log.
func lastLine(log string) string {
	log = strings.TrimSpace(log)
	return strings.TrimPrefix(log[strings.LastIndexByte(log, '\n')+1:], verdictPrefix)
}

func endOf(t *corev1.ContainerStateTerminated) (_ phase, reason string, appsFault bool) {
	exit := executor.Exit{Code: int(t.ExitCode)}
	reason = words(fmt.Sprintf("%s, exit code %d", t.Reason, t.ExitCode), lastLine(t.Message))
	switch {
	case t.Reason == "OOMKilled":
		return crashed, "OOMKilled: its pod ran out of memory; raise executor.memoryOverhead or executor.memory", true
	case exit.Code == executor.ExitOK:
		return stopped, "its process exited with 0", true
	case exit.Code == executor.ExitDriverUnreachable:
		return failedToStart, reason + "; set driver.host to an address that pods can reach", false
	case exit.Code == executor.ExitCannotStart, t.Reason == "StartError", t.Reason == "ContainerCannotRun":
		return failedToStart, reason, false
	case exit.AppsFault():
		return crashed, reason, true
	}
	return removed, reason, false
}

// whyFailed is for a pod whose failure is not its executor's.
func whyFailed(pod *corev1.Pod) string {
	if pod.Status.Reason != "" {
		return words(pod.Status.Reason, pod.Status.Message)
	}
	for _, status := range pod.Status.InitContainerStatuses {
		if t := status.State.Terminated; t != nil && t.ExitCode != 0 {
			return words(fmt.Sprintf("container %s: %s, exit code %d", status.Name, t.Reason, t.ExitCode), lastLine(t.Message))
		}
	}
	return cmp.Or(words("", pod.Status.Message), "Kubernetes gives no reason")
}

func progressOf(pod *corev1.Pod) (_ phase, reason string) {
	if unscheduled := condition(pod, corev1.PodScheduled, corev1.ConditionFalse); unscheduled != "" {
		return stuck, "a pod is not scheduled: " + unscheduled
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := status.State.Waiting; w != nil {
			if reason = w.Reason; reason != "ContainerCreating" && reason != "PodInitializing" {
				return stuck, "a pod cannot start: " + words(w.Reason, w.Message)
			}
		}
	}
	return starting, reason
}
