//go:build e2e && upgrades

package machines

import (
	"crypto/x509"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/pki"
	"github.com/cluster-cloud/cluster-cloud-operator/test/lab"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

func (s *site) says(script string, parts ...string) string {
	s.Helper()
	said, _ := s.try(script) // It may be meant to fail.
	for _, part := range parts {
		if !strings.Contains(said, part) {
			s.Fatalf("%s does not say %q:\n%s", script, part, said)
		}
	}
	return said
}

func (s *site) threeMasters() []*lab.Machine {
	s.Helper()
	return s.started("masters-a", "masters-b", "masters-c")
}

func (s *site) setVersion(version string) {
	s.shell("sed -i 's/kubernetesVersion:.*/kubernetesVersion: " + version + "/' prod.yaml")
}

func TestUpgradeTakesThreeMastersAndAWorkerUpOneMinorAndLosesNoWrite(t *testing.T) {
	old, next := lab.PreviousKubernetes(), lab.KubernetesVersion()
	s := newAccount(t, old, "")
	api := s.create()
	for _, m := range s.threeMasters() {
		// kubeadm 1.33 refuses a master whose Node does not name its runtime.
		m.Run("kubeadm", "upgrade", "node", "phase", "kubelet-config", "--dry-run")
	}
	s.shell(`kubectl -n kube-system get configmap kube-proxy -o yaml | sed 's/mode: ""/mode: nftables/' | kubectl replace -f -`)
	writer := s.startWriter(api)
	writer.goesOn()

	const upgrade = "cluster-cloud-operator cluster upgrade -f prod.yaml --timeout=40m"
	for version, refusal := range map[string]string{"v1.35.0": "one minor version at a time", "v1.32.3": "restore a backup"} {
		s.setVersion(version)
		s.says(upgrade, refusal)
	}
	s.setVersion(next)
	s.says("cluster-cloud-operator plan -f prod.yaml", "Would upgrade Kubernetes from "+old+" to "+next, "4 to replace")

	// The first master gets no kubelet, until the mirror is mended.
	s.WithholdKubelet.Store(true)
	s.shell(upgrade + " --wait=false")
	s.passes("kubectl get statefulnodegroup masters -o yaml | grep 'has not attached'")
	first := s.MachineOf("masters-a")
	first.Await("sh", "-c", "journalctl --unit=cluster-member | grep 'cannot download'")
	s.shell(`kubectl patch statefulnodegroup masters --type=merge -p '{"spec":{"controlPlane":{"certSANs":["api.example.com"]}}}'`)
	s.passes("kubectl -n kube-system get configmap kubeadm-config -o yaml | grep api.example.com")
	writer.goesOn()
	if versions := s.passes("kubectl get nodes --no-headers"); strings.Count(versions, " Ready ") < 3 || strings.Contains(versions, next) {
		t.Fatalf("while the first master does not come up:\n%s", versions)
	}
	s.WithholdKubelet.Store(false)

	t.Log(s.shell(upgrade))
	writer.goesOn()
	s.passes(groupsAreReady)
	if nodes := s.shell("kubectl get nodes --no-headers"); strings.Count(nodes, next) != 4 || strings.Contains(nodes, old) {
		t.Errorf("the Nodes are\n%s", nodes)
	}
	for _, m := range s.threeMasters() {
		m.Run("sh", "-c", "grep image: /etc/kubernetes/manifests/etcd.yaml | grep :3.6")
		if served := certificateOf(m, "apiserver"); !slices.Contains(served.DNSNames, "api.example.com") {
			t.Errorf("an API server is for %v", served.DNSNames)
		}
	}
	s.says("kubectl -n kube-system get configmaps kubeadm-config kube-proxy -o yaml", "kubernetesVersion: "+next, "mode: nftables",
		"api.example.com")
	coreDNS := s.shell("kubeadm config images list --kubernetes-version " + next + " 2>/dev/null | grep coredns")
	s.says("kubectl get daemonsets,deployments --all-namespaces -o wide", "kube-proxy:"+next, strings.TrimSpace(coreDNS),
		"cloud-controller-manager:v1.34", "cluster-autoscaler:v1.34")
	s.says("cluster-cloud-operator etcd list -f prod.yaml | grep -e -upgrade-", old)
	s.says("cluster-cloud-operator cluster create -f prod.yaml --dry-run", "nothing was changed")
	s.setVersion(old)
	s.says(upgrade, "restore a backup")
}

func certificateOf(m *lab.Machine, name string) *x509.Certificate {
	return pki.Parse(string(must.Get(os.ReadFile(m.Path("/etc/kubernetes/pki/" + name + ".crt")))))
}

// destroyMasters leaves no machine and no volume.
func (s *site) destroyMasters() {
	for _, name := range []string{"a", "b", "c"} {
		must.Get(s.Sim.AutoScaling.DeleteAutoScalingGroup(s.Context(), &autoscaling.DeleteAutoScalingGroupInput{
			AutoScalingGroupName: new(s.ClusterID + "-masters-" + name), ForceDelete: new(true),
		}))
	}
	s.await(func() error { return expect(len(s.Machines()) == 1, "masters still run") })
	volumes, _, err := s.Sim.MemberDisks(s.Context(), s.Network, "masters")
	must.Succeed(s, err)
	for _, volume := range volumes {
		must.Get(s.Sim.EC2.DeleteVolume(s.Context(), &ec2.DeleteVolumeInput{VolumeId: volume.VolumeId}))
	}
}

// objects lists, with its UID, each of the kinds that no controller makes or removes by itself.
func (s *site) objects() string {
	s.Helper()
	return s.passes("kubectl get --all-namespaces namespaces,configmaps,secrets,serviceaccounts,services,deployments,daemonsets,roles," +
		"rolebindings,clusterroles,clusterrolebindings,customresourcedefinitions,nodegroups,statefulnodegroups --no-headers " +
		"-o custom-columns=:kind,:metadata.namespace,:metadata.name,:metadata.uid | tr -s ' '")
}

func (s *site) hasAll(objects string) {
	s.Helper()
	restored := s.objects()
	for line := range strings.Lines(objects) {
		if !strings.Contains(restored, line) {
			s.Errorf("not restored: %s", line)
		}
	}
	s.Logf("looked for %d objects", strings.Count(objects, "\n"))
}

func TestRestoreBringsBackEveryObjectWhenAllMastersAndVolumesAreGone(t *testing.T) {
	s := newAccount(t, lab.KubernetesVersion(), "")
	api := s.create()
	s.passes(groupsAreReady)
	worker, writer := s.MachineOf("workers"), s.startWriter(api)
	writer.goesOn()
	writer.stopped.Store(true)
	// In the backup, the pool has no place for its worker.
	s.shell(`kubectl apply -f - <<<'{apiVersion: clustercloud.io/v1alpha1, kind: CloudOperator, metadata: {name: cluster}, spec: {managementState: Unmanaged}}'
		kubectl patch nodegroup workers --type=merge -p '{"spec":{"minSize":0,"maxSize":0}}'`)
	objects := s.objects()
	s.shell("cluster-cloud-operator etcd backup -f prod.yaml")
	late := must.Get(api.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "late"}},
		metav1.CreateOptions{}))

	s.destroyMasters()
	s.says("cluster-cloud-operator etcd restore -f prod.yaml <<<no", "every later write is lost", "nothing was changed")
	began := time.Now()
	restored := s.shell("cluster-cloud-operator etcd restore -f prod.yaml --yes --timeout=20m")
	t.Logf("in %.0f s:\n%s", time.Since(began).Seconds(), restored)
	s.hasAll(objects)
	s.says("kubectl get namespace late", "NotFound")
	s.says("kubectl get --raw '/api/v1/namespaces?watch=1&timeoutSeconds=5&resourceVersion="+late.ResourceVersion+"'",
		"too old resource version")
	s.serve(api, s.threeMasters()...)
	s.await(func() error {
		lease, err := api.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(t.Context(), worker.PrivateDNSName, metav1.GetOptions{})
		return expect(err == nil && lease.Spec.RenewTime.After(began), "the worker has not been heard from (%v)", err)
	})
	s.ready(api, worker)

	s.shell("kubectl delete cloudoperator cluster")
	s.passes(`test "$(kubectl get nodegroups,statefulnodegroups | grep -c ClusterRestored)" = 2`)
	s.says("kubectl get nodegroups -o yaml | cluster-cloud-operator plan -f -", "1 to remove", "ClusterRestored")
	s.shell(`kubectl patch nodegroup workers --type=merge -p '{"spec":{"minSize":1,"maxSize":3}}'`)
	s.shell(restored[strings.Index(restored, "kubectl annotate"):])
	s.passes(groupsAreReady)
	if s.MachineOf("workers") != worker {
		t.Error("the worker was replaced")
	}
	s.podsReach(api, s.MachineOf("masters-a"), worker)
	s.drill(objects)
}

