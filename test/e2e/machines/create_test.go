//go:build e2e

package machines

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/lab"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/ociimage"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// clusterFile is the manual's, and says where in the lab the downloads are.
const clusterFile = `apiVersion: clustercloud.io/v1alpha1
kind: Cluster
metadata: {name: %s}
spec:
  kubernetesVersion: %s
  aws:
    region: us-east-1
    subnetIDs: [%s]
    imageID: %s
  downloads: %s
  operator: {image: registry.example.com/operator:1.0.0, binary: %s}
`

// publishImages fills the mirror. No image has credentials, so each program has only the role of its machine.
var publishImages = sync.OnceFunc(func() {
	withAWS := func(image ociimage.Image) ociimage.Image {
		image.Config.Env = append(image.Config.Env, "AWS_ENDPOINT_URL="+lab.AWSEndpoint,
			"AWS_EC2_METADATA_SERVICE_ENDPOINT="+lab.MetadataEndpoint)
		return image
	}
	with := func(image ociimage.Image, path, program string) ociimage.Image {
		image.Files[path] = program
		return image
	}
	autoscaler := with(lab.Busybox("cluster-autoscaler"), "/cluster-autoscaler", cmp.Or(os.Getenv("CLUSTER_AUTOSCALER"), "/dev/null"))
	standIn := func(name string) string { return process.InCheckout("test", "lab", "flanneld", name) }
	flannel := lab.ImageOf("flannel", must.Get(exec.LookPath("ip")), must.Get(exec.LookPath("bridge")))
	maps.Copy(flannel.Files, lab.Busybox("").Files)
	flannel.Files["/bin/iptables"], flannel.Files["/bin/iptables-restore"] = standIn("iptables.sh"), standIn("iptables.sh")
	lab.Publish(
		withAWS(operatorImageNamed("operator")),
		withAWS(lab.ImageOf("cloud-controller-manager", must.Get(process.Tool("aws-cloud-controller-manager")))),
		withAWS(autoscaler),
		with(flannel, "/opt/bin/flanneld", cmp.Or(os.Getenv("FLANNELD"), process.InCheckout("bin", "flanneld"))),
		with(lab.ImageOf("flannel-cni-plugin", must.Get(exec.LookPath("cp"))), "/flannel", standIn("plugin.sh")),
	)
})

// newAccount has private subnets, and prod.yaml with that version and more lines of the spec.
func newAccount(t *testing.T, version, more string) *site {
	s := &site{T: t, VPC: lab.NewVPC(t, "prod"), dir: t.TempDir()}
	s.UseRolesFromIAM()
	must.Do(s.Sim.MakePrivate(t.Context(), s.Network))
	s.Sim.Grant(awssim.AccessKeyID, slices.Concat(awssim.ClusterPolicies(s.ClusterID), awssim.ClusterPolicies("drill"))...)
	s.env = []string{"AWS_ENDPOINT_URL_S3=" + s.SharedEndpoint()}
	publishImages()
	must.Do(os.WriteFile(filepath.Join(s.dir, "prod.yaml"), fmt.Appendf(nil, clusterFile+more, s.ClusterID, version,
		strings.Join(s.SubnetIDs, ", "), s.Register(lab.Image{Manager: lab.Netplan, Stock: true}),
		must.Get(json.Marshal(lab.Downloads())), must.Get(json.Marshal(lab.Binary()))), 0o600))
	return s
}

func (s *site) create() kubernetes.Interface {
	s.Helper()
	s.shell("cluster-cloud-operator cluster create -f prod.yaml --timeout=20m")
	s.shell("cluster-cloud-operator cluster kubeconfig -f prod.yaml >admin.conf")
	return s.client()
}

// passes waits until a script does.
func (s *site) passes(script string) (said string) {
	s.Helper()
	s.await(func() (err error) { said, err = s.try(script); return err })
	return said
}

const groupsAreReady = "kubectl wait statefulnodegroups,nodegroups --all --for=condition=Ready --timeout=10s"

// podsReach has a pod on one machine fetch a page from a pod on the other.
func (s *site) podsReach(api kubernetes.Interface, from, to *lab.Machine) {
	s.Helper()
	pods := api.CoreV1().Pods(metav1.NamespaceDefault)
	run := func(on *lab.Machine, until corev1.PodPhase, command string) (pod *corev1.Pod) {
		wanted := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "web-"}, Spec: corev1.PodSpec{
			NodeName: on.PrivateDNSName, RestartPolicy: corev1.RestartPolicyNever,
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers:  []corev1.Container{{Name: "web", Image: "busybox:1", Command: []string{"busybox", "sh", "-c", command}}},
		}}
		s.await(func() (err error) { pod, err = pods.Create(s.Context(), wanted, metav1.CreateOptions{}); return err })
		name := pod.Name
		s.await(func() (err error) {
			pod, err = pods.Get(s.Context(), name, metav1.GetOptions{})
			return expect(pod.Status.Phase == until, "%q is not %s: %+v (%v)", command, until, pod.Status, err)
		})
		return pod
	}
	server := run(to, corev1.PodRunning, "echo hello >/page && exec busybox httpd -f -p 8080 -h /")
	run(from, corev1.PodSucceeded,
		"until busybox timeout 5 busybox wget -qO- http://"+server.Status.PodIP+":8080/page; do busybox sleep 1; done")
}

func TestCreateMakesThreeMastersAndAWorkerFromOneFileAndDeleteLeavesNothing(t *testing.T) {
	s := newAccount(t, lab.KubernetesVersion(), "")
	before := s.Sim.Inventory()

	s.DamageKubelet.Store(true)
	api := s.create()
	masters := []*lab.Machine{s.MachineOf("masters-a"), s.MachineOf("masters-b"), s.MachineOf("masters-c")}
	workers := slices.DeleteFunc(s.Machines(), func(m *lab.Machine) bool { return slices.Contains(masters, m) })
	if len(workers) != 1 {
		t.Fatalf("there are %d workers", len(workers))
	}
	s.shell("kubectl wait nodes --all --for=condition=Ready --timeout=0")
	if !slices.ContainsFunc(s.Machines(), func(m *lab.Machine) bool {
		return strings.Contains(said(m, "cluster-*"), "does not match kubelet.sha256, and is not installed")
	}) {
		t.Error("no machine refused the damaged kubelet")
	}
	s.serve(api, masters...)
	s.podsReach(api, masters[0], workers[0])

	s.Terminate(masters[1])
	masters[1] = s.started("masters-b")[0]
	s.ready(api, masters[1])
	s.podsReach(api, masters[1], workers[0])
	s.passes(groupsAreReady + " && kubectl wait clusteroperators --all --for=condition=Available")
	s.passes("cluster-cloud-operator etcd list -f prod.yaml | grep -e -scheduled-")

	s.shell("cluster-cloud-operator cluster delete -f prod.yaml --yes --delete-data")
	if after := s.Sim.Inventory(); !slices.Equal(after, before) {
		t.Errorf("the account had\n%s\nand has\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
	}
	s.await(func() error { return expect(len(s.Machines()) == 0, "machines still run") })
}
