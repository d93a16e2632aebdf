package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/standalone"
)

const (
	// driverLabel has the application's id, on its Job, its driver's pods and the Secrets of its parcel.
	driverLabel = "vonk-driver"
	// clearedLabel is on a Job whose parcel has been deleted.
	clearedLabel     = "vonk-cleared"
	nameAnnotation   = "vonk-name"
	killedAnnotation = "vonk-killed"
	// failuresAnnotation is where Kubernetes tells the pod of an indexed Job how many pods have failed before it.
	// That numbers the attempts, and is the reason why the Job has an index.
	failuresAnnotation = "batch.kubernetes.io/job-index-failure-count"

	driverContainer = "driver"
	parcelVolume    = "vonk-parcel"
	parcelPath      = "/vonk-parcel"
)

// job has the fields of a batch/v1 Job that Vonk uses. Linking that API group would slow each start of the command.
type job struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              jobSpec `json:"spec"`
	Status            struct {
		Conditions []jobCondition `json:"conditions"`
	} `json:"status,omitzero"`
}

type jobSpec struct {
	Suspend                 bool                   `json:"suspend"`
	Completions             int                    `json:"completions"`
	CompletionMode          string                 `json:"completionMode"`
	BackoffLimitPerIndex    int                    `json:"backoffLimitPerIndex"`
	TTLSecondsAfterFinished int64                  `json:"ttlSecondsAfterFinished"`
	Template                corev1.PodTemplateSpec `json:"template"`
}

type jobCondition struct {
	Type               string                 `json:"type"`
	Status             corev1.ConditionStatus `json:"status"`
	Reason             string                 `json:"reason"`
	Message            string                 `json:"message"`
	LastTransitionTime time.Time              `json:"lastTransitionTime"`
}

// Submission is a driver to launch, and what its pod and its executors' pods are like.
type Submission struct {
	Driver    standalone.DriverDescription
	DriverPod pods.DriverSettings
	Executors pods.Settings
}

// completeDriverPod makes a template into the driver's pod, but for its parcel.
func completeDriverPod(pod *corev1.Pod, id, namespace, platform string, s Submission) error {
	if len(pod.Spec.Containers) > 1 {
		return errors.New("a second container in the driver's pod would keep its Job from ending: make that an init container with restartPolicy Always, or set kubernetes.driver.podTemplateFile")
	}
	pod.Spec.AutomountServiceAccountToken = new(true)
	return podPlan{
		container: driverContainer, namespace: namespace, platform: platform,
		image: s.Executors.Image, serviceAccount: s.DriverPod.ServiceAccount, labels: map[string]string{driverLabel: id},
		env: []corev1.EnvVar{
			{Name: launchVariable, Value: driverLaunch + parcelPath}, {Name: jobVariable, Value: id}, {Name: namespaceVariable, Value: namespace},
			fromField(nameVariable, "metadata.name"), fromField(addressVariable, "status.podIP"),
			fromField(failuresVariable, "metadata.annotations['"+failuresAnnotation+"']"),
		},
		memory: s.Driver.Memory + s.DriverPod.MemoryOverhead, cpuRequest: s.DriverPod.CPURequest,
	}.apply(pod)
}

// newJob returns a suspended Job, because the Secrets that it owns can only be created after it.
func newJob(id string, pod *corev1.Pod, parts int, s Submission) *job {
	parcel := &corev1.ProjectedVolumeSource{}
	for i := range parts {
		parcel.Sources = append(parcel.Sources, corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: id + "-" + partName(i)}}})
	}
	spec := pod.Spec.DeepCopy()
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: parcelVolume, VolumeSource: corev1.VolumeSource{Projected: parcel}})
	spec.Containers[0].VolumeMounts = append(spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: parcelVolume, MountPath: parcelPath, ReadOnly: true})
	return &job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Name: id, Labels: map[string]string{driverLabel: id}, Annotations: map[string]string{nameAnnotation: standalone.Summarize(s.Driver.Name)}},
		Spec: jobSpec{
			Suspend: true, Completions: 1, CompletionMode: "Indexed", BackoffLimitPerIndex: s.Driver.MaxAttempts - 1,
			TTLSecondsAfterFinished: int64(s.DriverPod.TTL.Seconds()),
			Template:                corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: *spec},
		},
	}
}

// parcelSecrets returns the names of the Secrets of the Job's parcel, in order.
func (j *job) parcelSecrets() (names []string) {
	for _, volume := range j.Spec.Template.Spec.Volumes {
		if volume.Name == parcelVolume && volume.Projected != nil {
			for _, source := range volume.Projected.Sources {
				names = append(names, cmp.Or(source.Secret, &corev1.SecretProjection{}).Name)
			}
		}
	}
	return names
}

func (j *job) parcelSecret(i int, part []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint(j.Name, "-", partName(i)), Labels: map[string]string{driverLabel: j.Name},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: j.Name, UID: j.UID}},
		},
		Immutable: new(true), Data: map[string][]byte{partName(i): part},
	}
}

// end returns the condition that settles the Job's outcome, or nil. The first of each pair comes while pods are
// still ending, which on a lost node can take for ever.
func (j *job) end() (_ *jobCondition, succeeded bool) {
	successes, failures := []string{"SuccessCriteriaMet", "Complete"}, []string{"FailureTarget", "Failed"}
	for i, c := range j.Status.Conditions {
		if succeeded = slices.Contains(successes, c.Type); c.Status == corev1.ConditionTrue && (succeeded || slices.Contains(failures, c.Type)) {
			return &j.Status.Conditions[i], succeeded
		}
	}
	return nil, false
}
