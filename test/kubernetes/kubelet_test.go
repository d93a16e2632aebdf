//go:build kubernetes

package kubernetes_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// stockImage holds vonk, and emptyImage nothing. No other can be pulled.
	stockImage = "registry.example.com/vonk"
	emptyImage = "registry.example.com/empty"
	podIP      = "127.0.0.1"
	// slowLabel keeps executor 0 from starting, and the start of others from being reported.
	slowLabel = "slow-kubelet"
)

// kubelet stands in for the real one. It runs a pod's first container as a process,
// as the pod's user if it may, and reports as a kubelet would.
var kubelet = struct {
	sync.Mutex
	containers map[types.UID]*container
}{containers: map[types.UID]*container{}}

type container struct {
	// process is nil if it could not start.
	*process
	// verdict changes the status that follows the end of the process.
	verdict func(*corev1.PodStatus)
	// That status is not reported before due.
	due      time.Time
	reported bool
}

func startKubelet() (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-quit:
				syncPods(nil)
				return
			case <-time.After(100 * time.Millisecond):
				syncPods(must(get[corev1.PodList]("/api/v1/pods?fieldSelector=spec.nodeName=node")).Items)
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

func syncPods(pods []corev1.Pod) {
	kubelet.Lock()
	defer kubelet.Unlock()
	before := kubelet.containers
	kubelet.containers = map[types.UID]*container{}
	for _, pod := range pods {
		c := before[pod.UID]
		if c == nil {
			c = startContainer(pod)
		}
		delete(before, pod.UID)
		kubelet.containers[pod.UID] = c
		c.sync(pod)
	}
	for _, orphan := range before {
		if orphan.process != nil {
			orphan.kill()
		}
	}
}

func (c *container) sync(pod corev1.Pod) {
	switch leaving := pod.DeletionTimestamp != nil; {
	case c.process != nil && !c.hasEnded():
		if leaving {
			_ = c.cmd.Process.Signal(syscall.SIGTERM) // it may be ending
		}
	case time.Now().Before(c.due):
	case c.process != nil && !c.reported:
		end := corev1.ContainerStateTerminated{Reason: "Completed"}
		if code := c.cmd.ProcessState.ExitCode(); code != 0 {
			end.Reason, end.ExitCode = "Error", int32(code)
			if code < 0 {
				end.ExitCode = 128 + int32(syscall.SIGKILL)
			}
			if log := c.stderr(); pod.Spec.Containers[0].TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
				end.Message = log[max(0, len(log)-2048):]
			}
		}
		c.reported = true
		// A kubelet holds back the pod's phase and reason until its sandbox is gone.
		report(pod, corev1.ContainerState{Terminated: &end}, func(s *corev1.PodStatus) {
			if c.verdict != nil {
				c.verdict(s)
			}
			s.Phase, s.Reason, s.Message, s.Conditions = corev1.PodRunning, "", "", nil
		})
		report(pod, corev1.ContainerState{Terminated: &end}, c.verdict)
	case leaving:
		_, _ = call("DELETE", pathOf(pod)+"?gracePeriodSeconds=0", "") // it may be gone
	}
}

func pathOf(pod corev1.Pod) string {
	return "/api/v1/namespaces/" + pod.Namespace + "/pods/" + pod.Name
}

func report(pod corev1.Pod, state corev1.ContainerState, verdict func(*corev1.PodStatus)) {
	spec := pod.Spec.Containers[0]
	status := corev1.PodStatus{Phase: corev1.PodPending, PodIP: podIP, ContainerStatuses: []corev1.ContainerStatus{{Name: spec.Name, Image: spec.Image, State: state}}}
	switch {
	case state.Running != nil:
		status.Phase = corev1.PodRunning
	case state.Terminated != nil && state.Terminated.ExitCode == 0:
		status.Phase = corev1.PodSucceeded
	case state.Terminated != nil:
		status.Phase = corev1.PodFailed
	}
	if verdict != nil {
		verdict(&status)
	}
	if _, err := call("PATCH", pathOf(pod)+"/status", fmt.Sprintf(`{"status":%s}`, must(json.Marshal(status)))); err != nil && !strings.Contains(err.Error(), "NotFound") {
		panic(err)
	}
}

func startContainer(pod corev1.Pod) *container {
	spec := pod.Spec.Containers[0]
	wait := func(reason, message string) *container {
		report(pod, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}, nil)
		return &container{}
	}
	if spec.Image != stockImage && spec.Image != emptyImage {
		return wait("ErrImagePull", fmt.Sprintf("failed to pull image %q: not found", spec.Image))
	}
	_, slow := pod.Labels[slowLabel]
	if slow && pod.Labels["vonk-executor"] == "0" {
		return wait("ContainerCreating", "")
	}
	env, replacements, err := environment(pod)
	if err != nil {
		return wait("CreateContainerConfigError", err.Error())
	}
	var words []string
	for _, word := range append(spec.Command, spec.Args...) {
		words = append(words, strings.NewReplacer(replacements...).Replace(word))
	}
	if words[0] = filepath.Join(root, words[0]); spec.Image == emptyImage {
		words[0] += "-is-not-in-the-image"
	}
	var user *syscall.Credential
	if ids := pod.Spec.SecurityContext; os.Geteuid() == 0 {
		user = &syscall.Credential{Uid: uint32(*ids.RunAsUser), Gid: uint32(*ids.RunAsGroup)}
	}
	p, err := start(user, env, words...)
	if err != nil {
		report(pod, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "StartError", ExitCode: 128, Message: err.Error()}}, nil)
		return &container{}
	}
	if !slow {
		report(pod, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}, nil)
	}
	return &container{process: p}
}

