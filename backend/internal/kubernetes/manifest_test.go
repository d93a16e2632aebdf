package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
)

func podFrom(t *testing.T, template string) (*corev1.Pod, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pod.yaml")
	if err := os.WriteFile(path, []byte(template), 0o600); err != nil {
		t.Fatal(err)
	}
	pod, err := readTemplate(path)
	if err != nil {
		return nil, err
	}
	return pod, completePod(pod, "app", "here", pods.Prepare{Application: testApplication, Settings: pods.Settings{Image: "vonk", CPURequest: 1000}})
}

func TestATemplateMeansTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "apiVersion: v1\nkind: Pod\nmetadata:\n  annotations:\n    owner: Zoë\n"
	want, err := podFrom(t, clean)
	if err != nil || want.Annotations["owner"] != "Zoë" {
		t.Fatal(want, err)
	}
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, saved := range []string{
		windows, "\uFEFF" + windows, wide, strings.TrimSpace(clean), strings.ReplaceAll(clean, "\n", "\r"),
		"# ours\n---\n" + clean + "---\n",
		clean + "  name: old\n  namespace: here\n  uid: x\nstatus:\n  phase: Running\n",
		"{\n\t\"metadata\": {\"annotations\": {\"owner\": \"Zoë\"}}\n}",
	} {
		if got, err := podFrom(t, saved); err != nil {
			t.Errorf("%q: %v", saved, err)
		} else if got.TypeMeta = want.TypeMeta; !cmp.Equal(want, got) {
			t.Errorf("%q: %s", saved, cmp.Diff(want, got))
		}
	}
}

func TestABadTemplateIsRefusedWithItsCause(t *testing.T) {
	for template, want := range map[string]string{
		"# nothing\n":                             "it is empty",
		"a note":                                  "not a manifest",
		"kind: Deployment":                        "must be Pod",
		"spec: {}\n---\nspec: {}":                 "several documents",
		"spec: {}\nspec: {}":                      "already set",
		"spec:\n\thostname: a":                    "line 2",
		"spec: {Hostname: a}":                     `unknown field "spec.Hostname"`,
		"metadata: {labels: {version: 2}}":        "metadata.labels",
		"metadata: {annotations: {a: Zo\xeb s}}":  "UTF-8",
		"metadata: {namespace: there}":            "set kubernetes.namespace",
		"spec: {containers: [{args: [a]}]}":       "executor.command",
		"spec: {securityContext: {runAsUser: 0}}": "as root",
		"spec: {containers: [{securityContext: {runAsNonRoot: false}}]}": "as root",
		strings.Repeat("#", maxTemplate+1):                               "larger than 1 MiB",
	} {
		_, err := podFrom(t, template)
		wantError(t, err, want)
	}
}

func TestAPodWithTheUsersDataGetsNoFSGroupUnlessTheTemplateAsks(t *testing.T) {
	const scratch, data = "{name: scratch, ephemeral: {}}", "{name: data, persistentVolumeClaim: {claimName: data}}"
	for spec, want := range map[string]bool{
		"hostname: a":                true,
		"volumes: [" + scratch + "]": true,
		"volumes: [" + scratch + ", {name: data, persistentVolumeClaim: {claimName: data, readOnly: true}}]": true,
		"volumes: [" + data + "]":                                false,
		"volumes: [" + scratch + ", " + data + "]":               false,
		"volumes: [{name: data, csi: {driver: files}}]":          false,
		"volumes: [" + data + "], securityContext: {fsGroup: 7}": true,
	} {
		pod, err := podFrom(t, "spec: {"+spec+"}")
		if err != nil {
			t.Fatal(err)
		}
		if got := pod.Spec.SecurityContext.FSGroup != nil; got != want {
			t.Errorf("%s: having an fsGroup is %t", spec, got)
		}
	}
}

func TestATemplateKeepsItsSidecarsVolumesAndUser(t *testing.T) {
	pod, err := podFrom(t, `
spec:
  restartPolicy: Always
  nodeSelector: {pool: batch}
  securityContext: {runAsUser: 1000}
  volumes: [{name: scratch, ephemeral: {}}]
  containers:
  - {name: proxy, image: proxy, command: [serve]}
  - name: executor
    volumeMounts: [{name: scratch, mountPath: /fast}]
    resources: {limits: {example.com/gpu: 1, memory: 1Mi}}
`)
	if err != nil {
		t.Fatal(err)
	}
	spec, own := pod.Spec, pod.Spec.Containers[1]
	got := fmt.Sprintln(spec.RestartPolicy, spec.NodeSelector, *spec.SecurityContext.RunAsUser, *spec.SecurityContext.RunAsNonRoot, len(spec.Volumes),
		spec.Containers[0].Command, own.Command, own.Resources.Limits.Name("example.com/gpu", ""), own.Resources.Limits.Memory())
	if diff := cmp.Diff("Never map[kubernetes.io/arch:arm64 kubernetes.io/os:linux pool:batch] 1000 true 1 [serve] [vonk kubernetes-pod /fast] 1 1Gi\n", got); diff != "" {
		t.Error(diff)
	}
}

func TestAnyApplicationNameMakesValidPodNames(t *testing.T) {
	for _, name := range []string{"", "Étude #1", "日本語", "-a.b_", strings.Repeat("a", 30) + " b", strings.Repeat("long ", 100)} {
		if problems := validation.IsDNS1123Label(podName(nameStem(name)+"-0123abcd", 1<<31-1)); len(problems) > 0 {
			t.Errorf("%q: %v", name, problems)
		}
	}
}

func TestALaunchArrivesIntactOrIsRefused(t *testing.T) {
	sent := launch{App: "app", Application: testApplication, Timeout: 1}
	sent.Application.Args = []string{"$(HOME)", "\xff\x00"}
	text, _ := sent.encode()
	if got, err := decodeLaunch(text); err != nil || !cmp.Equal(sent, got) {
		t.Error(err, cmp.Diff(sent, got))
	}
	_, err := decodeLaunch("2" + text[1:])
	wantError(t, err, "use the same release")
	_, err = decodeLaunch("")
	wantError(t, err, "only a pod")
	sent.Application.Args = []string{strings.Repeat("a", 96<<10)}
	_, err = sent.encode()
	wantError(t, err, "side file")
}
