package kubernetes

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/remote"
	"github.com/vonk/vonk/backend/internal/standalone"
)

// defaultProcessor is for a submitter that may not list the nodes, and whose template names no processor.
const defaultProcessor = "amd64"

// Submit creates a driver's Job, and returns its name once the first pod has started. After a failure, nothing
// is left. If the driver has a Platform, the program must be for that platform.
func (c *Jobs) Submit(ctx context.Context, s Submission, program remote.Program) (id string, _ error) {
	id = nameStem(s.Driver.Name) + "-" + strings.ToLower(rand.Text()[:10])
	pod, err := readTemplate(s.DriverPod.Template)
	if err != nil {
		return "", fmt.Errorf("pod template %s: %w", s.DriverPod.Template, err)
	}
	platform, err := c.choosePlatform(ctx, pod, s.Driver.Platform)
	if err != nil {
		return "", err
	}
	if err := completeDriverPod(pod, id, c.namespace, platform, s); err != nil {
		return "", err
	}
	if err := c.tryPods(ctx, id, platform, pod, s); err != nil {
		return "", err
	}
	parts, err := pack(s.Driver, platform, program)
	if err != nil {
		return "", err
	}
	if err := c.clearEnded(ctx); err != nil {
		return "", err
	}
	j := newJob(id, pod, len(parts), s)
	if err = c.create(ctx, j, parts); err == nil {
		err = c.awaitStart(ctx, id, pod, s.Executors.Timeout)
	}
	if err != nil {
		return "", c.withdraw(context.WithoutCancel(ctx), j, err)
	}
	return id, nil
}

// choosePlatform takes the program's platform, or else the template's processor, or else that of most nodes.
func (c *Jobs) choosePlatform(ctx context.Context, template *corev1.Pod, built string) (string, error) {
	if built != "" && !strings.HasPrefix(built, "linux/") {
		return "", fmt.Errorf("the program is built for %s, and pods run Linux: submit its package, or build it for them", built)
	}
	wanted := template.Spec.NodeSelector[corev1.LabelArchStable]
	if wanted != "" && built != "" && built != "linux/"+wanted {
		return "", fmt.Errorf("the program is built for %s, and the pod template asks for linux/%s: submit its package, or build it for that", built, wanted)
	} else if wanted != "" {
		return "linux/" + wanted, nil
	}
	selector := []string{corev1.LabelOSStable + "=linux"}
	for key, value := range template.Spec.NodeSelector {
		selector = append(selector, key+"="+value)
	}
	var nodes metav1.PartialObjectMetadataList
	_ = c.call(ctx, c.client.Get().Resource("nodes").Param("labelSelector", strings.Join(selector, ",")), &nodes) // few submitters have that right
	counts := map[string]int{}
	for _, node := range nodes.Items {
		counts[cmp.Or(node.Labels[corev1.LabelArchStable], defaultProcessor)]++
	}
	if len(counts) == 0 {
		return cmp.Or(built, "linux/"+defaultProcessor), nil
	}
	return cmp.Or(built, "linux/"+slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })), nil
}

// tryPods has Kubernetes judge the driver's pod and an executor's. A Job would report a refusal only in its events.
func (c *Jobs) tryPods(ctx context.Context, id, platform string, driver *corev1.Pod, s Submission) error {
	executor, err := readTemplate(s.Executors.Template)
	if err != nil {
		return fmt.Errorf("pod template %s: %w", s.Executors.Template, err)
	}
	app := standalone.ApplicationDescription{Platform: platform, ExecutorMemory: s.Driver.ExecutorMemory}
	if err := completePod(executor, id, c.namespace, pods.Prepare{Application: app, Settings: s.Executors}); err != nil {
		return err
	}
	for _, pod := range []*corev1.Pod{driver, executor} {
		if err := c.tryPod(ctx, id, pod); err != nil && !overQuota(err) {
			return err
		}
	}
	return nil
}

func (c *Jobs) tryPod(ctx context.Context, name string, pod *corev1.Pod) error {
	pod = pod.DeepCopy()
	pod.Name = name
	return c.call(ctx, c.on(c.client.Post(), "pods").Param("dryRun", metav1.DryRunAll).Body(pod), nil)
}

