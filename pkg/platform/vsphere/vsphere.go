// Package vsphere has the rules of the vSphere cloud-controller-manager.
package vsphere

import (
	"net/netip"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/document"
)

const secretName = "vsphere-cloud-credentials"

// Platform is vSphere. Its CCM reads the Secret from the API server.
var Platform = cloud.Platform{
	Name: "vsphere",
	Type: configv1.VSpherePlatformType,
	Image: cloud.Image{
		Key:      "cloudControllerManagerVSphere",
		Binary:   "/bin/vsphere-cloud-controller-manager",
		Upstream: cluster.DefaultImage("cloudControllerManagerVSphere"),
	},
	Provider:        "vsphere",
	Verbosity:       3,
	Args:            args,
	ConfigPath:      cloud.UsualConfigPath,
	PublishesConfig: publishesConfig,
	Publish:         publish,
	Convert:         convert,
	BootstrapConfig: bootstrapConfig,
	Credentials:     cloud.Credentials{Secret: secretName},
}

func args(facts *cluster.Facts) []string {
	args := []string{cloud.LoopbackArg, "--controllers=*"}
	if facts.GateEnabled("VSphereMixedNodeEnv") {
		args = append(args, "--node-labels=node.openshift.io/platform-type=vsphere")
	}
	return slices.Concat(args, cloud.ClusterNameArgs(facts), cloud.FeatureGateArgs(facts))
}

// With this gate, cluster-config-operator leaves kube-cloud-config to us.
func publishesConfig(facts *cluster.Facts) bool { return facts.GateEnabled("VSphereMultiVCenterDay2") }

var (
	connection = document.Keys{"insecureFlag": document.Bool}.
			With(document.Text, "user", "password", "server", "caFile", "thumbprint", "secretName", "secretNamespace").
			With(document.Count, "port", "soapRoundtripCount").
			With(document.ListOf{Item: document.Text}, "datacenters").
			With(document.ListOf{Item: document.OneOf("ipv4", "ipv6")}, "ipFamily")

	shape = document.Keys{
		"global":  connection.With(document.Text, "secretsDirectory", "apiBinding").With(document.Bool, "apiDisable"),
		"vcenter": document.MapOf{Value: connection},
		"labels":  document.Keys{}.With(document.Text, "zone", "region"),
		"nodes": document.Keys{}.With(document.Text,
			"internalVmNetworkName", "internalNetworkSubnetCidr", "excludeInternalNetworkSubnetCidr",
			"externalVmNetworkName", "externalNetworkSubnetCidr", "excludeExternalNetworkSubnetCidr"),
	}
)

// otherKeys are read by the storage drivers and the Machine API, or by the CCM without a check of ours.
var otherKeys = []string{"workspace", "disk", "network", "loadBalancer", "loadBalancerClass", "nsxt", "route", "tenantref", "secretref"}

// checkSubnets refuses what would keep the CCM from initialising any Node.
func checkSubnets(nodes *document.Map) error {
	for key := range nodes.Maps() {
		if !strings.HasSuffix(key, "NetworkSubnetCidr") || nodes.Get(key) == "" {
			continue
		}
		for subnet := range strings.SplitSeq(nodes.Get(key), ",") {
			if _, err := netip.ParsePrefix(strings.TrimSpace(subnet)); err != nil {
				return cloud.Invalid("line %d: nodes.%s must be CIDRs with commas between them, such as 10.0.0.0/24", nodes.Line(key), key)
			}
		}
	}
	return nil
}

func convert(source cluster.Data, facts *cluster.Facts) (cloud.Config, error) {
	root, legacy, err := parse(source[cluster.CloudConfKey])
	if err != nil {
		return cloud.Config{}, err
	}
	if root.Empty() && !publishesConfig(facts) {
		return cloud.Config{}, cloud.Missing(configv1.VSpherePlatformType)
	}
	return document.YAML.Convert(root, shape, func(config *cloud.Config) error {
		config.Warnings = append(config.Warnings, legacy.Warnings...)
		shape.WarnOfUnknownKeys(root, config, otherKeys...)
		if err := setVCenters(root, spec(facts), config); err != nil {
			return err
		}
		setLabels(root, facts, config)
		setNodeNetworking(root, facts, config)
		if err := checkSubnets(root.Map("nodes")); err != nil {
			return err
		}
		settleCredentials(root, facts.Credentials, config)
		for _, vCenter := range vCenters(root) {
			if caFile := vCenter.inherited("caFile"); caFile != "" {
				config.CAFiles = append(config.CAFiles, caFile)
			}
		}
		slices.Sort(config.CAFiles)
		config.CAFiles = slices.Compact(config.CAFiles)
		return nil
	})
}
