package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The labels, and taints, of the control plane's Nodes: OpenShift's and kubeadm's.
const MasterLabel, KubeadmMasterLabel = "node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"

// InControlPlane reports whether the Node has either label.
func InControlPlane(node *corev1.Node) bool {
	return metav1.HasLabel(node.ObjectMeta, MasterLabel) || metav1.HasLabel(node.ObjectMeta, KubeadmMasterLabel)
}

// NodeReady reports whether the Node's Ready condition is true.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
