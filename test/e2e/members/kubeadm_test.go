//go:build e2e

package members

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
	"github.com/cluster-cloud/cluster-cloud-operator/test/lab"
	"github.com/cluster-cloud/cluster-cloud-operator/test/machines"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// balance stands in for the load balancer: a connection goes to the first API server that takes it.
func balance(t *testing.T, addresses []string) {
	listener := must.Get(net.Listen("tcp", apiEndpoint))
	t.Cleanup(func() { listener.Close() })
	forward := func(from net.Conn) {
		defer from.Close()
		for _, address := range addresses {
			if to, err := net.DialTimeout("tcp", address+":6443", 500*time.Millisecond); err == nil {
				go func() { _, _ = io.Copy(to, from); to.Close() }()
				_, _ = io.Copy(from, to)
				return
			}
		}
	}
	go func() {
		for from, err := listener.Accept(); err == nil; from, err = listener.Accept() {
			go forward(from)
		}
	}()
}

// bootMaster gives a machine what an image for kubeadm has, and adapts its config to the lab, which fails
// kubeadm's checks of the system, has no registry, and has an etcd too old for kubeadm's probes.
func (c *cloud) bootMaster(name string) *machine {
	m := c.boot("masters", name)
	m.plugIn("/dev/xvdp")
	// The controller manager's pod makes a folder there.
	m.Run(c.T, "mount", "-t", "tmpfs", "tmpfs", "/usr/libexec")
	version, etcdVersion := strings.TrimSpace(m.Run(c.T, "kubeadm", "version", "--output=short")), strings.Fields(m.Run(c.T, "etcd", "--version"))[2]
	m.Import(c.T, lab.ImageOf(c.T, "localhost/etcd:"+etcdVersion, must.Get(process.Tool("etcd"))))
	for _, server := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		m.Import(c.T, lab.ImageOf(c.T, "localhost/"+server+":"+version, must.Get(process.Tool(server))))
	}
	adapt := func(path, pattern, replacement string) {
		m.WriteFile(c.T, path, regexp.MustCompile(pattern).ReplaceAll(must.Get(os.ReadFile(m.Path(path))), []byte(replacement)))
	}
	adapt("/etc/clustercloud/kubeadm-node.yaml", `ignorePreflightErrors: \[[^]]*\]`, "ignorePreflightErrors: [all]\n  imagePullPolicy: Never")
	adapt("/etc/clustercloud/kubeadm-cluster.yaml", `  local:`, "  local:\n    imageTag: "+etcdVersion)
	m.WriteFile(c.T, "/etc/clustercloud/patches/etcd-probes.yaml",
		[]byte("spec: {containers: [{name: etcd, livenessProbe: null, readinessProbe: null, startupProbe: null}]}"))
	return m
}

// start runs the unit's command, and the kubelet with the flags that kubeadm leaves for its unit.
func (m *machine) start() error {
	ctx, cancel := context.WithCancel(m.cloud.Context())
	defer cancel()
	var kubelet sync.WaitGroup
	kubelet.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			if flags, _ := os.ReadFile(m.Path("/var/lib/kubelet/kubeadm-flags.env")); strings.Count(string(flags), `"`) == 2 {
				args := append(strings.Fields(strings.Split(string(flags), `"`)[1]), "--config=/var/lib/kubelet/config.yaml", "--kubeconfig=/etc/kubernetes/kubelet.conf")
				m.StartKubelet(m.cloud.T, args...)
				return
			}
		}
	})
	output, err := m.member(ctx, append(m.command, "--timeout=10m")...)
	cancel()
	kubelet.Wait()
	m.cloud.Logf("%s %s:\n%s", time.Now().Format(time.TimeOnly), m.Name, output)
	return err
}

func startAll(t *testing.T, masters ...*machine) {
	errs := make([]error, len(masters))
	var running sync.WaitGroup
	for i, m := range masters {
		running.Go(func() { errs[i] = m.start() })
	}
	if running.Wait(); errors.Join(errs...) != nil {
		t.Fatal(errs)
	}
}

