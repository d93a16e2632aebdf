//go:build kubernetes

package kubernetes_test

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// startJob applies deploy/job.yaml, and returns its driver's pod once that runs.
func (n *namespace) startJob(replacements ...string) corev1.Pod {
	n.apply(strings.NewReplacer(replacements...).Replace(string(must(os.ReadFile("../../deploy/job.yaml")))))
	var pods []corev1.Pod
	n.eventually("the driver's pod", func() bool {
		pods = n.pods("job-name")
		return len(pods) > 0 && containerOf(pods[0]) != nil
	})
	return pods[0]
}

func TestDeploysJobRunsADriverInTheCluster(t *testing.T) {
	n := newNamespace(t)
	d := driver{namespace: n, process: containerOf(n.startJob()).process}
	if d.exits(0); !strings.HasPrefix(d.stdout(), "3.14") {
		t.Errorf("the driver printed %q, and logged:\n%s", d.stdout(), d.stderr())
	}
}

func TestWhatAKilledDriverPodLeavesGoesWithIt(t *testing.T) {
	n := newNamespace(t)
	pod := n.startJob("image="+stockImage, "image=never-pulled")
	n.eventually("two executors", func() bool { return len(n.executors()) == 2 })
	killContainer(pod, nil)
	n.eventually("the pod's failure", func() bool { return n.pods("job-name")[0].Status.Phase == corev1.PodFailed })
	if len(n.secrets()) == 0 {
		t.Fatal("the master outlived its container, so this shows nothing about owners")
	}
	must(call("DELETE", pathOf(pod), ""))
	n.empties()
}

// startUnit runs a unit's command as systemd would, but for the port.
func startUnit(t *testing.T, name, port string, variables map[string]string) *process {
	command := regexp.MustCompile(`(?m)^ExecStart=/usr/local/bin/vonk (.*)`).FindSubmatch(must(os.ReadFile("../../deploy/" + name)))[1]
	words := strings.Fields(os.Expand(string(command), func(name string) string { return variables[name] }))
	p := must(start(nil, []string{"VONK_SECRET=" + variables["VONK_SECRET"]}, append(append([]string{vonk}, words...), "--port="+port)...))
	t.Cleanup(func() {
		if p.kill(); t.Failed() {
			t.Logf("%s logged:\n%s", name, p.stderr())
		}
	})
	return p
}

func TestTheCommandsOfDeploysUnitsMakeACluster(t *testing.T) {
	n, address := newNamespace(t), freeAddress()
	host, port, _ := strings.Cut(address, ":")
	variables := map[string]string{
		"VONK_SECRET": adminToken, "VONK_HOST": host, "VONK_MASTER": "vonk://" + address,
		"STATE_DIRECTORY": sharedFolder(), "CACHE_DIRECTORY": sharedFolder(),
	}
	master, worker := startUnit(t, "vonk-master.service", port, variables), startUnit(t, "vonk-worker.service", "0", variables)
	n.env = append(n.env, "VONK_SECRET="+adminToken)
	n.vonk("submit", "--master=vonk://"+address, probe, "count", corpus).prints(wordCounts(" "))
	for _, unit := range []*process{worker, master} {
		unit.signal(syscall.SIGTERM)
		driver{namespace: n, process: unit}.exits(0)
	}
}
