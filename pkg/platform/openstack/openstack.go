// Package openstack has the rules of the OpenStack cloud-controller-manager.
package openstack

import (
	"cmp"
	"path"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/ini"
)

const (
	configDir      = "/etc/openstack/config"
	credentialsDir = "/etc/openstack/secret"
	cloudsKey      = "clouds.yaml"
)

// Platform is OpenStack.
var Platform = cloud.Platform{
	Name: "openstack",
	Type: configv1.OpenStackPlatformType,
	Image: cloud.Image{
		Key:            "cloudControllerManagerOpenStack",
		Binary:         "/usr/bin/openstack-cloud-controller-manager",
		Upstream:       "registry.k8s.io/provider-os/openstack-cloud-controller-manager:v1.34.1",
		UpstreamBinary: "/bin/openstack-cloud-controller-manager",
	},
	Provider:  "openstack",
	Verbosity: 1,
	Args: func(facts *cluster.Facts) []string {
		return slices.Concat([]string{cloud.LoopbackArg}, cloud.ClusterNameArgs(facts), cloud.FeatureGateArgs(facts))
	},
	ConfigPath:  configDir + "/cloud.conf",
	Convert:     convert,
	Credentials: cloud.Credentials{Secret: "openstack-cloud-credentials", Keys: []string{cloudsKey}, Dir: credentialsDir},
}

func convert(source cluster.Data, facts *cluster.Facts) (cloud.Config, error) {
	return ini.Convert(source[cluster.CloudConfKey], func(file *ini.File, values *schema, config *cloud.Config) error {
		if len(file.Sections) == 0 {
			return cloud.Missing(configv1.OpenStackPlatformType)
		}
		global := file.Section("Global")
		inline := cmp.Or(values.Global.Password, values.Global.TrusteePassword, values.Global.ApplicationCredentialSecret) != "" ||
			// A password that starts with an unquoted # is empty, but was meant to be inline.
			global.Has("password") && global.Has("auth-url") && !values.Global.UseClouds
		config.HasCredentials = inline && !values.Global.UseClouds
		if err := dropInTreeKeys(file, inline); err != nil {
			return err
		}
		if !config.HasCredentials {
			useCloudsFile(global, values.Global.UseClouds)
		}
		loadBalancer := file.Section("LoadBalancer")
		loadBalancer.Delete("use-octavia")
		loadBalancer.SetDefault("max-shared-lb", "1")
		loadBalancer.SetDefault("manage-security-groups", "true")

		findFiles(global, facts.Credentials, config)
		return nil
	})
}

func dropInTreeKeys(file *ini.File, inline bool) error {
	global := file.Section("Global")
	for _, legacy := range []struct{ key, usual string }{{"secret-name", "openstack-credentials"}, {"secret-namespace", "kube-system"}} {
		// Dropping another Secret's name would switch the cluster to other credentials unasked.
		if entry := global.Last(legacy.key); !inline && entry.Value != "" && entry.Value != legacy.usual {
			return cloud.Invalid("line %d: [Global] %s is not %s, but the CCM reads only Secret %s/openstack-cloud-credentials: put the credentials there and remove the key",
				entry.Line, legacy.key, legacy.usual, cluster.Namespace)
		}
		global.Delete(legacy.key)
	}
	global.Delete("kubeconfig-path")
	file.Sections = slices.DeleteFunc(file.Sections, func(s *ini.Section) bool { return s.Is("BlockStorage") })
	return nil
}

func useCloudsFile(global *ini.Section, migrated bool) {
	if !migrated {
		global.Set("use-clouds", "true")
	}
	if !migrated || !inPod(global.Get("clouds-file")) {
		global.Set("clouds-file", path.Join(credentialsDir, cloudsKey))
	}
	if !migrated || global.Get("cloud") == "" {
		global.Set("cloud", "openstack")
	}
}

func inPod(file string) bool { return path.Dir(file) == configDir || path.Dir(file) == credentialsDir }

// findFiles notes the files that the CCM will open. It falls back on clouds.yaml for the CA, as the CCM does.
func findFiles(global *ini.Section, credentials cluster.Source, config *cloud.Config) {
	caFile := global.Get("ca-file")
	if text := credentials.Data[cloudsKey]; text != "" && !config.HasCredentials {
		var parsed struct {
			Clouds map[string]struct{ CACert string }
		}
		if yaml.Unmarshal([]byte(text), &parsed) != nil {
			config.Warn("CredentialsUnreadable", "clouds.yaml in %s does not parse: correct its YAML", credentials.Name)
		} else if entry, ok := parsed.Clouds[global.Get("cloud")]; ok {
			caFile = cmp.Or(caFile, entry.CACert)
		} else {
			config.Warn("CredentialsUnreadable", "clouds.yaml in %s has no cloud named %q: rename its entry", credentials.Name, global.Get("cloud"))
		}
	}
	if strings.TrimSpace(caFile) != "" {
		config.CAFiles = []string{caFile}
	}
	for _, key := range []string{"cert-file", "key-file"} {
		if entry := global.Last(key); entry.Value != "" && !inPod(entry.Value) {
			config.Warn("FileNotInPod", "line %d: [Global] %s names a file that the pod does not have: add it to the credentials Secret, which is at %s",
				entry.Line, key, credentialsDir)
		}
	}
}
