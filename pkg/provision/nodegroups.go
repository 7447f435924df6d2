package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/jointoken"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/userdata"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider/aws"
)

// ReadNodeGroups returns the files' NodeGroups, if all are valid.
func ReadNodeGroups(files cluster.Files) ([]v1alpha1.NodeGroup, error) {
	groups, err := cluster.DecodeAll[v1alpha1.NodeGroup](files)
	errs := []error{err}
	documents, borrowers := files.OfKind(&v1alpha1.NodeGroup{}), map[string]string{}
	for i := range groups {
		problems := aws.Validate(&groups[i])
		if len(problems) == 0 && groups[i].Spec.AWS.ExistingGroupName != "" {
			name := groups[i].Spec.AWS.ExistingGroupName
			if other, taken := borrowers[name]; taken {
				problems = append(problems, fault.Invalid("NameTaken", "NodeGroup %s has the same existingGroupName: keep only one", other))
			}
			borrowers[name] = groups[i].Name
		}
		for _, problem := range problems {
			errs = append(errs, fmt.Errorf("%s: NodeGroup %s: %w", documents[i].Path, groups[i].Name, problem))
		}
	}
	return groups, errors.Join(errs...)
}

func nodeGroups(options Options) (planner, error) {
	groups, err := ReadNodeGroups(options.Files)
	if err != nil || len(groups) == 0 {
		return nil, err
	}
	return func(ctx context.Context, client *aws.Client) ([]plan, error) {
		observed, err := client.Observe(ctx, groups)
		if err != nil {
			return nil, err
		}
		maker := userdata.Maker{From: options.Files, Facts: options.Facts, Provider: client, Token: func(group *v1alpha1.NodeGroup) (jointoken.Token, error) {
			seed, err := jointoken.ReadSeed(ctx, options.Files)
			return seed.Token(group.Name, time.Now()), err
		}}
		plans := make([]plan, len(groups))
		for i, cloud := range observed {
			if options.Delete {
				plans[i] = planDeletion(ctx, cloud)
			} else {
				plans[i] = planNodeGroup(ctx, &groups[i], cloud, maker)
			}
			plans[i].object = "NodeGroup " + groups[i].Name
		}
		return plans, nil
	}, nil
}

func planDeletion(ctx context.Context, cloud provider.Group) plan {
	p := plan{apply: func(gate provider.Gate) (bool, error) { return cloud.Delete(ctx, gate, true) }}
	if conflict := cloud.Inspect(nil).Conflict; conflict != nil && !provider.Passing(conflict) {
		p.warnings = append(p.warnings, conflict)
	}
	return p
}

// planNodeGroup leaves to the operator all that needs a drain.
func planNodeGroup(ctx context.Context, group *v1alpha1.NodeGroup, cloud provider.Group, maker userdata.Maker) plan {
	var p plan
	var userData *provider.UserData
	state := cloud.Inspect(nil)
	if state.Conflict != nil {
		return plan{problems: []*fault.Fault{state.Conflict}}
	}
	if !state.Borrowed {
		var err error
		if userData, err = maker.For(ctx, group); err != nil {
			p.problems = append(p.problems, fault.From(fmt.Errorf("in the files given with -f: %w", err), "UserDataMissing"))
		}
		state = cloud.Inspect(userData)
	}
	p.problems, p.warnings = append(p.problems, state.Problems...), state.Warnings
	if state.LaunchFailure != nil {
		p.warnings = append(p.warnings, state.LaunchFailure)
	}
	if slices.ContainsFunc(state.Instances, func(i provider.Instance) bool { return i.Outdated }) {
		p.warnings = append(p.warnings, fault.New("Outdated", "running machines keep their old settings until the operator replaces them: apply this file to the cluster too"))
	}

	settings := provider.Settings{Min: group.Spec.MinSize, Max: *group.Spec.MaxSize, Autoscaled: group.CanScale(), UserData: userData}
	if !state.Hold.From.IsZero() {
		// The operator is at work on this group.
		settings.Hold, settings.Autoscaled, settings.Max = state.Hold, false, max(settings.Max, state.Max)
	} else if state.Capacity > settings.Max {
		settings.Max = state.Capacity
		p.warnings = append(p.warnings, fault.New("NeedsDrain", "its %d machines are more than maxSize, and only the operator can drain them", state.Capacity))
	}
	p.apply = func(gate provider.Gate) (bool, error) { return true, cloud.Apply(ctx, gate, settings) }
	return p
}
