package kubernetes

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rs/zerolog"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/remote"
	"github.com/vonk/vonk/backend/internal/standalone"
)

// Jobs is the remote.Cluster of one namespace, in which each submitted application is a Job.
type Jobs struct {
	client            *rest.RESTClient
	server, namespace string
	log               zerolog.Logger
}

// NewJobs does not connect yet. The log gets warnings.
func NewJobs(where pods.Settings, log zerolog.Logger) (*Jobs, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	config, namespace, err := findCluster(where)
	if err != nil {
		return nil, err
	}
	client, err := newClient(config, scheme)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return &Jobs{client: client, server: config.Host, namespace: namespace, log: log}, nil
}

func (c *Jobs) on(r *rest.Request, resource string) *rest.Request {
	if resource == "jobs" {
		r = r.AbsPath("/apis/batch/v1")
	}
	return r.Namespace(c.namespace).Resource(resource)
}

// call decodes the answer, unless into is nil. Asking again does not mend a refusal.
func (c *Jobs) call(ctx context.Context, r *rest.Request, into any) error {
	result := do(ctx, r)
	if err := result.Error(); apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		return remote.Final{Err: cannotUse(c.server, err)}
	} else if err != nil {
		return cannotUse(c.server, err)
	}
	answer, err := result.Raw()
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

func list[T any](ctx context.Context, c *Jobs, resource, selector string) ([]T, error) {
	var listed struct{ Items []T }
	err := c.call(ctx, c.on(c.client.Get(), resource).Param("labelSelector", selector), &listed)
	return listed.Items, err
}

func (c *Jobs) patchJob(ctx context.Context, id, patch string) error {
	return c.call(ctx, c.on(c.client.Patch(types.MergePatchType), "jobs").Name(id).Body([]byte(patch)), nil)
}

// State implements remote.Cluster. With an empty id it has every application, and counts their executors.
func (c *Jobs) State(ctx context.Context, app string) (state standalone.MasterState, _ error) {
	state = standalone.MasterState{Master: pods.Scheme + c.server, Workers: []standalone.WorkerState{}, Applications: []standalone.ApplicationState{}}
	selector := driverLabel
	if len(validation.IsValidLabelValue(app)) > 0 {
		return state, nil
	} else if app != "" {
		selector += "=" + app
	}
	// The Jobs come first, so that the pods are at least as recent as an outcome.
	jobs, err := list[job](ctx, c, "jobs", selector)
	if err != nil {
		return state, err
	}
	var executors []corev1.Pod
	drivers, err := list[corev1.Pod](ctx, c, "pods", selector)
	if err == nil && app == "" {
		executors, err = list[corev1.Pod](ctx, c, "pods", executorLabel)
	}
	if err != nil {
		return state, err
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	var live []standalone.ApplicationState
	for i := range jobs {
		a, attempts := stateOfJob(&jobs[i], drivers, executors)
		if state.Drivers = append(state.Drivers, attempts...); a.Outcome == "" {
			live = append(live, a)
		} else {
			state.Applications = append(state.Applications, a)
		}
	}
	state.Applications = append(state.Applications, live...)
	return state, nil
}

// Kill implements remote.Cluster. It gives the Job a deadline that has passed, so the Job stays to tell the outcome.
func (c *Jobs) Kill(ctx context.Context, app string) error {
	state, err := c.State(ctx, app)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(state.Applications, func(a standalone.ApplicationState) bool { return a.ID == app && a.Outcome == "" }) {
		return fmt.Errorf("no application with the id %q is running in the namespace %s", app, c.namespace)
	}
	return c.patchJob(ctx, app, `{"metadata":{"annotations":{"`+killedAnnotation+`":"true"}},"spec":{"activeDeadlineSeconds":1,"suspend":false}}`)
}

// CopyLog implements remote.Cluster. A position is the time of a line, in nanoseconds, since the kubelet may
// rotate the log between two calls.
func (c *Jobs) CopyLog(ctx context.Context, attempt standalone.DriverState, from int64, follow bool, out io.Writer) (int64, error) {
	follow = follow && attempt.State == standalone.Running
	request := c.on(c.client.Get(), "pods").Name(attempt.Worker).SubResource("log").
		Param("container", driverContainer).Param("timestamps", "true").Param("follow", fmt.Sprint(follow))
	stream, err := request.Stream(ctx)
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		return 0, remote.Final{Err: cannotUse(c.server, err)}
	} else if err != nil {
		return 0, fmt.Errorf("cannot read the log of its pod: %w", err)
	}
	defer stream.Close()
	position, err := copyLines(stream, from, out)
	if follow { // a stream can also end early, so the caller must ask again until the attempt is over
		err = cmp.Or(err, errors.New("its last lines may be missing, because its pod is gone"))
	}
	return position - from, err
}

// copyLines writes the lines that are stamped later than a time, without their stamps, and returns the last time.
func copyLines(log io.Reader, after int64, out io.Writer) (last int64, _ error) {
	last = after
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return last, err
		} else if len(line) == 0 {
			return last, nil
		}
		stamp, text, _ := bytes.Cut(line, []byte(" "))
		written, err := time.Parse(time.RFC3339Nano, string(stamp))
		if err != nil { // the kubelet says why it has no log
			return last, fmt.Errorf("cannot read the log of its pod: %s", standalone.Summarize(string(line)))
		} else if written.UnixNano() <= after {
			continue
		}
		if _, err := out.Write(text); err != nil {
			return last, remote.Final{Err: err}
		}
		last = max(last, written.UnixNano())
	}
}
