// Package plan says what applying some files to a cluster would do to its machines. It only reads.
package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/nodegroup"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/platform"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provision"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stored"
)

// planner is one run.
type planner struct {
	files cluster.Files
	live  client.Reader
	// inputs are the cluster's objects as they would be with the files' Secrets.
	inputs cluster.Getter
	now    time.Time

	facts    *cluster.Facts
	identity cluster.Identity
	cloud    provider.Provider
	nodes    *node.Index
	// statefulGroups are all the cluster's, with the files applied.
	statefulGroups []*v1alpha1.StatefulNodeGroup
}

// Make returns the plan for the groups in the files, and for those whose user data is in them.
func Make(ctx context.Context, files cluster.Files, live client.Reader, connect provider.Connect) (Report, error) {
	p := &planner{files: files, live: stored.Reader{Reader: live}, now: time.Now()}
	p.inputs = withSecrets{files, p.live}
	var err error
	p.facts, err = cluster.Read(ctx, p.live, cluster.Release{})
	if err != nil {
		return Report{}, err
	}
	_, workersErr := provision.ReadNodeGroups(files)
	_, membersErr := provision.ReadStatefulNodeGroups(files, p.facts)
	if err := errors.Join(workersErr, membersErr); err != nil {
		return Report{}, err
	}
	workers, workersErr := propose[v1alpha1.NodeGroup](ctx, p)
	members, membersErr := propose[v1alpha1.StatefulNodeGroup](ctx, p)
	if err := errors.Join(workersErr, membersErr); err != nil {
		return Report{}, err
	}
	if len(workers)+len(members) == 0 {
		return Report{}, errors.New("the files given with -f have no group, and no Secret that a group uses: " +
			"add a NodeGroup or a StatefulNodeGroup")
	}
	if err := p.observe(ctx, connect, members); err != nil {
		return Report{}, err
	}
	ofMembers, membersErr := p.planMembers(ctx, members)
	ofWorkers, workersErr := p.planWorkers(ctx, workers)
	return Report{Groups: slices.Concat(ofMembers, ofWorkers)}, errors.Join(membersErr, workersErr)
}

// observe reads what all groups have in common.
func (p *planner) observe(ctx context.Context, connect provider.Connect, members []proposal[*v1alpha1.StatefulNodeGroup]) (err error) {
	if known, _ := platform.For(p.facts); known != nil {
		p.facts.ReadCAs(ctx, p.live, known.ManagedConfig)
	}
	var nodes []corev1.Node
	err = cluster.ListInPages(ctx, p.live, func(page *corev1.NodeList) { nodes = append(nodes, page.Items...) })
	if err != nil {
		return fmt.Errorf("listing Nodes: %w", err)
	}
	p.nodes = node.NewIndex(nodes)
	p.statefulGroups, err = stored.List[v1alpha1.StatefulNodeGroup](ctx, p.live)
	if err != nil {
		return err
	}
	for _, proposed := range members {
		others := slices.DeleteFunc(p.statefulGroups, func(g *v1alpha1.StatefulNodeGroup) bool { return g.Name == proposed.Name })
		p.statefulGroups = append(others, proposed.object)
	}
	p.identity, err = p.facts.ReadIdentity(ctx, p.live)
	if err != nil {
		return err
	}
	p.cloud, err = connect(ctx, p.facts, withSecrets{p.files, cluster.LenientAboutSecrets{Getter: p.live}})
	return err
}

func (p *planner) planWorkers(ctx context.Context, proposals []proposal[*v1alpha1.NodeGroup]) (groups []Group, _ error) {
	var objects []*v1alpha1.NodeGroup
	for _, proposed := range proposals {
		if len(proposed.refusals) == 0 {
			objects = append(objects, proposed.object)
		}
	}
	if len(objects) > 0 {
		if err := p.cloud.Refresh(ctx, objects); err != nil {
			return nil, err
		}
	}
	from := nodegroup.Sources{
		Inputs: p.inputs, Facts: p.facts, Identity: p.identity, Provider: p.cloud, Nodes: p.nodes, StatefulGroups: p.statefulGroups, Now: p.now,
	}
	for _, proposed := range proposals {
		forecast := group.Forecast{Refusals: proposed.refusals}
		if len(proposed.refusals) == 0 {
			observed, _, err := nodegroup.Observe(ctx, from, proposed.object, nodegroup.Memory{})
			if err != nil {
				return nil, fmt.Errorf("NodeGroup %s: %w", proposed.Name, err)
			}
			forecast = nodegroup.Forecast(observed)
		}
		described, err := p.describe(ctx, proposed.Difference, forecast, proposed.object.Spec.Drain)
		if err != nil {
			return nil, err
		}
		groups = append(groups, described)
	}
	return groups, nil
}

func (p *planner) planMembers(ctx context.Context, proposals []proposal[*v1alpha1.StatefulNodeGroup]) (groups []Group, _ error) {
	// Without Nodes etcd is not asked, which would take a key that can also write.
	from := stateful.Sources{
		Inputs: p.inputs, Facts: p.facts, Identity: p.identity, Provider: p.cloud, Others: p.statefulGroups, Now: p.now,
	}
	for _, proposed := range proposals {
		forecast := group.Forecast{Refusals: proposed.refusals}
		if len(proposed.refusals) == 0 {
			observed, _, err := stateful.Observe(ctx, from, proposed.object)
			if err != nil {
				return nil, fmt.Errorf("StatefulNodeGroup %s: %w", proposed.Name, err)
			}
			forecast = stateful.Forecast(observed, p.nodes)
		}
		if forecast.Upgrade != nil {
			p.assumeUpgraded(proposed.object)
		}
		described, err := p.describe(ctx, proposed.Difference, forecast, proposed.object.Spec.Drain)
		if err != nil {
			return nil, err
		}
		groups = append(groups, described)
	}
	return groups, nil
}

// assumeUpgraded lets the workers be planned as they will be once these masters have their new version.
func (p *planner) assumeUpgraded(masters *v1alpha1.StatefulNodeGroup) {
	masters.Status.KubernetesVersion, masters.Status.Upgrade = masters.Spec.KubernetesVersion, nil
	for _, n := range p.nodes.All {
		if cluster.InControlPlane(n) {
			n.Status.NodeInfo.KubeletVersion = masters.Spec.KubernetesVersion
		}
	}
}

func (p *planner) describe(ctx context.Context, difference Difference, f group.Forecast, settings v1alpha1.DrainSettings) (Group, error) {
	if p.facts.Settings.ManagementState == v1alpha1.Unmanaged {
		f.Warnings = append([]*fault.Fault{group.ErrUnmanaged}, f.Warnings...)
	}
	holds, err := drain.Blockers(ctx, p.live, f.Drained, settings, p.now)
	return Group{
		Difference: difference, Refused: len(f.Refusals) > 0,
		Machines: f.Machines, Replaced: f.Replaced, Added: f.Added, Removed: f.Removed, Waves: f.Waves,
		LeftOutdated: f.LeftOutdated, NotBefore: f.NotBefore.UTC(),
		Upgrade: f.Upgrade, Blockers: holds, Findings: group.Outcome{Problems: f.Refusals, Warnings: f.Warnings}.Findings(),
	}, err
}