// drill restores the last backup beside the cluster.
func (s *site) drill(objects string) {
	machines, calls := s.Machines(), len(s.Sim.Calls())
	s.shell("sed 's/name: prod/name: drill/; $a\\  masters: {count: 1}' prod.yaml >drill.yaml")
	backup := strings.Fields(s.shell("cluster-cloud-operator etcd list -f prod.yaml | grep -e -requested-"))[0]
	s.Log(s.shell("cluster-cloud-operator etcd restore -f drill.yaml --from prod.yaml --yes --backup " + backup))
	s.shell("cluster-cloud-operator cluster kubeconfig -f drill.yaml >admin.conf")
	s.hasAll(objects)
	s.says("kubectl get nodes", "drill-")
	s.shell("cluster-cloud-operator cluster delete -f drill.yaml --yes --delete-data")
	for _, call := range s.Sim.Calls()[calls:] {
		if call.Mutating() && strings.Contains(call.AccessKeyID, "drill") && !strings.HasPrefix(call.Action, "Attach") &&
			call.Action != "DeleteTags" {
			s.Errorf("the drill called %s", call)
		}
	}
	if slices.ContainsFunc(machines, func(m *lab.Machine) bool { return !slices.Contains(s.Machines(), m) }) {
		s.Error("a machine of the original is gone")
	}
}

