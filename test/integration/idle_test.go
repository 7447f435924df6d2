package integration

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

// unreadableLeader is a first install on OpenStack. The leader's Node has no address, so its log cannot be read.
func unreadableLeader(t *testing.T, others ...*corev1.Node) (*world, *corev1.Node) {
	w := sampleWorld(t, "openstack")
	master := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "master-0"},
		Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: cluster.UninitializedTaint, Effect: corev1.TaintEffectNoSchedule}}}}
	for _, node := range append(others, master) {
		w.create(node)
	}
	w.start()
	template := get(w, deployment(openStackCCM)).Spec.Template
	pod := &corev1.Pod{ObjectMeta: operand("leader"), Spec: template.Spec}
	pod.Labels, pod.Spec.NodeName = template.Labels, master.Name
	w.create(pod)
	editStatus(w, pod, func(pod *corev1.Pod) {
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: w.ago(0)}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, Ready: true, State: running}}
	})
	w.settle()
	w.setAvailable(openStackCCM, 2)
	w.settle()
	return w, master
}

// leadFor renews the Lease every 20 seconds, from one tenure to another.
func (w *world) leadFor(holder string, from, to time.Duration) {
	w.Helper()
	for tenure := from; tenure < to; {
		tenure += 20 * time.Second
		w.clock.Step(20 * time.Second)
		w.lead(holder, tenure, usually)
		w.settle()
	}
}

func TestALeaderThatInitialisesNoNodeIsIdleThoughItsLogCannotBeRead(t *testing.T) {
	w, master := unreadableLeader(t)
	w.leadFor("master-0_next", 0, time.Minute)
	w.is(available, false, "NoLeader", "has initialised no Node yet")
	w.is(degraded, false, "Retrying")
	w.leadFor("master-0_next", time.Minute, 140*time.Second)
	w.is(degraded, true, "LeaderIdle", "region")
	w.is(available, false, "LeaderIdle")
	if version := w.version(); version != "" {
		t.Fatalf("published %s", version)
	}

	edit(w, master, func(node *corev1.Node) { node.Spec.Taints = nil })
	w.becomes(progressing, false, "AsExpected", "1.0.0")
	w.is(degraded, false, "AsExpected")
}

func TestOneStrayNodeDoesNotMakeALeaderIdle(t *testing.T) {
	worker := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-0"}}
	w, _ := unreadableLeader(t, worker)
	w.leadFor("master-0_next", 0, 5*time.Minute)
	w.is(degraded, false, "AsExpected")
	w.is(progressing, false, "AsExpected", "1.0.0")
}
