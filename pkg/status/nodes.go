package status

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
)

// NodeGrace is how long a Node may wait for a CCM before it is named.
const NodeGrace = 5 * time.Minute

// UninitializedNode is a Node that still waits for a CCM.
type UninitializedNode struct {
	Name  string
	Since time.Time
}

// Uninitialized reports whether the Node still has the taint, and since when.
func Uninitialized(node *corev1.Node) (UninitializedNode, bool) {
	for _, taint := range node.Spec.Taints {
		if taint.Key != cluster.UninitializedTaint {
			continue
		}
		// The kubelet registers with the taint, and gives it no time.
		if taint.TimeAdded != nil {
			return UninitializedNode{node.Name, taint.TimeAdded.Time}, true
		}
		return UninitializedNode{node.Name, node.CreationTimestamp.Time}, true
	}
	return UninitializedNode{}, false
}

// AllWaitSince returns when the first Node began to wait for a CCM, or zero if any Node does not wait.
// One Node that waits among others says nothing of the CCM: it may be no machine of this cloud.
func AllWaitSince(nodes []corev1.Node) (since time.Time) {
	for i := range nodes {
		node, waits := Uninitialized(&nodes[i])
		if !waits {
			return time.Time{}
		}
		if since.IsZero() || node.Since.Before(since) {
			since = node.Since
		}
	}
	return since
}

func (d *derivation) nodesInitialized() Condition {
	var stuck []string
	for _, node := range d.Uninitialized {
		if d.passed(node.Since.Add(NodeGrace)) {
			stuck = append(stuck, node.Name)
		}
	}
	if len(stuck) == 0 {
		return NewCondition(NodesInitialized, true, asExpected, "no Node has waited more than 5 minutes for a cloud-controller-manager")
	}
	slices.Sort(stuck)
	return NewCondition(NodesInitialized, false, "NodesStillTainted",
		"these Nodes have had the taint "+cluster.UninitializedTaint+" for more than 5 minutes: "+shortList(stuck, ", "))
}
