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
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// provision runs the real command on the objects, and expects it to succeed or fail, and to print the text.
func (w *world) provision(flags string, succeeds bool, text string, objects ...client.Object) {
	w.Helper()
	w.commandSays("provision "+flags, succeeds, text, objects...)
}

func (w *world) commandSays(arguments string, succeeds bool, text string, objects ...client.Object) string {
	w.Helper()
	output, err := w.command(arguments, objects...).CombinedOutput()
	if (err == nil) != succeeds || !strings.Contains(string(output), text) {
		w.Fatalf("%s: want %q, got %v:\n%s", arguments, text, err, output)
	}
	return string(output)
}

// command is the admin's, on a file with the objects and one with the Infrastructure.
func (w *world) command(arguments string, objects ...client.Object) *exec.Cmd {
	infrastructure := w.infrastructure.DeepCopy()
	if w.provisionCA == "" {
		infrastructure.Status.PlatformStatus.AWS.ServiceEndpoints = nil
	}
	command := exec.Command(must.Get(process.Operator()), append(strings.Fields(arguments),
		"-f", w.save(objects...), "--cluster-infrastructure-file", w.save(infrastructure))...)
	command.Env = append(sim.Env(), "SSL_CERT_FILE="+w.provisionCA)
	return command
}

// save returns the path of a file with the objects.
func (w *world) save(objects ...client.Object) string {
	var text []byte
	for _, object := range objects {
		text = slices.Concat(text, []byte("---\n"), must.Get(yaml.Marshal(object)))
	}
	path := filepath.Join(w.TempDir(), "groups.yaml")
	must.Succeed(w, os.WriteFile(path, text, 0o600))
	return path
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
	if onlyClaimed := len(calls) == 1 && calls[0].Action == "CreateOrUpdateTags"; !onlyClaimed && w.token(group) == token ||
		w.everLaunched(group) != 2 {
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
	// The Node that went never got the group's label, so settles does not wait for it.
	w.eventually(func() error { return expect(len(w.nodes("")) == 1, "the terminated machine still has its Node") })

	must.Succeed(w, local.Client.Delete(t.Context(), group))
	w.eventually(func() error { return w.absent(group) })
	if len(w.instances(theirs)) != 1 || w.autoscaled(theirs) || w.nodes("")[0].Spec.Unschedulable {
		t.Errorf("left as %+v", w.scalingGroups(theirs))
	}
}

func TestDeletingTheMastersSaysWhatOutlivesThem(t *testing.T) {
	w := newWorld(t, kubeadm)
	w.grant(kubeadm, awssim.StatefulOperatorPolicy())
	workers, masters := w.NodeGroup("workers", 1, 1), w.StatefulNodeGroup("masters", v1alpha1.RoleControlPlane, "a")
	w.put(workers)
	w.start()
	w.settles(workers, 1)
	w.stop()

	const keys, running = "the keys below /clustercloud/", "NodeGroups workers are not in the files"
	if said := w.commandSays("provision --delete --dry-run", true, keys, masters); !strings.Contains(said, running) {
		t.Errorf("with only the masters:\n%s", said)
	}
	if said := w.commandSays("provision --delete --dry-run", true, keys, masters, w.NodeGroup("workers", 1, 1)); strings.Contains(said, running) {
		t.Errorf("with the workers too:\n%s", said)
	}
}
