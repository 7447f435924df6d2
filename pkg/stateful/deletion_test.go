package stateful

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
)

func TestADeletionNeverStopsTheClusterThatTheGroupIsIn(t *testing.T) {
	stores := func(v *View) { v.StoresThisCluster = true }
	masters := func(v *View) { v.Group.Spec.Role = v1alpha1.RoleControlPlane }
	allowed := func(v *View) { v.Group.Annotations = map[string]string{v1alpha1.LeaveEtcdAnnotation: "true"} }
	idleNeighbour := func(v *View) {
		neighbour("z")(v)
		v.Others[0].Status.Replacing, v.Others[0].Status.Members[0].InstanceID = nil, "i-z"
	}
	deletedToo := func(v *View) { v.Others[0].DeletionTimestamp = &metav1.Time{} }
	betweenMachines := each([]int{a, b}, func(v *View, i int) { v.Members[i].Attached = false })
	recorded := func(v *View) {
		v.Group.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionProgressing, Reason: reasonDeleting}}
	}
	heldByOld := func(v *View) { v.Members[a].Attached, v.Members[a].HeldBy = false, "i-old" }
	drained := master("i-gone")
	drained.Spec.Unschedulable = true
	alone, two := []corev1.Node{master("i-a")}, []corev1.Node{master("i-a"), master("i-z")}

	const deletes, leaves = "all go", "one leaves etcd"
	for name, test := range map[string]struct {
		view  *View
		nodes []corev1.Node
		want  string
	}{
		"an etcd of something else":           {viewOf(3), two, deletes},
		"this cluster's external etcd":        {viewOf(3, stores), two, "StoresThisCluster"},
		"whatever the annotation says":        {viewOf(3, stores, allowed), two, "StoresThisCluster"},
		"a part of it":                        {viewOf(3, stores, idleNeighbour), two, "StoresThisCluster"},
		"that no API server needs":            {viewOf(3, stores, idleNeighbour, allowed), two, leaves},
		"unless the rest is deleted too":      {viewOf(3, stores, idleNeighbour, allowed, deletedToo), two, "StoresThisCluster"},
		"or is down":                          {viewOf(3, stores, outsider("refused"), allowed), two, "StoresThisCluster"},
		"an etcd that may only be down":       {viewOf(3, blind, betweenMachines), two, reasonDeleting},
		"while the cluster stored a status":   {viewOf(3, blind, betweenMachines, recorded), two, deletes},
		"the only masters":                    {viewOf(1, masters, externalEtcd), alone, "LastControlPlane"},
		"that are no Nodes":                   {viewOf(1, masters, externalEtcd), nil, "LastControlPlane"},
		"or whose last machine still serves":  {viewOf(1, masters, externalEtcd, heldByOld), []corev1.Node{master("i-old")}, "LastControlPlane"},
		"beside the Node of a deleted master": {viewOf(1, masters, externalEtcd), append(alone, drained), "LastControlPlane"},
		"masters beside others":               {viewOf(1, masters, idleNeighbour, externalEtcd), two, deletes},
		"that are deleted too":                {viewOf(1, masters, idleNeighbour, externalEtcd, deletedToo), two, "LastControlPlane"},
		"that have no etcd of their own":      {viewOf(1, masters, stores), two, "StoresThisCluster"},
		"that share the etcd":                 {viewOf(1, masters, stores, idleNeighbour), two, leaves},
	} {
		o := &Observation{View: test.view, Nodes: node.NewIndex(test.nodes), Now: launch}
		o.Group.DeletionTimestamp = &metav1.Time{}
		if o.Group.Spec.Role == "" {
			o.Group.Spec.Role = v1alpha1.RoleEtcd
		}
		var got string
		switch plan := NewPlan(o); {
		case plan.DeleteAll:
			got = deletes
		case plan.Step != nil && plan.Step.Action == LeaveEtcd:
			got = leaves
		case len(plan.Problems) > 0:
			got = plan.Problems[0].Reason
		default:
			got = plan.Wait.Reason
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAnEtcdWithKubernetesInItIsOursUnlessShownNotToBe(t *testing.T) {
	const own, other = "11111111-2222-4333-8444-555555555555", "aaaaaaaa-2222-4333-8444-555555555555"
	ours, compacted := cluster.Identity{UID: cluster.Digest(own)}, []byte("42")
	for name, test := range map[string]struct {
		identity              cluster.Identity
		namespace, compaction []byte
		want                  bool
	}{
		"ours":                      {ours, []byte("k8s\x00kube-system*$" + own + "2"), nil, true},
		"another's":                 {ours, []byte("k8s\x00kube-system*$" + other + "2"), compacted, false},
		"no Kubernetes":             {ours, nil, nil, false},
		"encrypted":                 {ours, []byte("k8s:enc:aescbc:v1:key:\x8f"), nil, true},
		"under another prefix":      {ours, nil, compacted, true},
		"with ours not being known": {cluster.Identity{}, []byte(other), nil, true},
	} {
		if got := mayStore(test.identity, test.namespace, test.compaction); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
