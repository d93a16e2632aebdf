package settings

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/backend/cluster"
)

const maxDriverAttempts = 100

// Deploy holds the settings of cluster deploy mode. The vonk command acts on them, and not the driver.
type Deploy struct {
	InCluster, Supervise bool
	MaxAttempts, Cores   int
	Memory               int64
	Env                  []string
	Pod                  cluster.DriverPodSettings
}

// DeployEntries lists the settings that a launched driver is not given, so a driver of any release can run.
var DeployEntries = []Entry{
	{"submit.deployMode", "client", "Where `vonk submit` and `vonk run` have the driver run: `client`, on this machine, or on the [`cluster`](submitting.md).",
		parsed("word", parseDeployMode, func(s *Settings) *bool { return &s.Deploy.InCluster })},
	{"driver.supervise", "false", "Whether the cluster restarts a driver that has failed or was lost.",
		boolean(func(s *Settings) *bool { return &s.Deploy.Supervise })},
	{"driver.maxAttempts", "10", "How many times a supervised driver may be started, counting the first.",
		count(1, maxDriverAttempts, func(s *Settings) *int { return &s.Deploy.MaxAttempts })},
	{"driver.cores", "1", "The cores that a driver on the cluster takes from its worker, or requests for its pod.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.Deploy.Cores })},
	{"driver.memory", "1GiB", "The memory of a driver on the cluster, which is also the soft limit of the driver's garbage collector.",
		size(mib, 16*mib, func(s *Settings) *int64 { return &s.Deploy.Memory })},
	{"driverEnv.NAME", "", "Sets the variable NAME in the environment of a driver on the cluster.",
		kind{"text", func(s *Settings, name, value string) error {
			s.Deploy.Env = append(s.Deploy.Env, name+"="+value)
			return nil
		}}},
	{"driver.memoryOverhead", "", "What a driver's pod gets beyond `driver.memory`. By default a tenth of that, and at least 384MiB.",
		size(mib, 1, func(s *Settings) *int64 { return &s.Deploy.Pod.MemoryOverhead })},
	{"kubernetes.authenticate.driver.serviceAccountName", "vonk-driver", "The service account of a driver's pod.",
		text(func(s *Settings) *string { return &s.Deploy.Pod.ServiceAccount })},
	{"kubernetes.driver.request.cores", "", "The CPU that a driver's pod requests. By default `driver.cores`.",
		parsed("CPU", parseCPU, func(s *Settings) *int64 { return &s.Deploy.Pod.CPURequest })},
	{"kubernetes.driver.podTemplateFile", "", "A pod's manifest that a driver's pod is made from. By default the executors' template.",
		text(func(s *Settings) *string { return &s.Deploy.Pod.Template })},
	{"kubernetes.driver.ttl", "72h", "How long Kubernetes keeps a driver's Job after its end, with the outcome and the logs.",
		duration(time.Second, func(s *Settings) *time.Duration { return &s.Deploy.Pod.TTL })},
}

// IsForDeploying reports whether a key is among DeployEntries.
func IsForDeploying(key string) bool {
	return slices.ContainsFunc(DeployEntries, func(e Entry) bool {
		_, matches := e.match(key)
		return matches
	})
}

func parseDeployMode(v string) (inCluster bool, _ error) {
	return strings.EqualFold(v, "cluster"), oneOf(v, "client", "cluster")
}

func (s *Settings) deriveDeploy() error {
	d := &s.Deploy
	d.Pod.Template = cmp.Or(d.Pod.Template, s.Pods.Template)
	d.Pod.CPURequest = cmp.Or(d.Pod.CPURequest, int64(d.Cores)*1000)
	d.Pod.MemoryOverhead = cmp.Or(d.Pod.MemoryOverhead, defaultOverhead(d.Memory))
	switch {
	case d.Supervise && !d.InCluster:
		return errors.New("only a cluster can supervise a driver: add --deploy-mode cluster")
	case d.InCluster && s.Master.Kind != Standalone && s.Master.Kind != Kubernetes:
		return errors.New("cluster deploy mode needs a master of the form vonk://HOST:PORT or k8s://, not " + s.Master.URL)
	}
	return nil
}
