package provision

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/crd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/nodegroup"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// ReadNodeGroups returns the files' NodeGroups, if all are valid.
func ReadNodeGroups(files cluster.Files) ([]*v1alpha1.NodeGroup, error) {
	decoded, err := cluster.DecodeAll[v1alpha1.NodeGroup](files)
	groups := make([]*v1alpha1.NodeGroup, len(decoded))
	errs := []error{err}
	documents, borrowers := files.OfKind(&v1alpha1.NodeGroup{}), map[string]string{}
	for i := range groups {
		groups[i] = &decoded[i]
		problems := crd.Validate(groups[i])
		if len(problems) == 0 && !groups[i].MakesMachines() {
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
	for _, object := range groups {
		// A file that was saved from a cluster has its status too.
		object.Status, object.DeletionTimestamp = v1alpha1.NodeGroupStatus{}, options.deletionTime()
	}
	return func(ctx context.Context, to target) ([]plan, error) {
		from := nodegroup.Sources{
			Inputs: options.Files, Facts: options.Facts, Identity: to.identity, Provider: to.cloud, NotBefore: time.Now(), Now: time.Now(),
		}
		// Ignore the error: the same files were read without one before.
		masters, _ := ReadStatefulNodeGroups(options.Files, options.Facts)
		for i := range masters {
			from.StatefulGroups = append(from.StatefulGroups, &masters[i])
		}
		if err := to.cloud.Refresh(ctx, groups); err != nil {
			return nil, err
		}
		plans := make([]plan, len(groups))
		for i, object := range groups {
			observed, cloud, err := nodegroup.Observe(ctx, from, object, nodegroup.Memory{})
			if err != nil {
				return nil, err
			}
			if options.Delete {
				plans[i] = planDeletion(ctx, observed, cloud)
			} else {
				plans[i] = planNodeGroup(ctx, observed, cloud)
			}
			plans[i].object = "NodeGroup " + object.Name
		}
		return plans, nil
	}, nil
}

// planDeletion does not wait for a drain, which it could not do.
func planDeletion(ctx context.Context, observed *nodegroup.Observation, cloud provider.Group) plan {
	if stranger := observed.CheckOwnership(); stranger != nil {
		return plan{problems: []*fault.Fault{stranger}}
	}
	p := plan{apply: func(gate provider.Gate) (bool, error) { return cloud.Delete(ctx, gate, true) }}
	if conflict := observed.Cloud.Conflict; conflict != nil && !provider.Retryable(conflict) {
		p.warnings = append(p.warnings, conflict)
	}
	return p
}

func planNodeGroup(ctx context.Context, observed *nodegroup.Observation, cloud provider.Group) plan {
	planned := nodegroup.NewPlan(observed)
	return plan{problems: planned.Problems, warnings: planned.Warnings, apply: func(gate provider.Gate) (bool, error) {
		result := nodegroup.Actor{Drainer: drain.Drainer{Gate: gate}}.Act(ctx, observed, cloud, planned)
		return planned.Wait == nil, errors.Join(result.Errors...)
	}}
}
