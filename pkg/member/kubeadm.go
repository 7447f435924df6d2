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
	"net/http"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fleet/stateful"
)

const (
	pkiDir, kubeadmDir = "/etc/kubernetes/pki", "/etc/kubernetes/member"
	kubeadmConfig      = kubeadmDir + "/kubeadm.yaml"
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
}

// clusterSettings is the part of kubeadm's ClusterConfiguration that must suit a member.
type clusterSettings struct {
	ControlPlaneEndpoint, CertificatesDir string
	Etcd                                  struct {
		External *struct{}
		Local    struct {
			DataDir      string
			PeerCertSANs []string
		}
	}
}

// controlPlane is one run of StartControlPlane.
type controlPlane struct {
	*Machine
	ControlPlane
	seat  *stateful.Seat
	pki   keys
	admin *http.Client
}

// StartControlPlane makes the machine a control-plane Node.
//
// Every member runs the phases of kubeadm init, which need no token and no running API server. kubeadm join needs
// both, and refuses a member that etcd already has.
func (m *Machine) StartControlPlane(ctx context.Context, seat *stateful.Seat, options ControlPlane) error {
	c := &controlPlane{Machine: m, ControlPlane: options, seat: seat}
	if err := c.fetchCredentials(ctx); err != nil {
		return err
	}
	if _, err := os.Stat(m.path(startedMarker)); errors.Is(err, fs.ErrNotExist) {
		if err := c.start(ctx); err != nil {
			return err
		}
	}
	if err := m.await(ctx, func() error { return c.saveSettings(ctx) }); err != nil {
		return err
	}
	if err := m.markFounded(ctx, seat); err != nil {
		return err
	}
	m.say("Node %s serves the API as member %s", seat.NodeName, seat.Name)
	return m.write(startedMarker, "")
}

