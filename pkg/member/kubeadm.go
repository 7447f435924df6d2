package member

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

const (
	pkiDir, kubeadmDir = "/etc/kubernetes/pki", "/etc/kubernetes/member"
	kubeadmConfig      = kubeadmDir + "/kubeadm.yaml"
	// ownConfig is the part of that which is this machine's alone.
	ownConfig = kubeadmDir + "/node.yaml"
	// startedMarker is on the machine's own disk: after a reboot, kubeadm must not undo an upgrade in place.
	startedMarker = kubeadmDir + "/started"
	// savedSettings, on the volume, lets a member start while no API server runs.
	savedSettings = "kubeadm-cluster.yaml"
)

// ControlPlane is how a machine finds the control plane that its member belongs to.
type ControlPlane struct {
	Cluster
	// Endpoint is the API's host:port.
	Endpoint     string
	ExternalEtcd bool
	// Version is the spec's version of Kubernetes, if it has one.
	Version string
}

// controlPlane is one run of StartControlPlane.
type controlPlane struct {
	*Machine
	ControlPlane
	assigned *stateful.Assignment
	pki      keys
	admin    *http.Client
	// restores is true for the member that starts from a snapshot.
	restores bool
	// resolve looks a host name up.
	resolve func(ctx context.Context, host string) ([]string, error)
}

// StartControlPlane makes the machine a control-plane Node.
//
// Every member runs the phases of kubeadm init, which need no token and no running API server. kubeadm join needs
// both, and refuses a member that etcd already has.
func (m *Machine) StartControlPlane(ctx context.Context, assigned *stateful.Assignment, options ControlPlane) error {
	c := &controlPlane{Machine: m, ControlPlane: options, assigned: assigned, resolve: net.DefaultResolver.LookupHost}
	if assigned.Drill {
		// Rename the Node, or it would run the pods of a Node in the snapshot that had the same address.
		assigned.NodeName = "drill-" + assigned.NodeName
	}
	if err := c.fetchCredentials(ctx); err != nil {
		return err
	}
	own, err := c.fill(path.Join(configDir, "kubeadm-node.yaml"), assigned)
	if err != nil {
		return err
	}
	if err := c.write(ownConfig, own); err != nil {
		return err
	}
	if !m.HasStarted() {
		if err := c.start(ctx); err != nil {
			return err
		}
	}
	if err := m.await(ctx, func() error { return c.saveSettings(ctx) }); err != nil {
		return err
	}
	if err := m.write(startedMarker, ""); err != nil {
		return err
	}
	m.say("Node %s serves the API as member %s", assigned.NodeName, assigned.Name)
	return m.markStarted(ctx, assigned)
}

// HasStarted tells whether this machine has been made a master.
func (m *Machine) HasStarted() bool {
	_, err := os.Stat(m.path(startedMarker))
	return !errors.Is(err, fs.ErrNotExist)
}

func (c *controlPlane) fetchCredentials(ctx context.Context) (err error) {
	c.pki, err = c.fetchKeys(ctx, c.KeysPath, stateful.KeyFiles(v1alpha1.RoleControlPlane, !c.ExternalEtcd)...)
	if err != nil {
		return err
	}
	return c.logIn()
}

// logIn makes a client whose key is never stored.
func (c *controlPlane) logIn() error {
	certificate, key, err := c.pki.issue("ca", pkix.Name{CommonName: c.assigned.Name, Organization: []string{"system:masters"}})
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.pki["ca.crt"]))
	c.admin = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, Certificates: []tls.Certificate{pair}},
	}}
	return err
}

