package member

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/kubeadm"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

func (c *controlPlane) writeConfig(ctx context.Context) (settings *kubeadm.Settings, err error) {
	var shared string
	err = c.await(ctx, func() (err error) {
		shared, err = c.findSettings(ctx)
		return err
	})
	if err != nil {
		return settings, err
	}
	const fix = "correct the ConfigMap kube-system/kubeadm-config"
	settings, err = kubeadm.Parse(shared)
	switch {
	case err != nil:
		return settings, fault.Invalid("ClusterUnsuitable", "the ClusterConfiguration does not parse: %v: "+fix, err)
	case settings.ControlPlaneEndpoint == "":
		return settings, fault.Invalid("ClusterUnsuitable", "the cluster has no controlPlaneEndpoint, so it can have only one master: "+fix)
	case c.ExternalEtcd != (settings.Etcd.External != nil):
		return settings, fault.Invalid("ClusterUnsuitable", "the group and the cluster disagree on whether etcd is external: "+
			"correct spec.controlPlane")
	case !c.ExternalEtcd && path.Clean(settings.Etcd.Local.DataDir) != c.path(c.DataDir):
		return settings, fault.Invalid("ClusterUnsuitable", "etcd's dataDir is %q and the volume is on %s: "+fix,
			settings.Etcd.Local.DataDir, c.DataDir)
	case settings.CertificatesDir != "" && path.Clean(settings.CertificatesDir) != pkiDir:
		return settings, fault.Invalid("ClusterUnsuitable", "certificatesDir is %q and the keys are in %s: "+fix,
			settings.CertificatesDir, pkiDir)
	}
	if old := settings.ControlPlaneEndpoint; c.assigned.Drill || c.isGone(ctx, old) {
		c.say("the address %s is no longer this cluster's, so %s is used", old, c.Endpoint)
		shared = strings.ReplaceAll(shared, old, c.Endpoint)
	}
	// Save the settings before the member gets a vote. From then on the API may be down until this member runs.
	if !c.assigned.Founder {
		if err := c.write(path.Join(c.DataDir, savedSettings), shared); err != nil {
			return settings, err
		}
	}
	return settings, c.writeKubeadmConfig(shared, c.versionToRun(settings.KubernetesVersion))
}

// versionToRun is the spec's, which is how an upgrade reaches a master, unless that is one which the cluster cannot go to.
func (c *controlPlane) versionToRun(configured string) string {
	if step := kubeadm.Minor(c.Version) - kubeadm.Minor(configured); c.Version != "" && (step == 0 || step == 1) {
		return c.Version
	}
	return configured
}

func (c *controlPlane) writeKubeadmConfig(shared, version string) error {
	own, err := os.ReadFile(c.path(ownConfig))
	if err != nil {
		return err
	}
	shared, err = kubeadm.Set(shared, "kubernetesVersion", version)
	if err != nil {
		return err
	}
	return c.write(kubeadmConfig, string(own)+kubeadm.Separator+shared)
}

// isGone is true of the address of a load balancer that was deleted while the volumes were kept.
func (c *controlPlane) isGone(ctx context.Context, endpoint string) bool {
	host, _, err := net.SplitHostPort(endpoint)
	if err != nil || endpoint == c.Endpoint {
		return false
	}
	_, err = c.resolve(ctx, host)
	lookup, failed := errors.AsType[*net.DNSError](err)
	return failed && lookup.IsNotFound
}

// findSettings returns the cluster's own configuration, so that a new machine has the version and the flags that
// the others have. Only a founder that finds none uses that of the user data.
func (c *controlPlane) findSettings(ctx context.Context) (string, error) {
	saved, unsaved := os.ReadFile(c.path(c.DataDir, savedSettings))
	if unsaved != nil {
		if err := c.awaitFounder(ctx, c.assigned); err != nil {
			return "", err
		}
	}
	servers := []string{c.Endpoint}
	for _, peer := range c.assigned.Peers {
		servers = append(servers, netip.AddrPortFrom(peer, stateful.APIPort).String())
	}
	var causes []error
	for _, server := range servers {
		settings, err := c.readSettings(ctx, server, kubeadm.Cluster, kubeadm.Kubelet)
		if err == nil && c.assigned.Founder && !c.ExternalEtcd && len(c.EtcdEndpoints) == 0 && !c.hasEtcdData() {
			return "", fault.Invalid("ClusterExists", "a cluster already answers at %s, and this member would start an empty one beside it: "+
				"set spec.existingCluster to join it, and then terminate this machine", server)
		} else if err == nil {
			return settings, nil
		}
		causes = append(causes, err)
	}
	if unsaved == nil {
		c.say("no API server answers, so the settings saved on the volume are used")
		return string(saved), nil
	}
	if !c.assigned.Founder && !c.restores {
		return "", causes[0]
	}
	version, err := c.Run(ctx, "kubeadm", "version", "--output=short")
	if err != nil {
		return "", err
	}
	return c.fill(path.Join(configDir, "kubeadm-cluster.yaml"), c.assigned, "${KUBERNETES_VERSION}", strings.TrimSpace(version))
}

func (c *controlPlane) readSettings(ctx context.Context, server string, sources ...kubeadm.Source) (string, error) {
	var documents []string
	for _, source := range sources {
		body, err := c.get(ctx, server, "/api/v1/namespaces/kube-system/configmaps/"+source.ConfigMap)
		if err != nil {
			return "", err
		}
		var holder corev1.ConfigMap
		if err := yaml.Unmarshal(body, &holder); err != nil || holder.Data[source.Key] == "" {
			return "", fmt.Errorf("the ConfigMap kube-system/%s has no key %s", source.ConfigMap, source.Key)
		}
		documents = append(documents, holder.Data[source.Key])
	}
	return strings.Join(documents, kubeadm.Separator), nil
}

func (c *controlPlane) saveSettings(ctx context.Context) error {
	settings, err := c.readSettings(ctx, c.ownServer(), kubeadm.Cluster, kubeadm.Kubelet)
	if err != nil || settings == c.savedSettings() {
		return err
	}
	return c.write(path.Join(c.DataDir, savedSettings), settings)
}

// savedSettings returns nothing if the volume has none.
func (c *controlPlane) savedSettings() string {
	text, _ := os.ReadFile(c.path(c.DataDir, savedSettings))
	return string(text)
}