// troubles returns what the operator would say of the masters.
func (c *cloud) troubles(group *v1alpha1.StatefulNodeGroup, keys map[string][]byte, masters []*machine) error {
	files := must.Get(cluster.ReadFiles(c.writeObjects(
		&corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "masters-etcd-client"},
			Data: map[string][]byte{"ca.crt": keys["etcd/ca.crt"], "tls.crt": keys["apiserver-etcd-client.crt"], "tls.key": keys["apiserver-etcd-client.key"]}},
		&corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "kube-root-ca.crt"},
			Data: map[string]string{"ca.crt": string(keys["ca.crt"])}},
	)))
	var members []stateful.Member
	for _, m := range masters {
		members = append(members, stateful.Member{Name: m.address, Address: netip.MustParseAddr(m.address), Attached: true, Instance: &provider.Instance{Running: true}})
	}
	view := stateful.Look(c.Context(), files, group, members)
	for _, m := range members {
		if trouble := view.Trouble(m); trouble != "" {
			return fmt.Errorf("%s: %s (%w)", m.Name, trouble, view.EtcdFault)
		}
	}
	return errors.Join(asErrors(view.Warnings())...)
}

func asErrors[E error](list []E) (errs []error) {
	for _, err := range list {
		errs = append(errs, err)
	}
	return errs
}

func TestKubeadmMakesThreeMastersAndTheAPIOutlivesAnyOne(t *testing.T) {
	c, keys, names := newCloud(t), must.Get(machines.Keys()), []string{"a", "b", "c"}
	must.Do(c.sim.PutKeys(t.Context(), c.Network, keys))
	group := c.StatefulNodeGroup("masters", v1alpha1.RoleControlPlane, names...)
	group.Spec.ControlPlane = &v1alpha1.ControlPlaneSettings{ImageRepository: "localhost", CertSANs: []string{"api.example.com"}}
	c.provision(group)
	var masters []*machine
	var addresses []string
	for _, name := range names {
		masters = append(masters, c.bootMaster(name))
		addresses = append(addresses, masters[len(masters)-1].address)
	}
	balance(t, addresses)
	startAll(t, masters...)
	await := func(check func() error) {
		t.Helper()
		if err := process.Await(t.Context(), check); err != nil {
			t.Fatal(err)
		}
	}
	await(func() error { return c.troubles(group, keys, masters) })

	config := must.Get(clientcmd.RESTConfigFromKubeConfig(must.Get(os.ReadFile(masters[0].Path("/etc/kubernetes/admin.conf")))))
	config.Timeout, config.NextProtos = 3*time.Second, []string{"http/1.1"}
	api := must.Get(client.New(config, client.Options{}))
	var nodes corev1.NodeList
	must.Do(api.List(t.Context(), &nodes, client.HasLabels{"node-role.kubernetes.io/control-plane"}))
	if len(nodes.Items) != 3 || !strings.HasPrefix(nodes.Items[0].Spec.ProviderID, "aws:///us-east-1") {
		t.Fatalf("the control plane is %v", nodes.Items)
	}
	for _, leader := range []string{"kube-controller-manager", "kube-scheduler"} {
		await(func() error {
			return api.Get(t.Context(), client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: leader}, &coordinationv1.Lease{})
		})
	}
	if output, err := masters[1].member(t.Context(), masters[1].command...); err != nil || strings.Contains(output, "kubeadm init") {
		t.Errorf("a second run: %v\n%s", err, output)
	}

	for i, name := range names {
		masters[i].crash()
		await(func() error {
			return client.IgnoreAlreadyExists(api.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "without-" + name}}))
		})
		if err := c.troubles(group, keys, masters); err == nil {
			t.Errorf("member %s is off, and counts as healthy", name)
		}
		if name != "c" {
			masters[i] = c.bootMaster(name)
			startAll(t, masters[i])
			await(func() error { return c.troubles(group, keys, masters) })
		}
	}
	// Only machines that have replaced others are left, and they have what was written without them.
	for _, name := range names {
		await(func() error {
			return api.Get(t.Context(), client.ObjectKey{Name: "without-" + name}, &corev1.Namespace{})
		})
	}
}
