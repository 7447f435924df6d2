package vsphere

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	shared "github.com/openshift/library-go/pkg/cloudprovider/vsphere"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

// publish returns the text of kube-cloud-config. OpenShift copies that to every machine, and reboots them all for a
// changed byte. So it is written as OpenShift's own operator writes it, and stays while it means the same.
func publish(source, converted, published string, facts *cluster.Facts) (string, error) {
	if published == converted {
		return published, nil
	}
	wanted, err := shared.ReadConfig([]byte(cmp.Or(source, "{}")))
	if err != nil {
		// OpenShift's operator could not have read this source either, so there are no bytes to match.
		wanted, err = shared.ReadConfig([]byte(converted))
	}
	if err != nil {
		return "", err
	}
	if facts.Infrastructure.Spec.PlatformSpec.VSphere != nil {
		overlay(wanted, facts)
	}
	if means(published, wanted) {
		return published, nil
	}
	wanted.Global.Password = ""
	for _, vCenter := range wanted.Vcenter {
		if vCenter != nil {
			vCenter.Password = ""
		}
	}
	if means(published, wanted) {
		return published, nil
	}
	return shared.MarshalConfig(wanted)
}

func means(text string, wanted *shared.CPIConfig) bool {
	if cluster.CheckYAML(text) != nil {
		return false
	}
	config, err := shared.ReadConfig([]byte(text))
	if err != nil {
		return false
	}
	got, gotErr := shared.MarshalConfig(config)
	want, wantErr := shared.MarshalConfig(wanted)
	return gotErr == nil && wantErr == nil && got == want
}

// overlay replaces the vCenters and the Nodes' networks whole, where the CCM's own config keeps their other keys.
func overlay(config *shared.CPIConfig, facts *cluster.Facts) {
	config.Vcenter = map[string]*shared.VirtualCenterConfig{}
	for _, listed := range spec(facts).VCenters {
		datacenters := slices.Clone(listed.Datacenters)
		for _, domain := range spec(facts).FailureDomains {
			if domain.Server == listed.Server {
				datacenters = union(datacenters, domain.Topology.Datacenter)
			}
		}
		config.Vcenter[listed.Server] = &shared.VirtualCenterConfig{
			VCenterIP: listed.Server, VCenterPort: uint(listed.Port), Datacenters: datacenters,
		}
	}
	if hasZones(facts) {
		config.Labels = &shared.Labels{Zone: zoneCategory, Region: regionCategory}
	}

	var excluded []string
	if families := facts.IPFamilies(); slices.Contains(families, "ipv6") {
		config.Global.IPFamilyPriority = families
		status := cmp.Or(facts.Platform().VSphere, &configv1.VSpherePlatformStatus{})
		for _, text := range slices.Concat(status.APIServerInternalIPs, status.IngressIPs) {
			length := "/128"
			if address, _ := netip.ParseAddr(text); address.Is4() {
				length = "/32"
			}
			excluded = append(excluded, text+length)
		}
		excluded = append(excluded, ovnMasquerade)
	}
	join := func(lists ...[]string) string { return strings.Join(slices.Concat(lists...), ",") }
	internal, external := spec(facts).NodeNetworking.Internal, spec(facts).NodeNetworking.External
	config.Nodes = shared.Nodes{
		InternalVMNetworkName:            internal.Network,
		InternalNetworkSubnetCIDR:        join(internal.NetworkSubnetCIDR),
		ExcludeInternalNetworkSubnetCIDR: join(internal.ExcludeNetworkSubnetCIDR, excluded),
		ExternalVMNetworkName:            external.Network,
		ExternalNetworkSubnetCIDR:        join(external.NetworkSubnetCIDR),
		ExcludeExternalNetworkSubnetCIDR: join(external.ExcludeNetworkSubnetCIDR, excluded),
	}
}
