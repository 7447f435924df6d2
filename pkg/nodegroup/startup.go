package nodegroup

import (
	"bytes"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
)

// justRegistered is how long a Node may still be given start-up taints. After that it may have pods, which they would evict.
const justRegistered = time.Minute

// startupTaintsDue returns those that the Node gets with its first marks, because its kubelet has not registered with
// them. A taint that the user data names is left out: if the Node lacks it, its agent has lifted it already. A Ready Node
// gets none, because user data that is compressed, or that fetches more, may have set them without our seeing it.
func (o *Observation) startupTaintsDue(n *corev1.Node) []corev1.Taint {
	if o.UserData == nil || o.UserData.SetsTaints || node.Marked(n) || cluster.NodeReady(n) ||
		o.Now.Sub(n.CreationTimestamp.Time) > justRegistered {
		return nil
	}
	return slices.DeleteFunc(node.StartupTaints(o.Group), func(taint corev1.Taint) bool {
		return node.HasTaint(n, taint.Key) || bytes.Contains(o.UserData.Content, []byte(taint.Key))
	})
}

// startupTaint returns the key of one that the machine has yet to lose, or nothing. One that its agent sets again later
// is an ordinary taint.
func (o *Observation) startupTaint(m *Machine) string {
	for _, n := range m.Nodes {
		for _, taint := range o.Group.Spec.StartupTaints {
			if node.HasTaint(n, taint.Key) && !node.Started(n) {
				return taint.Key
			}
		}
	}
	return ""
}
