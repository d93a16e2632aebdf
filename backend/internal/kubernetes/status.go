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
	// exitKilled is the exit code that a container runtime reports for SIGKILL. A kubelet also reports
	// it for a container that it cannot find.
	exitKilled = 137
)

// phase is a pod's state, in the terms that the Master acts on.
type phase int

const (
	starting phase = iota
	// stuck is a pod that is starting, but has reported a problem.
	stuck
	running
	// In the remaining phases the executor has ended.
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
	// deleting says that the pod is deleted or being deleted, so the Master need not delete it.
	deleting bool
	// terminating says that the pod is being deleted, and its executor still runs.
	terminating bool
}

// stateOf reports false for a pod that is not an executor's.
func stateOf(pod *corev1.Pod, gone bool) (podState, bool) {
	id, err := strconv.Atoi(pod.Labels[executorLabel])
	s := podState{executor: task.ExecutorID(id), deleting: gone || pod.DeletionTimestamp != nil}
	disruption := condition(pod, corev1.DisruptionTarget, corev1.ConditionTrue)
	own := statusOf(pod, containerName)
	end := own.State.Terminated
	s.terminating = s.deleting && !gone && own.State.Running != nil && pod.Status.Phase != corev1.PodFailed
	switch failed := pod.Status.Phase == corev1.PodFailed; {
	case disruption != "" && (failed || s.deleting || end != nil):
		s.phase, s.reason = removed, "its pod was taken away: "+disruption
	case s.deleting:
		s.phase, s.reason = removed, deletedReason
	case failed && pod.Status.Reason == "Evicted": // without a disruption, the pod exceeded a limit of its own
		s.phase, s.reason, s.appsFault = crashed, "its pod failed: "+joinWords(pod.Status.Reason, pod.Status.Message), true
	case failed && pod.Status.Reason != "" && end != nil && !end.StartedAt.IsZero():
		s.phase, s.reason = removed, "its pod failed: "+whyFailed(pod)
	case failed && (pod.Status.Reason != "" || end == nil): // a kubelet invents a container exit for a pod that it rejects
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

// reasonFollows reports whether the kubelet may have stopped the pod, so that a better reason is still
// to come. The kubelet reports the containers' exits first, and gives its reason only when it marks
// the pod as failed.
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
			return cmp.Or(joinWords(c.Reason, c.Message), string(kind))
		}
	}
	return ""
}

func joinWords(reason, message string) string {
	return strings.Trim(reason+": "+strings.Join(strings.Fields(message), " "), ": ")
}

// lastLine returns the last line of a log, where RunPod says why it ends. The kubelet puts the end of
// the log in the pod's status.
func lastLine(log string) string {
	log = strings.TrimSpace(log)
	return strings.TrimPrefix(log[strings.LastIndexByte(log, '\n')+1:], exitPrefix)
}

func endOf(t *corev1.ContainerStateTerminated) (_ phase, reason string, appsFault bool) {
	exit := executor.Exit{Code: int(t.ExitCode)}
	reason = joinWords(fmt.Sprintf("%s, exit code %d", t.Reason, t.ExitCode), lastLine(t.Message))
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

// whyFailed explains a pod that failed for another reason than its executor's exit.
func whyFailed(pod *corev1.Pod) string {
	if pod.Status.Reason != "" {
		return joinWords(pod.Status.Reason, pod.Status.Message)
	}
	for _, status := range pod.Status.InitContainerStatuses {
		if t := status.State.Terminated; t != nil && t.ExitCode != 0 {
			return joinWords(fmt.Sprintf("container %s: %s, exit code %d", status.Name, t.Reason, t.ExitCode), lastLine(t.Message))
		}
	}
	return cmp.Or(joinWords("", pod.Status.Message), "Kubernetes gives no reason")
}

func progressOf(pod *corev1.Pod) (_ phase, reason string) {
	if unscheduled := condition(pod, corev1.PodScheduled, corev1.ConditionFalse); unscheduled != "" {
		return stuck, "a pod is not scheduled: " + unscheduled
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := status.State.Waiting; w != nil {
			if reason = w.Reason; reason != "ContainerCreating" && reason != "PodInitializing" {
				return stuck, "a pod cannot start: " + joinWords(w.Reason, w.Message)
			}
		}
	}
	return starting, reason
}
