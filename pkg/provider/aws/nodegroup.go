package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/crd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// nodeGroup is a NodeGroup as AWS has it.
type nodeGroup struct {
	client *Client
	// config has the cluster's name under which the group was made.
	config Config
	spec   *v1alpha1.NodeGroup
	*blueprint
	// external marks a group that someone else made, whose blueprint has only a name and an owner.
	external bool

	inventory *inventory
	// observed is nil while there is no such group.
	observed *asgtypes.AutoScalingGroup
	// inUse is the version that the group launches. It is read only if the spec cannot be applied.
	inUse *earlierVersion
	state provider.State
	// capacity and detached are as observed, and as changed by us since.
	capacity int32
	detached []string
}

func (c *Client) nodeGroup(spec *v1alpha1.NodeGroup) *nodeGroup {
	g := &nodeGroup{client: c, config: c.config.named(spec.Status.ClusterName), spec: spec, external: !spec.MakesMachines()}
	owner, machines := g.config.owner("NodeGroup", spec.Name), cmp.Or(spec.Spec.AWS, &v1alpha1.AWSNodeGroup{})
	if g.external {
		g.blueprint = &blueprint{name: machines.ExistingGroupName, owner: owner, tags: tags{ownerTag: owner}}
		return g
	}
	g.blueprint = g.config.blueprint(g.config.ClusterID+"-"+spec.Name, owner, machines.AWSMachine, machines.SubnetIDs)
	g.spot = machines.Spot
	return g
}

// Observe implements provider.Provider.
func (c *Client) Observe(ctx context.Context, spec *v1alpha1.NodeGroup, userData *provider.UserData, notBefore time.Time) (_ provider.Group, err error) {
	if spec.Spec.AWS == nil {
		return nil, fault.Invalid("InvalidSpec", "spec.aws is missing or cannot be read: describe the machines")
	}
	g := c.nodeGroup(spec)
	g.inventory = c.readings.usable(g, notBefore)
	if g.inventory == nil {
		if g.inventory, err = c.read(ctx, g); err != nil {
			return nil, err
		}
	}
	g.observed = g.inventory.groups[g.name]
	g.state = provider.State{CloudName: g.name, External: g.external, Conflict: g.conflict()}
	if g.state.Conflict != nil {
		return g, nil //nolint:nilerr // A conflict is something observed, and the plan decides what follows.
	}
	found := g.check(userData)
	g.state.Problems, g.state.Warnings = found.problems, found.warnings
	if userData != nil && len(found.problems) == 0 && !g.external {
		g.state.Revision, g.state.Zones = g.revision(userData), g.inventory.zonesOf(g.subnetIDs)
	}
	if g.observed != nil {
		g.capacity = aws.ToInt32(g.observed.DesiredCapacity)
		g.state.Exists, g.state.Record = true, recordFrom(tagsOfGroup(g.observed))
		g.state.Min, g.state.Max, g.state.Capacity = aws.ToInt32(g.observed.MinSize), aws.ToInt32(g.observed.MaxSize), g.capacity
	}
	return g, g.observeMachines(ctx)
}

func (g *nodeGroup) observeMachines(ctx context.Context) error {
	wanted, revision := g.blueprint, g.state.Revision
	if revision == "" && !g.external {
		if err := g.readInUse(ctx); err != nil {
			return err
		}
		if g.inUse != nil {
			wanted, revision = g.lastApplied(), g.inUse.revision
		}
	}
	machines := g.inventory.machinesOf(g.name, g.owner)
	for _, machine := range machines {
		machine.Outdated, machine.Notice = revision != "" && wanted.outdated(machine, revision), g.client.notices.of(machine.ID)
		g.state.Instances = append(g.state.Instances, machine.Instance)
		if machine.Surge != nil {
			g.detached = append(g.detached, machine.ID)
		}
	}
	if len(machines) > 0 {
		g.state.Warnings = append(g.state.Warnings, g.client.notices.warnings(slices.ContainsFunc(machines, func(i instance) bool { return i.spot }))...)
	}
	// The autoscaler answers a failed launch by lowering the capacity, after which the group is no longer short.
	if g.state.Record.Asked > g.capacity && len(g.detached) > 0 {
		g.state.LaunchFailure = g.client.lastLaunchFailure(ctx, g.inventory, g.observed)
	} else {
		g.state.LaunchFailure = g.client.launchFailure(ctx, g.inventory, g.observed)
	}
	return nil
}

func (g *nodeGroup) State() provider.State { return g.state }

// JoinTemplate implements provider.Provider.
func (c *Client) JoinTemplate() string { return "userdata/aws-kubeadm.cloud-config" }

// Region implements provider.Provider.
func (c *Client) Region() string { return c.config.Region }

