package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/vonk/vonk/backend/internal/standalone"
)

// This file says of a Job and its pods what a standalone master says of a submission and its attempts.

const noPod = "its Job has no pod"

// attemptOf reports false for a pod that has neither started nor failed.
func attemptOf(pod *corev1.Pod) (_ standalone.DriverState, started bool) {
	failures, _ := strconv.Atoi(pod.Annotations[failuresAnnotation]) // without the annotation, the pod fails and says why
	a := standalone.DriverState{Application: pod.Labels[driverLabel], Attempt: failures + 1, State: standalone.Failed, Started: pod.CreationTimestamp.UTC(), Worker: pod.Name}
	own := statusOf(pod, driverContainer).State
	end := own.Terminated
	if end != nil {
		a.Ended = end.FinishedAt.UTC()
	}
	disruption := condition(pod, corev1.DisruptionTarget, corev1.ConditionTrue)
	switch failed, deleting := pod.Status.Phase == corev1.PodFailed, pod.DeletionTimestamp != nil; {
	case !failed && end == nil && own.Running == nil:
		return a, false
	case disruption != "" && (failed || deleting):
		a.Reason = "its pod was taken away: " + disruption
	case failed && (pod.Status.Reason != "" || end == nil):
		a.Reason = "its pod failed: " + whyFailed(pod)
	case end != nil && end.ExitCode == 0:
		a.State = standalone.Succeeded
	case deleting:
		a.Reason = deletedReason
	case end != nil:
		a.Reason = standalone.Summarize(whyDriverEnded(end))
	default:
		a.State = standalone.Running
	}
	return a, true
}

func whyDriverEnded(end *corev1.ContainerStateTerminated) string {
	switch last := lastLine(end.Message); {
	case end.Reason == "OOMKilled":
		return "OOMKilled: its pod ran out of memory; raise driver.memoryOverhead or driver.memory"
	case strings.HasSuffix(strings.TrimSpace(end.Message), exitPrefix+last):
		return last
	default:
		return joinWords(fmt.Sprintf("%s, exit code %d", end.Reason, end.ExitCode), last)
	}
}

// stateOfJob picks the Job's own from the pods of drivers and executors.
func stateOfJob(j *job, drivers, executors []corev1.Pod) (app standalone.ApplicationState, attempts []standalone.DriverState) {
	app = standalone.ApplicationState{ID: j.Name, Name: j.Annotations[nameAnnotation], Registered: j.CreationTimestamp.UTC(), DeployMode: standalone.ClusterMode}
	var pending *corev1.Pod
	for i := range drivers {
		pod := &drivers[i]
		if pod.Labels[driverLabel] != j.Name {
			continue
		}
		if attempt, started := attemptOf(pod); started {
			attempts = append(attempts, attempt)
			countExecutors(&app, pod, executors)
		} else if pod.DeletionTimestamp == nil {
			pending = pod
		}
	}
	slices.SortFunc(attempts, func(a, b standalone.DriverState) int { return cmp.Compare(a.Attempt, b.Attempt) })
	var last standalone.DriverState
	if len(attempts) > 0 {
		last = attempts[len(attempts)-1]
	}
	end, succeeded := j.end()
	switch {
	case succeeded:
		app.State, app.Outcome = standalone.Finished, standalone.Succeeded
	case end != nil && j.Annotations[killedAnnotation] != "":
		app.State, app.Outcome, app.Reason = standalone.Killed, standalone.Killed, standalone.KilledReason
	case end != nil:
		app.State, app.Outcome, app.Reason = standalone.Failed, standalone.Failed, whyJobFailed(j, end, last)
	case last.State == standalone.Running || last.State == standalone.Succeeded:
		app.State = standalone.Running
	default:
		app.State, app.Reason = standalone.Waiting, whyJobWaits(j, pending, last)
	}
	if end != nil {
		app.Ended = end.LastTransitionTime.UTC()
	}
	return app, attempts
}

func countExecutors(app *standalone.ApplicationState, driver *corev1.Pod, executors []corev1.Pod) {
	var milliCores int64
	for i := range executors {
		pod := &executors[i]
		if len(pod.OwnerReferences) == 0 || pod.OwnerReferences[0].UID != driver.UID || statusOf(pod, containerName).State.Running == nil {
			continue
		}
		app.Executors++
		for _, c := range pod.Spec.Containers {
			milliCores += c.Resources.Requests.Cpu().MilliValue()
			app.Memory += c.Resources.Requests.Memory().Value()
		}
	}
	app.Cores += int((milliCores + 999) / 1000)
}

func whyJobFailed(j *job, end *jobCondition, last standalone.DriverState) string {
	if end.Reason != "FailedIndexes" {
		return "its Job failed: " + joinWords(end.Reason, end.Message)
	}
	allowed, reason := j.Spec.BackoffLimitPerIndex+1, last.Reason
	if last.Attempt < allowed || reason == "" {
		reason = deletedReason
	}
	if allowed > 1 {
		return fmt.Sprintf("gave up after %d attempts: %s", allowed, reason)
	}
	return reason
}

func whyJobWaits(j *job, pending *corev1.Pod, last standalone.DriverState) string {
	switch {
	case j.Spec.Suspend:
		return "its Job is suspended, as it is until the submitter has sent the files"
	case pending != nil:
		if phase, reason := progressOf(pending); phase == stuck {
			return reason
		}
		return fmt.Sprintf("its pod is starting; see kubectl describe pod -n %s %s", pending.Namespace, pending.Name)
	case last.Attempt > 0 && last.Attempt <= j.Spec.BackoffLimitPerIndex:
		return fmt.Sprintf("attempt %d failed, and the next starts soon: %s", last.Attempt, last.Reason)
	}
	return fmt.Sprintf("%s; see kubectl describe job -n %s %s", noPod, j.Namespace, j.Name)
}