// shortenOperatorsCertificate returns when it now ends.
func (s *site) shortenOperatorsCertificate(api kubernetes.Interface, master *lab.Machine) time.Time {
	keys, secrets := pki.Keys{}, api.CoreV1().Secrets(cluster.Namespace)
	for _, name := range []string{"etcd/ca.crt", "etcd/ca.key"} {
		keys[name] = master.Run("cat", "/etc/kubernetes/pki/"+name)
	}
	end := time.Now().Add(3 * time.Minute)
	s.await(func() error {
		secret, err := secrets.Get(s.Context(), "masters-etcd-client", metav1.GetOptions{})
		if err != nil {
			return err
		}
		secret.Data[corev1.TLSCertKey] = must.Get(keys.Renew("etcd/ca", pki.Parse(string(secret.Data[corev1.TLSCertKey])), end))
		_, err = secrets.Update(s.Context(), secret, metav1.UpdateOptions{})
		return err
	})
	return end
}

func TestAClusterOutlivesCertificatesOfAFewMinutes(t *testing.T) {
	s := newAccount(t, lab.KubernetesVersion(), "  masters: {certificateValidity: 8m}\n")
	api := s.create()
	masters, writer := s.threeMasters(), s.startWriter(api)
	end := s.shortenOperatorsCertificate(api, masters[0])
	for _, m := range masters {
		served := certificateOf(m, "apiserver")
		if time.Until(served.NotAfter) > 8*time.Minute {
			t.Fatalf("a certificate lasts until %v", served.NotAfter)
		}
		if served.NotAfter.After(end) {
			end = served.NotAfter
		}
	}
	// This waits for what it tests: the end of every certificate that there is now.
	time.Sleep(time.Until(end.Add(30 * time.Second)))

	writer.goesOn()
	s.passes(groupsAreReady + " && kubectl wait nodes --all --for=condition=Ready --timeout=0")
	// That takes the scheduler, the controller manager, a kubelet's login, and the API server's login to a kubelet.
	s.passes("kubectl create deployment late --image=busybox:1 --dry-run=client -o yaml | kubectl apply -f - && kubectl rollout status " +
		"deployment/late")
	s.passes("kubectl logs deployment/late")
	for _, m := range masters {
		if checked := m.Run("kubeadm", "certs", "check-expiration"); strings.Contains(checked, "<invalid>") ||
			strings.Contains(checked, "MISSING") {
			t.Error(checked)
		}
		if log := said(m, "cluster-member-maintenance"); !strings.Contains(log, "restarting kube-apiserver") {
			t.Errorf("%s says:\n%s", m.PrivateDNSName, log)
		}
		m.Await("curl", "--fail", "--silent", "--cacert", "/etc/kubernetes/pki/ca.crt", "--cert",
			"/var/lib/kubelet/pki/kubelet-client-current.pem",
			fmt.Sprintf("https://%s:6443/api/v1/nodes/%s", m.Described().Interfaces[1].Address.Addr(), m.PrivateDNSName))
	}
	if !slices.Equal(s.threeMasters(), masters) {
		t.Error("a master was replaced")
	}
}
