//go:build kubernetes

package kubernetes_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func TestABundledJobPrintsWhatItDoesLocally(t *testing.T) {
	n := newNamespace(t)
	local := n.vonk("run", "wordcount", corpus, "--master=local")
	if local.exits(0); !strings.Contains(local.stdout(), strconv.Itoa(repeats)) {
		t.Fatalf("the local run printed:\n%s", local.stdout())
	}
	// The URL and the setting beat the kubeconfig.
	n.env = append(n.env, "KUBECONFIG="+kubeconfig("https://"+freeAddress(), n.token, "default"))
	n.vonk("run", "wordcount", corpus, "--master=k8s://"+server, "--conf=kubernetes.namespace="+n.name).prints(local.stdout())
}

func TestTasksGetSideFilesAndVariablesButNoSecret(t *testing.T) {
	n := newNamespace(t)
	n.vonk("submit", "--files", file("beside"), probe, "read", "file").prints("beside\n")
	n.vonk("submit", "--conf=executorEnv.PASSWORD=given", probe, "getenv", "$PASSWORD$VONK_SECRET$VONK_POD_LAUNCH").prints("given\n")
}

func TestPodsFollowTheSettingsAndTheTemplate(t *testing.T) {
	template := file("metadata:\n  labels: {team: data}\nspec:\n  containers:\n  - name: any\n    env: [{name: COLOUR, value: blue}]\n")
	d := newNamespace(t).gatedCount("--name=Étude #1", "--executor-cores=2", "--conf=executor.instances=1", "--conf=executorEnv.PASSWORD=hunter2",
		"--conf=kubernetes.executor.podTemplateFile="+template, "--conf=kubernetes.authenticate.executor.serviceAccountName=vonk-executor",
		"--conf=kubernetes.executor.request.cores=1.5", "--conf=kubernetes.executor.limit.cores=3", "--conf=kubernetes.executor.scratch.sizeLimit=2g")
	d.waitsAt("map", 1)
	pod := d.executors()[0]
	c := pod.Spec.Containers[0]
	got := fmt.Sprintln(len(d.executors()), pod.Labels["team"], c.Env[0].Value, pod.Spec.ServiceAccountName, *pod.Spec.SecurityContext.RunAsUser,
		c.Resources.Requests.Cpu(), c.Resources.Limits.Cpu(), c.Resources.Limits.Memory(), len(pod.Spec.Volumes), pod.Spec.Volumes[0].EmptyDir.SizeLimit)
	if diff := cmp.Diff("1 data blue vonk-executor 65532 1500m 3 416Mi 1 2Gi\n", got); diff != "" {
		t.Error(diff)
	}
	for _, private := range []string{"hunter2", string(d.secrets()[0].Data["secret"])} {
		if strings.Contains(string(must(json.Marshal(pod))), private) {
			t.Errorf("the pod's manifest shows %q", private)
		}
	}
	d.finishes()
}

