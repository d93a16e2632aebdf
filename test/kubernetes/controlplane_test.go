//go:build kubernetes

package kubernetes_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// These are set by startControlPlane.
var (
	server, authority string
	transport         *http.Transport
	adminToken        = rand.Text()
	servers           []*process
)

const node = `{
	"metadata": {"name": "node", "labels": {"kubernetes.io/os": "linux", "kubernetes.io/arch": "%s"}},
	"status": {
		"capacity": {"cpu": "1000", "memory": "1000Gi", "pods": "1000"},
		"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": %d}}
	}
}`

func startServer(words ...string) *process {
	p, err := start(nil, nil, words...)
	if err != nil {
		panic(fmt.Sprintf("%v: make test-kubernetes installs it", err))
	}
	servers = append(servers, p)
	return p
}

func stopServers() {
	for _, p := range slices.Backward(servers) {
		p.kill()
	}
}

func startControlPlane(kubeletPort int) {
	dir, etcd, peer, address := must(os.MkdirTemp(root, "control")), "http://"+freeAddress(), "http://"+freeAddress(), freeAddress()
	key, tokens := filepath.Join(dir, "key"), filepath.Join(dir, "tokens")
	check(os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048)))}), 0o600))
	check(os.WriteFile(tokens, []byte(adminToken+",admin,admin,system:masters\n"), 0o600))
	host, port, _ := net.SplitHostPort(address)

	startServer("etcd", "--data-dir="+filepath.Join(dir, "etcd"), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	api := startServer("kube-apiserver", "--etcd-servers="+etcd, "--bind-address="+host, "--advertise-address="+host, "--secure-port="+port,
		"--cert-dir="+dir, "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file="+tokens, "--authorization-mode=RBAC", "--service-account-issuer=https://"+address,
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key,
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--disable-admission-plugins=TaintNodesByCondition")
	server, authority = "https://"+address, filepath.Join(root, "authority.crt")
	if !comesTrue(func() bool { return api.hasEnded() || isReady(filepath.Join(dir, "apiserver.crt")) }) || api.hasEnded() {
		panic("kube-apiserver did not start:\n" + api.stderr())
	}

	common := []string{"--kubeconfig=" + kubeconfig(server, adminToken, "default"), "--secure-port=0", "--leader-elect=false"}
	startServer(append([]string{"kube-controller-manager", "--controllers=garbagecollector,job,resourcequota,serviceaccount"}, common...)...)
	startServer(append([]string{"kube-scheduler"}, common...)...)
	must(call("POST", "/api/v1/nodes", fmt.Sprintf(node, runtime.GOARCH, kubeletPort)))
}

func isReady(certificate string) bool {
	text, _ := os.ReadFile(certificate)
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return false
	}
	check(os.WriteFile(authority, text, 0o644))
	transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}, ForceAttemptHTTP2: true}
	_, err := call("GET", "/readyz", "")
	if err != nil {
		transport.CloseIdleConnections()
	}
	return err == nil
}

func kubeconfig(server, token, namespace string) (path string) {
	path = filepath.Join(sharedFolder(), "kubeconfig")
	check(os.WriteFile(path, fmt.Appendf(nil, `{
		"clusters": [{"name": "test", "cluster": {"server": %q, "certificate-authority": %q}}],
		"users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": %q}}],
		"current-context": "test"
	}`, server, authority, token, namespace), 0o644))
	return path
}

// call acts as the administrator. The body is YAML or JSON.
func call(method, path, body string) ([]byte, error) {
	request := must(http.NewRequest(method, server+path, bytes.NewBufferString(body)))
	request.Header.Set("Authorization", "Bearer "+adminToken)
	if request.Header.Set("Content-Type", "application/yaml"); method == "PATCH" {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	} else if json.Valid([]byte(body)) {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s", method, path, answer)
	}
	return answer, err
}

func get[T any](path string) (object T, _ error) {
	answer, err := call("GET", path, "")
	if err == nil {
		err = json.Unmarshal(answer, &object)
	}
	return object, err
}

func tokenOf(namespace, account string) string {
	var request struct{ Status struct{ Token string } }
	check(json.Unmarshal(must(call("POST", "/api/v1/namespaces/"+namespace+"/serviceaccounts/"+account+"/token", "{}")), &request))
	return request.Status.Token
}
