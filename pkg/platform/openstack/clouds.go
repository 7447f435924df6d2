package openstack

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/utils/v2/openstack/clientconfig"
	"go.yaml.in/yaml/v3"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/ini"
)

const (
	// usualCloud is the entry that OpenShift and Horizon write.
	usualCloud = "openstack"
	// The YAML library compares each key of a map with every other.
	maxCloudsSize = 64 << 10
)

// clouds is a clouds.yaml for gophercloud, which would else search this machine's folders.
type clouds map[string]clientconfig.Cloud

func (c clouds) LoadCloudsYAML() (map[string]clientconfig.Cloud, error) { return c, nil }

// The pod has neither secure.yaml nor clouds-public.yaml.
func (clouds) LoadSecureCloudsYAML() (map[string]clientconfig.Cloud, error) { return nil, nil }
func (clouds) LoadPublicCloudsYAML() (map[string]clientconfig.Cloud, error) { return nil, nil }

var errorLine = regexp.MustCompile(`line \d+`)

func parseClouds(text string) (clouds, error) {
	if len(text) > maxCloudsSize {
		return nil, errors.New("it is over the limit of 64 KiB: keep only the cluster's cloud")
	}
	if err := cluster.CheckYAML(text); err != nil {
		return nil, err
	}
	var file clientconfig.Clouds
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		if cause := cluster.PastedText(text); cause != "" {
			return nil, errors.New(cause)
		}
		// The library's message may quote a password.
		return nil, fmt.Errorf("the CCM cannot read %s: check the indentation, remove repeated keys, and put a password in double quotes",
			cmp.Or(errorLine.FindString(err.Error()), "it"))
	}
	if len(file.Clouds) == 0 {
		return nil, errors.New("there is no entry under clouds: give the file as Horizon offers it")
	}
	return file.Clouds, nil
}

// useCloudsFile points the config at clouds.yaml, and checks the login that the two give together.
func useCloudsFile(global *ini.Section, migrated bool, source cluster.Data, facts *cluster.Facts, config *cloud.Config) error {
	if !migrated {
		global.Set("use-clouds", "true")
	}
	if global.Get("clouds-file") == "" && source[cloudsKey] != "" {
		global.Set("clouds-file", path.Join(configDir, cloudsKey))
	} else if !migrated || !inPod(global.Get("clouds-file")) {
		global.Set("clouds-file", path.Join(credentialsDir, cloudsKey))
	}
	files, name := facts.Credentials.Data, path.Base(global.Get("clouds-file"))
	config.HasCredentials = path.Dir(global.Get("clouds-file")) == configDir
	if config.HasCredentials {
		files = source
	}

	entries, err := parseClouds(files[name])
	chooseCloud(global, migrated, entries, facts)
	var entry clientconfig.Cloud
	if err == nil {
		entry, err = entries.checkEntry(global, config)
	}
	noteFiles(global, entry, config)
	switch {
	case err == nil:
	case config.HasCredentials:
		return cloud.Invalid("the key %s beside it: %v", name, err)
	default:
		config.CredentialsError = fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// chooseCloud names the entry to use. Without a name the CCM takes the only one, and lets [Global] fill its gaps.
func chooseCloud(global *ini.Section, migrated bool, entries clouds, facts *cluster.Facts) {
	if global.Get("cloud") != "" && (migrated || facts.Standalone) {
		return
	}
	name := usualCloud
	switch {
	case !facts.Standalone:
	case len(entries) == 1 && migrated:
		return
	case len(entries) == 1:
		name = slices.Collect(maps.Keys(entries))[0]
	case len(entries) == 0:
		// While the Secret is unusable, a changed config would replace running pods with ones that cannot start.
		_, _ = ini.Convert(facts.LastCloudConf.Data[cluster.CloudConfKey], func(_ *ini.File, last *schema, _ *cloud.Config) error {
			if last.Global.Use_Clouds {
				name = last.Global.Cloud
			}
			return nil
		}) // A config that does not parse has no choice to keep.
	}
	if name != "" {
		global.Set("cloud", name)
	}
}

func (c clouds) checkEntry(global *ini.Section, config *cloud.Config) (clientconfig.Cloud, error) {
	names := slices.Sorted(maps.Keys(c))
	name := cmp.Or(global.Get("cloud"), names[0])
	entry, found := c[name]
	var err error
	switch endpointType := cmp.Or(global.Get("os-endpoint-type"), entry.EndpointType, entry.Interface); {
	case !found:
		return entry, fmt.Errorf("there is no cloud named %q, only %.200s: rename the entry, or set cloud in the cloud config's [Global]",
			name, strings.Join(names, ", "))
	case cmp.Or(entry.Profile, entry.Cloud) != "":
		err = errors.New("names a profile, and the CCM has no clouds-public.yaml: write the profile's values in its place")
	case entry.AuthInfo == nil:
		err = errors.New("has no auth: add it, with auth_url and a login")
	case !slices.Contains(endpointTypes, endpointType):
		err = errors.New("has an interface or endpoint_type that the CCM does not know: write public, internal or admin")
	default:
		err = login{global: global, clouds: c, entry: *entry.AuthInfo}.check(config)
	}
	if err != nil {
		return entry, fmt.Errorf("the cloud %q %w", name, err)
	}
	if entry.Verify != nil && !*entry.Verify && global.Get("tls-insecure") != "true" {
		config.Warn("SettingIgnored", "the CCM ignores verify: false in clouds.yaml: give the cloud's CA, or set tls-insecure = true in [Global]")
	}
	return entry, nil
}

// noteFiles looks at the files that the CCM will open, which [Global] names or else clouds.yaml.
func noteFiles(global *ini.Section, entry clientconfig.Cloud, config *cloud.Config) {
	if caFile := cmp.Or(global.Get("ca-file"), entry.CACertFile); strings.TrimSpace(caFile) != "" {
		config.CAFiles = []string{caFile}
	}
	for _, file := range []struct{ key, inClouds, fallback string }{
		{"cert-file", "cert", entry.ClientCertFile}, {"key-file", "key", entry.ClientKeyFile},
	} {
		named, where := file.fallback, file.inClouds+" in clouds.yaml"
		if own := global.Last(file.key); own.Value != "" {
			named, where = own.Value, fmt.Sprintf("line %d: [Global] %s", own.Line, file.key)
		}
		if named != "" && !inPod(named) {
			config.Warn("FileNotInPod", "%s names a file that the pod does not have: add it to the credentials Secret, which is at %s",
				where, credentialsDir)
		}
	}
}
