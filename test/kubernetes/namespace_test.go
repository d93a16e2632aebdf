//go:build kubernetes

package kubernetes_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// namespace is one test's. It has deploy's RBAC, and enforces the restricted level of
// Pod Security.
type namespace struct {
	t    *testing.T
	name string
	// token is the driver's, and env all that it has of an environment.
	token string
	env   []string
	// wrapper is a command that starts the driver.
	wrapper []string
}

func newNamespace(t *testing.T) *namespace {
	t.Parallel()
	n := &namespace{t: t, name: strings.ToLower(rand.Text())}
	must(call("POST", "/api/v1/namespaces", fmt.Sprintf(`metadata: {name: %q, labels: {pod-security.kubernetes.io/enforce: restricted}}`, n.name)))
	n.apply(string(must(os.ReadFile("../../deploy/rbac.yaml"))))
	n.token = tokenOf(n.name, "vonk-driver")
	n.env = []string{"HOME=" + sharedFolder(), "KUBECONFIG=" + kubeconfig(server, n.token, n.name)}
	n.eventually("the default service account", func() bool {
		_, err := call("GET", n.path("serviceaccounts/default"), "")
		return err == nil
	})
	return n
}

func (n *namespace) path(rest string) string { return "/api/v1/namespaces/" + n.name + "/" + rest }

var typeOf = regexp.MustCompile(`apiVersion: (\S+)\nkind: (\w+)`)

func (n *namespace) apply(manifests string) {
	for manifest := range strings.SplitSeq(manifests, "\n---\n") {
		match := typeOf.FindStringSubmatch(manifest)
		group := strings.Replace("/apis/"+match[1], "/apis/v1", "/api/v1", 1)
		must(call("POST", fmt.Sprintf("%s/namespaces/%s/%ss?fieldValidation=Strict", group, n.name, strings.ToLower(match[2])), manifest))
	}
}

func (n *namespace) eventually(what string, holds func() bool) {
	n.t.Helper()
	if !comesTrue(holds) {
		n.t.Fatal("gave up waiting for", what)
	}
}

func (n *namespace) pods(selector string) []corev1.Pod {
	return must(get[corev1.PodList](n.path("pods?labelSelector=" + selector))).Items
}

func (n *namespace) executors() []corev1.Pod { return n.pods("vonk-app") }

func (n *namespace) secrets() []corev1.Secret {
	return must(get[corev1.SecretList](n.path("secrets"))).Items
}

func (n *namespace) empties() {
	n.t.Helper()
	n.eventually("the pods and the Secret to go", func() bool { return len(n.executors())+len(n.secrets()) == 0 })
}

// driver is a run of the vonk command.
type driver struct {
	*namespace
	*process
	// gates is where the probe's tasks wait, and the event log goes.
	gates string
}

// vonk runs a command on the namespace's cluster. Later flags beat those that it adds.
func (n *namespace) vonk(command string, args ...string) driver {
	d := driver{namespace: n, gates: sharedFolder()}
	words := []string{vonk, command, "--master=k8s://", "--conf=kubernetes.container.image=" + stockImage, "--executor-memory=32m", "--event-log=" + filepath.Join(d.gates, "events")}
	for _, arg := range args {
		words = append(words, strings.ReplaceAll(arg, "GATES", d.gates))
	}
	d.process = must(start(nil, n.env, slices.Concat(n.wrapper, words)...))
	n.t.Cleanup(func() {
		if d.kill(); n.t.Failed() {
			n.t.Logf("%q logged:\n%s", words, d.stderr())
		}
	})
	return d
}

// gatedCount is a word count whose tasks wait at the gates "map" and "reduce", and
// whose driver waits at "end".
func (n *namespace) gatedCount(flags ...string) driver {
	return n.vonk("submit", append(flags, probe, "-ballast", "-linger", "-gates", "GATES", "count", corpus)...)
}

// until waits for something that cannot happen once the driver has ended.
func (d driver) until(what string, holds func() bool) {
	d.t.Helper()
	d.eventually(what, func() bool {
		d.t.Helper()
		ended, done := d.hasEnded(), holds()
		if ended && !done {
			d.t.Fatal("the driver ended before", what)
		}
		return done
	})
}

func (d driver) waitsAt(gate string, processes int) {
	d.t.Helper()
	d.until("the gate "+gate, func() bool { return len(must(filepath.Glob(filepath.Join(d.gates, gate+"-*")))) >= processes })
}

func (d driver) open(gates ...string) {
	for _, gate := range gates {
		check(os.WriteFile(filepath.Join(d.gates, gate), nil, 0o644))
	}
}

// midReduce returns when each of two executors has map output and a reduce task.
func (d driver) midReduce() []corev1.Pod {
	d.t.Helper()
	d.waitsAt("map", 2)
	d.open("map")
	d.waitsAt("reduce", 2)
	return d.executors()
}

func (d driver) warns(text string) {
	d.t.Helper()
	d.until("a log of "+text, func() bool { return strings.Contains(d.stderr(), text) })
}

// exits also checks that the driver has left nothing, other than what is on its way out.
func (d driver) exits(status int) {
	d.t.Helper()
	d.eventually("the driver's end", d.hasEnded)
	if got := d.cmd.ProcessState.ExitCode(); got != status {
		d.t.Fatalf("the driver exited with %d, want %d", got, status)
	}
	if len(d.secrets()) > 0 || slices.ContainsFunc(d.executors(), func(p corev1.Pod) bool { return p.DeletionTimestamp == nil }) {
		d.t.Error("the driver ended before it had deleted its pods and its Secret")
	}
	d.empties()
}

func (d driver) prints(want string) {
	d.t.Helper()
	if d.exits(0); d.stdout() != want {
		d.t.Errorf("the driver printed:\n%s\nwant:\n%s", d.stdout(), want)
	}
}

func (d driver) finishes() {
	d.t.Helper()
	d.open("map", "reduce", "end")
	d.prints(wordCounts(" "))
}

// failsWith looks at the last line only, where the user looks.
func (d driver) failsWith(parts ...string) {
	d.t.Helper()
	d.exits(1)
	log := strings.TrimSpace(d.stderr())
	last := log[strings.LastIndexByte(log, '\n')+1:]
	d.t.Log(last)
	for _, part := range parts {
		if !strings.Contains(last, part) {
			d.t.Errorf("the last line lacks %q", part)
		}
	}
}

// reasons has an entry for each event of that name.
func (d driver) reasons(name string) (reasons []string) {
	log, _ := os.ReadFile(filepath.Join(d.gates, "events"))
	for line := range bytes.Lines(log) {
		var e struct{ Event, Reason string }
		if json.Unmarshal(line, &e) == nil && e.Event == name {
			reasons = append(reasons, e.Reason)
		}
	}
	return reasons
}

func file(text string) (path string) {
	path = filepath.Join(sharedFolder(), "file")
	check(os.WriteFile(path, []byte(text), 0o644))
	return path
}
