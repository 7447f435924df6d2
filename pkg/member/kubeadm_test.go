package member

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

// master returns a machine whose API serves that ClusterConfiguration, or fails if there is none.
func master(t *testing.T, served string) *controlPlane {
	m := &Machine{Root: t.TempDir(), DataDir: "/var/lib/etcd", Log: io.Discard, Pause: time.Millisecond,
		Run: func(context.Context, string, ...string) (string, error) { return "v1.99.0\n", nil }}
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if served == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		data := map[string]string{
			"ClusterConfiguration": strings.ReplaceAll(served, "DATA", m.path(m.DataDir)), "kubelet": "kind: KubeletConfiguration",
		}
		must.Do(json.NewEncoder(w).Encode(corev1.ConfigMap{Data: data}))
	}))
	t.Cleanup(api.Close)
	must.Do(errors.Join(m.write(ownConfig, "name: masters-a"),
		m.write(configDir+"/kubeadm-cluster.yaml",
			`{controlPlaneEndpoint: "first-${KUBERNETES_VERSION}", etcd: {local: {dataDir: "${DATA_DIR}"}}}`)))
	return &controlPlane{Machine: m, ControlPlane: ControlPlane{Endpoint: api.Listener.Addr().String()}, admin: api.Client(),
		assigned: &stateful.Assignment{Name: "masters-a", Address: netip.MustParsePrefix("127.0.0.1/8")}}
}

// outcome returns kubeadm's config, or why there is none.
func (c *controlPlane) outcome(t *testing.T) string {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.Log = cancelOnWait(cancel)
	if _, err := c.writeConfig(ctx); err != nil {
		return err.Error()
	}
	return string(must.Get(os.ReadFile(c.path(kubeadmConfig))))
}

func TestAMasterTakesTheClustersOwnSettingsBeforeAnyOthers(t *testing.T) {
	const live = "{controlPlaneEndpoint: live, etcd: {local: {dataDir: DATA}}}"
	expect := func(c *controlPlane, want string) {
		t.Helper()
		if got := c.outcome(t); !strings.Contains(got, want) {
			t.Errorf("want %q, got %s", want, got)
		}
	}
	expect(master(t, ""), "503")

	founder := master(t, "")
	founder.assigned.Founder = true
	expect(founder, "first-v1.99.0")
	late := master(t, live)
	late.assigned.Founder = true
	expect(late, "would start an empty one beside it")
	late.EtcdEndpoints = []string{"https://127.0.0.1:1"}
	expect(late, "controlPlaneEndpoint: live")
	halfway := master(t, live)
	halfway.assigned.Founder = true
	must.Do(halfway.write(halfway.DataDir+"/member/wal/0.wal", ""))
	expect(halfway, "controlPlaneEndpoint: live")

	joined := master(t, live)
	expect(joined, "name: masters-a\n---\ncontrolPlaneEndpoint: live")
	joined.Endpoint = founder.Endpoint
	expect(joined, "controlPlaneEndpoint: live")
}

func TestAMasterRefusesAClusterThatWouldNotKeepItsData(t *testing.T) {
	for served, want := range map[string]string{
		"{etcd: {local: {dataDir: DATA}}}":                             "no controlPlaneEndpoint",
		"{controlPlaneEndpoint: a, etcd: {local: {dataDir: /var/db}}}": `dataDir is "/var/db"`,
		"{controlPlaneEndpoint: a, etcd: {external: {endpoints: []}}}": "whether etcd is external",
	} {
		if got := master(t, served).outcome(t); !strings.Contains(got, want) {
			t.Errorf("want %q, got %s", want, got)
		}
	}
	if err := master(t, "").writePatches(bootstrap{cluster: "a=https://a:2380"}); err == nil ||
		!strings.Contains(err.Error(), "a cluster of its own") {
		t.Errorf("without the patch for etcd: %v", err)
	}
}

func TestWhatAPowerCutLeftEmptyIsMadeAnew(t *testing.T) {
	c := master(t, "")
	must.Do(errors.Join(c.write(pkiDir+"/apiserver.key", ""), c.write(pkiDir+"/ca.key", "key"), c.removeEmptyFiles()))
	if left := must.Get(os.ReadDir(c.path(pkiDir))); len(left) != 1 || left[0].Name() != "ca.key" {
		t.Errorf("left: %v", left)
	}
}
