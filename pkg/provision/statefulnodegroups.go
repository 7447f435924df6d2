package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/crd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

// ReadStatefulNodeGroups returns the files' StatefulNodeGroups, if all are valid on this cluster.
func ReadStatefulNodeGroups(files cluster.Files, facts *cluster.Facts) ([]v1alpha1.StatefulNodeGroup, error) {
	groups, err := cluster.DecodeAll[v1alpha1.StatefulNodeGroup](files)
	errs, documents := []error{err}, files.OfKind(&v1alpha1.StatefulNodeGroup{})
	for i := range groups {
		problems := crd.Validate(&groups[i])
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
	return func(ctx context.Context, to target) (plans []plan, _ error) {
		from := stateful.Sources{Inputs: options.Files, Facts: options.Facts, Identity: to.identity, Provider: to.cloud, Now: time.Now()}
		for i := range groups {
			groups[i].DeletionTimestamp = options.deletionTime()
			observed, cloud, err := stateful.Observe(ctx, from, &groups[i])
			if err != nil {
				return nil, err
			}
			var p plan
			if options.Delete {
				p = planMembersDeletion(ctx, observed, cloud)
				p.warnings = append(p.warnings, leftBehind(ctx, options, to, observed.Group)...)
			} else {
				p = planMembers(ctx, observed, cloud)
			}
			p.object = "StatefulNodeGroup " + groups[i].Name
			plans = append(plans, p)
		}
		return plans, nil
	}, nil
}

func planMembers(ctx context.Context, observed *stateful.Observation, cloud stateful.Group) plan {
	planned := stateful.NewPlan(observed)
	return plan{problems: planned.Problems, warnings: planned.Warnings, apply: func(gate provider.Gate) (bool, error) {
		result := stateful.Actor{Drainer: drain.Drainer{Gate: gate}}.Act(ctx, observed, cloud, planned)
		return !result.Applying, errors.Join(result.Errors...)
	}}
}

func planMembersDeletion(ctx context.Context, observed *stateful.Observation, cloud stateful.Group) (p plan) {
	group, members, policy := observed.Group, observed.Members, stateful.DeleteVolume
	if stranger := observed.CheckOwnership(); stranger != nil {
		p.problems = append(p.problems, stranger)
	}
	if group.Spec.ExistingCluster != nil && group.RunsEtcd() {
		p.problems = append(p.problems, fault.Invalid("NeedsOperator", "its members share etcd with others, which would lose their quorum: "+
			"delete the group in the cluster, or remove spec.existingCluster if those are gone"))
	}
	if group.Spec.Volume.DeletionPolicy != v1alpha1.DeleteVolumes {
		policy = stateful.KeepVolume
		for _, m := range members {
			if m.VolumeID != "" && !m.VolumeLost {
				p.warnings = append(p.warnings, fault.New("VolumeKept", "volume %s of member %s is kept, with the interface that holds %s: "+
					"set spec.volume.deletionPolicy to Delete to destroy both", m.VolumeID, m.Name, m.Address))
			}
		}
	}
	p.apply = func(gate provider.Gate) (bool, error) {
		allGone := true
		for _, m := range members {
			gone, err := cloud.Delete(ctx, gate, m.Name, policy)
			if err != nil {
				return false, err
			}
			allGone = allGone && gone
		}
		return allGone, nil
	}
	return p
}

// leftBehind says what of the cluster outlives these members.
func leftBehind(ctx context.Context, options Options, to target, group *v1alpha1.StatefulNodeGroup) []*fault.Fault {
	kept := []*fault.Fault{fault.New("KeysKept", "the keys below %s are kept, and whoever can read them can pass for the cluster: "+
		"delete them once no volume and no backup is needed", group.KeysPath(options.Facts.ClusterName()))}
	if backup := group.Spec.Backup; backup != nil {
		kept = append(kept, fault.New("BackupsKept", "the backups in bucket %s are kept", backup.S3.Bucket))
	}
	cloud, ok := to.cloud.(stateful.Provider)
	if !ok || group.Spec.Role != v1alpha1.RoleControlPlane {
		return kept
	}
	names, err := cloud.NodeGroupNames(ctx, to.identity)
	if err != nil {
		return append(kept, fault.New("NotChecked", "the cluster's NodeGroups may go on running, and cannot be listed: %v", err))
	}
	inFiles := options.Files.OfKind(&v1alpha1.NodeGroup{})
	names = slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(inFiles, func(d cluster.Document) bool { return d.Key.Name == name })
	})
	if len(names) > 0 {
		kept = append(kept, fault.New("WorkersKept", "the cluster's NodeGroups %s are not in the files, so their machines go on running, and "+
			"without masters nothing deletes them: give them to `provision --delete` too", strings.Join(names, ", ")))
	}
	return kept
}
