//go:build e2e

// Package machines boots Debian on the built-in user data of workers and members, and treats it as a cloud does.
// A whole cluster needs up to 12 GiB, so the tests with several masters do not run in parallel.
package machines

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/lab"
	"github.com/cluster-cloud/cluster-cloud-operator/test/manual"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

func TestMain(m *testing.M) { lab.Main(m) }

// offline gives kubeadm the default route that it insists on, which leads nowhere. The test stores the keys itself.
const offline = `kubeadm() {
  unshare --net sh -ec 'ip link add out up type veth peer name nowhere; ip link set nowhere up; ip address add 192.0.2.9/24 dev out
    ip route add default via 192.0.2.10; exec kubeadm "$@"' sh "$@"
}
aws() { :; }
`

// site is an account with what the manual has an admin prepare: subnets, a load balancer and the keys.
type site struct {
	*testing.T
	*lab.VPC
	balancer *lab.Balancer
	keys     map[string][]byte
	dir      string
	// env is more for the shell.
	env []string
}

func newSite(t *testing.T) *site {
	s := &site{T: t, VPC: lab.NewVPC(t, "lab"), keys: map[string][]byte{}, dir: t.TempDir()}
	s.balancer = s.NewBalancer()
	blocks := manual.Blocks(t, "stateful-node-groups.md")
	makeKeys := blocks[slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, "put-parameter") })]
	if said := s.shell(offline + makeKeys); strings.Contains(said, "internet") {
		t.Errorf("making the keys needs the network:\n%s", said)
	}
	pki := os.DirFS(filepath.Join(s.dir, "pki"))
	must.Do(fs.WalkDir(pki, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			s.keys[path], err = fs.ReadFile(pki, path)
		}
		return err
	}))
	must.Do(s.Sim.PutKeys(t.Context(), s.Network, s.keys))
	return s
}

// shell runs a script as the admin, in the site's folder.
func (s *site) shell(script string) string {
	s.Helper()
	said, err := s.try(script)
	must.Succeed(s, err)
	return said
}

func (s *site) try(script string) (string, error) {
	line := manual.Bash(script)
	cmd := exec.CommandContext(s.Context(), line[0], line[1:]...)
	cmd.Dir, cmd.Env = s.dir, append(s.Sim.Env(), "HOME="+s.dir, "KUBECONFIG=admin.conf",
		"PATH="+process.InCheckout("bin")+":"+process.InCheckout(".tools", "bin")+":/usr/sbin:/usr/bin")
	cmd.Env = append(cmd.Env, s.env...)
	said, err := cmd.CombinedOutput()
	if err != nil {
		err = errors.Join(err, errors.New(script), errors.New(string(said)))
	}
	return string(said), err
}

func (s *site) await(check func() error) {
	s.Helper()
	lab.Await(s.T, check)
}

func (s *site) save(file string, objects ...client.Object) {
	var text []byte
	for _, object := range objects {
		text = slices.Concat(text, []byte("---\n"), must.Get(yaml.Marshal(object)))
	}
	must.Do(os.WriteFile(filepath.Join(s.dir, file), text, 0o600))
}

func (s *site) provision(objects ...client.Object) {
	s.Helper()
	s.save("cluster.yaml", append(objects, &configv1.Infrastructure{
		TypeMeta:   metav1.TypeMeta{APIVersion: "config.openshift.io/v1", Kind: "Infrastructure"},
		ObjectMeta: metav1.ObjectMeta{Name: cluster.Singleton, Annotations: map[string]string{cluster.StandaloneAnnotation: "true"}},
		Status: configv1.InfrastructureStatus{InfrastructureName: s.ClusterID, APIServerInternalURL: "https://" + s.balancer.Endpoint,
			PlatformStatus: &configv1.PlatformStatus{Type: configv1.AWSPlatformType, AWS: &configv1.AWSPlatformStatus{Region: awssim.Region}}},
	})...)
	s.shell("cluster-cloud-operator provision -f cluster.yaml --cluster-infrastructure-file cluster.yaml")
}

func (s *site) masters(names ...string) *v1alpha1.StatefulNodeGroup {
	group := s.StatefulNodeGroup("masters", v1alpha1.RoleControlPlane, names...)
	group.Spec.ControlPlane = &v1alpha1.ControlPlaneSettings{ImageRepository: lab.Repository}
	return group
}

// started waits until each member's unit has done its work, and returns their machines.
func (s *site) started(members ...string) (machines []*lab.Machine) {
	s.Helper()
	for _, member := range members {
		m := s.MachineOf(member)
		m.Await("systemctl", "is-active", "cluster-member")
		machines = append(machines, m)
	}
	return machines
}

// etcdServes waits until the etcd of these machines has as many voters, all healthy.
func (s *site) etcdServes(machines ...*lab.Machine) {
	s.Helper()
	client := must.Get(etcd.NewClient(s.keys["etcd/ca.crt"], s.keys["apiserver-etcd-client.crt"], s.keys["apiserver-etcd-client.key"]))
	s.await(func() error {
		found, err := client.Survey(s.Context(), []string{etcd.ClientURL(machines[0].Described().Interfaces[1].Address.Addr())})
		if err != nil {
			return err
		}
		if len(found.Voters()) != len(machines) || slices.ContainsFunc(found.Members, func(m etcd.Member) bool { return m.Trouble != "" }) {
			return errors.New("not every member of etcd is a healthy voter")
		}
		return nil
	})
}

// said returns what a unit has logged in all boots.
func said(m *lab.Machine, unit string) string {
	return m.Run("journalctl", "--quiet", "--output=cat", "--unit="+unit)
}
