package nodegroups

import (
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/test/awssim"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
	"github.com/cluster-cloud/cluster-cloud-operator/test/podrunner"
	"github.com/cluster-cloud/cluster-cloud-operator/test/process"
)

func TestTheRealAutoscalerTakesATaintedGroupFromZeroAndBack(t *testing.T) {
	binary := os.Getenv("CLUSTER_AUTOSCALER")
	if binary == "" {
		t.Skip("CLUSTER_AUTOSCALER does not name a cluster-autoscaler binary, which no package registry serves")
	}
	w := newWorld(t, openShift)
	group := w.NodeGroup("batch", 0, 5)
	group.Spec.Labels = map[string]v1alpha1.LabelValue{"team": "batch"}
	group.Spec.Taints = []v1alpha1.Taint{{Key: "dedicated", Value: "batch", Effect: "NoSchedule"}}
	// The autoscaler does nothing in a cluster with no Ready Node.
	must.Get(sim.Launch(t.Context(), w.Network, 0))
	w.put(group, &v1alpha1.CloudOperator{ObjectMeta: metav1.ObjectMeta{Name: cluster.Singleton}, Spec: v1alpha1.CloudOperatorSpec{
		Autoscaler: v1alpha1.AutoscalerSettings{
			ScaleDown: v1alpha1.ScaleDownSettings{UnneededSeconds: 1, DelayAfterAddSeconds: 1},
			ExtraArgs: []string{"--scan-interval=1s", "--address=" + must.Get(process.FreeAddress())},
		},
	}})
	w.start()
	w.settles(group, 0)

	deployment := autoscaler()
	w.eventually(func() error { return local.Client.Get(t.Context(), client.ObjectKeyFromObject(deployment), deployment) })
	runner := &podrunner.Runner{Cluster: local, Programs: map[string]string{"cluster-autoscaler": binary}}
	running := must.Get(runner.Start(t.Context(), &corev1.Pod{ObjectMeta: deployment.ObjectMeta, Spec: deployment.Spec.Template.Spec}))
	defer func() {
		if running.Kill(); t.Failed() {
			t.Log(running.Tail(40))
		}
	}()

	workload, _ := w.workload(2, 2, func(pod *corev1.PodSpec) {
		pod.NodeSelector = map[string]string{"team": "batch"}
		pod.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("1500m"), "ephemeral-storage": resource.MustParse("50Gi")}
	})
	w.settles(group, 2)
	must.Succeed(w, local.Client.Delete(t.Context(), workload))
	w.settles(group, 0)

	if strings.Contains(running.Log(), "forbidden") || strings.Contains(w.log(), "capacity") {
		t.Errorf("the autoscaler lacks a right, or the operator sized the group")
	}
	policy := string(must.Get(os.ReadFile(process.InCheckout("docs", "iam", "operator-policy.json"))))
	for _, call := range sim.Calls()[w.firstCall:] {
		if !strings.Contains(policy, `"`+call.String()+`"`) || call.AccessKeyID != accessKey {
			t.Errorf("%s by %s is not in the policy", call, call.AccessKeyID)
		}
	}
	if !slices.ContainsFunc(w.calls("SetDesiredCapacity"), func(c awssim.Call) bool { return c.Params.Get("DesiredCapacity") == "2" }) {
		t.Error("the group was not grown to 2")
	}
}
