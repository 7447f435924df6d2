//go:build faults

package nodegroups

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/localcluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

// every calls step until the test ends.
func every(w *world, pause time.Duration, step func()) {
	var running sync.WaitGroup
	running.Go(func() {
		for ; w.Context().Err() == nil; time.Sleep(pause) {
			step()
		}
	})
	w.Cleanup(running.Wait)
}

// replicas keeps two operators running, as their Deployment would, behind a relay whose connections can be cut.
type replicas struct {
	*world
	binary, kubeconfig, dir string

	mutex   sync.Mutex
	release int
	running [2]*process.Process
	// unread are the processes whose log has not been read to its end.
	unread      []*process.Process
	starts      int
	connections []net.Conn
}

func startReplicas(w *world, binary string) *replicas {
	r := &replicas{world: w, binary: must.Get(filepath.Abs(binary)), dir: w.TempDir()}
	config := must.Get(local.OperatorConfig(w.Context()))
	config.Host = "https://" + r.relay(strings.TrimPrefix(config.Host, "https://"))
	r.kubeconfig = must.Get(local.WriteKubeconfig("replicas", config))
	w.Cleanup(func() {
		r.upgrade()
		for _, p := range r.unread[max(0, len(r.unread)-4):] {
			if w.Failed() {
				w.Log("the end of an operator's log:\n" + p.Tail(25))
			}
		}
	})
	every(w, 200*time.Millisecond, r.restartEnded)
	return r
}

func imageOf(version string) string { return "example.com/ccm:" + version }

func (r *replicas) versionName() string { return fmt.Sprintf("%s.%d", r.ClusterID, r.release) }

func (r *replicas) version() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.versionName()
}

func (r *replicas) started() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.starts
}

func (r *replicas) restartEnded() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for i, p := range r.running {
		if p != nil && !p.Exited() {
			continue
		}
		r.starts++
		files := filepath.Join(r.dir, fmt.Sprint(r.starts))
		must.Do(os.WriteFile(files+".json", fmt.Appendf(nil, `{"cloudControllerManagerAWS": %q}`, imageOf(r.versionName())), 0o600))
		r.running[i] = must.Get(process.Start(files+".log", append(slices.Clone(guardsEnv), "RELEASE_VERSION="+r.versionName()), r.binary,
			startArgs(r.kubeconfig, "--images-json="+files+".json",
				"--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=3s", "--leader-elect-retry-period=300ms")...))
		r.unread = append(r.unread, r.running[i])
	}
}

// killLeader does nothing between two leaders.
func (r *replicas) killLeader() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, p := range r.running {
		if strings.Contains(strings.ToLower(p.Log()), "acquired lease") {
			p.Kill()
		}
	}
}

// upgrade ends both, as the Deployment's Recreate strategy does. Their successors are of the next release.
func (r *replicas) upgrade() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.release++
	for _, p := range r.running {
		p.Stop()
	}
}

// newLogs returns the logs that may have grown since the last call.
func (r *replicas) newLogs() (logs []string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.unread = slices.DeleteFunc(r.unread, func(p *process.Process) bool {
		ended := p.Exited()
		logs = append(logs, p.Log())
		return ended
	})
	return logs
}

func (r *replicas) relay(to string) (address string) {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	r.Cleanup(func() { listener.Close() })
	go func() {
		for from, err := listener.Accept(); err == nil; from, err = listener.Accept() {
			go r.forward(from, to)
		}
	}()
	return listener.Addr().String()
}

func (r *replicas) forward(from net.Conn, address string) {
	defer from.Close()
	to, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	r.mutex.Lock()
	r.connections = append(r.connections, to)
	r.mutex.Unlock()
	go func() { _, _ = io.Copy(to, from); to.Close() }()
	_, _ = io.Copy(from, to)
}

func (r *replicas) dropConnections() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, connection := range r.connections {
		connection.Close()
	}
	r.connections = nil
}

// kubelet stands in for the masters' kubelets. An operand's pod runs nothing, and is available soon after it is scheduled.
type kubelet struct {
	mutex sync.Mutex
	seen  map[types.UID]time.Time
	// ready counts, by image, the pods that have been ready.
	ready map[string]int
}

func startKubelet(w *world) *kubelet {
	for number := range 3 {
		master := localcluster.WorkerNode(number)
		master.Labels["node-role.kubernetes.io/control-plane"] = ""
		master.Status.Allocatable = corev1.ResourceList{"cpu": plenty, "memory": plenty, "pods": plenty}
		w.put(master)
	}
	k := &kubelet{seen: map[types.UID]time.Time{}, ready: map[string]int{}}
	every(w, 200*time.Millisecond, func() { k.sync(w.Context()) })
	every(w, time.Second, func() { lead(w.Context()) })
	return k
}

func (k *kubelet) everReady(image string) int {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.ready[image]
}

// sync leaves what fails to the next time.
func (k *kubelet) sync(ctx context.Context) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	var pods corev1.PodList
	_ = local.Client.List(ctx, &pods, client.InNamespace(cluster.Namespace))
	for _, pod := range pods.Items {
		switch {
		case pod.DeletionTimestamp != nil:
			_ = local.Client.Delete(ctx, &pod, client.GracePeriodSeconds(0))
		case pod.Spec.NodeName == "" || pod.Status.Phase != corev1.PodPending:
		case k.seen[pod.UID].IsZero():
			k.seen[pod.UID] = time.Now()
		case time.Since(k.seen[pod.UID]) > 500*time.Millisecond:
			k.ready[pod.Spec.Containers[0].Image]++
			beyondMinReadySeconds := metav1.NewTime(time.Now().Add(-time.Minute))
			pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{
				{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: beyondMinReadySeconds}}
			_ = local.Client.Status().Update(ctx, &pod)
		}
	}
}

// lead renews the CCM's Lease while a CCM pod runs, as one that has led for long.
func lead(ctx context.Context) {
	var pods corev1.PodList
	_ = local.Client.List(ctx, &pods, client.InNamespace(cluster.Namespace), client.HasLabels{cluster.CCMLabel})
	if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }) {
		_ = local.HoldCCMLease(ctx, "master_1", time.Now(), time.Hour, 137*time.Second)
	}
}

var plenty = resource.MustParse("1Ti")
