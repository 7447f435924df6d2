package nodegroup

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
)

// status derives the whole status from what the pass saw. If it saw nothing, the numbers stay as they were.
func (g *group) status() v1alpha1.NodeGroupStatus {
	status := *g.Object.Status.DeepCopy()
	if g.cloud != nil {
		g.count(&status)
	}
	if g.Wait == nil && len(g.Problems) == 0 && status.ReadyNodes < status.DesiredCapacity {
		g.Wait = fault.New("WaitingForNodes", "%d of %d machines are Ready Nodes", status.ReadyNodes, status.DesiredCapacity)
	}
	status.Findings = g.Findings(g.state.Warnings)
	g.SetConditions(&status.Conditions, fmt.Sprintf("%d of %d machines are Ready Nodes", status.ReadyNodes, status.DesiredCapacity), g.Clock.Now())
	return status
}

func (g *group) count(status *v1alpha1.NodeGroupStatus) {
	status.CloudName, status.DesiredCapacity, status.Instances = g.state.CloudName, g.state.Capacity, int32(len(g.state.Instances))
	status.UpToDateInstances, status.ReadyNodes = 0, 0
	nodes := g.nodeStates()
	for _, instance := range g.state.Instances {
		if !instance.Outdated {
			status.UpToDateInstances++
		}
		if nodes[instance.ID].Ready {
			status.ReadyNodes++
		}
	}
	// Raising minSize has raised the capacity since it was read.
	if !g.Deleting() && g.Changed && len(g.Problems) == 0 {
		status.DesiredCapacity = max(status.DesiredCapacity, g.Object.Spec.MinSize)
	}
}

func (g *group) writeStatus(ctx context.Context) error {
	before, after := g.Object.Status, g.status()
	if g.Gone() || equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	g.Object.Status = after
	return g.UpdateStatus(ctx, before.Findings, after.Findings)
}
