package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor/task"
)

const (
	callWithin = 20 * time.Second
	// watchFor bounds how long a watch lasts, in case it has silently stopped delivering changes.
	watchFor = 5 * time.Minute
)

// apiCluster implements cluster with a real API server.
type apiCluster struct {
	client                 *rest.RESTClient
	parameters             runtime.ParameterCodec
	namespace, app, secret string
	networkTimeout         time.Duration
	// pod is what the pods have in common.
	pod    *corev1.Pod
	owners []metav1.OwnerReference

	// version is the resource version of the last list. watch is nil until next has opened a watch
	// from that version.
	version   string
	watch     watch.Interface
	stopWatch context.CancelFunc
}

func (c *apiCluster) on(r *rest.Request, resource string) *rest.Request {
	return r.Namespace(c.namespace).Resource(resource)
}

func (c *apiCluster) ownPods(r *rest.Request, options metav1.ListOptions) *rest.Request {
	options.LabelSelector = selector(c.app)
	return c.on(r, "pods").VersionedParams(&options, c.parameters)
}

func do(ctx context.Context, r *rest.Request) rest.Result { return r.Timeout(callWithin).Do(ctx) }

// decode returns the server's own message for a failure, which Result.Into does not always do.
func decode(result rest.Result, into runtime.Object) error {
	if err := result.Error(); err != nil {
		return err
	}
	return result.Into(into)
}

func ignoreAbsence(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (c *apiCluster) create(ctx context.Context, resource string, object runtime.Object) error {
	if err := do(ctx, c.on(c.client.Post(), resource).Body(object)).Error(); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

func (c *apiCluster) newSecret(app standalone.ApplicationDescription) (*corev1.Secret, error) {
	encoded, err := launch{App: c.app, Application: app, Timeout: c.networkTimeout}.encode()
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: c.app, Labels: map[string]string{appLabel: c.app}, OwnerReferences: c.owners},
		Immutable:  new(true), StringData: map[string]string{secretKey: c.secret, launchKey: encoded},
	}, err
}

func (c *apiCluster) createSecret(ctx context.Context, app standalone.ApplicationDescription) error {
	secret, err := c.newSecret(app)
	if err != nil {
		return err
	}
	return c.create(ctx, "secrets", secret)
}

func (c *apiCluster) newPod(id task.ExecutorID) *corev1.Pod {
	pod := c.pod.DeepCopy()
	pod.Name, pod.OwnerReferences, pod.Labels[executorLabel] = podName(c.app, id), c.owners, strconv.Itoa(int(id))
	return pod
}

func (c *apiCluster) createPod(ctx context.Context, id task.ExecutorID) error {
	return c.create(ctx, "pods", c.newPod(id))
}

func (c *apiCluster) deletePod(ctx context.Context, id task.ExecutorID) error {
	return ignoreAbsence(do(ctx, c.on(c.client.Delete(), "pods").Name(podName(c.app, id))).Error())
}

func (c *apiCluster) list(ctx context.Context) (states []podState, _ error) {
	var list corev1.PodList
	if err := decode(do(ctx, c.ownPods(c.client.Get(), metav1.ListOptions{})), &list); err != nil {
		return nil, err
	}
	c.version = list.ResourceVersion
	for i := range list.Items {
		if state, ours := stateOf(&list.Items[i], false); ours {
			states = append(states, state)
		}
	}
	return states, nil
}

func (c *apiCluster) next(ctx context.Context) (_ podState, err error) {
	var life context.Context
	if c.watch == nil {
		life, c.stopWatch = context.WithTimeout(context.WithoutCancel(ctx), watchFor+callWithin)
	}
	defer context.AfterFunc(ctx, c.stopWatch)()
	if c.watch == nil {
		options := metav1.ListOptions{Watch: true, ResourceVersion: c.version, TimeoutSeconds: new(int64(watchFor.Seconds()))}
		if c.watch, err = c.ownPods(c.client.Get(), options).Watch(life); err != nil {
			return podState{}, c.endWatch(err)
		}
	}
	for event := range c.watch.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			return podState{}, c.endWatch(apierrors.FromObject(event.Object))
		}
		if state, ours := stateOf(pod, event.Type == watch.Deleted); ours {
			return state, nil
		}
	}
	return podState{}, c.endWatch(errWatchOver)
}

func (c *apiCluster) endWatch(cause error) error {
	if c.watch != nil {
		c.watch.Stop()
	}
	c.stopWatch()
	if c.watch = nil; apierrors.IsResourceExpired(cause) || apierrors.IsGone(cause) {
		return errWatchOver
	}
	return fmt.Errorf("watching pods: %w", cause)
}

func (c *apiCluster) clear(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callWithin)
	defer cancel()
	err := errors.Join(
		c.ownPods(c.client.Delete(), metav1.ListOptions{}).Do(ctx).Error(),
		ignoreAbsence(c.on(c.client.Delete(), "secrets").Name(c.app).Do(ctx).Error()))
	if err != nil {
		return fmt.Errorf("pods or a Secret may be left; run kubectl delete pods,secrets -n %s -l %s, because this failed: %w", c.namespace, selector(c.app), err)
	}
	return nil
}
