package statefulnodegroup

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

type terminations struct {
	stateful.Group
	members []string
}

func (t *terminations) Terminate(_ context.Context, _ provider.Gate, member string) error {
	t.members = append(t.members, member)
	return nil
}

// The group has no client, so a drain would panic.
func TestTheOnlyMasterIsReplacedWithoutEvictingTheOperator(t *testing.T) {
	master := func(instance string) corev1.Node {
		return corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: instance, Labels: map[string]string{cluster.KubeadmMasterLabel: ""}},
			Spec:       corev1.NodeSpec{ProviderID: "aws:///zone/" + instance},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
	}
	cloud, member := &terminations{}, stateful.Member{Name: "a", Instance: &provider.Instance{ID: "i-a"}}
	g := &group{cloud: cloud, nodes: []corev1.Node{master("i-a")}}
	g.Object = &v1alpha1.StatefulNodeGroup{Spec: v1alpha1.StatefulNodeGroupSpec{Role: v1alpha1.RoleControlPlane}}
	if err := g.take(t.Context(), stateful.Step{Action: stateful.Terminate, Member: member}); err != nil || len(cloud.members) != 1 {
		t.Errorf("terminated %v: %v", cloud.members, err)
	}
	if g.nodes = append(g.nodes, master("i-other")); g.areWholeControlPlane(member) {
		t.Error("one of two masters would not be drained")
	}
}
