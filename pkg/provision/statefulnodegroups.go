package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/userdata"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider/aws"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// ReadStatefulNodeGroups returns the files' StatefulNodeGroups, if all are valid on this cluster.
func ReadStatefulNodeGroups(files cluster.Files, facts *cluster.Facts) ([]v1alpha1.StatefulNodeGroup, error) {
	groups, err := cluster.DecodeAll[v1alpha1.StatefulNodeGroup](files)
	errs, documents := []error{err}, files.OfKind(&v1alpha1.StatefulNodeGroup{})
	for i := range groups {
		problems := aws.ValidateStateful(&groups[i])
		if refusal := stateful.CheckCluster(&groups[i], facts); refusal != nil {
			problems = append(problems, refusal)
		}
		for _, problem := range problems {
			errs = append(errs, fmt.Errorf("%s: StatefulNodeGroup %s: %w", documents[i].Path, groups[i].Name, problem))
		}
		// A file that was saved from a cluster may remember volumes that have been replaced since.
		groups[i].Status = v1alpha1.StatefulNodeGroupStatus{}
	}
	return groups, errors.Join(errs...)
}

func statefulNodeGroups(options Options) (planner, error) {
	groups, err := ReadStatefulNodeGroups(options.Files, options.Facts)
	if err != nil || len(groups) == 0 {
		return nil, err
	}
	return func(ctx context.Context, client *aws.Client) (plans []plan, _ error) {
		for i := range groups {
			cloud, err := client.ObserveMembers(ctx, &groups[i])
			if err != nil {
				return nil, err
			}
			p := planMembersDeletion(ctx, &groups[i], cloud)
			if !options.Delete {
				maker := userdata.Maker{From: options.Files, Facts: options.Facts, Provider: client}
				userData, err := maker.ForMembers(ctx, &groups[i], client.MemberEnvironment())
				if p = planMembers(ctx, &groups[i], cloud, userData); err != nil {
					p.problems = append(p.problems, fault.From(fmt.Errorf("in the files given with -f: %w", err), "UserDataMissing"))
				}
			}
			p.object = "StatefulNodeGroup " + groups[i].Name
			plans = append(plans, p)
		}
		return plans, nil
	}, nil
}

// planMembers leaves to the operator all that needs etcd's word.
func planMembers(ctx context.Context, group *v1alpha1.StatefulNodeGroup, cloud stateful.Group, userData stateful.UserData) plan {
	state := cloud.Inspect(userData)
	p := plan{problems: state.Problems, warnings: state.Warnings}
	if warning := stateful.CheckZones(state.Members); warning != nil && stateful.RunsEtcd(group) {
		p.warnings = append(p.warnings, warning)
	}
	leave := func(m stateful.Member, what string) {
		p.warnings = append(p.warnings, fault.New("NeedsOperator", "member %s %s, which only the operator does, since it asks etcd first: "+
			"apply this file to the cluster too", m.Name, what))
	}
	for _, m := range state.Members {
		switch {
		case m.Departing:
			leave(m, "is to be removed")
		case m.Discarding:
			leave(m, "is to get a blank volume")
		case m.VolumeLost:
			p.problems = append(p.problems, stateful.VolumeLost(m))
		case m.Instance != nil && m.Instance.Outdated:
			leave(m, "is to get a new machine")
		case m.LaunchFailure != nil:
			p.warnings = append(p.warnings, m.LaunchFailure)
		}
	}
	p.apply = func(gate provider.Gate) (bool, error) {
		return stateful.EnsureAll(ctx, gate, cloud, group, state.Members, userData)
	}
	return p
}

func planMembersDeletion(ctx context.Context, group *v1alpha1.StatefulNodeGroup, cloud stateful.Group) (p plan) {
	members, fate := cloud.Inspect(nil).Members, stateful.DeleteVolume
	if group.Spec.ExistingCluster != nil && stateful.RunsEtcd(group) {
		p.problems = append(p.problems, fault.Invalid("NeedsOperator", "its members share etcd with others, which would lose their quorum: "+
			"delete the group in the cluster, or remove spec.existingCluster if those are gone"))
	}
	if group.Spec.Volume.DeletionPolicy != v1alpha1.DeleteVolumes {
		fate = stateful.KeepVolume
		for _, m := range members {
			if m.VolumeID != "" && !m.VolumeLost {
				p.warnings = append(p.warnings, fault.New("VolumeKept", "volume %s of member %s is kept: "+
					"set spec.volume.deletionPolicy to Delete to destroy it", m.VolumeID, m.Name))
			}
		}
	}
	p.apply = func(gate provider.Gate) (bool, error) {
		allGone := true
		for _, m := range members {
			gone, err := cloud.Delete(ctx, gate, m.Name, fate)
			if err != nil {
				return false, err
			}
			allGone = allGone && gone
		}
		return allGone, nil
	}
	return p
}
