//go:build kubernetes

package kubernetes_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestMistakesAreReportedWithTheirCause(t *testing.T) {
	const impatient, template = "--conf=kubernetes.allocation.timeout=10s", "--conf=kubernetes.executor.podTemplateFile="
	for _, c := range []struct {
		name        string
		flags, want []string
	}{
		{"no such image", []string{impatient, "--conf=kubernetes.container.image=typo"}, []string{"no pod has started within 10s", `ErrImagePull: failed to pull image "typo"`}},
		{"too large for any node", []string{impatient, "--executor-memory=2t"}, []string{"no pod has started", "Unschedulable", "Insufficient memory"}},
		{"no vonk in the image", []string{"--conf=kubernetes.container.image=" + emptyImage}, []string{"its executors cannot start", "StartError", "no such file"}},
		{"no image", []string{"--conf=kubernetes.container.image="}, []string{"set kubernetes.container.image"}},
		{"another's namespace", []string{"--conf=kubernetes.namespace=default"}, []string{`cannot create resource "pods"`, "deploy/rbac.yaml"}},
		{"no such account", []string{"--conf=kubernetes.authenticate.executor.serviceAccountName=typo"}, []string{`serviceaccount "typo" not found`}},
		{"no such driver pod", []string{"--conf=kubernetes.driver.pod.name=typo"}, []string{`kubernetes.driver.pod.name: pods "typo" not found`}},
		{"no such context", []string{"--conf=kubernetes.context=typo"}, []string{"kubeconfig", "typo"}},
		{"no API server", []string{"--master=k8s://" + freeAddress()}, []string{"cannot use Kubernetes at https://127.0.0.1:", "connection refused"}},
		{"a driver out of reach", []string{"--conf=driver.host=" + freeAddress()}, []string{"cannot reach the driver at", "set driver.host"}},
		{"a program that ends at once", []string{"--conf=executor.command=/bin/true"}, []string{"its executors cannot start", "exit status 0"}},
		{"a misspelt template", []string{template + file("spec:\n  nodeSelecter: {}\n")}, []string{"pod template", `unknown field "spec.nodeSelecter"`}},
		{"an invalid template", []string{template + file("spec:\n  dnsPolicy: Nearest\n")}, []string{`spec.dnsPolicy: Unsupported value: "Nearest"`}},
		{"a template against policy", []string{template + file("spec:\n  hostPID: true\n")}, []string{"violates PodSecurity"}},
	} {
		t.Run(c.name, func(t *testing.T) { newNamespace(t).vonk("run", append(c.flags, "pi")...).failsWith(c.want...) })
	}
}

// Together with the tests that succeed, this shows that the Role is the least that will do.
func TestEachPermissionInTheRoleIsMissed(t *testing.T) {
	for _, missing := range []string{"create pods", "get pods", "list pods", "watch pods", "delete pods", "deletecollection pods", "create secrets", "delete secrets"} {
		t.Run(missing, func(t *testing.T) {
			n := newNamespace(t)
			verb, resource, _ := strings.Cut(missing, " ")
			path := "/apis/rbac.authorization.k8s.io/v1/namespaces/" + n.name + "/roles/vonk-driver"
			role := must(get[struct {
				Rules []map[string][]string `json:"rules"`
			}](path))
			for _, rule := range role.Rules {
				rule["verbs"] = slices.DeleteFunc(rule["verbs"], func(v string) bool { return v == verb && rule["resources"][0] == resource })
			}
			must(call("PATCH", path, string(must(json.Marshal(role)))))
			args := []string{"pi"}
			if verb == "get" {
				args = append(args, "--conf=kubernetes.driver.pod.name=driver")
			}
			n.vonk("run", args...).failsWith(fmt.Sprintf("cannot %s resource %q", verb, resource))
		})
	}
}

func (n *namespace) limitPods(most int) {
	n.apply(fmt.Sprintf("apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: few}\nspec: {hard: {pods: %d}}", most))
	n.eventually("the quota's status", func() bool { return len(must(get[corev1.ResourceQuota](n.path("resourcequotas/few"))).Status.Used) > 0 })
}

func TestAJobMakesDoWithThePodsThatAQuotaAllows(t *testing.T) {
	n := newNamespace(t)
	n.limitPods(1)
	d := n.gatedCount()
	d.warns("exceeded quota: few")
	d.finishes()
}

func TestAQuotaWithNoRoomFailsTheJobInTime(t *testing.T) {
	n := newNamespace(t)
	n.limitPods(0)
	n.vonk("run", "pi", "--conf=kubernetes.allocation.timeout=5s").failsWith("no pod has started", "exceeded quota: few")
}

func TestATaskThatEndsItsProcessFailsItsJob(t *testing.T) {
	newNamespace(t).vonk("submit", probe, "crash").failsWith("failed 4 times", "panic: out of reach of any recover")
}

func TestThereMustBeAClusterToFind(t *testing.T) {
	n := newNamespace(t)
	n.env = append(n.env, "KUBECONFIG="+file(""))
	n.vonk("run", "pi").failsWith("k8s:// names no cluster")
}

func TestADynamicallyLinkedProgramIsRefused(t *testing.T) {
	n := newNamespace(t)
	program := filepath.Join(sharedFolder(), "dynamic")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "../cluster/testdata/probe")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=1"), os.Stderr
	check(build.Run())
	n.vonk("submit", program, "greet").failsWith("dynamically linked", "CGO_ENABLED=0")
}

func TestAProgramCannotUseKubernetesByItself(t *testing.T) {
	n := newNamespace(t)
	d := driver{namespace: n, process: must(start(nil, append(n.env, `VONK_CONF={"master":"k8s://"}`), probe, "greet"))}
	if d.exits(2); !strings.Contains(d.stderr(), "start it with vonk submit --master k8s://") {
		t.Errorf("it logged: %s", d.stderr())
	}
}
