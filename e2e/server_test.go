//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/util/cert"

	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/testkit"
)

const crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

// server is a real kube-apiserver and its etcd, on loopback.
type server struct {
	url, token, dir string
	client          *http.Client
	// version is the server's release, such as 1.34.
	version string
}

func asset(t *testing.T, name string) string {
	t.Helper()
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Fatal("KUBEBUILDER_ASSETS is not set; run make e2e, which installs the server")
	}
	return filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), name)
}

func startServer(t *testing.T, flags ...string) *server {
	t.Helper()
	ports := freePorts(t, 3)
	s := &server{url: "https://127.0.0.1:" + ports[0], token: rand.Text(), dir: t.TempDir()}
	etcd, peer := "http://127.0.0.1:"+ports[1], "http://127.0.0.1:"+ports[2]
	s.start(t, "etcd", "--data-dir", s.file("etcd"), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--unsafe-no-fsync")

	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	check(t, err)
	signer, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	signerDER, err := x509.MarshalECPrivateKey(signer)
	check(t, err)
	testkit.Write(t, s.file("tls.crt"), certificate)
	testkit.Write(t, s.file("tls.key"), key)
	testkit.Write(t, s.file("signer.key"), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: signerDER}))
	testkit.Write(t, s.file("tokens.csv"), []byte(s.token+",admin,admin,system:masters\n"))
	s.start(t, "kube-apiserver", append(flags, "--etcd-servers", etcd, "--bind-address", "127.0.0.1", "--secure-port", ports[0],
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.0.0.0/24",
		"--tls-cert-file", s.file("tls.crt"), "--tls-private-key-file", s.file("tls.key"), "--token-auth-file", s.file("tokens.csv"),
		"--service-account-key-file", s.file("signer.key"), "--service-account-signing-key-file", s.file("signer.key"),
		"--service-account-issuer", s.url)...)

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}
	s.await(t, "/readyz")
	s.await(t, "/api/v1/namespaces/default")
	var info version.Info
	check(t, json.Unmarshal(s.call(t, http.MethodGet, "/version", nil).body, &info))
	s.version = info.Major + "." + info.Minor
	return s
}

func (s *server) file(name string) string { return filepath.Join(s.dir, name) }

func freePorts(t *testing.T, count int) []string {
	t.Helper()
	listeners := make([]net.Listener, count)
	for i := range listeners {
		var err error
		listeners[i], err = new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		check(t, err)
	}
	var ports []string
	for _, listener := range listeners {
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		ports = append(ports, port)
		check(t, listener.Close())
	}
	return ports
}

// start runs a program until the test ends.
func (s *server) start(t *testing.T, name string, args ...string) {
	t.Helper()
	log, err := os.Create(s.file(name + ".log"))
	check(t, err)
	cmd := exec.CommandContext(t.Context(), asset(t, name), args...)
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // it was killed
		check(t, log.Close())
	})
}

// await waits until a path answers 200.
func (s *server) await(t *testing.T, path string) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		r, err := s.request(ctx, http.MethodGet, path, nil)
		return err == nil && r.ok(), nil
	})
	if err != nil {
		log := testkit.Read(t, s.file("kube-apiserver.log"))
		t.Fatalf("%s never answered: %v\n%s", path, err, log[max(len(log)-4000, 0):])
	}
}

type response struct {
	code int
	body []byte
}

func (r response) ok() bool { return r.code/100 == 2 }

func (r response) status(t *testing.T) (status metav1.Status) {
	t.Helper()
	check(t, json.Unmarshal(r.body, &status))
	return status
}

func (s *server) request(ctx context.Context, method, path string, body []byte) (response, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	req.Header.Set("Authorization", "Bearer "+s.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.client.Do(req)
	if err != nil {
		return response{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	content, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, content}, err
}

func (s *server) call(t *testing.T, method, path string, body []byte) response {
	t.Helper()
	r, err := s.request(t.Context(), method, path, body)
	check(t, err)
	return r
}

func (s *server) send(t *testing.T, method, path string, object apiserver.Object) response {
	t.Helper()
	body, err := json.Marshal(object)
	check(t, err)
	return s.call(t, method, path, body)
}

// kubectl runs kubectl against this server, and no other.
func (s *server) kubectl(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	testkit.Write(t, s.file("kubeconfig"), fmt.Appendf(nil,
		"{apiVersion: v1, kind: Config, current-context: e2e, contexts: [{name: e2e, context: {cluster: e2e, user: e2e}}],\n"+
			" clusters: [{name: e2e, cluster: {server: %q, certificate-authority: tls.crt}}], users: [{name: e2e, user: {token: %s}}]}\n", s.url, s.token))
	return run(t, dir, asset(t, "kubectl"), append([]string{"--kubeconfig", s.file("kubeconfig"), "--cache-dir", s.file("cache")}, args...)...)
}