func (g *nodeGroup) conflict() *fault.Fault {
	switch {
	case g.observed != nil && deleting(g.observed):
		return fault.New(provider.ReasonCloudCatchingUp, "AWS is deleting Auto Scaling group %s", g.name)
	case !g.external:
		return g.inventory.conflict(g.blueprint)
	case g.observed == nil:
		return fault.Invalid("GroupNotFound", "Auto Scaling group %s is not in this account's region %s", g.name, g.client.config.Region)
	}
	current, clusterTag := tagsOfGroup(g.observed), g.config.clusterTag()
	if weighted(g.observed) {
		return fault.Invalid("GroupWeighted", "Auto Scaling group %s does not count its capacity in instances, as the autoscaler does: remove its weights", g.name)
	}
	if g.owns(current) {
		return nil
	}
	if current.has(ownerTag) {
		return fault.Invalid("NameTaken", "Auto Scaling group %s belongs to %s", g.name, current[ownerTag])
	}
	// The autoscaler terminates instances that are not Nodes, so a mistyped name must not reach it.
	if !current.has(clusterTag) && !slices.ContainsFunc(g.inventory.instancesOf(g.observed), func(i instance) bool { return i.inCluster }) {
		return fault.Invalid("GroupNotInCluster", "neither Auto Scaling group %s nor its instances have the tag %s: "+
			"add it if the group is this cluster's", g.name, clusterTag)
	}
	return nil
}

func weighted(group *asgtypes.AutoScalingGroup) bool {
	if unit := aws.ToString(group.DesiredCapacityType); unit != "" && unit != "units" {
		return true
	}
	policy := group.MixedInstancesPolicy
	return policy != nil && policy.LaunchTemplate != nil && slices.ContainsFunc(policy.LaunchTemplate.Overrides,
		func(o asgtypes.LaunchTemplateOverrides) bool {
			return o.WeightedCapacity != nil && *o.WeightedCapacity != "1"
		})
}

func (g *nodeGroup) check(userData *provider.UserData) findings {
	f := findings{problems: crd.Validate(g.spec)}
	if len(f.problems) > 0 {
		return f
	}
	if g.external {
		g.checkExternal(&f)
	} else {
		f = g.inventory.check(g.blueprint, userData)
	}
	fullest := provider.Settings{Autoscaled: true, UserData: &provider.UserData{}, Record: provider.Record{Asked: 1}}
	wanted, foreign := g.wantedTags(fullest).withLedger(), 0
	if g.observed != nil {
		checkProcesses(&f, g.observed)
		foreign = len(slices.DeleteFunc(g.foreignTags().keys(), func(key string) bool { return wanted.has(key) || strings.HasPrefix(key, "aws:") }))
	}
	f.problems = append(f.problems, wanted.check(foreign)...)
	return f
}

func (g *nodeGroup) checkExternal(f *findings) {
	if len(g.observed.AvailabilityZones) > 1 && !suspended(g.observed, zoneRebalancing) {
		f.warn("ZoneRebalancing", "Auto Scaling group %s terminates instances without a drain to even out its zones: suspend %s", g.name, zoneRebalancing)
	}
	foreign := g.foreignTags()
	described := nodeTemplateTags(g.spec, 0)
	for _, key := range described.keys() {
		if foreign.has(key) && foreign[key] != described[key] {
			f.warn("TagDiffers", "Auto Scaling group %s has its own value for the tag %s, which misleads the autoscaler: remove the tag", g.name, key)
		}
	}
}

// foreignTags are those on the group that we did not write.
func (g *nodeGroup) foreignTags() tags {
	current := tagsOfGroup(g.observed)
	written := current.written()
	maps.DeleteFunc(current, func(key, _ string) bool { return written.has(key) || key == ledgerTag })
	return current
}

func (g *nodeGroup) wantedTags(settings provider.Settings) tags {
	wanted := merged(g.tags, nodeTemplateTags(g.spec, g.machine.RootVolume.SizeGiB))
	if g.keepsTags(settings) {
		wanted = merged(tagsOfGroup(g.observed).written(), tags{ownerTag: g.owner})
		for _, key := range append(g.config.DiscoveryTags(), holdTag, recordTag) {
			delete(wanted, key)
		}
	}
	wanted = merged(wanted, recordTags(settings.Record))
	if settings.Autoscaled {
		wanted = merged(wanted, g.config.discoveryTags(settings.Record.Claim))
	}
	if g.external {
		foreign := g.foreignTags()
		maps.DeleteFunc(wanted, func(key, _ string) bool { return foreign.has(key) && !strings.HasPrefix(key, "clustercloud.io/") })
	}
	return wanted
}

// keepsTags is true if the spec's tags are not to be applied.
func (g *nodeGroup) keepsTags(settings provider.Settings) bool {
	if g.external {
		return len(g.state.Problems) > 0
	}
	return settings.UserData == nil && g.observed != nil
}
