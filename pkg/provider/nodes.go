package provider

import (
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// NodeIndex finds the Nodes of a machine.
type NodeIndex struct {
	byInstance map[string][]*corev1.Node
	// unclaimed has the Nodes without a provider ID, by name and by address.
	unclaimed map[string][]*corev1.Node
}

// IndexNodes keeps pointers into nodes.
func IndexNodes(nodes []corev1.Node) NodeIndex {
	index := NodeIndex{map[string][]*corev1.Node{}, map[string][]*corev1.Node{}}
	for i := range nodes {
		node := &nodes[i]
		if node.Spec.ProviderID != "" {
			id := path.Base(node.Spec.ProviderID)
			index.byInstance[id] = append(index.byInstance[id], node)
			continue
		}
		index.unclaimed[node.Name] = append(index.unclaimed[node.Name], node)
		for _, address := range node.Status.Addresses {
			index.unclaimed[address.Address] = append(index.unclaimed[address.Address], node)
		}
	}
	return index
}

// Of returns the machine's Nodes: one, unless it has none yet or has registered under two names.
// A Node of its name with another's provider ID is left over from a machine that had the same address.
func (x NodeIndex) Of(instance Instance) []*corev1.Node {
	nodes := slices.Clone(x.byInstance[instance.ID])
	for _, name := range instance.NodeNames {
		nodes = append(nodes, x.unclaimed[name]...)
	}
	for _, address := range instance.Addresses {
		nodes = append(nodes, x.unclaimed[address.String()]...)
	}
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(nodes)
}

// Usable tells whether a Node is Ready and a CCM has initialised it.
func Usable(node *corev1.Node) bool {
	return cluster.NodeReady(node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == cluster.UninitializedTaint })
}

// CheckJoined names the machines that are not Ready Nodes although their time to join is over.
func CheckJoined(instances []Instance, nodes NodeIndex, timeout time.Duration, now time.Time) (problems []*fault.Fault) {
	for _, instance := range instances {
		switch own := nodes.Of(instance); {
		case instance.LaunchedAt.IsZero() || now.Sub(instance.LaunchedAt) < timeout || slices.ContainsFunc(own, Usable):
		case len(own) == 0:
			problems = append(problems, fault.New("InstanceNotJoined", "instance %s has not become a Node within %.0f minutes: "+
				"see its console output, and the Events of pending certificate requests", instance.ID, timeout.Minutes()))
		default:
			problems = append(problems, fault.New("NodeNotReady", "Node %s, instance %s, is not Ready or not initialised", own[0].Name, instance.ID))
		}
	}
	return problems
}

// Labels returns the labels of the group's Nodes.
func Labels(group *v1alpha1.NodeGroup) map[string]string {
	labels := map[string]string{v1alpha1.NodeGroupLabel: group.Name}
	for key, value := range group.Spec.Labels {
		labels[key] = string(value)
	}
	return labels
}

// Taints returns the taints of the group's Nodes.
func Taints(group *v1alpha1.NodeGroup) (taints []corev1.Taint) {
	for _, taint := range group.Spec.Taints {
		taints = append(taints, corev1.Taint{Key: taint.Key, Value: string(taint.Value), Effect: taint.Effect})
	}
	return taints
}