func (c *controlPlane) fetchCredentials(ctx context.Context) (err error) {
	names := []string{"ca.crt", "ca.key", "sa.pub", "sa.key", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt"}
	if c.ExternalEtcd {
		names = append(names, "apiserver-etcd-client.crt", "apiserver-etcd-client.key")
	} else {
		names = append(names, "etcd/ca.key")
	}
	if c.pki, err = c.fetchKeys(ctx, c.KeysPath, names...); err != nil {
		return err
	}
	certificate, key, err := c.pki.issue("ca", pkix.Name{CommonName: c.seat.Name, Organization: []string{"system:masters"}})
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

func (c *controlPlane) start(ctx context.Context) error {
	settings, err := c.writeConfig(ctx)
	if err != nil {
		return err
	}
	var client *etcd.Client
	if !c.ExternalEtcd {
		// kubeadm keeps a certificate that it finds, provided that it has these names.
		names := append([]string{c.seat.NodeName, "localhost", "127.0.0.1", "::1"}, settings.Etcd.Local.PeerCertSANs...)
		if client, err = c.pki.issuePeer(c.seat, names...); err != nil {
			return err
		}
	}
	if err := errors.Join(c.writeKeys(pkiDir, c.pki), c.writePatches(bootstrap{})); err != nil {
		return err
	}
	if err := c.phases(ctx, "preflight", "certs all", "kubeconfig all", "kubelet-start"); err != nil {
		return err
	}
	if !c.ExternalEtcd {
		written := false
		err := c.runEtcd(ctx, c.seat, client, c.EtcdEndpoints, func(b bootstrap) error {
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
	// Only now, because an API server whose etcd is still a learner exits, and is then held back for minutes.
	if err := c.phases(ctx, "control-plane all"); err != nil {
		return err
	}
	if err := c.await(ctx, func() error { _, err := c.get(ctx, c.ownServer(), "/readyz"); return err }); err != nil {
		return err
	}
	if c.seat.Founder {
		if err := c.phases(ctx, "upload-config all", "bootstrap-token --skip-token-print", "addon all"); err != nil {
			return err
		}
	}
	return c.phases(ctx, "mark-control-plane", "kubelet-finalize all")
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

func (c *controlPlane) writeConfig(ctx context.Context) (settings clusterSettings, err error) {
	var shared string
	err = c.await(ctx, func() (err error) {
		shared, err = c.findSettings(ctx)
		return err
	})
	if err != nil {
		return settings, err
	}
	const fix = "correct the ConfigMap kube-system/kubeadm-config"
	switch err := yaml.Unmarshal([]byte(shared), &settings); {
	case err != nil:
		return settings, fault.Invalid("ClusterUnsuitable", "the ClusterConfiguration does not parse: %v: "+fix, err)
	case settings.ControlPlaneEndpoint == "":
		return settings, fault.Invalid("ClusterUnsuitable", "the cluster has no controlPlaneEndpoint, so it can have only one master: "+fix)
	case c.ExternalEtcd != (settings.Etcd.External != nil):
		return settings, fault.Invalid("ClusterUnsuitable", "the group and the cluster disagree on whether etcd is external: correct spec.controlPlane")
	case !c.ExternalEtcd && path.Clean(settings.Etcd.Local.DataDir) != c.path(c.DataDir):
		return settings, fault.Invalid("ClusterUnsuitable", "etcd's dataDir is %q and the volume is on %s: "+fix, settings.Etcd.Local.DataDir, c.DataDir)
	case settings.CertificatesDir != "" && path.Clean(settings.CertificatesDir) != pkiDir:
		return settings, fault.Invalid("ClusterUnsuitable", "certificatesDir is %q and the keys are in %s: "+fix, settings.CertificatesDir, pkiDir)
	}
	own, err := c.fill(path.Join(ConfigDir, "kubeadm-node.yaml"), c.seat)
	if err != nil {
		return settings, err
	}
	// Before the member has a vote, which the API may need in order to serve these again.
	if !c.seat.Founder {
		if err := c.write(path.Join(c.DataDir, savedSettings), shared); err != nil {
			return settings, err
		}
	}
	return settings, c.write(kubeadmConfig, own+"\n---\n"+shared)
}

// findSettings returns the cluster's own configuration, so that a new machine has the version and the flags that
// the others have. Only a founder that finds none uses that of the user data.
func (c *controlPlane) findSettings(ctx context.Context) (string, error) {
	saved, unsaved := os.ReadFile(c.path(c.DataDir, savedSettings))
	if unsaved != nil {
		if err := c.awaitFounder(ctx, c.seat); err != nil {
			return "", err
		}
	}
	servers := []string{c.Endpoint}
	for _, peer := range c.seat.Peers {
		servers = append(servers, netip.AddrPortFrom(peer, stateful.APIPort).String())
	}
	var causes []error
	for _, server := range servers {
		settings, err := c.readSettings(ctx, server)
		if err == nil {
			return settings, nil
		}
		causes = append(causes, err)
	}
	if unsaved == nil {
		c.say("no API server answers, so the settings saved on the volume are used")
		return string(saved), nil
	}
	if !c.seat.Founder {
		return "", causes[0]
	}
	version, err := c.Run(ctx, "kubeadm", "version", "--output=short")
	if err != nil {
		return "", err
	}
	return c.fill(path.Join(ConfigDir, "kubeadm-cluster.yaml"), c.seat, "${KUBERNETES_VERSION}", strings.TrimSpace(version))
}

func (c *controlPlane) readSettings(ctx context.Context, server string) (string, error) {
	var documents []string
	for _, source := range [][2]string{{"kubeadm-config", "ClusterConfiguration"}, {"kubelet-config", "kubelet"}} {
		body, err := c.get(ctx, server, "/api/v1/namespaces/kube-system/configmaps/"+source[0])
		if err != nil {
			return "", err
		}
		var holder corev1.ConfigMap
		if err := yaml.Unmarshal(body, &holder); err != nil || holder.Data[source[1]] == "" {
			return "", fmt.Errorf("the ConfigMap kube-system/%s has no key %s", source[0], source[1])
		}
		documents = append(documents, holder.Data[source[1]])
	}
	return strings.Join(documents, "\n---\n"), nil
}

func (c *controlPlane) saveSettings(ctx context.Context) error {
	settings, err := c.readSettings(ctx, c.ownServer())
	if err != nil {
		return err
	}
	return c.write(path.Join(c.DataDir, savedSettings), settings)
}

// writePatches fills in the user data's patches of the static Pods.
func (c *controlPlane) writePatches(b bootstrap) error {
	if err := os.MkdirAll(c.path(kubeadmDir, "patches"), 0o755); err != nil {
		return err
	}
	patches, err := os.ReadDir(c.path(ConfigDir, "patches"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	joins := c.ExternalEtcd || b.cluster == ""
	for _, patch := range patches {
		text, err := c.fill(path.Join(ConfigDir, "patches", patch.Name()), c.seat, b.placeholders()...)
		if err != nil {
			return err
		}
		if err := c.write(path.Join(kubeadmDir, "patches", patch.Name()), text); err != nil {
			return err
		}
		joins = joins || strings.Contains(text, b.cluster)
	}
	if !joins {
		return fault.Invalid("ConfigMissing", "no patch in %s/patches gives etcd ${INITIAL_CLUSTER}, so it would start a cluster of its own", ConfigDir)
	}
	return nil
}

func (c *controlPlane) ownServer() string {
	return netip.AddrPortFrom(c.seat.Address.Addr(), stateful.APIPort).String()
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
