package cluster_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/vonk/vonk/backend/etcd"
	"github.com/vonk/vonk/backend/standalone"
)

// longLease is for the tests in which no lease is meant to run out.
const longLease = time.Minute

// etcd starts a server on loopback, and returns its HOST:PORT.
func (s sandbox) etcd(scheme string, flags ...string) (server *process, endpoint string) {
	path, err := exec.LookPath("etcd")
	if err != nil {
		s.t.Skip("this test needs etcd on the PATH; on Debian, install etcd-server")
	}
	const anyPort = "://127.0.0.1:0"
	server = s.with("ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH).start(append([]string{
		path, "--data-dir", s.folder("etcd"), "--listen-client-urls", scheme + anyPort, "--advertise-client-urls", scheme + anyPort,
		"--listen-peer-urls=http" + anyPort, "--initial-advertise-peer-urls=http" + anyPort, "--initial-cluster=default=http" + anyPort,
	}, flags...)...)
	return server, server.logs(`serving (?:insecure )?client.*?(127\.0\.0\.1:\d+)`)
}

// campaign enters an election, and returns a function that waits for the win.
func campaign(t *testing.T, endpoint, prefix string) (await func() *etcd.Leadership) {
	client, err := etcd.Dial(t.Context(), etcd.Config{Endpoints: []string{endpoint}, Prefix: prefix, Lease: longLease})
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	won := make(chan *etcd.Leadership, 1)
	go func() {
		lead, _ := client.Campaign(t.Context(), "candidate", func(error) {})
		won <- lead
	}()
	return func() *etcd.Leadership {
		eventually(t, "the election", func() bool { return len(won) > 0 })
		return <-won
	}
}

func TestOnlyTheLeaderCanWriteToEtcd(t *testing.T) {
	_, endpoint := newSandbox(t).etcd("http")
	ctx := t.Context()
	first := campaign(t, endpoint, "/one")()
	awaitSecond := campaign(t, endpoint, "/one")

	// These are more, and larger, than etcd takes in one transaction.
	var entries []standalone.Entry
	for i := range 200 {
		entries = append(entries, standalone.Entry{Key: fmt.Sprintf("key-%03d", i), Value: make([]byte, 48<<10)})
	}
	check(t, first.Write(ctx, 0, append(entries, standalone.Entry{Key: "key-000"})))
	firstRevision, _, err := first.Load(ctx)
	check(t, err)
	if _, other, err := campaign(t, endpoint, "/one-more")().Load(ctx); err != nil || len(other) > 0 {
		t.Errorf("a cluster with another prefix has %d entries: %v", len(other), err)
	}

	// The leader's key goes behind its back, while its lease lives on.
	operator := must(clientv3.NewFromURL(endpoint))
	defer operator.Close()
	oldest := must(operator.Get(ctx, "/one/election/", clientv3.WithFirstCreate()...)).Kvs[0]
	must(operator.Delete(ctx, string(oldest.Key)))
	if err := first.Write(ctx, 0, []standalone.Entry{{Key: "late", Value: []byte("x")}}); !errors.Is(err, standalone.ErrDeposed) {
		t.Errorf("the deposed leader's write gave %v", err)
	}

	second := awaitSecond()
	revision, loaded, err := second.Load(ctx)
	if err != nil || revision <= firstRevision || len(loaded) != 199 || loaded[0].Key != "key-001" {
		t.Errorf("after revision %d, the next leader has %d and %d entries: %v", firstRevision, revision, len(loaded), err)
	}
	// A leader that is not writing finds out too.
	must(operator.Delete(ctx, "/one/election/", clientv3.WithPrefix()))
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := second.Wait(waiting); !errors.Is(err, standalone.ErrDeposed) {
		t.Errorf("the idle leader learned %v", err)
	}
}

func TestDamagedStateInEtcdIsNamed(t *testing.T) {
	s := newSandbox(t)
	_, endpoint := s.etcd("http")
	operator := must(clientv3.NewFromURL(endpoint))
	defer operator.Close()
	must(operator.Put(t.Context(), "/vonk/state/master", `{"version":9}`))
	s.start(vonk, "master", "--port=0", "--ui-port=0", "--etcd", endpoint).failsWith("the etcd key /vonk/state/master", "format version 9")
}

// selfSigned writes a certificate for loopback that is its own authority.
func (s sandbox) selfSigned() (cert, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	check(s.t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = "test"
	write := func(kind string, der []byte) string {
		path := filepath.Join(s.dir, strings.Fields(kind)[0])
		check(s.t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, public, private))),
		write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

func TestAMasterReachesEtcdOverTLS(t *testing.T) {
	s := newSandbox(t)
	cert, key := s.selfSigned()
	_, endpoint := s.etcd("https", "--cert-file", cert, "--key-file", key, "--trusted-ca-file", cert, "--client-cert-auth")
	wary := s.start(vonk, "master", "--port=0", "--ui-port=0", "--etcd", "https://"+endpoint)
	s.cluster(0, "--etcd", endpoint, "--etcd-cacert", cert, "--etcd-cert", cert, "--etcd-key", key).master.logs("leading at revision")
	wary.failsWith("cannot use etcd at https://"+endpoint, "certificate")
}
