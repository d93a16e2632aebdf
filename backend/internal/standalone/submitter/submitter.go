// Package submitter is the vonk command's side of a standalone cluster. It only ever dials the masters, and
// does not listen.
package submitter

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/remote"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/appfiles"
	"github.com/vonk/vonk/backend/internal/standalone/driverlogs"
	"github.com/vonk/vonk/rpcenv"
)

const (
	answerWithin = 10 * time.Second
	// workersWithin is how long a master may have no workers before a submission is refused.
	workersWithin = 20 * time.Second
	followEvery   = 200 * time.Millisecond
)

// Cluster implements remote.Cluster. It is for one goroutine.
type Cluster struct {
	env *rpcenv.Env
	// masters starts with the latest leader.
	masters []string
	log     zerolog.Logger
}

// New does not connect yet. Call Close when done.
func New(masters []string, log zerolog.Logger) (*Cluster, error) {
	env, err := rpcenv.New(rpcenv.Config{})
	return &Cluster{env: env, masters: slices.Clone(masters), log: log}, err
}

// Close ends the connections.
func (c *Cluster) Close(ctx context.Context) error { return c.env.Close(ctx) }

func ask[R any](ctx context.Context, c *Cluster, question any) (R, error) {
	answer, leader, err := standalone.AskLeader[R](ctx, c.env, c.masters, question, answerWithin)
	if i := slices.Index(c.masters, leader); i > 0 {
		c.masters[0], c.masters[i] = leader, c.masters[0]
	}
	return answer, err
}

// State implements remote.Cluster. It has every application.
func (c *Cluster) State(ctx context.Context, _ string) (standalone.MasterState, error) {
	state, err := ask[standalone.MasterState](ctx, c, standalone.RequestMasterState{})
	if err == nil {
		state.Master = c.masters[0]
	}
	return state, err
}

// Kill implements remote.Cluster.
func (c *Cluster) Kill(ctx context.Context, app string) error {
	response, err := ask[standalone.KillApplicationResponse](ctx, c, standalone.KillApplication{App: app})
	if err == nil && response.Error != "" {
		err = errors.New(response.Error)
	}
	return err
}

// CopyLog implements remote.Cluster.
func (c *Cluster) CopyLog(ctx context.Context, attempt standalone.DriverState, from int64, follow bool, out io.Writer) (int64, error) {
	for offset, size := from, int64(-1); ; {
		page, err := driverlogs.Fetch(ctx, c.env, c.masters[0], driverlogs.KeyOf(attempt), logs.Place{Offset: offset, Forward: true})
		if err != nil {
			return offset - from, err
		}
		if page.Start > offset {
			c.log.Warn().Msgf("%d bytes are left out here, because %s", page.Start-offset, page.Stale)
		}
		if _, err := out.Write(page.Text); err != nil {
			return offset - from, remote.Final{Err: err}
		}
		if offset = max(offset, page.End()); size < 0 || follow { // or a busy driver would keep the reader for ever
			size = page.Size
		}
		switch {
		case offset < size && len(page.Text) > 0:
		case page.Stale != "":
			return offset - from, fmt.Errorf("its last lines may be missing, because %s", page.Stale)
		case !follow || !page.Growing:
			return offset - from, nil
		default:
			time.Sleep(followEvery)
		}
	}
}

// Submit hands a driver over, and returns the application's id once the submitter is no longer needed. If
// the driver has a Platform, the program must be for that platform.
func (c *Cluster) Submit(ctx context.Context, driver standalone.DriverDescription, program remote.Program) (id string, _ error) {
	poller := &remote.Poller{Log: c.log}
	state, err := c.awaitWorkers(ctx, poller)
	if err != nil {
		return "", err
	}
	if err := remote.Complete(&driver, cmp.Or(driver.Platform, choosePlatform(state.Workers, driver)), program); err != nil {
		return "", err
	}
	token := make([]byte, 16)
	rand.Read(token)
	driver.Token = hex.EncodeToString(token)
	for response := (standalone.SubmitDriverResponse{}); ; {
		err := poller.Retry(ctx, func() (err error) {
			response, err = c.handOver(ctx, driver)
			return err
		})
		if id = cmp.Or(response.App, id); err == nil && response.Error != "" {
			return "", fmt.Errorf("the master refused the application: %s", response.Error)
		} else if err == nil && response.Safe {
			return id, nil
		} else if err == nil {
			err = poller.Pause(ctx)
		}
		if err != nil && id != "" {
			return "", fmt.Errorf("%w; the master has accepted the application as %s, and it may run", err, id)
		} else if err != nil {
			return "", err
		}
	}
}

// handOver can be repeated. A new leader may have the application from the store, and none of its files.
func (c *Cluster) handOver(ctx context.Context, driver standalone.DriverDescription) (response standalone.SubmitDriverResponse, _ error) {
	if _, err := c.State(ctx, ""); err != nil {
		return response, err
	}
	leader := c.masters[0]
	err := appfiles.Upload(ctx, c.env, leader, driver)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable || errors.Is(err, appfiles.ErrChanged) || errors.As(err, new(*rpcenv.ServiceError)) {
		return response, remote.Final{Err: err}
	} else if err != nil {
		return response, err
	}
	response, _, err = standalone.AskLeader[standalone.SubmitDriverResponse](ctx, c.env, []string{leader}, standalone.RequestSubmitDriver{Driver: driver}, answerWithin)
	return response, err
}

// awaitWorkers returns the state of a master that is not recovering, and has workers.
func (c *Cluster) awaitWorkers(ctx context.Context, poller *remote.Poller) (state standalone.MasterState, _ error) {
	for began := time.Now(); ; {
		err := poller.Retry(ctx, func() (err error) {
			state, err = c.State(ctx, "")
			return err
		})
		switch {
		case err != nil:
			return state, err
		case state.Version < standalone.Version:
			return state, fmt.Errorf("the master at %s is of the first release, with version 1 of the cluster's protocol, and cluster deploy mode needs version %d, which this vonk has: upgrade the master", state.Master, standalone.Version)
		case state.Recovering:
		case len(state.Workers) > 0:
			return state, nil
		case time.Since(began) > workersWithin:
			return state, errors.New("the master has no workers")
		}
		if err := poller.Pause(ctx); err != nil {
			return state, err
		}
	}
}

// choosePlatform returns the platform with the most cores, among those that have a worker for the driver.
// If there is none, it returns any, for the master to say what is wrong.
func choosePlatform(workers []standalone.WorkerState, driver standalone.DriverDescription) string {
	cores, able := map[string]int{}, map[string]bool{}
	for _, w := range workers {
		if !w.Draining {
			cores[w.Platform] += w.Cores
			if w.Version >= standalone.Version && w.Cores >= driver.Cores && w.Memory >= driver.Memory {
				able[w.Platform] = true
			}
		}
	}
	if len(able) == 0 {
		return workers[0].Platform
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(able)), func(a, b string) int { return cmp.Compare(cores[a], cores[b]) })
}
