package nodegroups

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// provision runs the real command on the objects, and expects it to succeed or fail, and to print the text.
func (w *world) provision(flags string, succeeds bool, text string, objects ...client.Object) {
	w.Helper()
	infrastructure := w.infrastructure.DeepCopy()
	if w.provisionCA == "" {
		infrastructure.Status.PlatformStatus.AWS.ServiceEndpoints = nil
	}
	var file []byte
	for _, object := range objects {
		file = slices.Concat(file, []byte("---\n"), must.Get(yaml.Marshal(object)))
	}
	command := exec.Command(must.Get(process.Operator()), strings.Fields("provision -f groups.yaml --cluster-infrastructure-file infrastructure.yaml "+flags)...)
	command.Dir, command.Env = w.TempDir(), append(sim.Env(), "SSL_CERT_FILE="+w.provisionCA)
	must.Succeed(w, os.WriteFile(filepath.Join(command.Dir, "groups.yaml"), file, 0o600))
	must.Succeed(w, os.WriteFile(filepath.Join(command.Dir, "infrastructure.yaml"), must.Get(yaml.Marshal(infrastructure)), 0o600))
	if output, err := command.CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(output), text) {
		w.Fatalf("provision %s: want %q, got %v:\n%s", flags, text, err, output)
	}
}

func TestTheOperatorAdoptsWhatProvisionMade(t *testing.T) {
	w := newWorld(t, kubeadm)
	group, broken := w.NodeGroup("workers", 2, 3), w.NodeGroup("broken", 1, 1)
	broken.Spec.AWS.ImageID = "ami-00000000"
	seed := secret(cluster.Namespace, "node-group-token-seed", "seed", strings.Repeat("random", 6))
	rootCA := &corev1.ConfigMap{}
	w.eventually(func() error {
		return local.Client.Get(t.Context(), client.ObjectKey{Namespace: cluster.Namespace, Name: "kube-root-ca.crt"}, rootCA)
	})
	rootCA.Kind = "ConfigMap"

	w.provision("", false, "node-group-token-seed does not exist", group, rootCA)
	w.provision("", false, "NodeGroup broken: image ami-00000000", group, broken, seed, rootCA)
	w.provision("--dry-run", true, "would create Auto Scaling group "+*w.cloudName(group)+" of 2 to 3", group, seed, rootCA)
	if calls := w.calls(""); len(calls) > 0 {
		t.Fatalf("changed something: %v", calls)
	}
	w.provision("", true, "NodeGroup workers: create launch template", group, seed, rootCA)
	w.provision("", true, "nothing to change", group, seed, rootCA)

	changes, token := len(w.calls("")), w.token(group)
	w.put(seed.DeepCopy(), group)
	w.start()
	w.settles(group, 2)
	// Unless the token has just been renewed, as it is twice a day.
	calls := w.calls("")[changes:]
	if onlyClaimed := len(calls) == 1 && calls[0].Action == "CreateOrUpdateTags"; !onlyClaimed && w.token(group) == token || w.everLaunched(group) != 2 {
		t.Errorf("adopting it took %v", calls)
	}
	w.ask(withToken(token), certificateRequest("any"))
	w.stop()

	group = w.NodeGroup("workers", 0, 1)
	w.provision("", true, "only the operator can drain them", group, seed, rootCA)
	w.provision("--delete --dry-run", true, "would delete launch template", group)
	if n := len(w.instances(group)); n != 2 {
		t.Fatalf("%d instances are left", n)
	}
	w.provision("--delete", true, "with 2 instances", group)
	must.Succeed(w, w.nothingLeft(group))
	w.provision("--delete", true, "nothing to change", group)
}

func TestAnExistingGroupOutlivesItsNodeGroup(t *testing.T) {
	w := newWorld(t, openShift)
	theirs := w.NodeGroup("theirs", 2, 2)
	w.provision("", true, "done", theirs, secret("openshift-machine-api", "worker-user-data", "userData", ignition))
	w.disown(theirs)
	group := w.NodeGroup("theirs", 0, 1)
	group.Spec.AWS = &v1alpha1.AWSNodeGroup{ExistingGroupName: *w.cloudName(theirs)}
	w.eventually(func() error { return expect(len(w.nodes("")) == 2, "no Nodes yet") })
	w.put(group)
	w.start()
	w.settles(group, 1)

	must.Succeed(w, local.Client.Delete(t.Context(), group))
	w.eventually(func() error { return w.absent(group) })
	if len(w.instances(theirs)) != 1 || w.autoscaled(theirs) || w.nodes("")[0].Spec.Unschedulable {
		t.Errorf("left as %+v", w.scalingGroups(theirs))
	}
}
