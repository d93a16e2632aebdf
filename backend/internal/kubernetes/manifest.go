package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/rpcenv"
)

const (
	appLabel      = "vonk-app"
	executorLabel = "vonk-executor"
	containerName = "executor"
	scratchVolume = "scratch"
	scratchPath   = "/scratch"
	// The keys of the Secret.
	secretKey = "secret"
	launchKey = "launch"
	// nonRootUser is the user of the stock image.
	nonRootUser = 65532
)

func selector(app string) string { return appLabel + "=" + app }

// podPlan is what Vonk lays over a template, for an executor or for a driver.
type podPlan struct {
	container, namespace, platform string
	image, serviceAccount          string
	labels                         map[string]string
	env                            []corev1.EnvVar
	// memory and scratchSize are in bytes, and CPU is in thousandths of a core. A limit of zero is none.
	memory, scratchSize, cpuRequest, cpuLimit int64
}

// completePod makes a template into what an application's executors have in common.
func completePod(pod *corev1.Pod, app, namespace string, request pods.Prepare) error {
	s := request.Settings
	return podPlan{
		container: containerName, namespace: namespace, platform: request.Application.Platform,
		image: s.Image, serviceAccount: s.ServiceAccount, labels: map[string]string{appLabel: app},
		env: []corev1.EnvVar{
			fromField(executorVariable, "metadata.labels['"+executorLabel+"']"), fromField(addressVariable, "status.podIP"),
			fromSecret(rpcenv.SecretVariable, app, secretKey), fromSecret(launchVariable, app, launchKey),
		},
		memory: request.Application.ExecutorMemory + s.MemoryOverhead, scratchSize: s.ScratchSize, cpuRequest: s.CPURequest, cpuLimit: s.CPULimit,
	}.apply(pod)
}

func (p podPlan) apply(pod *corev1.Pod) error {
	spec := &pod.Spec
	if pod.Namespace != "" && pod.Namespace != p.namespace {
		return fmt.Errorf("the pod template is for the namespace %s, and pods go to %s: set kubernetes.namespace", pod.Namespace, p.namespace)
	}
	pod.ObjectMeta = metav1.ObjectMeta{Annotations: pod.Annotations, Labels: with(pod.Labels, p.labels)}
	pod.Status = corev1.PodStatus{}

	system, processor, _ := strings.Cut(p.platform, "/")
	spec.NodeSelector = with(spec.NodeSelector, map[string]string{corev1.LabelOSStable: system, corev1.LabelArchStable: processor})
	spec.RestartPolicy = corev1.RestartPolicyNever // an executor's id, or an attempt's number, is good for one process
	spec.ServiceAccountName = cmp.Or(p.serviceAccount, spec.ServiceAccountName)
	spec.AutomountServiceAccountToken = cmp.Or(spec.AutomountServiceAccountToken, new(false))
	spec.EnableServiceLinks = cmp.Or(spec.EnableServiceLinks, new(false))
	if !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == scratchVolume }) {
		var disk corev1.EmptyDirVolumeSource
		if p.scratchSize > 0 {
			disk.SizeLimit = resource.NewQuantity(p.scratchSize, resource.BinarySI)
		}
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: scratchVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &disk}})
	}

	if len(spec.Containers) == 0 {
		spec.Containers = []corev1.Container{{}}
	}
	own := &spec.Containers[max(0, slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == p.container }))]
	if err := p.completeContainer(own); err != nil {
		return err
	}
	return restrictSecurity(spec, own)
}

func with[M ~map[K]V, K comparable, V any](base, more M) M {
	all := M{}
	maps.Copy(all, base)
	maps.Copy(all, more)
	return all
}

func (p podPlan) completeContainer(c *corev1.Container) error {
	if c.Image = cmp.Or(p.image, c.Image); c.Image == "" {
		return errors.New("pods need an image that holds the vonk command: set kubernetes.container.image")
	}
	if len(c.Command)+len(c.Args) > 0 {
		return fmt.Errorf("the pod template gives the %s's container %q a command or args: to wrap executors use the setting executor.command, or add a container named %[1]s", p.container, c.Name)
	}
	c.Name, c.TerminationMessagePolicy = p.container, corev1.TerminationMessageFallbackToLogsOnError

	mount := slices.IndexFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == scratchVolume })
	if mount < 0 {
		mount, c.VolumeMounts = len(c.VolumeMounts), append(c.VolumeMounts, corev1.VolumeMount{Name: scratchVolume, MountPath: scratchPath})
	}
	c.Command = []string{"vonk", PodCommand, c.VolumeMounts[mount].MountPath}
	c.Env = append(c.Env, p.env...)

	memory := *resource.NewQuantity(p.memory, resource.BinarySI)
	c.Resources.Requests = with(c.Resources.Requests, corev1.ResourceList{corev1.ResourceMemory: memory, corev1.ResourceCPU: *resource.NewMilliQuantity(p.cpuRequest, resource.DecimalSI)})
	c.Resources.Limits = with(c.Resources.Limits, corev1.ResourceList{corev1.ResourceMemory: memory})
	if p.cpuLimit > 0 {
		c.Resources.Limits[corev1.ResourceCPU] = *resource.NewMilliQuantity(p.cpuLimit, resource.DecimalSI)
	}
	return nil
}

func fromField(variable, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

func fromSecret(variable, secret, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key},
	}}
}

// restrictSecurity fills in what the restricted Pod Security level asks for. If the template has a
// security context for the pod, the user comes from that context, or else from the image.
func restrictSecurity(spec *corev1.PodSpec, c *corev1.Container) error {
	user := new(int64(nonRootUser))
	if spec.SecurityContext == nil {
		spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: user, RunAsGroup: user}
		// With an fsGroup, the kubelet changes the group and mode of every file in every volume. A fresh
		// volume needs that to be writable, but the user's own data must stay as it is.
		if !slices.ContainsFunc(spec.Volumes, holdsUsersData) {
			spec.SecurityContext.FSGroup = user
		}
	}
	c.SecurityContext = cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
	pod, own := spec.SecurityContext, c.SecurityContext
	if *cmp.Or(own.RunAsUser, pod.RunAsUser, user) == 0 || !*cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot, new(true)) {
		return errors.New("the pod template would let the pods run as root: change its runAsUser or runAsNonRoot")
	}
	pod.RunAsNonRoot = cmp.Or(pod.RunAsNonRoot, new(true))
	pod.SeccompProfile = cmp.Or(pod.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	own.AllowPrivilegeEscalation = cmp.Or(own.AllowPrivilegeEscalation, new(false))
	own.Capabilities = cmp.Or(own.Capabilities, &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}})
	return nil
}

// holdsUsersData reports whether a volume outlives the pod, and could be changed by an fsGroup.
func holdsUsersData(v corev1.Volume) bool {
	isThePodsOwn := v.EmptyDir != nil || v.Ephemeral != nil || v.Secret != nil || v.ConfigMap != nil || v.Projected != nil || v.DownwardAPI != nil
	isReadOnly := v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ReadOnly
	return !isThePodsOwn && !isReadOnly && v.VolumeSource != corev1.VolumeSource{} // a volume with no source is an emptyDir
}