func (c *controlPlane) start(ctx context.Context) (err error) {
	c.restores, err = c.restoreSnapshot(ctx, c.assigned, c.pki)
	if err != nil {
		return err
	}
	settings, err := c.writeConfig(ctx)
	if err != nil {
		return err
	}
	var peer *etcd.Client
	if !c.ExternalEtcd {
		// kubeadm keeps a certificate that it finds, provided that it has these names.
		names := append([]string{c.assigned.NodeName, "localhost", "127.0.0.1", "::1"}, settings.Etcd.Local.PeerCertSANs...)
		peer, err = c.pki.issuePeer(c.assigned, names...)
		if err != nil {
			return err
		}
	}
	if err := errors.Join(c.writeKeys(pkiDir, c.pki), c.writePatches(bootstrap{})); err != nil {
		return err
	}
	if err := c.preflight(ctx, settings); err != nil {
		return err
	}
	if err := c.removeEmptyFiles(); err != nil {
		return err
	}
	if err := c.phases(ctx, "certs all", "kubeconfig all", "kubelet-start"); err != nil {
		return err
	}
	if !c.ExternalEtcd {
		written := false
		err := c.runEtcd(ctx, c.assigned, peer, c.EtcdEndpoints, c.restores, func(b bootstrap) error {
			// A changed manifest would restart an etcd that no longer looks at these settings.
			if written && b.hasData {
				return nil
			}
			if err := c.writePatches(b); err != nil {
				return err
			}
			written = true
			return c.phases(ctx, "etcd local")
		})
		if err != nil {
			return err
		}
	}
	// Start the control plane only now, because an API server whose etcd is still a learner exits, and is then held back for
	// minutes.
	components := "control-plane all"
	if c.assigned.Drill {
		// With no scheduler and no controllers, nothing in the snapshot runs: no operator, no CCM and no job.
		components = "control-plane apiserver"
	}
	if err := c.phases(ctx, components); err != nil {
		return err
	}
	if err := c.await(ctx, func() error { return c.ready(ctx) }); err != nil {
		return err
	}
	if c.assigned.Founder {
		if err := c.phases(ctx, "upload-config all", "bootstrap-token --skip-token-print", "addon all"); err != nil {
			return err
		}
	}
	if err := c.phases(ctx, "mark-control-plane", "kubelet-finalize all"); err != nil {
		return err
	}
	if err := c.await(ctx, func() error { return c.completeCluster(ctx) }); err != nil {
		return err
	}
	return c.sync(ctx, kubeadmDir, "/var/lib/kubelet")
}

// removeEmptyFiles clears up after a power cut in an earlier run: kubeadm stops at a key or a kubeconfig that does not load.
func (c *controlPlane) removeEmptyFiles() error {
	return filepath.Walk(c.path(kubernetesDir), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			return os.Remove(path)
		}
		return err
	})
}

func (c *controlPlane) phases(ctx context.Context, phases ...string) error {
	for _, phase := range phases {
		c.say("kubeadm init phase %s", phase)
		args := slices.Concat([]string{"init", "phase"}, strings.Fields(phase), []string{"--config", c.path(kubeadmConfig)})
		if err := c.await(ctx, func() error { _, err := c.Run(ctx, "kubeadm", args...); return err }); err != nil {
			return err
		}
	}
	return nil
}

// writePatches fills in the user data's patches of the static Pods.
func (c *controlPlane) writePatches(b bootstrap) error {
	if err := os.MkdirAll(c.path(kubeadmDir, "patches"), 0o755); err != nil {
		return err
	}
	patches, err := os.ReadDir(c.path(configDir, "patches"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	joins := c.ExternalEtcd || b.cluster == ""
	for _, patch := range patches {
		text, err := c.fill(path.Join(configDir, "patches", patch.Name()), c.assigned, b.placeholders()...)
		if err != nil {
			return err
		}
		if err := c.write(path.Join(kubeadmDir, "patches", patch.Name()), text); err != nil {
			return err
		}
		joins = joins || strings.Contains(text, b.cluster)
	}
	var patch string
	for _, setting := range b.restoreSettings() {
		patch += "- {op: add, path: /spec/containers/0/command/-, value: --" + setting[0] + "=" + setting[1] + "}\n"
	}
	if patch != "" {
		// Patches are applied in the order of their names.
		if err := c.write(path.Join(kubeadmDir, "patches", "etcd~restore+json.yaml"), patch); err != nil {
			return err
		}
	}
	if !joins {
		return fault.Invalid("ConfigMissing", "no patch in %s/patches gives etcd ${INITIAL_CLUSTER}, so it would start a cluster of its own",
			configDir)
	}
	return nil
}

func (c *controlPlane) ownServer() string {
	return netip.AddrPortFrom(c.assigned.Address.Addr(), stateful.APIPort).String()
}

func (c *controlPlane) get(ctx context.Context, server, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+server+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.admin.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the API server at %s: %w", server, etcd.Unreachable(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the API server at %s answers %s with %s", server, path, response.Status)
	}
	return io.ReadAll(response.Body)
}
