package render_test

import (
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/render"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/samples"
)

const (
	zonalInfrastructure = `
spec:
  platformSpec:
    vsphere:
      vcenters: [{server: vc.example.com, port: 443, datacenters: [dc1]}]
      failureDomains:
      - {name: a, server: vc.example.com, topology: {datacenter: dc1}}
      - {name: b, server: vc.example.com, topology: {datacenter: dc2}}
      nodeNetworking: {internal: {network: machines}}
status: {platformStatus: {vsphere: {apiServerInternalIPs: [10.0.0.2], ingressIPs: ["fd00::3"]}}}`
	installersConfig = `[Global]
secret-name = vsphere-creds
secret-namespace = kube-system
insecure-flag = 1
[Workspace]
folder = /dc1/vm/test
[VirtualCenter "vc.example.com"]
datacenters = dc1
thumbprint = stale
`
	// What OpenShift's operator, at bc52198c, makes of the two on a dual-stack cluster.
	openShiftsBytes = `global:
  insecureFlag: true
  ipFamily:
  - ipv4
  - ipv6
  secretName: vsphere-creds
  secretNamespace: kube-system
labels:
  region: openshift-region
  zone: openshift-zone
nodes:
  excludeExternalNetworkSubnetCidr: 10.0.0.2/32,fd00::3/128,fd69::2/128
  excludeInternalNetworkSubnetCidr: 10.0.0.2/32,fd00::3/128,fd69::2/128
  internalVmNetworkName: machines
vcenter:
  vc.example.com:
    datacenters:
    - dc1
    - dc2
    port: 443
    server: vc.example.com
`
)

// publishedFor returns the texts of kube-cloud-config, which is empty if it is not written, and of the CCM's config.
func publishedFor(t *testing.T, source, published string) (written, converted string) {
	sample := samples.Of("vsphere")
	sample.Config[cluster.CloudConfKey] = source
	facts := sample.Facts()
	must.Succeed(t, yaml.UnmarshalStrict([]byte(zonalInfrastructure), facts.Infrastructure))
	facts.FeatureGates = []string{"VSphereMultiVCenterDay2"}
	facts.ServiceNetworks = []netip.Prefix{netip.MustParsePrefix("172.30.0.0/16"), netip.MustParsePrefix("fd02::/112")}
	facts.PublishedConfig = cluster.Source{Name: "kube-cloud-config", Data: cluster.Data{cluster.CloudConfKey: published}}
	for _, object := range all[*corev1.ConfigMap](render.SteadyState(facts)) {
		switch object.Name {
		case cluster.ManagedCloudConfig:
			written = object.Data[cluster.CloudConfKey]
		case cluster.CloudConf:
			converted = object.Data[cluster.CloudConfKey]
		}
	}
	return written, converted
}

func TestKubeCloudConfigChangesOnlyWithItsMeaning(t *testing.T) {
	written, converted := publishedFor(t, installersConfig, "")
	if written != openShiftsBytes {
		t.Errorf("a new one is\n%s", written)
	}
	for name, published := range map[string]string{
		"OpenShift's operator":     openShiftsBytes,
		"one that writes defaults": strings.Replace(openShiftsBytes, "global:\n", "global:\n  port: 0\n  user: \"\"\n", 1),
		"an earlier version":       converted,
	} {
		if written, _ := publishedFor(t, installersConfig, published); written != "" {
			t.Errorf("what %s wrote is replaced, which reboots every Node", name)
		}
	}
	changed := strings.Replace(installersConfig, "insecure-flag = 1\n", "", 1)
	if written, _ := publishedFor(t, changed, openShiftsBytes); written != strings.Replace(openShiftsBytes, "  insecureFlag: true\n", "", 1) {
		t.Errorf("after a change it is\n%s", written)
	}
}

func TestNoPasswordIsPublished(t *testing.T) {
	source := strings.Replace(installersConfig, "[Workspace]", "password = hunter2\n[Workspace]", 1)
	if written, _ := publishedFor(t, source, ""); written != openShiftsBytes {
		t.Errorf("a new one is\n%s", written)
	}
	withPassword := strings.Replace(openShiftsBytes, "  secretName", "  password: hunter2\n  secretName", 1)
	if written, _ := publishedFor(t, source, withPassword); written != "" {
		t.Error("the one that OpenShift's operator wrote is replaced, which reboots every Node")
	}
}
