package nodegroup

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
)

// outdatedTaint keeps evicted pods from landing on a Node that goes next. With this prefix, the autoscaler leaves it
// out of its picture of a new Node.
var outdatedTaint = corev1.Taint{Key: "status-taint.cluster-autoscaler.kubernetes.io/outdated", Effect: corev1.TaintEffectPreferNoSchedule}

// marks returns the changes that give the machines' Nodes their labels, taints and annotations.
func (o *Observation) marks(ms, successors machines, avoidOutdated bool) (changes []NodeChange) {
	if slices.ContainsFunc(o.SpecProblems, func(f *fault.Fault) bool { return f.Reason == "InvalidSpec" }) {
		return nil // The labels or taints may be what is wrong.
	}
	isSuccessor := successors.has()
	for _, m := range ms {
		for _, before := range m.Nodes {
			marks := node.Marks{
				Labels: o.labelsOf(m, before), Taints: node.Taints(o.Group), Successor: o.Group.CanScale() && isSuccessor(m),
				Started: m.Ready && len(o.Group.Spec.StartupTaints) > 0,
			}
			if m.Outdated && avoidOutdated {
				marks.Taints = append(marks.Taints, outdatedTaint)
			}
			after := marks.On(before)
			after.Spec.Taints = append(after.Spec.Taints, o.startupTaintsDue(before)...)
			if !equality.Semantic.DeepEqual(before, after) {
				changes = append(changes, NodeChange{before, after})
			}
		}
	}
	return changes
}

func (o *Observation) labelsOf(m *Machine, n *corev1.Node) map[string]string {
	labels := node.Labels(o.Group)
	for key, value := range m.Labels {
		labels[key] = cmp.Or(labels[key], value)
	}
	for key, value := range m.GPULabels {
		if node.TakesGPULabel(n, key, o.Now.Sub(m.LaunchedAt) < o.Group.JoinTimeout()) {
			labels[key] = cmp.Or(labels[key], value)
		}
	}
	if !o.Cloud.External {
		labels[v1alpha1.OutdatedLabel] = strconv.FormatBool(m.Outdated)
	}
	return labels
}

func nodesBeingDrained(ms machines) (nodes []*corev1.Node) {
	for _, m := range ms {
		nodes = append(nodes, m.Nodes...)
	}
	return slices.DeleteFunc(nodes, func(n *corev1.Node) bool { return !drain.Begun(n) })
}