func TestALostPodIsReplacedAndItsWorkRecovered(t *testing.T) {
	for _, loss := range []struct {
		name, reason string
		do           func(corev1.Pod)
	}{
		{"deleted", "its pod was deleted", func(pod corev1.Pod) { must(call("DELETE", pathOf(pod), "")) }},
		{"drained", "EvictionByEvictionAPI", func(pod corev1.Pod) {
			must(call("POST", pathOf(pod)+"/eviction", "{apiVersion: policy/v1, kind: Eviction, metadata: {name: "+pod.Name+"}}"))
		}},
		{"evicted", "Evicted: Usage of EmptyDir volume", func(pod corev1.Pod) {
			killContainer(pod, func(s *corev1.PodStatus) {
				s.Reason, s.Message = "Evicted", `Usage of EmptyDir volume "scratch" exceeds the limit "1Gi". `
			})
		}},
		{"evicted by a slow kubelet", "TerminationByKubelet: The node was low on resource", func(pod corev1.Pod) {
			delayReport(pod, 7*time.Second) // longer than a driver waits for a standalone master
			killContainer(pod, func(s *corev1.PodStatus) {
				s.Reason, s.Message = "Evicted", "The node was low on resource: memory. "
				s.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "TerminationByKubelet", Message: s.Message}}
			})
		}},
		{"out of memory", "OOMKilled", func(pod corev1.Pod) {
			killContainer(pod, func(s *corev1.PodStatus) { s.ContainerStatuses[0].State.Terminated.Reason = "OOMKilled" })
		}},
	} {
		t.Run(loss.name, func(t *testing.T) {
			d := newNamespace(t).gatedCount()
			loss.do(d.midReduce()[0])
			d.until("a replacement", func() bool { return len(d.reasons("ExecutorAdded")) == 3 && len(d.executors()) == 2 })
			d.finishes()
			if reasons := d.reasons("ExecutorRemoved"); len(reasons) != 1 || !strings.Contains(reasons[0], loss.reason) {
				t.Errorf("the event log gives the reasons %q, want one with %q", reasons, loss.reason)
			}
			if stages := len(d.reasons("StageSubmitted")); stages < 3 {
				t.Errorf("%d stages ran, so no map output was lost", stages)
			}
		})
	}
}

func TestOutputIsSavedOnceThoughAPodIsDeleted(t *testing.T) {
	out := filepath.Join(sharedFolder(), "out")
	d := newNamespace(t).vonk("submit", probe, "-ballast", "-gates", "GATES", "save", corpus, out)
	must(call("DELETE", pathOf(d.midReduce()[0]), ""))
	d.until("the loss", func() bool { return len(d.reasons("ExecutorRemoved")) > 0 })
	d.open("reduce")
	d.exits(0)
	var lines []string
	for _, part := range must(filepath.Glob(filepath.Join(out, "part-*"))) {
		lines = slices.AppendSeq(lines, strings.Lines(string(must(os.ReadFile(part)))))
	}
	if slices.Sort(lines); strings.Join(lines, "") != wordCounts(" ") {
		t.Errorf("it saved %q", lines)
	}
}

func TestWhatATaskPrintsIsInItsPodsLogAndOnTheDriversPages(t *testing.T) {
	const printed = "printed by a task"
	address := freeAddress()
	_, port, _ := strings.Cut(address, ":")
	d := newNamespace(t).vonk("submit", "--conf=executor.instances=1", "--conf=ui.port="+port, probe, "-linger", "-gates", "GATES", "-greeting", "hello", "greet")
	d.waitsAt("end", 1)
	d.until("the pod's log", func() bool { return strings.Contains(containerOf(d.executors()[0]).stderr(), printed) })
	d.until("the page", func() bool {
		page, err := http.Get("http://" + address + "/executors/0/log")
		check(err)
		defer page.Body.Close()
		return strings.Contains(string(must(io.ReadAll(page.Body))), printed)
	})
	d.open("end")
	d.prints("hello\n")
}

func TestExecutorsGrowWithTheBacklogAndShrinkWhenIdle(t *testing.T) {
	var flags []string
	for _, setting := range []string{"enabled=true", "minExecutors=1", "maxExecutors=3", "schedulerBacklogTimeout=100ms", "executorIdleTimeout=1s", "shuffleTracking.timeout=1s"} {
		flags = append(flags, "--conf=dynamicAllocation."+setting)
	}
	d := newNamespace(t).gatedCount(flags...)
	if d.waitsAt("map", 3); len(d.executors()) != 3 {
		t.Errorf("six waiting tasks got %d pods, want the maximum of 3", len(d.executors()))
	}
	d.open("map", "reduce")
	d.waitsAt("end", 1)
	d.until("the minimum of one pod", func() bool { return len(d.executors()) == 1 })
	if d.finishes(); len(d.reasons("ExecutorRemoved")) != len(d.reasons("ExecutorAdded"))-1 {
		t.Errorf("%d executors came, and these went: %q", len(d.reasons("ExecutorAdded")), d.reasons("ExecutorRemoved"))
	}
}

