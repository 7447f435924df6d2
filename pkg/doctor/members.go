package doctor

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// checkStatefulGroups prefers the word of a running operator, which can reach the members where doctor often cannot.
func (e *examination) checkStatefulGroups(ctx context.Context, n *notes) {
	var groups v1alpha1.StatefulNodeGroupList
	if err := e.client.List(ctx, &groups); meta.IsNoMatchError(err) || !n.looked("the StatefulNodeGroups", err) {
		return
	}
	for i := range groups.Items {
		group, name := &groups.Items[i], "StatefulNodeGroup "+groups.Items[i].Name
		asked := !e.operatorLeads && group.DeletionTimestamp == nil &&
			e.askCloud(ctx, n, "asking the members of "+name, func(ctx context.Context, provider stateful.Provider) error {
				return e.askMembers(ctx, n, provider, group, name)
			})
		if !asked {
			n.addRecorded(name, group.Status.Findings)
		}
	}
}

func (e *examination) askMembers(ctx context.Context, n *notes, provider stateful.Provider, group *v1alpha1.StatefulNodeGroup, name string) error {
	observed, err := provider.ObserveMembers(ctx, group)
	if err != nil {
		return err
	}
	state := observed.Inspect(nil)
	view := stateful.Look(ctx, e.client, group, state.Members)
	problems := view.Problems(e.now)
	if !slices.ContainsFunc(view.Members, func(m stateful.Member) bool { return view.Trouble(m) == "" }) {
		// That may say more of where doctor runs than of the members.
		problems = slices.DeleteFunc(problems, func(f *fault.Fault) bool { return f.Reason == "MemberUnhealthy" || f.Reason == "EtcdUnavailable" })
		err = errors.New("none answers as healthy from here")
		if view.EtcdFault != nil {
			err = view.EtcdFault
		}
	}
	n.addOf(name, Problem, append(state.Problems, problems...))
	n.addOf(name, Warning, append(state.Warnings, view.Warnings()...))
	return err
}
