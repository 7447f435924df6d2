package cluster

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// ReadCloudConfigFile reads a bare cloud config, or the ConfigMap or Secret that holds it.
func ReadCloudConfigFile(path string, reference configv1.ConfigMapFileReference) Source {
	return withCloudConfKey(readSourceFile(path, CloudConfKey, reference.Name, &corev1.ConfigMap{}, &corev1.Secret{}), reference.Key)
}

// ReadCredentialsFile reads a Secret, or the bare content of its key.
func ReadCredentialsFile(path, secretName, key string) Source {
	return readSourceFile(path, key, secretName, &corev1.Secret{})
}

// ReadCAFile reads certificates in PEM, or the ConfigMap that holds them.
func ReadCAFile(path string) Source {
	return readSourceFile(path, TrustedCAKey, "user-ca-bundle", &corev1.ConfigMap{})
}

// Together these tell a Kubernetes object that does not parse from a bare file.
var (
	kindField   = regexp.MustCompile(`(?i)\bkind"?\s*:\s*["']?(ConfigMap|Secret|\w*List)\b`)
	objectField = regexp.MustCompile(`(?i)\b(apiVersion|data|stringData)"?\s*:`)
)

// readSourceFile returns the data of the file's ConfigMap or Secret, of the first of the kinds that it has.
// Of several it takes the one with that name. A bare file becomes the value of bareKey.
func readSourceFile(path, bareKey, name string, kinds ...client.Object) Source {
	text, err := ReadText(path)
	var documents Files
	if err == nil && kindField.MatchString(text) && objectField.MatchString(text) {
		documents, err = parseDocuments(path, text)
	}
	source := Source{Name: path, Data: Data{bareKey: text}}
	// A bare file may have such fields further in, as Nutanix's config has.
	if slices.ContainsFunc(documents, func(d Document) bool { return d.Kind != "" }) {
		source, err = documents.holder(path, name, kinds)
	}
	if err != nil {
		return Source{Name: path, Err: fault.Invalid("InvalidFile", "%v", err)}
	}
	return source
}

func (f Files) holder(path, name string, kinds []client.Object) (Source, error) {
	var names []string
	for _, object := range kinds {
		names = append(names, kindOf(object))
		holders := f.OfKind(object)
		if len(holders) == 0 {
			continue
		}
		if len(holders) > 1 {
			holders = holders.filter(func(d Document) bool { return d.Key.Name == name })
		}
		if len(holders) != 1 {
			break
		}
		return holders[0].source(object)
	}
	return Source{}, fmt.Errorf("%s has Kubernetes objects, but not exactly one %s to use: keep only that one",
		path, strings.Join(names, " or "))
}

func (d Document) source(object client.Object) (Source, error) {
	if err := d.Decode(object); err != nil {
		return Source{}, err
	}
	source := Source{Name: d.Path}
	switch holder := object.(type) {
	case *corev1.ConfigMap:
		source.Data = mergeData(holder.Data, holder.BinaryData)
	case *corev1.Secret:
		source.Data, source.FromSecret = mergeData(holder.StringData, holder.Data), true
	}
	// Keys become file names.
	for key := range source.Data {
		if problems := validation.IsConfigMapKey(key); len(problems) > 0 {
			return Source{}, fmt.Errorf("%s: rename the key %q: %s", d.Path, key, problems[0])
		}
	}
	return source, nil
}
