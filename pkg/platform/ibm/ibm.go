// Package ibm has the rules of the cloud-controller-manager that IBM Cloud and PowerVS share.
package ibm

import (
	"errors"
	"path"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/ini"
)

const (
	binary         = "/bin/ibm-cloud-controller-manager"
	configDir      = "/etc/ibm"
	credentialsDir = "/etc/vpc"
	apiKey         = "ibmcloud_api_key"
)

var (
	// Cloud is IBM Cloud's VPC. It has no upstream image.
	Cloud = complete(cloud.Platform{
		Name: "ibmcloud", Type: configv1.IBMCloudPlatformType, WorkloadPrefix: "ibm",
		Image: cloud.Image{Key: "cloudControllerManagerIBM", Binary: binary},
	}, cloud.LoopbackArg)

	// PowerVS is IBM's Power Virtual Server.
	PowerVS = complete(cloud.Platform{
		Name: "powervs", Type: configv1.PowerVSPlatformType,
		Image: cloud.Image{
			Key: "cloudControllerManagerPowerVS", Binary: binary,
			Upstream: "registry.k8s.io/capi-ibmcloud/powervs-cloud-controller-manager:ef83f3f",
		},
	})
)

func complete(p cloud.Platform, args ...string) cloud.Platform {
	p.Folder, p.Provider, p.Verbosity = "ibm", "ibm", 2
	// The port is for the liveness probe.
	p.Args = func(*cluster.Facts) []string {
		return slices.Concat(args, []string{"--secure-port=10258", "--profiling=false"})
	}
	p.ConfigPath, p.Convert, p.BootstrapConfig = configDir+"/cloud.conf", convert, bootstrapConfig
	p.Credentials = cloud.Credentials{Secret: "ibm-cloud-credentials", Keys: []string{apiKey}, Dir: credentialsDir, Check: checkKey}
	return p
}

// checkKey refuses the JSON file that IBM's console offers. The CCM could not log in with it, and would log it whole.
func checkKey(secret cluster.Data) error {
	if len(strings.Fields(secret[apiKey])) > 1 || strings.Contains(secret[apiKey], "{") {
		return errors.New(apiKey + " must be the key alone: from a key file in JSON, take the value of apikey")
	}
	return nil
}

// schema has the keys that the CCM reads.
type schema struct {
	Global     struct{ Version string }
	Kubernetes struct {
		ConfigFile            []string `gcfg:"config-file"`
		CalicoDatastore       string   `gcfg:"calico-datastore"`
		SetNetworkUnavailable bool     `gcfg:"set-network-unavailable"`
		CNIProvider           string
	}
	LoadBalancerDeployment struct {
		Image, Application string
		VLANIPConfigMap    string `gcfg:"vlan-ip-config-map"`
	} `gcfg:"load-balancer-deployment"`
	Provider struct {
		Type string `gcfg:"cluster-default-provider"`

		AccountID, ClusterID, Region, Zone, ProviderID, InternalIP, ExternalIP, InstanceType      string
		G2Credentials, G2VPCName, G2VPCSubnetNames, G2ResourceGroupName, G2WorkerServiceAccountID string
		G2EndpointOverride, IAMEndpointOverride, RMEndpointOverride, RCEndpointOverride           string
		PowerVSCloudInstanceID, PowerVSCloudInstanceName, PowerVSRegion, PowerVSZone              string
		PowerVSEndpointOverride, CloudCredentials, IKSPrivateEndpointHostname                     string
	}
}

// convert changes no value.
func convert(source cluster.Data, facts *cluster.Facts) (cloud.Config, error) {
	return ini.Convert(source[cluster.CloudConfKey], func(file *ini.File, values *schema, config *cloud.Config) error {
		if len(file.Sections) == 0 {
			return cloud.Missing(facts.Platform().Type)
		}
		if version := values.Global.Version; version == "" {
			return cloud.Invalid("[global] has no version: add version = 1.1.0")
		} else if version != "1.0.0" && version != "1.1.0" {
			return cloud.Invalid("line %d: [global] version must be 1.0.0 or 1.1.0", file.Section("global").Last("version").Line)
		}
		ini.WarnOfUnknownKeys[schema](file, config)
		if key := values.Provider.G2Credentials; key != "" && path.Dir(key) != credentialsDir && path.Dir(key) != configDir {
			config.Warn("FileNotInPod", "line %d: [provider] g2Credentials names a file that the pod does not have: set it to %s/%s",
				file.Section("provider").Last("g2Credentials").Line, credentialsDir, apiKey)
		}
		return nil
	})
}

// bootstrapConfig names the kubeconfig. The provider makes a client of its own, for which it ignores
// --kubeconfig and otherwise needs a ServiceAccount's token, which a static Pod does not have.
func bootstrapConfig(text string, _ *cluster.Facts) (cloud.Config, error) {
	return ini.Convert(text, func(file *ini.File, _ *schema, _ *cloud.Config) error {
		kubernetes := file.Section("kubernetes")
		kubernetes.Delete("config-file")
		kubernetes.Add("config-file", cloud.BootstrapKubeconfig)
		return nil
	})
}
