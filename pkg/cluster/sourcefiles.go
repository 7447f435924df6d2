package cluster

import (
	"fmt"
	"regexp"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// ReadCloudConfigFile reads a bare cloud config, or the ConfigMap that holds it.
func ReadCloudConfigFile(path string, reference configv1.ConfigMapFileReference) Source {
	return withCloudConfKey(readSourceFile(path, CloudConfKey, &corev1.ConfigMap{}, reference.Name), reference.Key)
}

// ReadCredentialsFile reads a Secret, or the bare content of its key.
func ReadCredentialsFile(path, secretName, key string) Source {
	return readSourceFile(path, key, &corev1.Secret{}, secretName)
}

// ReadCAFile reads certificates in PEM, or the ConfigMap that holds them.
func ReadCAFile(path string) Source {
	return readSourceFile(path, TrustedCAKey, &corev1.ConfigMap{}, "user-ca-bundle")
}

// Together these tell a Kubernetes object, even a broken one, from a bare file, which may have a kind of its own.
var (
	kindField   = regexp.MustCompile(`(?i)\bkind"?\s*:\s*["']?(ConfigMap|Secret|\w*List)\b`)
	objectField = regexp.MustCompile(`(?i)\b(apiVersion|data|stringData)"?\s*:`)
)

// readSourceFile returns the data of the file's ConfigMap or Secret; of several, the one with that name.
// A bare file becomes the value of bareKey.
func readSourceFile(path, bareKey string, object client.Object, name string) Source {
	source := Source{Name: path}
	text, err := ReadText(path)
	switch {
	case err != nil:
	case kindField.MatchString(text) && objectField.MatchString(text):
		source.Data, err = holderData(path, text, object, name)
	default:
		source.Data = Data{bareKey: text}
	}
	if err != nil {
		source.Err = fault.Invalid("InvalidFile", "%v", err)
	}
	return source
}

func holderData(path, text string, object client.Object, name string) (Data, error) {
	documents, err := parseDocuments(path, text)
	if err != nil {
		return nil, err
	}
	holders := Files(documents).OfKind(object)
	if len(holders) > 1 {
		holders = holders.filter(func(d Document) bool { return d.Key.Name == name })
	}
	if len(holders) != 1 {
		return nil, fmt.Errorf("%s has Kubernetes objects, but not exactly one %s to use: keep only that one", path, kindOf(object))
	}
	if err := holders[0].Decode(object); err != nil {
		return nil, err
	}
	var data Data
	switch holder := object.(type) {
	case *corev1.ConfigMap:
		data = mergeData(holder.Data, holder.BinaryData)
	case *corev1.Secret:
		data = mergeData(holder.StringData, holder.Data)
	}
	// Keys become file names.
	for key := range data {
		if problems := validation.IsConfigMapKey(key); len(problems) > 0 {
			return nil, fmt.Errorf("%s: rename the key %q: %s", path, key, problems[0])
		}
	}
	return data, nil
}
