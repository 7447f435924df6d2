package render

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/cloud"
)

// maxConfigSize is what a ConfigMap can hold.
const maxConfigSize = corev1.MaxSecretSize

// addConfig converts the cloud config, or keeps the last good one.
func (p *Plan) addConfig() {
	origin, fromSecret := "", p.facts.CloudConfig.FromSecret
	if p.facts.CloudConfig.Data != nil {
		origin = p.facts.Infrastructure.Spec.CloudConfig.Name
	}
	if err := p.convertSource(); err != nil {
		p.fail(err)
		last := p.facts.LastCloudConf
		if last.Data == nil {
			return
		}
		// Convert the last good config only to learn what it asks of the pod. One from OpenShift's operator may not pass, and stays
		// anyway.
		p.config, _ = p.Platform.Convert(last.Data, p.facts)
		p.files, origin, fromSecret = last.Data, last.Origin, last.FromSecret
	}
	p.Secrets = append(p.Secrets, p.config.Secrets...)
	if last := p.facts.LastCloudConf.Data; last != nil && !maps.Equal(last, p.files) {
		deployed, _ := p.Platform.Convert(last, p.facts) // Running pods still have that one's secrets.
		p.Secrets = append(p.Secrets, deployed.Secrets...)
	}

	p.configIsSecret = fromSecret || slices.ContainsFunc(p.config.Secrets, isNotBlank) || HoldsSecrets(p.files)
	objects := []client.Object{configMap(cluster.LastGoodCloudConf, p.files), configMap(cluster.CloudConf, p.files)}
	lastGood := objects[0]
	var otherKind client.Object = Secret(cluster.CloudConf, nil)
	if p.configIsSecret {
		otherKind = configMap(cluster.CloudConf, nil)
		lastGood = configMap(cluster.LastGoodCloudConf, cluster.Data{cluster.SecretNameKey: cluster.LastGoodCloudConf})
		objects = []client.Object{Secret(cluster.LastGoodCloudConf, p.files), lastGood, Secret(cluster.CloudConf, p.files)}
	}
	lastGood.SetAnnotations(map[string]string{cluster.SourceAnnotation: origin})
	bundle := newBundle(configBundle, objects...)
	bundle.Retired = otherKind
	p.Bundles = append(p.Bundles, bundle)
}

// ConfigIsSecret reports whether the cloud config belongs in a Secret.
func (p *Plan) ConfigIsSecret() bool { return p.configIsSecret }

// publishConfig writes kube-cloud-config for the cluster's other operators. It is in the plan only
// while it differs, because it is watched as an input: applying it would cost a request in every pass.
func (p *Plan) publishConfig() {
	published := p.facts.PublishedConfig
	if published.Name == "" || published.Err != nil || !p.sourceIsGood || p.files == nil {
		return
	}
	source, _ := cluster.Text(p.facts.CloudConfig.Data[cluster.CloudConfKey]) // It has been converted.
	text, err := p.Platform.Publish(source, p.config.Text, published.Data[cluster.CloudConfKey], p.facts)
	if err != nil {
		p.fail(cloud.Invalid("%s: OpenShift's other operators could not read it: %s", p.facts.CloudConfig.Name, p.Secrets.Redact(err.Error())))
		return
	}
	files := maps.Clone(p.files)
	maps.DeleteFunc(files, func(key, content string) bool {
		isSecret := p.facts.CloudConfig.FromSecret && key != cluster.CloudCAKey || HoldsSecrets(cluster.Data{key: content})
		return isSecret && published.Data[key] != content
	})
	files[cluster.CloudConfKey] = text
	if !maps.Equal(published.Data, files) {
		object := ConfigMap(cluster.ManagedConfigNamespace, cluster.ManagedCloudConfig, files)
		p.Bundles = append(p.Bundles, newBundle(publishedBundle, object))
	}
}

func (p *Plan) convertSource() error {
	source, last := p.facts.CloudConfig, p.facts.LastCloudConf
	if source.Err != nil {
		return source.Err
	}
	missing := source.Name != "" && source.Data == nil
	gone := fault.New("CloudConfigMissing", "%s, which Infrastructure's spec.cloudConfig names, does not exist: create it, "+
		"or clear that field", source.Name)
	// A source that was there may be back in a moment, and a default in its place would reconfigure the CCM.
	if missing && (last.Origin != "" && last.Data != nil || last.Err != nil) {
		return gone
	}
	files, config, err := p.convert(source.Data)
	if err != nil && missing {
		return gone
	}
	name := cmp.Or(source.Name, "cloud config")
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if missing {
		p.warn("DefaultCloudConfig", "%s is absent, so the default cloud config is used", source.Name)
	}
	for _, warning := range config.Warnings {
		p.warn(warning.Reason, "%s: %s", name, warning.Message)
	}
	p.files, p.config, p.sourceIsGood = files, config, true
	return nil
}

func (p *Plan) convert(source cluster.Data) (files cluster.Data, config cloud.Config, err error) {
	files = cluster.Data{}
	maps.Copy(files, source)
	if err := checkSize(files, "it is"); err != nil {
		return nil, config, err
	}
	files[cluster.CloudConfKey], err = cluster.Text(files[cluster.CloudConfKey])
	if err != nil {
		return nil, config, cloud.Invalid("save it as UTF-8: %v", err)
	}
	config, err = p.Platform.Convert(files, p.facts)
	if err != nil {
		return nil, config, err
	}
	files[cluster.CloudConfKey] = config.Text
	for _, caFile := range config.CAFiles {
		if _, err := p.needsCAMount(caFile, files); err != nil {
			return nil, config, err
		}
	}
	return files, config, checkSize(files, "once converted it is")
}

func checkSize(files cluster.Data, subject string) error {
	if size := files.Size(); size > maxConfigSize {
		return cloud.Invalid("%s %d bytes, over the 1 MiB that a ConfigMap holds: remove what the CCM does not need", subject, size)
	}
	return nil
}

// configFile is the name of the config in the pod.
func (p *Plan) configFile() string { return path.Base(p.Platform.ConfigPath) }

func configMap(name string, files cluster.Data) *corev1.ConfigMap {
	return ConfigMap(cluster.Namespace, name, files)
}

// ConfigMap returns a ConfigMap of the files, whether they are text or not.
func ConfigMap(namespace, name string, files cluster.Data) *corev1.ConfigMap {
	object := &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Data:       map[string]string{},
		BinaryData: map[string][]byte{},
	}
	for key, content := range files {
		if utf8.ValidString(content) {
			object.Data[key] = content
		} else {
			object.BinaryData[key] = []byte(content)
		}
	}
	return object
}

// Secret returns a Secret of the files, in the operands' namespace.
func Secret(name string, files cluster.Data) *corev1.Secret {
	object := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: name},
		Type:       corev1.SecretTypeOpaque,
		Data:       map[string][]byte{},
	}
	for key, content := range files {
		object.Data[key] = []byte(content)
	}
	return object
}
