package doctor

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stored"
)

// checkStatefulGroups prefers the word of a running operator, which can reach the members where doctor often cannot.
func (e *examination) checkStatefulGroups(ctx context.Context, n *notes) {
	groups, err := stored.List[v1alpha1.StatefulNodeGroup](ctx, e.client)
	if meta.IsNoMatchError(err) || !n.looked("the StatefulNodeGroups", err) {
		return
	}
	for _, group := range groups {
		name := "StatefulNodeGroup " + group.Name
		asked := !e.operatorLeads && group.DeletionTimestamp == nil &&
			e.askCloud(ctx, n, "asking the members of "+name, func(ctx context.Context, cloud provider.Provider) error {
				return e.askMembers(ctx, n, cloud, group, name)
			})
		if !asked {
			n.addRecorded(name, group.Status.Findings)
		}
	}
}

func (e *examination) askMembers(ctx context.Context, n *notes, cloud provider.Provider, group *v1alpha1.StatefulNodeGroup, name string) error {
	from := stateful.Sources{Inputs: e.client, Facts: e.facts, Provider: cloud, Nodes: node.NewIndex(e.nodes), Now: e.now}
	from.Identity, _ = e.facts.ReadIdentity(ctx, e.client) // What cannot be read is left out of the comparison.
	view, _, err := stateful.Observe(ctx, from, group)
	if err != nil {
		return err
	}
	outcome := stateful.NewPlan(view).Outcome
	if !slices.ContainsFunc(view.Members, func(m stateful.Member) bool { return view.Trouble(m) == "" }) {
		// That may say more of where doctor runs than of the members.
		outcome.Problems = slices.DeleteFunc(outcome.Problems, func(f *fault.Fault) bool { return f.Reason == "MemberUnhealthy" || f.Reason == "EtcdUnavailable" })
		err = errors.New("none answers as healthy from here")
		if view.EtcdFault != nil {
			err = view.EtcdFault
		}
	}
	n.addOutcome(name, outcome)
	return err
}
