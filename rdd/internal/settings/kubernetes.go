package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/rdd/internal/store"
)

const (
	defaultInstances  = 2
	minMemoryOverhead = 384 * mib
	// statusWithin is how long to wait for a pod's final status, since a kubelet may report it many seconds
	// late.
	statusWithin = 20 * time.Second
)

var kubernetesEntries = []Entry{
	{"executor.instances", "", "On [Kubernetes](kubernetes.md), the number of pods, without dynamic allocation. Their cores then stand for `cores.max`. By default as many as that allows, or else 2.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Pods.Instances })},
	{"executor.memoryOverhead", "", "What a pod gets beyond `executor.memory`. By default a tenth of that, and at least 384MiB.",
		size(mib, 1, func(s *Settings) *int64 { return &s.Pods.MemoryOverhead })},
	{"kubernetes.context", "", "The context to take from the kubeconfig. By default, the current one.",
		text(func(s *Settings) *string { return &s.Pods.Context })},
	{"kubernetes.namespace", "", "Where pods go. By default the namespace of the context or of the driver's pod, or else `default`.",
		text(func(s *Settings) *string { return &s.Pods.Namespace })},
	{"kubernetes.container.image", "", "The image of the pods, which has `vonk` on its PATH. By default, the template's.",
		text(func(s *Settings) *string { return &s.Pods.Image })},
	{"kubernetes.authenticate.executor.serviceAccountName", "", "The service account of the pods. By default the template's, or else `default`.",
		text(func(s *Settings) *string { return &s.Pods.ServiceAccount })},
	{"kubernetes.executor.request.cores", "", "The CPU that a pod requests, such as `0.5` or `500m`. By default `executor.cores`, or the limit if that is less.",
		parsed("CPU", parseCPU, func(s *Settings) *int64 { return &s.Pods.CPURequest })},
	{"kubernetes.executor.limit.cores", "", "The most CPU that a pod may use. By default the template's limit, or none.",
		parsed("CPU", parseCPU, func(s *Settings) *int64 { return &s.Pods.CPULimit })},
	{"kubernetes.executor.scratch.sizeLimit", "", "The most that a pod may keep in its scratch volume. By default, no limit.",
		size(mib, mib, func(s *Settings) *int64 { return &s.Pods.ScratchSize })},
	{"kubernetes.executor.podTemplateFile", "", "A pod's manifest, in YAML or JSON, that the pods are made from.",
		text(func(s *Settings) *string { return &s.Pods.Template })},
	{"kubernetes.driver.pod.name", "", "The pod that the driver runs in, which then owns the other pods and the Secret.",
		text(func(s *Settings) *string { return &s.Pods.DriverPod })},
	{"kubernetes.allocation.timeout", "5m", "How long an application waits while none of its pods is running. Then it fails.",
		duration(time.Second, func(s *Settings) *time.Duration { return &s.Pods.Timeout })},
}

func defaultOverhead(memory int64) int64 { return max(memory/mib/10*mib, minMemoryOverhead) }

// parseCPU returns thousandths of a core.
func parseCPU(v string) (int64, error) {
	number, milli := strings.CutSuffix(v, "m")
	x, err := strconv.ParseFloat(number, 64)
	if !milli {
		x *= 1000
	}
	if err != nil || !(x >= 1 && x <= math.MaxInt32) {
		return 0, fmt.Errorf("%q is not an amount of CPU, such as 2, 0.5 or 500m", v)
	}
	return int64(math.Round(x)), nil
}

// parseServer returns the API server in a k8s:// URL, or "" if it names none.
func parseServer(master string) (string, error) {
	_, server, _ := strings.Cut(master, "://")
	if server == "" {
		return "", nil
	}
	if strings.Contains(server, "@") { // it would reach logs and pages
		return "", errors.New("a k8s:// URL cannot hold credentials: put them in the kubeconfig")
	}
	if !strings.Contains(server, "://") {
		server = "https://" + server
	}
	u, err := url.Parse(server)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return "", fmt.Errorf("bad master URL %q: use %s alone, or %[2]shttps://HOST:PORT", master, cluster.KubernetesScheme)
	}
	return u.String(), nil
}

// deriveKubernetes fills in the defaults for pods. That includes an executor's cores, since there is no worker
// to decide them.
func (s *Settings) deriveKubernetes() (err error) {
	if s.Master.Kind != Kubernetes {
		return nil
	}
	p := &s.Pods
	s.ExecutorCores = cmp.Or(s.ExecutorCores, s.Endpoint.TaskCores)
	if cores := p.Instances * s.ExecutorCores; cores > 0 && !s.allocate {
		s.MaxCores = min(cores, cmp.Or(s.MaxCores, cores))
	}
	s.Endpoint.AccountWait, p.NetworkTimeout = statusWithin, s.NetworkTimeout
	p.Server, p.Instances = s.Master.Server, cmp.Or(p.Instances, s.MaxCores/s.ExecutorCores, defaultInstances)
	p.MemoryOverhead = cmp.Or(p.MemoryOverhead, defaultOverhead(s.ExecutorMemory))
	p.CPURequest = cmp.Or(p.CPURequest, min(int64(s.ExecutorCores)*1000, cmp.Or(p.CPULimit, math.MaxInt64)))
	if len(s.ExecutorResources)+len(s.Endpoint.TaskResources) > 0 {
		return errors.New("pods have no resource addresses to give out: ask for devices in the pod template, and leave out task.resource and executor.resource")
	}
	if p.Template != "" {
		p.Template, err = store.Absolute(p.Template)
	}
	return err
}
