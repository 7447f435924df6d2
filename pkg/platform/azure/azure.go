// Package azure has the rules of the cloud-controller-manager and the cloud-node-manager of Azure and Azure Stack Hub.
package azure

import (
	"cmp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
)

// Platform is Azure's public and sovereign clouds, and StackHub is Azure Stack Hub, which has no platform type of its own.
var Platform, StackHub = newPlatform(false), newPlatform(true)

var ccmImage = cloud.Image{
	Key:            "cloudControllerManagerAzure",
	Binary:         "/bin/azure-cloud-controller-manager",
	Upstream:       cluster.DefaultImage("cloudControllerManagerAzure"),
	UpstreamBinary: "/usr/local/bin/cloud-controller-manager",
}

func newPlatform(stackHub bool) cloud.Platform {
	p := cloud.Platform{
		Name:    "azure",
		Type:    configv1.AzurePlatformType,
		Matches: func(facts *cluster.Facts) bool { return isStackHub(facts) == stackHub },
		Image:   ccmImage,
		NodeManager: cloud.Image{
			Key:            "cloudNodeManagerAzure",
			Binary:         "/bin/azure-cloud-node-manager",
			Upstream:       cluster.DefaultImage("cloudNodeManagerAzure"),
			UpstreamBinary: "/usr/local/bin/cloud-node-manager",
		},
		Provider:        "azure",
		Verbosity:       3,
		Args:            args,
		ConfigPath:      cloud.UsualConfigPath,
		ManagedConfig:   true,
		UsesMetadata:    !stackHub,
		Convert:         convert,
		BootstrapConfig: bootstrapConfig,
		Credentials: cloud.Credentials{
			Secret: "azure-cloud-credentials", Keys: []string{clientIDKey}, Dir: "/etc/azure/credentials",
			Check: func(secret cluster.Data) error { return checkCredentials(secret, stackHub) },
		},
	}
	if stackHub {
		p.Name, p.Folder, p.Verbosity = "azurestack", "azure", 6
		p.Identify = func(status *configv1.PlatformStatus) {
			status.Azure = cmp.Or(status.Azure, &configv1.AzurePlatformStatus{})
			status.Azure.CloudName = configv1.AzureStackCloud
		}
	}
	return p
}

// args leaves Nodes to the node manager.
func args(facts *cluster.Facts) []string {
	args := []string{cloud.LoopbackArg, "--controllers=*,-cloud-node"}
	// Only OpenShift's build starts with more than one. Whoever renders the pod reports an error of the image.
	if _, binary, _ := ccmImage.Resolve(facts.Images); binary == ccmImage.Binary && !isStackHub(facts) {
		args = append(args, "--concurrent-service-syncs=10")
	}
	return slices.Concat(args, cloud.ClusterNameArgs(facts))
}

func cloudName(facts *cluster.Facts) string {
	status := cmp.Or(facts.Platform().Azure, &configv1.AzurePlatformStatus{})
	return string(cmp.Or(status.CloudName, configv1.AzurePublicCloud))
}

func isStackHub(facts *cluster.Facts) bool {
	return strings.EqualFold(cloudName(facts), string(configv1.AzureStackCloud))
}
