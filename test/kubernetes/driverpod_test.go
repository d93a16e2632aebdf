//go:build kubernetes

package kubernetes_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/vonk/vonk/backend/daemon"
)

// newSubmitter returns a namespace in which commands have only the rights of the Role vonk-submitter.
func newSubmitter(t *testing.T) *namespace {
	n := newNamespace(t)
	n.env = []string{"HOME=" + sharedFolder(), "KUBECONFIG=" + kubeconfig(server, tokenOf(n.name, "vonk-submitter"), n.name)}
	return n
}

// submitted is an application in cluster deploy mode.
type submitted struct {
	*namespace
	id, gates string
}

func (n *namespace) tryHandOver(command string, args ...string) driver {
	// Few submitters may list the nodes, so a template says which CPU they have.
	template := "--conf=kubernetes.executor.podTemplateFile=" + file("spec: {nodeSelector: {kubernetes.io/arch: "+runtime.GOARCH+"}}")
	return n.vonk(command, append([]string{"--deploy-mode=cluster", "--driver-memory=256m", template}, args...)...)
}

func (n *namespace) handOver(command string, args ...string) submitted {
	n.t.Helper()
	d := n.tryHandOver(command, args...)
	printed := d.ends(0)
	if !regexp.MustCompile(`^vonk-\S+\n$`).MatchString(printed) {
		n.t.Fatalf("the submitter printed %q", printed)
	}
	return submitted{namespace: n, id: strings.TrimSpace(printed)}
}

// handOverGated submits the program supervised, which will wait at the gate.
func (n *namespace) handOverGated(gate, mode string, flags ...string) submitted {
	n.t.Helper()
	gates := sharedFolder()
	check(os.WriteFile(filepath.Join(gates, "hold-"+gate), nil, 0o644))
	s := n.handOver("submit", append(flags, supervised, gates, mode)...)
	s.gates = gates
	return s
}

// ends is exits for a command that is no driver.
func (d driver) ends(status int, lastLineHas ...string) (stdout string) {
	d.t.Helper()
	d.eventually("the command's end", d.hasEnded)
	if got := d.cmd.ProcessState.ExitCode(); got != status {
		d.t.Fatalf("%s exited with %d, want %d:\n%s", d.cmd, got, status, d.stderr())
	}
	log := strings.TrimSpace(d.stderr())
	d.wantText(log[strings.LastIndexByte(log, '\n')+1:], lastLineHas...)
	return d.stdout()
}

