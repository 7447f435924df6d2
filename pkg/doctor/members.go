package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// checkStatefulGroups prefers the word of a running operator, which can reach the members where doctor often cannot.
func (e *examination) checkStatefulGroups(ctx context.Context, n *notes) {
	for _, group := range e.statefulGroups {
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

func (e *examination) askMembers(
	ctx context.Context, n *notes, cloud provider.Provider, group *v1alpha1.StatefulNodeGroup, name string,
) error {
	from := stateful.Sources{Inputs: e.client, Facts: e.facts, Provider: cloud, Nodes: node.NewIndex(e.nodes), Now: e.now}
	from.Pods, from.Others = e.client, e.statefulGroups
	from.Identity, _ = e.facts.ReadIdentity(ctx, e.client) // What cannot be read is left out of the comparison.
	view, _, err := stateful.Observe(ctx, from, group)
	if err != nil {
		return err
	}
	outcome := stateful.NewPlan(view).Outcome
	if !slices.ContainsFunc(view.Members, func(m stateful.Member) bool { return view.Trouble(m) == "" }) {
		// Drop failed health checks, since doctor may run where it cannot reach the members.
		outcome.Problems = slices.DeleteFunc(outcome.Problems, func(f *fault.Fault) bool {
			return f.Reason == "MemberUnhealthy" || f.Reason == "EtcdUnavailable"
		})
		err = errors.New("none answers as healthy from here")
		if view.EtcdFault != nil {
			err = view.EtcdFault
		}
	}
	n.addOutcome(name, outcome)
	return err
}

// Backup is the last good one of a group that runs etcd, as the operator last saw it.
type Backup struct {
	Group string `json:"group"`
	// Enabled is false without spec.backup, and Name is empty if there is none yet.
	Enabled    bool   `json:"enabled"`
	Name       string `json:"name,omitempty"`
	AgeSeconds int64  `json:"ageSeconds,omitempty"`
}

func (b Backup) String() string {
	switch {
	case !b.Enabled:
		return fmt.Sprintf("StatefulNodeGroup %s has no backups: set spec.backup.", b.Group)
	case b.Name == "":
		return fmt.Sprintf("StatefulNodeGroup %s has no good backup yet.", b.Group)
	}
	age := duration.HumanDuration(time.Duration(b.AgeSeconds) * time.Second)
	return fmt.Sprintf("The last good backup of StatefulNodeGroup %s is %s old: %s.", b.Group, age, b.Name)
}

func (e *examination) backups() (backups []Backup) {
	for _, group := range e.statefulGroups {
		described := Backup{Group: group.Name, Enabled: group.Spec.Backup != nil}
		if last := group.Status.Backup; last != nil && last.Time != nil {
			described.Name, described.AgeSeconds = last.Name, int64(e.now.Sub(last.Time.Time).Seconds())
		}
		if group.RunsEtcd() {
			backups = append(backups, described)
		}
	}
	return backups
}
