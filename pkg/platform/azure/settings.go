package azure

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/document"
)

const (
	poolTypeKey      = "loadBalancerBackendPoolConfigurationType"
	loadBalancersKey = "multipleStandardLoadBalancerConfigurations"
)

var loadBalancer = document.Keys{"allowServicePlacement": document.Bool}.With(document.Text, "name", "primaryVMSet")

// shape has the keys that the CCM reads.
var shape = document.Keys{
	probeModeKey:      document.OneOf("servicenodeport", "shared"),
	poolTypeKey:       document.OneOf("nodeIPConfiguration", "nodeIP", "podIP"),
	loadBalancersKey:  document.ListOf{Item: loadBalancer},
	"cloudConfigType": document.OneOf("file", "secret", "merge"),
	"tagsMap":         document.MapOf{Value: document.Text},

	"auxiliaryTokenProvider": document.Keys{}.With(document.Text, "subscriptionID", "resourceGroup", "vaultName", "secretName"),
}.With(document.Text,
	"cloud", "resourceManagerEndpoint", "userAgent", "identitySystem", "tenantId", "subscriptionId",
	"networkResourceTenantID", "networkResourceSubscriptionID",
	"aadClientId", "aadClientSecret", "aadClientCertPath", "aadClientCertPassword", "aadFederatedTokenFile",
	"aadMSIDataPlaneIdentityPath", "userAssignedIdentityID",
	"resourceGroup", "location", "extendedLocationName", "extendedLocationType", "tags", "systemTags",
	"vmType", "primaryAvailabilitySetName", "primaryScaleSetName",
	"vnetName", "vnetResourceGroup", "subnetName", "securityGroupName", "securityGroupResourceGroup",
	"routeTableName", "routeTableResourceGroup", "privateLinkServiceResourceGroup",
	"loadBalancerSku", "loadBalancerName", "loadBalancerResourceGroup", "preConfiguredBackendPoolLoadBalancerTypes",
	"clusterServiceSharedLoadBalancerHealthProbePath",
).With(document.Bool,
	"useManagedIdentityExtension", "useFederatedWorkloadIdentityExtension", "useInstanceMetadata", "disableAzureStackCloud",
	"disableAvailabilitySetNodes", "enableVmssFlexNodes", "excludeMasterFromStandardLB", "disableOutboundSNAT",
	"cloudProviderBackoff", "cloudProviderRateLimit", "disableAPICallCache", "enableMigrateToIPBasedBackendPoolAPI",
	"enableIPTagMutationForExistingPublicIP", "enableMinimumRetryAfter", "listVmssVirtualMachinesWithoutInstanceView",
).With(document.Integer,
	"cloudProviderBackoffRetries", "cloudProviderBackoffDuration", "cloudProviderRateLimitBucket", "cloudProviderRateLimitBucketWrite",
	"maximumLoadBalancerRuleCount", "putVMSSVMBatchSize", "clusterServiceSharedLoadBalancerHealthProbePort",
	"routeUpdateIntervalInSeconds", "routeUpdateWaitingInSeconds", "loadBalancerBackendPoolUpdateIntervalInSeconds",
	"vmCacheTTLInSeconds", "vmssCacheTTLInSeconds", "vmssVirtualMachinesCacheTTLInSeconds", "vmssFlexCacheTTLInSeconds",
	"vmssFlexVMCacheTTLInSeconds", "nonVmssUniformNodesCacheTTLInSeconds", "availabilitySetsCacheTTLInSeconds",
	"loadBalancerCacheTTLInSeconds", "nsgCacheTTLInSeconds", "routeTableCacheTTLInSeconds", "plsCacheTTLInSeconds",
	"publicIPCacheTTLInSeconds", "nodeInstanceNotFoundGracePeriodInSeconds",
).With(document.Number,
	"cloudProviderBackoffExponent", "cloudProviderBackoffJitter", "cloudProviderRateLimitQPS", "cloudProviderRateLimitQPSWrite",
)

// checkSettings refuses the combinations that the CCM exits on, and warns of values that it takes for others.
func checkSettings(root *document.Map, config *cloud.Config) error {
	vmType, sku := cmp.Or(root.Get("vmType"), "vmss"), strings.ToLower(cmp.Or(root.Get("loadBalancerSku"), "standard"))
	if root.Get("disableAvailabilitySetNodes") == "true" && vmType != "vmss" {
		return cloud.Invalid(`line %d: disableAvailabilitySetNodes needs "vmType": "vmss": set that, or remove the key`,
			root.Line("disableAvailabilitySetNodes"))
	}
	if root.Get("disableOutboundSNAT") == "true" && sku != "standard" {
		return cloud.Invalid(`line %d: disableOutboundSNAT needs "loadBalancerSku": "standard": set that, or remove the key`,
			root.Line("disableOutboundSNAT"))
	}
	if !slices.Contains([]string{"standard", "vmss", "vmssflex"}, strings.ToLower(vmType)) {
		config.Warn("SettingIgnored", "line %d: the CCM takes this vmType for standard: write standard, vmss or vmssflex", root.Line("vmType"))
	}
	if sku != "standard" && sku != "basic" {
		config.Warn("SettingIgnored", "line %d: the CCM takes this loadBalancerSku for basic: write standard or basic",
			root.Line("loadBalancerSku"))
	}
	lacking := slices.DeleteFunc([]string{"subscriptionId", "resourceGroup", "location"}, func(key string) bool { return root.Get(key) != "" })
	if len(lacking) > 0 {
		config.Warn("SettingMissing", "the CCM finds no machine or load balancer without %s: add what is missing", strings.Join(lacking, ", "))
	}
	if sku != "standard" {
		return nil
	}
	return checkLoadBalancers(root)
}

func checkLoadBalancers(root *document.Map) error {
	names, sets := map[string]bool{}, map[string]bool{}
	for _, item := range root.Items(loadBalancersKey) {
		name, set := strings.ToLower(item.Get("name")), strings.ToLower(item.Get("primaryVMSet"))
		if root.Get(poolTypeKey) != "nodeIP" {
			return cloud.Invalid(`line %d: %s needs "%s": "nodeIP": set that`, root.Line(loadBalancersKey), loadBalancersKey, poolTypeKey)
		}
		if set == "" || names[name] || sets[set] {
			return cloud.Invalid("line %d: give each of %s a name and a primaryVMSet of its own", item.Line("name"), loadBalancersKey)
		}
		names[name], sets[set] = true, true
	}
	return nil
}
