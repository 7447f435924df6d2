package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/install"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/samples"
)

func TestAPasswordInTheConfigStaysInSecrets(t *testing.T) {
	plain := emptyCluster(t)
	const login = "[Global]\n" + samples.OpenStackUser + "password = hunter2\n"
	before := &world{T: t, cluster: plain}
	options := install.Options{Platform: "openstack", ClusterName: "prod", APIServerURL: "https://api.example.com:6443",
		Image: "example.com/operator:1", CloudConfigFile: before.file("cloud.conf", "[Global]\n")}
	applyInstall(before, options)
	w := newWorldIn(t, plain, nil)
	applyInstall(w, options)

	t.Log("An earlier version applied the password in a ConfigMap, and copied it to two more.")
	source := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + sourceConfig + ", namespace: " + cluster.ConfigNamespace + "}\n"
	_, err := plain.OC(t.Context(), "apply", "--filename", w.file("old.yaml", source+fmt.Sprintf("data: {cloud.conf: %q}", login)))
	must.Succeed(w, err)
	for _, name := range []string{cluster.CloudConf, cluster.LastGoodCloudConf} {
		copied := configMap(cluster.Namespace, name)
		copied.Labels, copied.Data = map[string]string{cluster.BundleLabel: "cloud-config"}, cluster.Data{cluster.CloudConfKey: login}
		w.create(copied)
	}

	options.CloudConfigFile = w.file("cloud.conf", login)
	applyInstall(w, options)
	w.launch()
	mounted := &corev1.Secret{ObjectMeta: operand(cluster.CloudConf)}
	podsHaveIt := func() error {
		if err := w.cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(mounted), mounted); err != nil {
			return err
		}
		volume := get(w, deployment(openStackCCM)).Spec.Template.Spec.Volumes[0]
		if !strings.Contains(string(mounted.Data[cluster.CloudConfKey]), "hunter2") || volume.Secret == nil ||
			volume.Secret.SecretName != mounted.Name {
			return fmt.Errorf("the pods mount %v", volume)
		}
		var all corev1.ConfigMapList
		must.Succeed(w, w.cluster.Client.List(t.Context(), &all))
		for _, found := range all.Items {
			if strings.Contains(found.String(), "hunter2") {
				return fmt.Errorf("ConfigMap %s/%s has the password", found.Namespace, found.Name)
			}
		}
		return nil
	}
	w.eventually(podsHaveIt)
	w.settle()
	if writes := w.writesDuring(func() {}); len(writes) > 0 {
		t.Errorf("a quiet pass writes: %v", writes)
	}

	t.Log("While the source is broken, either copy repairs the other.")
	edit(w, &corev1.Secret{ObjectMeta: operand(sourceConfig)}, func(s *corev1.Secret) { s.Data[cluster.CloudConfKey] = []byte("broken") })
	w.becomes(degraded, true, "InvalidCloudConfig", "Secret "+cluster.Namespace+"/"+sourceConfig)
	for _, name := range []string{cluster.LastGoodCloudConf, cluster.CloudConf} {
		copied := &corev1.Secret{ObjectMeta: operand(name)}
		w.delete(copied)
		w.eventually(func() error { return w.cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(copied), copied) })
		w.settle()
		w.eventually(podsHaveIt)
	}
	w.neverShows("hunter2")

	t.Log("A config with no password goes back to a ConfigMap.")
	options.CloudConfigFile = w.file("cloud.conf", "[Global]\nregion = two\n")
	applyInstall(w, options)
	w.configHas("region = two")
	w.eventually(func() error { return w.absent(mounted) })
}
