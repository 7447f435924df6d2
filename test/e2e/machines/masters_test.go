//go:build e2e

package machines

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/test/lab"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

// logIn takes a master's admin kubeconfig, for the client that it returns and for the site's shell.
func (s *site) logIn(master *lab.Machine) kubernetes.Interface {
	must.Do(os.WriteFile(filepath.Join(s.dir, "admin.conf"), must.Get(os.ReadFile(master.Path("/etc/kubernetes/admin.conf"))), 0o600))
	return s.client()
}

func (s *site) client() kubernetes.Interface {
	config := must.Get(clientcmd.BuildConfigFromFlags("", filepath.Join(s.dir, "admin.conf")))
	config.Timeout, config.NextProtos, config.QPS = 10*time.Second, []string{"http/1.1"}, -1
	return kubernetes.NewForConfigOrDie(config)
}

// writer creates ConfigMaps through the load balancer, and remembers those that were acknowledged.
type writer struct {
	site         *site
	api          kubernetes.Interface
	acknowledged sync.Map
	count        atomic.Int32
	// longestGap is between two acknowledged writes, in nanoseconds.
	longestGap atomic.Int64
	stopped    atomic.Bool
}

func (s *site) startWriter(api kubernetes.Interface) *writer {
	w := &writer{site: s, api: api}
	go func() {
		for i, last := 0, time.Now(); s.Context().Err() == nil && !w.stopped.Load(); i++ {
			object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("write-", i)}}
			if _, err := api.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(context.Background(), object, metav1.CreateOptions{}); err == nil {
				w.acknowledged.Store(object.Name, true)
				w.count.Add(1)
				w.longestGap.Store(max(w.longestGap.Load(), int64(time.Since(last))))
				last = time.Now()
			}
			time.Sleep(250 * time.Millisecond)
		}
	}()
	return w
}

// goesOn waits for more writes, and then finds every one so far.
func (w *writer) goesOn() {
	s, wanted := w.site, w.count.Load()+20
	s.Helper()
	s.await(func() error { return expect(w.count.Load() >= wanted, "the API takes no writes") })
	lost := sets.New[string]()
	for name := range w.acknowledged.Range {
		lost.Insert(name.(string))
	}
	s.await(func() error {
		stored, err := w.api.CoreV1().ConfigMaps(metav1.NamespaceDefault).List(s.Context(), metav1.ListOptions{})
		for _, object := range stored.Items {
			lost.Delete(object.Name)
		}
		return err
	})
	if lost.Len() > 0 {
		s.Fatalf("acknowledged, and lost: %v", sets.List(lost))
	}
	s.Logf("all of %d acknowledged writes are there, and the longest gap was %.1f s", wanted, time.Duration(w.longestGap.Load()).Seconds())
}

// serve waits until each master has its Node, and an API server that is ready.
func (s *site) serve(api kubernetes.Interface, masters ...*lab.Machine) {
	s.Helper()
	for _, m := range masters {
		m.Await("curl", "--fail", "--silent", "--cacert", "/etc/kubernetes/pki/ca.crt",
			"https://"+m.Described().Interfaces[1].Address.Addr().String()+":6443/readyz")
		s.await(func() error {
			node, err := api.CoreV1().Nodes().Get(s.Context(), m.PrivateDNSName, metav1.GetOptions{})
			_, marked := node.Labels["node-role.kubernetes.io/control-plane"]
			return expect(marked && node.Spec.ProviderID == m.ProviderID() && node.Status.NodeInfo.BootID == bootID(m), "its Node is %+v (%v)",
				node, err)
		})
	}
}

func bootID(m *lab.Machine) string {
	return strings.TrimSpace(m.Run("cat", "/proc/sys/kernel/random/boot_id"))
}

func TestThreeMastersRebootFromAPowerCutWithoutAWSAndLoseNoWrite(t *testing.T) {
	s := newSite(t)
	s.provision(s.masters("a", "b", "c"))
	masters := s.started("masters-a", "masters-b", "masters-c")
	api := s.logIn(masters[0])
	s.etcdServes(masters...)
	s.serve(api, masters...)
	writer := s.startWriter(api)
	writer.goesOn()

	s.APIDown.Store(true)
	lab.PowerOff(masters...)
	// The first has no quorum, and must finish booting all the same.
	masters[0].PowerOn()
	masters[0].Await("systemctl", "is-active", "multi-user.target")
	masters[1].PowerOn()
	masters[2].PowerOn()
	s.etcdServes(masters...)
	s.serve(api, masters...)
	writer.goesOn()

	s.APIDown.Store(false)
	if log := s.started("masters-b")[0].Run("journalctl", "--boot", "--unit=cluster-member"); strings.Contains(log, "kubeadm init") {
		t.Errorf("a reboot ran kubeadm again:\n%s", log)
	}
	// The one that initialised the cluster.
	s.Terminate(masters[0])
	writer.goesOn()
	masters[0] = s.started("masters-a")[0]
	s.etcdServes(masters...)
	s.serve(api, masters...)
	writer.goesOn()
}

func TestMastersStartOnExternalEtcdAndOneIsReplacedWhileAnEtcdMemberIsDown(t *testing.T) {
	s := newSite(t)
	store, masters := s.StatefulNodeGroup("etcd", v1alpha1.RoleEtcd, "a", "b", "c"), s.masters("a", "b")
	for i := range store.Spec.Members {
		address := s.AddressIn(i, 10)
		store.Spec.Members[i].Address = address
		masters.Spec.ControlPlane.ExternalEtcdEndpoints = append(masters.Spec.ControlPlane.ExternalEtcdEndpoints, "https://"+address+":2379")
	}
	s.provision(store, masters)
	members, servers := s.started("etcd-a", "etcd-b", "etcd-c"), s.started("masters-a", "masters-b")
	api := s.logIn(servers[1])
	s.etcdServes(members...)
	s.serve(api, servers...)
	writer := s.startWriter(api)
	writer.goesOn()

	lab.PowerOff(members[0])
	s.Terminate(servers[0])
	servers[0] = s.started("masters-a")[0]
	s.serve(api, servers...)
	writer.goesOn()
	manifest := servers[0].Run("cat", "/etc/kubernetes/manifests/kube-apiserver.yaml")
	if slices.ContainsFunc(masters.Spec.ControlPlane.ExternalEtcdEndpoints, func(url string) bool {
		return !strings.Contains(manifest, url)
	}) {
		t.Errorf("the new API server does not know every member:\n%s", manifest)
	}
	members[0].PowerOn()
	s.etcdServes(members...)
}