func (n *namespace) wantText(text string, parts ...string) {
	n.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			n.t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func (n *namespace) ask(command string, args ...string) driver {
	d := driver{namespace: n, process: must(start(nil, n.env, append([]string{vonk, command, "k8s://"}, args...)...))}
	n.t.Cleanup(d.kill)
	return d
}

func (n *namespace) state() (state daemon.MasterState) {
	check(json.Unmarshal([]byte(n.ask("status", "--json").ends(0)), &state))
	return state
}

func (s submitted) output() string {
	s.t.Helper()
	s.ask("wait", s.id).ends(0)
	return s.ask("logs", s.id).ends(0)
}

func (s submitted) reaches(gate string) corev1.Pod {
	s.t.Helper()
	s.eventually("the gate "+gate, func() bool { return len(must(filepath.Glob(filepath.Join(s.gates, "at-"+gate)))) > 0 })
	pods := s.pods("vonk-driver")
	return pods[slices.IndexFunc(pods, func(p corev1.Pod) bool { return p.Status.Phase == corev1.PodRunning })]
}

func (s submitted) open(gate string) { check(os.Remove(filepath.Join(s.gates, "hold-"+gate))) }

func TestADriversPodNeedsNothingOfItsSubmitter(t *testing.T) {
	n, laptop := newSubmitter(t), sharedFolder()
	program, side := filepath.Join(laptop, "probe"), filepath.Join(laptop, "side")
	check(os.Link(probe, program))
	check(os.WriteFile(side, []byte("from the laptop"), 0o600))
	check(os.Chmod(laptop, 0o700)) // pods are another user, where the tests may change users
	first := n.handOver("submit", "--conf=driver.host=unreachable.invalid", "--conf=kubernetes.context=test", "--conf=driverEnv.PASSWORD=hunter2", "--files", side, program, "read", "side")
	check(os.RemoveAll(laptop))
	n.wantText(first.output(), "from the laptop\n")
	if jobs := must(call("GET", "/apis/batch/v1/namespaces/"+n.name+"/jobs", "")); strings.Contains(string(jobs), "hunter2") {
		t.Errorf("a variable is in the manifest: %s", jobs)
	}

	second := n.handOver("run", "pi")
	if secrets := n.secrets(); slices.ContainsFunc(secrets, func(s corev1.Secret) bool { return s.Labels["vonk-driver"] == first.id }) {
		t.Error("the next submission has left the first program in Secrets")
	}
	n.wantText(second.output(), "3.14")
	n.wantText(n.ask("status").ends(0), "Master: k8s://https://", first.id, second.id, "finished")
	n.ask("kill", second.id).ends(1, "no application with the id")

	for _, id := range []string{first.id, second.id} { // as Kubernetes does after kubernetes.driver.ttl
		must(call("DELETE", "/apis/batch/v1/namespaces/"+n.name+"/jobs/"+id+"?propagationPolicy=Background", ""))
	}
	n.empties()
	n.ask("wait", first.id).ends(1, "knows no application")
}

func TestASupervisedDriversPodIsReplacedAndResumes(t *testing.T) {
	n := newSubmitter(t)
	undisturbed := driver{namespace: n, process: must(start(nil, n.env, supervised, sharedFolder(), "iterate"))}
	_, answer, _ := strings.Cut(undisturbed.ends(0), "answer:")
	s := n.handOverGated("round-12", "iterate", "--supervise", "--conf=resume.dir="+filepath.Join(sharedFolder(), "resume"))
	check(os.WriteFile(filepath.Join(s.gates, "hold-round-23"), nil, 0o644))
	follower := n.ask("logs", s.id, "--follow")
	pod := s.reaches("round-12")
	if app := n.state().Applications[0]; app.State != "running" || app.Executors == 0 {
		t.Errorf("the application is %+v", app)
	}
	killContainer(pod, nil)
	n.eventually("the pod's failure", func() bool { return must(get[corev1.Pod](pathOf(pod))).Status.Phase == corev1.PodFailed })
	s.open("round-12")
	pod = s.reaches("round-23")
	follower.until("the second attempt's log", func() bool { return strings.Contains(follower.stdout(), "attempt 2 of") })
	must(call("DELETE", pathOf(pod), ""))
	n.eventually("the pod to go", func() bool { return containerOf(pod) == nil })
	s.open("round-23")

	n.wantText(s.output(), "attempt 1 of "+s.id, "attempt 3 of "+s.id, "answer:"+answer)
	followed := follower.ends(0)
	for attempt := 1; attempt <= 3; attempt++ {
		if strings.Count(followed, fmt.Sprint("attempt ", attempt, " of ", s.id)) != 1 {
			t.Errorf("attempt %d is not once in:\n%s", attempt, followed)
		}
	}
	// Rounds 11 and 12, and 21 to 23, come after a checkpoint.
	if rounds := strings.Fields(string(must(os.ReadFile(filepath.Join(s.gates, "computed"))))); len(rounds) != 40+2+3 {
		t.Errorf("the rounds computed are %v", rounds)
	}
}

func TestADriversPodThatKeepsFailingIsGivenUp(t *testing.T) {
	n := newSubmitter(t)
	s := n.handOverGated("none", "fail", "--supervise", "--conf=driver.maxAttempts=2")
	n.ask("wait", s.id).ends(1, "gave up after 2 attempts: exit status 1", "the totals do not add up")
	n.wantText(n.ask("logs", s.id).ends(0), "attempt 1 of "+s.id, "attempt 2 of "+s.id)
	if state := n.state(); len(state.Drivers) != 2 || state.Applications[0].Outcome != "failed" {
		t.Errorf("the state is %+v", state)
	}
}

func TestADriversPodIsNotReplacedWithoutSupervision(t *testing.T) {
	n := newSubmitter(t)
	s := n.handOverGated("start-1", "collect")
	killContainer(s.reaches("start-1"), func(status *corev1.PodStatus) { status.ContainerStatuses[0].State.Terminated.Reason = "OOMKilled" })
	if n.ask("wait", s.id).ends(1, "OOMKilled", "driver.memory"); len(n.pods("vonk-driver")) != 1 {
		t.Error("the Job has made another pod")
	}
}

func TestKillEndsASupervisedDriversPodForGood(t *testing.T) {
	n := newSubmitter(t)
	s := n.handOverGated("task-1", "collect", "--supervise")
	s.reaches("task-1")
	waiter := n.ask("wait", s.id)
	n.ask("kill", s.id).ends(0)
	waiter.ends(1, "killed with vonk kill")
	n.eventually("the pods to go", func() bool { return len(n.pods("")) == 0 })
	if app := n.state().Applications[0]; app.Outcome != "killed" {
		t.Errorf("the application is %+v", app)
	}
}

func TestADriversPodThatCannotRunIsRefusedWithTheCause(t *testing.T) {
	const impatient, template = "--conf=kubernetes.allocation.timeout=10s", "--conf=kubernetes.driver.podTemplateFile="
	// A Go binary states its platform in plain text.
	rebuilt := func(old, replacement string) string {
		path := filepath.Join(sharedFolder(), "foreign")
		check(os.WriteFile(path, []byte(strings.ReplaceAll(string(must(os.ReadFile(probe))), old, replacement)), 0o755))
		return path
	}
	otherCPU := strings.Repeat("z", len(runtime.GOARCH))
	for _, c := range []struct {
		name       string
		args, want []string
	}{
		{"too large for any node", []string{impatient, "--driver-memory=2t", probe}, []string{"has not started within 10s", "Insufficient memory"}},
		{"no such image", []string{impatient, "--conf=kubernetes.container.image=typo", probe}, []string{"has not started", "ErrImagePull"}},
		{"a full quota", []string{impatient, probe}, []string{"has not started", "exceeded quota"}},
		{"another OS", []string{rebuilt("GOOS=linux", "GOOS=plan9")}, []string{"built for plan9/", "pods run Linux"}},
		{"another CPU", []string{rebuilt("GOARCH="+runtime.GOARCH, "GOARCH="+otherCPU)}, []string{"built for linux/" + otherCPU, "asks for linux/" + runtime.GOARCH}},
		{"no such account", []string{"--conf=kubernetes.authenticate.driver.serviceAccountName=typo", probe}, []string{`serviceaccount "typo" not found`}},
		{"no such account for executors", []string{"--conf=kubernetes.authenticate.executor.serviceAccountName=typo", probe}, []string{`serviceaccount "typo" not found`}},
		{"another's namespace", []string{"--conf=kubernetes.namespace=default", probe}, []string{"cannot create", "deploy/rbac.yaml"}},
		{"a sidecar", []string{template + file("spec: {containers: [{name: driver}, {name: proxy}]}"), probe}, []string{"second container"}},
		{"a template against policy", []string{template + file("spec: {hostPID: true}"), probe}, []string{"violates PodSecurity"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			n := newSubmitter(t)
			if c.name == "a full quota" {
				n.limitPods(0)
			}
			if printed := n.tryHandOver("submit", c.args...).ends(1, c.want...); printed != "" || len(n.state().Applications) > 0 {
				t.Errorf("it printed %q, and left %+v", printed, n.state().Applications)
			}
			n.eventually("the pod and the Secrets to go", func() bool { return len(n.pods(""))+len(n.secrets()) == 0 })
		})
	}
}