func pack(driver standalone.DriverDescription, platform string, program remote.Program) (parts [][]byte, _ error) {
	if err := remote.Complete(&driver, platform, program); err != nil {
		return nil, err
	}
	for _, f := range driver.Files {
		if f.Setting == "" {
			if err := checkStatic(f.Name, f.Path); err != nil {
				return nil, err
			}
		}
	}
	return packParcel(driver)
}

// clearEnded deletes the parcels of the Jobs that have ended. Days of programs could otherwise fill the cluster's etcd.
func (c *Jobs) clearEnded(ctx context.Context) error {
	jobs, err := list[job](ctx, c, "jobs", driverLabel+",!"+clearedLabel)
	if err != nil {
		return err
	}
	for _, j := range jobs {
		if end, _ := j.end(); end == nil {
			continue
		}
		for _, name := range j.parcelSecrets() {
			if err := ignoreAbsence(c.call(ctx, c.on(c.client.Delete(), "secrets").Name(name), nil)); err != nil {
				return err
			}
		}
		if err := ignoreAbsence(c.patchJob(ctx, j.Name, `{"metadata":{"labels":{"`+clearedLabel+`":"true"}}}`)); err != nil {
			return err
		}
	}
	return nil
}

// create fills in the Job's UID, once that exists.
func (c *Jobs) create(ctx context.Context, j *job, parts [][]byte) error {
	manifest, err := json.Marshal(j)
	if err != nil {
		return err
	}
	// An interrupt must not hide whether the Job exists.
	if err := c.call(context.WithoutCancel(ctx), c.on(c.client.Post(), "jobs").SetHeader("Content-Type", "application/json").Body(manifest), j); err != nil {
		return err
	}
	for i, part := range parts {
		if err := c.call(ctx, c.on(c.client.Post(), "secrets").Body(j.parcelSecret(i, part)), nil); err != nil {
			return err
		}
	}
	return c.patchJob(ctx, j.Name, `{"spec":{"suspend":false}}`)
}

// awaitStart keeps a pod that can never start from leaving vonk wait to wait for ever.
func (c *Jobs) awaitStart(ctx context.Context, id string, pod *corev1.Pod, timeout time.Duration) error {
	poller, began, warned := remote.Poller{Log: c.log}, time.Now(), ""
	for {
		var state standalone.MasterState
		err := poller.Retry(ctx, func() (err error) {
			state, err = c.State(ctx, id)
			return err
		})
		switch {
		case err != nil:
			return err
		case len(state.Applications) == 0:
			return errors.New("its Job was deleted")
		case len(state.Drivers) > 0 || state.Applications[0].Outcome != "":
			return nil
		}
		if waited := time.Since(began); waited > min(timeout, warnAfter) {
			reason := state.Applications[0].Reason
			if strings.HasPrefix(reason, noPod) {
				reason = cmp.Or(c.tryPod(ctx, id, pod), errors.New(reason)).Error()
			}
			if waited > timeout {
				return fmt.Errorf("the driver's pod has not started within %v: %s", timeout, reason)
			} else if reason != warned {
				warned = reason
				c.log.Warn().Msgf("%s is waiting: %s", id, reason)
			}
		}
		if err := poller.Pause(ctx); err != nil {
			return err
		}
	}
}

// warnAfter is how long a driver's pod may take to start before the reason is logged.
const warnAfter = 5 * time.Second

// withdraw deletes a Job, if it was created, with its pods and its parcel. It returns the cause.
func (c *Jobs) withdraw(ctx context.Context, j *job, cause error) error {
	if j.UID == "" {
		return cause
	}
	request := c.on(c.client.Delete(), "jobs").Name(j.Name).Param("propagationPolicy", string(metav1.DeletePropagationBackground))
	if err := ignoreAbsence(c.call(ctx, request, nil)); err != nil {
		return fmt.Errorf("%w; the application may still run, so use kubectl delete job -n %s %s, because this failed: %w", cause, c.namespace, j.Name, err)
	}
	return cause
}