func TestAWithdrawnRequestSparesAnExecutorWhoseStartIsNotYetReported(t *testing.T) {
	d := newNamespace(t).gatedCount("--conf=dynamicAllocation.enabled=true", "--conf=dynamicAllocation.maxExecutors=2",
		"--conf=kubernetes.executor.podTemplateFile="+file("metadata: {labels: {"+slowLabel+": a}}"))
	d.waitsAt("map", 1)
	d.open("map", "reduce")
	d.waitsAt("end", 1)
	d.until("one pod", func() bool { return len(d.executors()) == 1 })
	if d.finishes(); len(d.reasons("ExecutorRemoved")) > 0 {
		t.Errorf("the executor with the map output went: %q", d.reasons("ExecutorRemoved"))
	}
}

func TestAJobUnderNohupOutlastsAHangUp(t *testing.T) {
	n := newNamespace(t)
	n.wrapper = []string{"nohup"}
	d := n.gatedCount()
	d.waitsAt("map", 2)
	for _, pid := range family(d.cmd.Process.Pid) {
		check(syscall.Kill(pid, syscall.SIGHUP))
	}
	d.finishes()
}

func TestNothingIsLeftAfterCtrlC(t *testing.T) {
	d := newNamespace(t).vonk("submit", probe, "-gates", "GATES", "count", corpus)
	d.waitsAt("map", 2)
	d.signal(syscall.SIGINT)
	d.exits(1)
}

func TestNothingIsLeftOfADriverThatIsKilled(t *testing.T) {
	d := newNamespace(t).gatedCount()
	d.waitsAt("map", 2)
	processes := family(d.cmd.Process.Pid)
	d.kill()
	d.empties()
	for _, pid := range processes {
		d.eventually("the master's end", func() bool {
			command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // a zombie has none
			return len(command) == 0
		})
	}
}

func TestAJobOutlastsItsMasterAndSaysWhatIsLeft(t *testing.T) {
	d := newNamespace(t).gatedCount()
	d.waitsAt("map", 2)
	check(syscall.Kill(family(d.cmd.Process.Pid)[1], syscall.SIGKILL))
	d.open("map", "reduce", "end")
	d.warns("kubectl delete pods,secrets -l vonk-app=" + d.secrets()[0].Name)
	if d.eventually("the driver's end", d.hasEnded); d.stdout() != wordCounts(" ") {
		t.Errorf("the driver printed:\n%s", d.stdout())
	}
	d.eventually("the executors' end", func() bool {
		return !slices.ContainsFunc(d.executors(), func(p corev1.Pod) bool { return p.Status.Phase == corev1.PodRunning })
	})
}

func TestAJobOutlastsAnOutageAndWatchesThatExpire(t *testing.T) {
	n := newNamespace(t)
	var down, expired atomic.Bool
	forward := &httputil.ReverseProxy{Transport: transport, ErrorHandler: func(http.ResponseWriter, *http.Request, error) {}, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must(url.Parse(server)))
		r.Out.Header.Set("Authorization", "Bearer "+n.token)
	}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch w.Header().Set("Content-Type", "application/json"); {
		case r.Header.Get("Authorization") != "":
			t.Error("credentials were sent over plain HTTP")
		case down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
			fmt.Fprintln(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","message":"down for an upgrade","code":503}`)
		case expired.Load() && r.URL.Query().Has("watch"):
			fmt.Fprintln(w, `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}`)
		default:
			w.Header().Del("Content-Type")
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)

	d := n.gatedCount("--master=k8s://" + proxy.URL)
	pods := d.midReduce()
	down.Store(true)
	expired.Store(true)
	proxy.CloseClientConnections()
	d.warns("down for an upgrade")
	must(call("DELETE", pathOf(pods[0])+"?gracePeriodSeconds=0", ""))
	down.Store(false)
	d.until("a replacement", func() bool { return len(d.reasons("ExecutorAdded")) == 3 })
	d.finishes()
}
