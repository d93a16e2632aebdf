package settings_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd/internal/settings"
)

func parse(line string) (*settings.Settings, error) {
	given := map[string]string{}
	for entry := range strings.SplitSeq(line, ";") {
		key, value, _ := strings.Cut(entry, "=")
		given[settings.Key(key)] = value
	}
	return settings.Parse(given)
}

func TestDefaultsFollowTheMaster(t *testing.T) {
	for line, want := range map[string]string{
		"master=local":       "1 partitions, 1 failures, 1024 MiB",
		"master=Local[4, 3]": "4 partitions, 3 failures, 1024 MiB",
		"master=local[2];spark.task.maxFailures=7":  "2 partitions, 7 failures, 1024 MiB",
		"master=local-cluster[2,3,512]":             "6 partitions, 4 failures, 512 MiB",
		"master=sim[8,2];executor.memory=64":        "16 partitions, 4 failures, 64 MiB",
		"master=vonk://localhost:7077":              "16 partitions, 4 failures, 1024 MiB",
		"master=spark://localhost:7077;cores.max=5": "5 partitions, 4 failures, 1024 MiB",
	} {
		s, err := parse(line)
		if err != nil {
			t.Errorf("%s: %v", line, err)
		} else if got := fmt.Sprintf("%d partitions, %d failures, %d MiB", s.Parallelism, s.Endpoint.MaxFailures, s.ExecutorMemory>>20); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestDynamicAllocationFillsInItsDefaults(t *testing.T) {
	for line, want := range map[string]string{
		"master=sim[4,6];task.cpus=2": "0 to 2147483647 from 0, 3 slots, every 1s, waits for 0 cores",
		"master=vonk://localhost;~minExecutors=2;~maxExecutors=9;~schedulerBacklogTimeout=5":           "2 to 9 from 2, 1 slots, every 5s, waits for 0 cores",
		"master=sim[4,2];~initialExecutors=3;scheduler.minRegisteredResourcesRatio=1":                  "0 to 2147483647 from 3, 2 slots, every 1s, waits for 6 cores",
		"master=vonk://localhost;cores.max=8;executor.cores=4;scheduler.minRegisteredResourcesRatio=1": "0 to 2147483647 from 0, 4 slots, every 1s, waits for 0 cores",
		"master=local[2]": "off",
	} {
		s, err := parse(dynamic(line))
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		got := "off"
		if a := s.Endpoint.Allocation; a != nil {
			got = fmt.Sprintf("%d to %d from %d, %d slots, every %v, waits for %d cores", a.Min, a.Max, a.Initial, a.Slots, a.SustainedTimeout, s.Endpoint.MinCores)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestKubernetesFillsInItsDefaults(t *testing.T) {
	for line, want := range map[string]string{
		"master=k8s://":                         `"": 2 of 1 cores, 1000m, 384 MiB more, 16 partitions`,
		"master=K8S://Host:6443":                `"https://Host:6443": 2 of 1 cores, 1000m, 384 MiB more, 16 partitions`,
		"master=k8s://http://[::1]:8001/a":      `"http://[::1]:8001/a": 2 of 1 cores, 1000m, 384 MiB more, 16 partitions`,
		"master=k8s://;task.cpus=2;cores.max=7": `"": 3 of 2 cores, 2000m, 384 MiB more, 7 partitions`,
		"master=k8s://;spark.executor.instances=50;executor.cores=4;executor.memory=10g":     `"": 50 of 4 cores, 4000m, 1024 MiB more, 200 partitions`,
		"master=k8s://;executor.instances=3;cores.max=9;kubernetes.executor.limit.cores=0.5": `"": 3 of 1 cores, 500m, 384 MiB more, 3 partitions`,
		dynamic("master=k8s://;executor.instances=3;kubernetes.executor.request.cores=250m"): `"": 3 of 1 cores, 250m, 384 MiB more, 16 partitions`,
	} {
		s, err := parse(line)
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		p := s.Pods
		if got := fmt.Sprintf("%q: %d of %d cores, %dm, %d MiB more, %d partitions", p.Server, p.Instances, s.ExecutorCores, p.CPURequest, p.MemoryOverhead>>20, s.Parallelism); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

// dynamic turns dynamic allocation on, and reads ~ as the start of its keys.
func dynamic(line string) string {
	return strings.ReplaceAll("~enabled=true;"+line, "~", "dynamicAllocation.")
}

func TestABadSettingIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		"task.maxfailure=1":           "the nearest is task.maxFailures",
		"executorEnv.=1":              "unknown setting",
		"task.maxFailures=0":          "setting task.maxFailures:",
		"executor.memory=lots":        "is not a size",
		"network.timeout=1ms":         "at least 500ms",
		"ui.showConsoleProgress=yes":  "true, false",
		"master=local[0]":             "bad master URL",
		"master=yarn":                 "bad master URL",
		"master=sim[2]":               "bad master URL",
		"master=local[2];task.cpus=3": "no task could run",
		"task.resource.gpu.amount=2;executor.resource.gpu.amount=1": "no task could run",
		"task.resource.gpu.amount=0.5":                              "not a whole number",
		"scheduler.pool.a=wieght=2":                                 "weight, minShare, schedulingMode",
		"speculation.quantile=NaN":                                  "not a number from 0 to 1",
		"sim.bandwidth=1Gbit":                                       "sim.bandwidth needs a master",
		"sim.bandwidth=125MB":                                       "is not a rate",
		"sim.trace=t":                                               "sim.trace needs a master",
		"eventLog.dir=s3://bucket/logs":                             "written to the driver's disk",
		"eventLog.file=run.jsonl.GZ":                                "written as plain text",
		"cores.max=1;executor.cores=2":                              "no executor could start",
		"master=sim[2,1];executor.cores=2":                          "more than the workers",

		"master=k8s://ftp://host":                                         "bad master URL",
		"master=k8s://https://me:pw@host":                                 "cannot hold credentials",
		"kubernetes.executor.request.cores=1,5":                           "not an amount of CPU",
		"kubernetes.executor.limit.cores=0":                               "not an amount of CPU",
		"master=k8s://;executor.resource.gpu.amount=1":                    "ask for devices in the pod template",
		"master=k8s://;executor.instances=2;executor.cores=2;cores.max=1": "no executor could start",

		dynamic("~minExecutors=3;~maxExecutors=2"):              "minExecutors (3) is more than dynamicAllocation.maxExecutors (2)",
		dynamic("~minExecutors=3;~initialExecutors=0"):          "minExecutors (3) is more than dynamicAllocation.initialExecutors (0)",
		dynamic("~initialExecutors=3;~maxExecutors=2"):          "initialExecutors (3) is more than dynamicAllocation.maxExecutors (2)",
		dynamic("~maxExecutors=0"):                              "not a whole number from 1",
		dynamic("~cachedExecutorIdleTimeout=5s"):                "(1m0s) is more than dynamicAllocation.cachedExecutorIdleTimeout (5s)",
		dynamic("~shuffleTracking.timeout=5s"):                  "(1m0s) is more than dynamicAllocation.shuffleTracking.timeout (5s)",
		dynamic("~shuffleTracking.enabled=false"):               "no shuffle service",
		dynamic("~minExecutors=3;cores.max=5;executor.cores=2"): "more than fit in cores.max (5)",
		dynamic("~minExecutors=3;master=sim[2,4]"):              "more than fit on the workers of sim[2,4]",
	} {
		if _, err := parse(line); !errors.Is(err, settings.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
