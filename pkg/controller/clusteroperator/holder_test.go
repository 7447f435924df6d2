package clusteroperator

import (
	"cmp"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhenTheHolderIsKnownToHaveEnded(t *testing.T) {
	at := func(second int64) metav1.Time { return metav1.Unix(1_000_000+second, 0) }
	type state = corev1.ContainerState
	running := func(since int64) state { return state{Running: &corev1.ContainerStateRunning{StartedAt: at(since)}} }
	ran := func(from, to int64) state {
		return state{Terminated: &corev1.ContainerStateTerminated{StartedAt: at(from), FinishedAt: at(to)}}
	}
	waiting := state{Waiting: &corev1.ContainerStateWaiting{}}
	lost := state{Terminated: &corev1.ContainerStateTerminated{}}
	pod := func(node string, now, last state) corev1.Pod {
		return corev1.Pod{Spec: corev1.PodSpec{NodeName: node},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: now, LastTerminationState: last}}}}
	}
	failed := func(pod corev1.Pod) corev1.Pod {
		pod.Status.Phase = corev1.PodFailed
		return pod
	}
	const a, b = "a.ec2.internal", "b.ec2.internal"
	nodes := []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: a}}, {ObjectMeta: metav1.ObjectMeta{Name: b}}}
	standby, ended := pod(b, running(0), state{}), failed(pod(a, ran(0, 200), state{}))
	late := pod(b, waiting, state{})
	late.CreationTimestamp = at(201)

	// The Lease was taken at 100.5 s, and last renewed at 200.5 s unless the case says otherwise.
	for name, test := range map[string]struct {
		holder  string
		renewed int64
		pods    []corev1.Pod
		want    bool
	}{
		"its pod has ended":                     {pods: []corev1.Pod{ended, standby}, want: true},
		"under a full host name":                {holder: "A.example.com_1", pods: []corev1.Pod{ended, standby}, want: true},
		"it crashed, and waits":                 {pods: []corev1.Pod{pod(a, waiting, ran(0, 201)), standby}, want: true},
		"it crashed, and runs again":            {pods: []corev1.Pod{pod(a, running(202), ran(0, 201))}, want: true},
		"it died at once, and waits":            {renewed: 100, pods: []corev1.Pod{pod(a, waiting, ran(99, 100))}, want: true},
		"it runs":                               {pods: []corev1.Pod{pod(a, running(0), state{})}},
		"only the standby has ended":            {pods: []corev1.Pod{pod(a, running(0), state{}), failed(pod(b, ran(0, 201), state{}))}},
		"no pod is known":                       {pods: []corev1.Pod{standby}},
		"its Node is lost, and its pod Failed":  {pods: []corev1.Pod{failed(pod(a, running(0), state{}))}},
		"the kubelet has lost the container":    {pods: []corev1.Pod{failed(pod(a, lost, state{}))}},
		"it was renewed after that end":         {pods: []corev1.Pod{failed(pod(a, ran(0, 190), state{}))}},
		"what ended had started too late":       {pods: []corev1.Pod{failed(pod(a, ran(150, 201), state{}))}},
		"a restart may have taken it":           {renewed: 100, pods: []corev1.Pod{pod(a, ran(0, 100), state{})}},
		"a restart in that second has taken it": {renewed: 100, pods: []corev1.Pod{pod(a, running(100), ran(0, 100))}},
		"another pod there was forced out":      {pods: []corev1.Pod{ended, pod(a, running(0), state{})}},
		"unknown host, and it may be a standby": {holder: "other_1", pods: []corev1.Pod{ended, standby}},
		"unknown host, and a pod says nothing":  {holder: "other_1", pods: []corev1.Pod{ended, pod(b, waiting, state{})}},
		"unknown host, and the rest came later": {holder: "other_1",
			pods: []corev1.Pod{ended, pod(b, running(150), state{}), late, {}}, want: true},
	} {
		half := func(second int64) *metav1.MicroTime { return new(metav1.NewMicroTime(at(second).Add(time.Second / 2))) }
		lease := coordinationv1.LeaseSpec{HolderIdentity: new(cmp.Or(test.holder, "a_1")),
			AcquireTime: half(100), RenewTime: half(cmp.Or(test.renewed, 200))}
		if got := holderHasEnded(lease, test.pods, nodes); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