// environment also returns what to replace in the command: variables, and the paths
// of volumes. A service account's token becomes a kubeconfig.
func environment(pod corev1.Pod) (env, replacements []string, _ error) {
	fields := map[string]string{"metadata.name": pod.Name, "status.podIP": podIP}
	for key, value := range pod.Labels {
		fields["metadata.labels['"+key+"']"] = value
	}
	for key, value := range pod.Annotations {
		fields["metadata.annotations['"+key+"']"] = value
	}
	spec := pod.Spec.Containers[0]
	for _, mount := range spec.VolumeMounts {
		dir := sharedFolder()
		if err := projectSecrets(pod, mount.Name, dir); err != nil {
			return nil, nil, err
		}
		if replacements = append(replacements, mount.MountPath, dir); strings.HasSuffix(mount.MountPath, "/serviceaccount") {
			env = append(env, "KUBECONFIG="+kubeconfig(server, tokenOf(pod.Namespace, pod.Spec.ServiceAccountName), pod.Namespace))
		}
	}
	for _, v := range spec.Env {
		v.Value = strings.NewReplacer(replacements...).Replace(v.Value)
		if from := cmp.Or(v.ValueFrom, &corev1.EnvVarSource{}); from.FieldRef != nil {
			v.Value = fields[from.FieldRef.FieldPath]
		} else if from.SecretKeyRef != nil {
			secret, err := get[corev1.Secret]("/api/v1/namespaces/" + pod.Namespace + "/secrets/" + from.SecretKeyRef.Name)
			if err != nil {
				return nil, nil, err
			}
			v.Value = string(secret.Data[from.SecretKeyRef.Key])
		}
		env, replacements = append(env, v.Name+"="+v.Value), append(replacements, "$("+v.Name+")", v.Value)
	}
	return env, replacements, nil
}

func projectSecrets(pod corev1.Pod, volume, dir string) error {
	i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume })
	for _, source := range cmp.Or(pod.Spec.Volumes[i].Projected, &corev1.ProjectedVolumeSource{}).Sources {
		if source.Secret == nil {
			continue
		}
		secret, err := get[corev1.Secret]("/api/v1/namespaces/" + pod.Namespace + "/secrets/" + source.Secret.Name)
		if err != nil {
			return err
		}
		for key, content := range secret.Data {
			check(os.WriteFile(filepath.Join(dir, key), content, 0o644))
		}
	}
	return nil
}

// serveLogs answers the API server's requests for a container's standard error. A line's stamp is its number.
func serveLogs() *httptest.Server {
	routes := http.NewServeMux()
	routes.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		pod, _ := get[corev1.Pod]("/api/v1/namespaces/" + r.PathValue("namespace") + "/pods/" + r.PathValue("pod"))
		c := containerOf(pod)
		if c == nil || c.process == nil {
			http.Error(w, "the container has not started", http.StatusBadRequest)
			return
		}
		for sent := 0; r.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			last := c.hasEnded() || r.FormValue("follow") != "true"
			for _, line := range slices.Collect(strings.Lines(c.stderr()))[sent:] {
				if strings.HasSuffix(line, "\n") || last {
					sent++
					fmt.Fprint(w, time.Unix(1, int64(sent)).UTC().Format(time.RFC3339Nano), " ", line)
				}
			}
			if w.(http.Flusher).Flush(); last {
				return
			}
		}
	})
	return httptest.NewTLSServer(routes)
}

func containerOf(pod corev1.Pod) *container {
	kubelet.Lock()
	defer kubelet.Unlock()
	return kubelet.containers[pod.UID]
}

func delayReport(pod corev1.Pod, delay time.Duration) {
	kubelet.Lock()
	defer kubelet.Unlock()
	kubelet.containers[pod.UID].due = time.Now().Add(delay)
}

// killContainer ends all of a pod's processes, for the reason that verdict gives.
func killContainer(pod corev1.Pod, verdict func(*corev1.PodStatus)) {
	kubelet.Lock()
	defer kubelet.Unlock()
	c := kubelet.containers[pod.UID]
	c.verdict = verdict
	for _, pid := range family(c.cmd.Process.Pid) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may be ending
	}
}

// family returns a process and its descendants.
func family(pid int) []int {
	pids := []int{pid}
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		children, _ := os.ReadFile(path)
		for child := range strings.FieldsSeq(string(children)) {
			pids = append(pids, family(must(strconv.Atoi(child)))...)
		}
	}
	return pids
}
