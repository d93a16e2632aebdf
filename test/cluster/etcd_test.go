package cluster_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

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
