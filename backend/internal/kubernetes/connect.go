package kubernetes

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/standalone"
)

// connect checks the program, the pod template and the permissions, before anything is created.
func connect(ctx context.Context, id, secret string, request pods.Prepare) (cluster, error) {
	s := request.Settings
	if err := checkProgram(request.Application); err != nil {
		return nil, err
	}
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	c := &apiCluster{app: id, secret: secret, networkTimeout: s.NetworkTimeout, parameters: runtime.NewParameterCodec(scheme)}
	if c.pod, err = readTemplate(s.Template); err != nil {
		return nil, fmt.Errorf("pod template %s: %w", s.Template, err)
	}
	config, namespace, err := findCluster(s)
	if err != nil {
		return nil, err
	}
	c.namespace = namespace
	if err := completePod(c.pod, id, namespace, request); err != nil {
		return nil, err
	}
	if c.client, err = newClient(config, scheme); err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, callWithin)
	defer cancel()
	if err = c.findOwner(ctx, s.DriverPod); err == nil {
		err = c.dryRunCalls(ctx, request.Application)
	}
	if err != nil {
		return nil, cannotUse(config.Host, err)
	}
	return c, nil
}

func cannotUse(server string, err error) error {
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ") {
		err = fmt.Errorf("%w; deploy/rbac.yaml in Vonk's source grants what is needed", err)
	}
	return fmt.Errorf("cannot use Kubernetes at %s: %w", server, err)
}

func checkProgram(app standalone.ApplicationDescription) error {
	if !strings.HasPrefix(app.Platform, "linux/") {
		return fmt.Errorf("pods run the driver's own binary, which is built for %s: submit from Linux, or run the driver in a pod", app.Platform)
	}
	return checkStatic(app.Program.Name, app.Program.Path)
}

func checkStatic(name, path string) error {
	program, err := elf.Open(path)
	if err != nil {
		return fmt.Errorf("reading the program: %w", err)
	}
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return fmt.Errorf("%s is dynamically linked, and pods run it without this machine's libraries: build it with CGO_ENABLED=0", name)
	}
	return nil
}

func (c *apiCluster) findOwner(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	var driver corev1.Pod
	if err := decode(c.on(c.client.Get(), "pods").Name(name).Do(ctx), &driver); err != nil {
		return fmt.Errorf("kubernetes.driver.pod.name: %w", err)
	}
	// Without Controller, kubectl drain would refuse these pods as unmanaged.
	c.owners = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: name, UID: driver.UID, Controller: new(true)}}
	return nil
}

// dryRunCalls tries each kind of call as a dry run, so that nothing is created which could not be
// watched or deleted. A full quota is no error here, because it may be temporary.
func (c *apiCluster) dryRunCalls(ctx context.Context, app standalone.ApplicationDescription) error {
	secret, err := c.newSecret(app)
	if err != nil {
		return err
	}
	dryRun := func(r *rest.Request) error { return r.Param("dryRun", metav1.DryRunAll).Do(ctx).Error() }
	for _, try := range []func() error{
		func() error { return dryRun(c.on(c.client.Post(), "pods").Body(c.newPod(0))) },
		func() error { return dryRun(c.on(c.client.Post(), "secrets").Body(secret)) },
		func() error { return ignoreAbsence(dryRun(c.on(c.client.Delete(), "pods").Name(podName(c.app, 0)))) },
		func() error { return ignoreAbsence(dryRun(c.on(c.client.Delete(), "secrets").Name(c.app))) },
		func() error { return dryRun(c.ownPods(c.client.Delete(), metav1.ListOptions{})) },
		func() error { return c.ownPods(c.client.Get(), metav1.ListOptions{}).Do(ctx).Error() },
		func() error {
			// With no version, the server may take seconds to see that its cache is fresh.
			watch, err := c.ownPods(c.client.Get(), metav1.ListOptions{Watch: true, ResourceVersion: "0"}).Watch(ctx)
			if err == nil {
				watch.Stop()
			}
			return err
		},
	} {
		if err := try(); errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("no answer within %v", callWithin)
		} else if err != nil && !overQuota(err) {
			return err
		}
	}
	return nil
}

// overQuota must match the error's text, because the status code is the same as for any other refusal.
func overQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}
