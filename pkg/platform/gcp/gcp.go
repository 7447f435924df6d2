// Package gcp has the rules of the GCP cloud-controller-manager.
package gcp

import (
	"encoding/json"
	"errors"
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/ini"
)

// Platform is Google Cloud.
var Platform = cloud.Platform{
	Name: "gcp",
	Type: configv1.GCPPlatformType,
	Image: cloud.Image{
		Key:            "cloudControllerManagerGCP",
		Binary:         "/bin/gcp-cloud-controller-manager",
		Upstream:       "registry.k8s.io/cloud-provider-gcp/cloud-controller-manager:v34.2.0",
		UpstreamBinary: "/cloud-controller-manager",
	},
	Provider:  "gce",
	Verbosity: 3,
	Args: func(facts *cluster.Facts) []string {
		return slices.Concat([]string{cloud.LoopbackArg, "--concurrent-service-syncs=10", "--controllers=*,-nodeipam"}, cloud.ClusterNameArgs(facts))
	},
	ConfigPath:  cloud.UsualConfigPath,
	Convert:     convert,
	Credentials: cloud.Credentials{Secret: "gcp-ccm-cloud-credentials", Keys: []string{keyFile}, Dir: "/etc/cloud-sa", Check: checkKeyFile},
}

const keyFile = "service_account.json"

func checkKeyFile(secret cluster.Data) error {
	if !json.Valid([]byte(secret[keyFile])) {
		return errors.New(keyFile + " is not JSON: give the key file as Google wrote it")
	}
	return nil
}

// schema has the keys that the CCM reads as other than text, and the one that chooses its credentials.
type schema struct {
	Global struct {
		Regional, Multizone bool
		TokenURL            string `gcfg:"token-url"`
	}
}

// convert changes no value. With no config at all, the CCM asks the metadata server.
func convert(source cluster.Data, facts *cluster.Facts) (cloud.Config, error) {
	return ini.Convert(source[cluster.CloudConfKey], func(file *ini.File, values *schema, config *cloud.Config) error {
		// Upstream's CCM uses the machine's service account, and reads the key file only with this setting.
		config.HasCredentials = facts.Standalone && values.Global.TokenURL != "nil"
		if config.HasCredentials && facts.Credentials.Data != nil {
			config.Warn("CredentialsUnused", "the CCM uses the machine's service account, not %s: add token-url = nil under [global] to use that", facts.Credentials.Name)
		}
		config.Secrets = append(config.Secrets, file.Section("global").Get("token-body"))
		return nil
	})
}
