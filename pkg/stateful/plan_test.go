package stateful

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

func master(instance string) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: instance, Labels: map[string]string{cluster.KubeadmMasterLabel: ""}},
		Spec:       corev1.NodeSpec{ProviderID: "aws:///zone/" + instance},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

func TestTheOnlyMasterIsReplacedWithoutEvictingTheOperator(t *testing.T) {
	for drained, nodes := range [][]corev1.Node{{master("i-a")}, {master("i-a"), master("i-other")}} {
		o := &Observation{View: viewOf(1, outdated(a), replacing("a", "i-a")), Nodes: node.NewIndex(nodes), Now: launch}
		o.Group.Spec.Role = v1alpha1.RoleControlPlane
		if plan := NewPlan(o); plan.Step.Action != Terminate || len(plan.Drain) != drained {
			t.Errorf("with %d masters: %+v", len(nodes), plan)
		}
	}
}

func TestAnotherClustersMembersAreLeftAlone(t *testing.T) {
	o := &Observation{View: viewOf(3, outdated(a), replacing("a", "i-a")), Nodes: node.NewIndex(nil), Now: launch}
	o.Claim = provider.Claim{Cluster: cluster.Identity{UID: "ours"}}
	o.Members[c].Claim = provider.Claim{Cluster: cluster.Identity{UID: "theirs"}}
	if plan := NewPlan(o); plan.Ensure || plan.Step != nil || plan.Problems[0].Reason != group.ReasonOtherCluster {
		t.Errorf("the plan is %+v", plan)
	}
	o.Group.DeletionTimestamp = &metav1.Time{}
	if plan := NewPlan(o); plan.DeleteAll || !plan.RemoveFinalizer {
		t.Errorf("on deletion, the plan is %+v", plan)
	}
	o.Group.DeletionTimestamp, o.Nodes = nil, node.NewIndex([]corev1.Node{master("i-b")})
	if plan := NewPlan(o); !plan.Ensure {
		t.Errorf("with a Ready Node, the plan is %+v", plan)
	}
}
