package cluster_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
)

const (
	accessKey = "AKIATESTKEY"
	secretKey = "a-secret-for-the-test-only"
)

// awsEnv keeps every client from this machine's AWS settings, and from looking for a role.
var awsEnv = []string{
	"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_EC2_METADATA_DISABLED=true",
	"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_PROFILE=", "AWS_SESSION_TOKEN=",
}

// s3Server is SeaweedFS on loopback, with one bucket named "data".
type s3Server struct {
	endpoint string
	bucket   *blob.Bucket
}

func (s sandbox) s3() s3Server {
	weed, err := exec.LookPath("weed")
	if err != nil {
		s.t.Skip("this test needs SeaweedFS's weed on the PATH; make test-s3 installs it from conda-forge")
	}
	config := filepath.Join(s.dir, "s3.json")
	check(s.t, os.WriteFile(config, fmt.Appendf(nil, `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, accessKey, secretKey), 0o600))
	words := []string{
		weed, "server", "-dir", s.folder("weed"), "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=256", "-volume.max=20", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0",
		"-s3", "-s3.config", config, "-s3.port.iceberg=0",
	}
	ports := freePorts(s.t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		words = append(words, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	process := s.start(words...)
	s.t.Cleanup(func() {
		_ = process.cmd.Process.Kill() // it is slow to stop, and nothing is kept
		for _, port := range ports {
			for _, socket := range must(filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-%d.sock", port))) {
				check(s.t, os.Remove(socket))
			}
		}
	})

	server := s3Server{endpoint: fmt.Sprint("http://127.0.0.1:", ports[0])}
	server.bucket = must(blob.OpenBucket(s.t.Context(), "s3://data?region=us-east-1&use_path_style=true&response_checksum_validation=when_required&endpoint="+server.endpoint))
	var client *s3.Client
	server.bucket.As(&client)
	process.until("a bucket that takes objects", func() bool {
		_, _ = client.CreateBucket(s.t.Context(), &s3.CreateBucketInput{Bucket: new("data")})
		return server.bucket.WriteAll(s.t.Context(), "ready", []byte("yes"), nil) == nil
	})
	return server
}

// freePorts is for a server that cannot choose its own. They are below those that the
// system hands out, so no connection takes one meanwhile.
func freePorts(t *testing.T, n int) (ports []int) {
	for port := 20_000 + os.Getpid()%1000*10; len(ports) < n; port++ {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			check(t, listener.Close())
			ports = append(ports, port)
		}
	}
	return ports
}

func (s s3Server) url(key string) string { return "s3://data/" + key + "?endpoint=" + s.endpoint }

func (s s3Server) put(t *testing.T, key, text string) {
	t.Helper()
	check(t, s.bucket.WriteAll(t.Context(), key, []byte(text), nil))
}

// keys returns those with a prefix, in order.
func (s s3Server) keys(t *testing.T, prefix string) (keys []string) {
	t.Helper()
	for list := s.bucket.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := list.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return keys
		}
		check(t, err)
		keys = append(keys, object.Key)
	}
}
