package nodegroup

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// autoscalerTaint is on a Node that the autoscaler is removing.
const autoscalerTaint = "ToBeDeletedByClusterAutoscaler"

// Phase is where a machine is in its life. A machine that is terminating is no longer listed.
type Phase int

// The phases, in order.
const (
	// Launching has no Node.
	Launching Phase = iota
	// Joining has a Node that is not Ready: not yet, or no longer.
	Joining
	// Serving has a Ready Node, and counts towards the capacity.
	Serving
	// Surged no longer counts, and waits for its successor.
	Surged
	// Draining is cordoned by us.
	Draining
)

// Machine is an instance with its Nodes: one, unless it has none or has registered under two names.
type Machine struct {
	provider.Instance
	Nodes []*corev1.Node
	Phase Phase
	// Ready is true of a machine that can run pods, whatever its phase. Otherwise NotReadySince says since when.
	Ready         bool
	NotReadySince time.Time
	// Starting is true of one that would be Ready, but for a start-up taint.
	Starting bool
	// Aged is true of one that is Outdated only by its age.
	Aged bool
	// OverShare is true of one that is Outdated only because the group has too many Spot, or On-Demand, machines.
	OverShare bool
}

// findMachines joins the cloud's instances with their Nodes, and notes since when each without one has been so.
func (o *Observation) findMachines() {
	before, maxAge := o.Memory.WithoutNode, o.Group.Spec.Rollout.AgeLimit()
	o.Machines, o.Memory.WithoutNode = make([]*Machine, len(o.Cloud.Instances)), map[string]time.Time{}
	for i, instance := range o.Cloud.Instances {
		m := &Machine{Instance: instance}
		o.Machines[i] = m
		if o.Nodes != nil {
			m.Nodes = o.Nodes.Of(instance)
		}
		usable := slices.ContainsFunc(m.Nodes, node.Usable)
		m.Starting = usable && o.startupTaint(m) != ""
		m.Ready = usable && !m.Starting
		m.Phase = m.phase()
		m.Aged = !m.Outdated && maxAge > 0 && !m.LaunchedAt.IsZero() && o.Now.Sub(m.LaunchedAt) >= maxAge
		m.Outdated = m.Outdated || m.Aged
		if len(m.Nodes) == 0 {
			o.Memory.WithoutNode[m.ID] = cmp.Or(before[m.ID], o.Now)
			m.NotReadySince = o.Memory.WithoutNode[m.ID]
		} else if !m.Ready {
			m.NotReadySince = notReadySince(m.Nodes[0])
		}
	}
	o.outdateByShare()
}

func (m *Machine) phase() Phase {
	switch {
	case slices.ContainsFunc(m.Nodes, drain.Begun):
		return Draining
	case m.Surge != nil:
		return Surged
	case m.Ready:
		return Serving
	case len(m.Nodes) > 0:
		return Joining
	}
	return Launching
}

func notReadySince(n *corev1.Node) time.Time {
	for _, condition := range n.Status.Conditions {
		if condition.Type == corev1.NodeReady && !condition.LastTransitionTime.IsZero() {
			return condition.LastTransitionTime.Time
		}
	}
	return n.CreationTimestamp.Time
}

// retire is what the admin asks for in the annotation.
func (m *Machine) retire() (value string) {
	for _, n := range m.Nodes {
		value = cmp.Or(value, n.Annotations[v1alpha1.RetireAnnotation])
	}
	return value
}

func (m *Machine) requested() bool {
	return m.retire() == v1alpha1.RetireReplace || m.retire() == v1alpha1.RetireRemove
}

func (m *Machine) cordoned() bool {
	return slices.ContainsFunc(m.Nodes, func(n *corev1.Node) bool { return n.Spec.Unschedulable })
}

func (m *Machine) cordonedByAdmin() bool { return slices.ContainsFunc(m.Nodes, drain.CordonedByOther) }

func (m *Machine) inControlPlane() bool { return slices.ContainsFunc(m.Nodes, cluster.InControlPlane) }

func (m *Machine) markedByAutoscaler() bool {
	return slices.ContainsFunc(m.Nodes, func(n *corev1.Node) bool { return node.HasTaint(n, autoscalerTaint) })
}

func isReady(m *Machine) bool    { return m.Ready }
func isOutdated(m *Machine) bool { return m.Outdated }

// machines is a list with the few operations that the plan needs. None of them changes the list.
type machines []*Machine

func (ms machines) where(holds func(*Machine) bool) (found machines) {
	for _, m := range ms {
		if holds(m) {
			found = append(found, m)
		}
	}
	return found
}

func (ms machines) count(holds func(*Machine) bool) (n int) {
	for _, m := range ms {
		if holds(m) {
			n++
		}
	}
	return n
}

func (ms machines) any(holds func(*Machine) bool) bool { return slices.ContainsFunc(ms, holds) }

// first returns at most n.
func (ms machines) first(n int) machines { return ms[:min(max(n, 0), len(ms))] }

func (ms machines) ids() (ids []string) {
	for _, m := range ms {
		ids = append(ids, m.ID)
	}
	return ids
}

// has returns a test for being in the list.
func (ms machines) has() func(*Machine) bool {
	listed := make(map[string]bool, len(ms))
	for _, m := range ms {
		listed[m.ID] = true
	}
	return func(m *Machine) bool { return listed[m.ID] }
}

func (ms machines) without(others machines) machines {
	listed := others.has()
	return ms.where(func(m *Machine) bool { return !listed(m) })
}

func (ms machines) sorted(compare func(a, b *Machine) int) machines {
	return slices.SortedStableFunc(slices.Values(ms), compare)
}

// oldestFirst takes a machine that the cloud cannot describe yet for the newest.
func oldestFirst(a, b *Machine) int {
	return cmp.Or(trueFirst(!a.LaunchedAt.IsZero(), !b.LaunchedAt.IsZero()), a.LaunchedAt.Compare(b.LaunchedAt), cmp.Compare(a.ID, b.ID))
}

func newestFirst(a, b *Machine) int { return oldestFirst(b, a) }

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// byNeed puts first the machines that run no new pods anyway, and last those of the control plane.
func byNeed(a, b *Machine) int {
	return cmp.Or(trueFirst(a.Phase == Draining, b.Phase == Draining), trueFirst(a.cordoned(), b.cordoned()),
		trueFirst(len(a.Nodes) == 0, len(b.Nodes) == 0), trueFirst(!a.Ready, !b.Ready),
		trueFirst(!a.inControlPlane(), !b.inControlPlane()))
}

// leastMissedFirst puts first the machines that run no new pods anyway. Of the rest it takes from the fullest zone, and
// leaves the last of each zone to the end.
func (ms machines) leastMissedFirst() machines {
	ms = ms.sorted(func(a, b *Machine) int {
		return cmp.Or(byNeed(a, b), trueFirst(a.Outdated, b.Outdated), oldestFirst(a, b))
	})
	// left is how many machines a zone still has when this one's turn comes.
	left, inZone := map[string]int{}, map[string]int{}
	for _, m := range slices.Backward(ms) {
		inZone[m.Zone]++
		left[m.ID] = inZone[m.Zone]
	}
	return ms.sorted(func(a, b *Machine) int {
		return cmp.Or(byNeed(a, b), trueFirst(left[a.ID] > 1, left[b.ID] > 1), trueFirst(a.Outdated, b.Outdated), left[b.ID]-left[a.ID])
	})
}
