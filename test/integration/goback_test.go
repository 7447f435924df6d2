package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/localcluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/manual"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// bindingsOfOpenShift are the names that OpenShift's own payload has too.
var bindingsOfOpenShift = []string{
	"cloud-controller-manager",
	"cloud-controller-manager:apiserver-authentication-reader",
	"cloud-node-manager",
	"cluster-cloud-controller-manager",
	"openstack-cloud-controller-manager",
	"system:openshift:operator:cloud-controller-manager",
	"system:openshift:scc:hostaccess:cloud-controller-manager-operator",
}

func TestGoingBackLeavesNoBindingOrConfigOfOurs(t *testing.T) {
	w := &world{T: t, cluster: must.Get(localcluster.Start(t.Context(), localcluster.Options{}))}
	t.Cleanup(w.cluster.Stop)
	for _, kind := range []string{"PrometheusRule", "ServiceMonitor"} {
		example := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "monitoring.coreos.com/v1", "kind": kind}}
		must.Succeed(w, w.cluster.Create(t.Context(), standInCRD(w, example)))
	}
	copies := []client.Object{
		&corev1.Secret{ObjectMeta: operand(cluster.CloudConf)}, &corev1.Secret{ObjectMeta: operand(cluster.LastGoodCloudConf)},
		configMap(cluster.Namespace, cluster.LastGoodCloudConf),
	}
	ofOpenShift := configMap(cluster.Namespace, cluster.CloudConf)
	w.create(append(copies, ofOpenShift)...)
	blocks := manual.Blocks(t, "takeover.md")
	command := manual.Bash(blocks[len(blocks)-1])
	shell := exec.CommandContext(t.Context(), command[0], command[1:]...)
	tools := filepath.Dir(must.Get(process.Tool("oc")))
	shell.Env = []string{"KUBECONFIG=" + w.cluster.Kubeconfig, "HOME=" + t.TempDir(), "PATH=" + tools + ":" + os.Getenv("PATH")}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, copied := range copies {
		must.Succeed(w, w.absent(copied))
	}
	if w.absent(ofOpenShift) == nil {
		t.Error("the ConfigMap that OpenShift's CCM mounts is deleted")
	}
	for _, object := range payload(w, process.InCheckout("manifests")) {
		if strings.HasSuffix(object.GetKind(), "Binding") && !slices.Contains(bindingsOfOpenShift, object.GetName()) && w.absent(object) != nil {
			t.Errorf("%s %s/%s is left", object.GetKind(), object.GetNamespace(), object.GetName())
		}
	}
}
