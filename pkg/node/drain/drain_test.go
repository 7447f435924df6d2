package drain

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhichPodsHoldADrain(t *testing.T) {
	now := time.Now()
	ownedBy := func(kind string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Controller: new(true)}} }
	}
	overdue := func(by time.Duration) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(now.Add(-by))) }
	}
	for name, test := range map[string]struct {
		change func(*corev1.Pod)
		ready  corev1.ConditionStatus
		holds  bool
	}{
		"bare":                            {func(*corev1.Pod) {}, "True", true},
		"of a StatefulSet":                {ownedBy("StatefulSet"), "True", true},
		"on a dead Node, not yet evicted": {ownedBy("ReplicaSet"), "Unknown", true},
		"slow to end on a live Node":      {overdue(time.Hour), "True", true},
		"just overdue on a dead Node":     {overdue(time.Second), "Unknown", true},
		"long overdue on a dead Node":     {overdue(2 * time.Minute), "Unknown", false},
		"of a DaemonSet":                  {ownedBy("DaemonSet"), "True", false},
		"static":                          {func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} }, "True", false},
		"finished":                        {func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }, "True", false},
	} {
		pod := &corev1.Pod{}
		test.change(pod)
		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: test.ready}}}}
		if got := mustLeave(pod, node, now); got != test.holds {
			t.Errorf("%s: holds = %v", name, got)
		}
	}
}
