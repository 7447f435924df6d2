package statefulnodegroup

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

func (g *group) writeStatus(ctx context.Context) error {
	before, after := g.Object.Status, g.status()
	if g.Gone() || equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	g.Object.Status = after
	return g.UpdateStatus(ctx, before.Findings, after.Findings)
}

// status derives the whole status from what the pass saw. If it saw nothing, the members stay as they were.
func (g *group) status() v1alpha1.StatefulNodeGroupStatus {
	status := *g.Object.Status.DeepCopy()
	if g.view != nil {
		g.describeMembers(&status)
	}
	status.Replacing, status.Findings = g.replacing, g.Findings(g.warnings)
	g.SetConditions(&status.Conditions, fmt.Sprintf("all %d members are healthy", status.HealthyMembers), g.Clock.Now())
	return status
}

func (g *group) describeMembers(status *v1alpha1.StatefulNodeGroupStatus) {
	status.Members, status.HealthyMembers, status.UpToDateMembers = nil, 0, 0
	for _, m := range g.view.Members {
		trouble := g.view.Trouble(m)
		described := v1alpha1.MemberStatus{Name: m.Name, Zone: m.Zone, VolumeID: m.VolumeID, Healthy: trouble == "", Message: trouble}
		if m.Address.IsValid() {
			described.Address = m.Address.String()
		}
		if m.Instance != nil {
			described.InstanceID = m.Instance.ID
		}
		status.Members = append(status.Members, described)
		if m.Departing {
			continue
		}
		if m.Instance != nil && !m.Instance.Outdated {
			status.UpToDateMembers++
		}
		if described.Healthy {
			status.HealthyMembers++
		} else if g.Wait == nil && len(g.Problems) == 0 {
			g.Wait = waitFor(g.view, m, trouble)
		}
	}
}

func waitFor(view *stateful.View, m stateful.Member, trouble string) *fault.Fault {
	if m.Attached && view.EtcdFault != nil {
		return view.EtcdFault
	}
	return fault.New("WaitingForMembers", "member %s is not healthy: %s", m.Name, trouble)
}
