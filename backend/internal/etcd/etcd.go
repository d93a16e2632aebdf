// Package etcd elects one of several standalone masters, and keeps their state. Only
// package daemon links it.
//
// Under the prefix, election/ has a key for each candidate, bound to its lease, and
// the candidate with the oldest key leads. state/ has the entries of the [statestore.Store].
package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/status"

	"github.com/vonk/vonk/actors"
)

const (
	// reachWithin is how long etcd has to answer a master that starts.
	reachWithin = 10 * time.Second
	retryEvery  = 250 * time.Millisecond
	// pingAfter is the shortest keepalive time that gRPC allows, which is above etcd's own minimum.
	pingAfter = 10 * time.Second
	// pongWithin does not grow with the lease, so that the client leaves a hung etcd member before a
	// long lease runs out.
	pongWithin = 3 * time.Second
)

// Config describes a master's use of etcd.
type Config struct {
	Endpoints []string
	// Prefix is the same for all the masters of one cluster.
	Prefix string
	// Lease is how long a leader may be silent, in whole seconds.
	Lease time.Duration
	// CACert, Cert and Key name PEM files. Any of them turns TLS on, as does an
	// https endpoint.
	CACert, Cert, Key string
}

// Client is a connection to etcd.
type Client struct {
	config Config
	etcd   *clientv3.Client
}

// Dial fails unless etcd answers.
func Dial(ctx context.Context, config Config) (*Client, error) {
	config.Prefix = strings.TrimSuffix(config.Prefix, "/") + "/"
	secure, err := config.tls()
	if err != nil {
		return nil, err
	}
	// By default, gRPC would take up to two minutes to notice that etcd is back.
	redial := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: reachWithin}
	redial.Backoff.BaseDelay, redial.Backoff.MaxDelay = retryEvery, time.Second
	c := &Client{config: config}
	c.etcd, err = clientv3.New(clientv3.Config{
		Endpoints: config.Endpoints, TLS: secure, Logger: zap.NewNop(),
		DialKeepAliveTime: pingAfter, DialKeepAliveTimeout: pongWithin, DialOptions: []grpc.DialOption{grpc.WithConnectParams(redial)},
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c, err)
	}
	if err := c.probe(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use %s: %w", c, err), c.Close())
	}
	return c, nil
}

func (c Config) tls() (*tls.Config, error) {
	hasScheme := func(scheme string) bool {
		return slices.ContainsFunc(c.Endpoints, func(endpoint string) bool { return strings.HasPrefix(endpoint, scheme+"://") })
	}
	if c.CACert+c.Cert+c.Key == "" && !hasScheme("https") {
		return nil, nil
	}
	if hasScheme("http") { // the client would silently drop TLS
		return nil, errors.New("an http:// endpoint of etcd does not go with TLS: use https://")
	}
	config, err := transport.TLSInfo{TrustedCAFile: c.CACert, CertFile: c.Cert, KeyFile: c.Key}.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("TLS for etcd: %w", err)
	}
	return config, nil
}

// probe checks that etcd answers. It uses gRPC directly, because the etcd client's calls wait for a
// connection and then report only a timeout, whatever the cause.
func (c *Client) probe(ctx context.Context) (cause error) {
	ctx, cancel := context.WithTimeout(ctx, reachWithin)
	defer cancel()
	kv := pb.NewKVClient(c.etcd.ActiveConnection())
	for {
		_, err := kv.Range(ctx, &pb.RangeRequest{Key: []byte(c.config.Prefix)})
		if err == nil {
			return nil
		}
		if cause == nil || ctx.Err() == nil {
			cause = errors.New(status.Convert(err).Message())
		}
		if actors.Sleep(ctx, retryEvery) != nil {
			return cause
		}
	}
}

func (c *Client) String() string { return "etcd at " + strings.Join(c.config.Endpoints, ",") }

// Close ends the connection.
func (c *Client) Close() error { return c.etcd.Close() }
