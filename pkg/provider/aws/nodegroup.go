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
	// applied is nil until the spec has been applied.
	applied *launchPolicy
	state   provider.State
	// capacity and detached are as observed, and as changed by us since.
	capacity int32
	detached []string
	// departing are the machines that the last Apply was told are being drained.
	departing []string
}

func (c *Client) nodeGroup(spec *v1alpha1.NodeGroup) *nodeGroup {
	g := &nodeGroup{client: c, config: c.config.named(spec.Status.ClusterName), spec: spec, external: !spec.MakesMachines()}
	owner, machines := g.config.owner("NodeGroup", spec.Name), cmp.Or(spec.Spec.AWS, &v1alpha1.AWSNodeGroup{})
	if g.external {
		g.blueprint = &blueprint{name: machines.ExistingGroupName, owner: owner, tags: tags{ownerTag: owner}}
		return g
	}
	g.blueprint = g.config.blueprint(g.config.ClusterID+"-"+spec.Name, owner, machines.AWSMachine, machines.SubnetIDs)
	g.subnetTags, g.targetGroupARNs, g.reservation = machines.SubnetTags, machines.TargetGroupARNs, machines.CapacityReservation
	g.spot, g.share = machines.Spot, shareIn(machines.Spot)
	// AWS refuses a base above the maximum, as `kubectl scale` to 0 would make it.
	_, g.maxSize = spec.Bounds()
	g.share.base = min(g.share.base, g.maxSize)
	return g
}

// Observe implements provider.Provider.
func (c *Client) Observe(
	ctx context.Context, spec *v1alpha1.NodeGroup, userData *provider.UserData, notBefore time.Time,
) (_ provider.Group, err error) {
	if spec.Spec.AWS == nil {
		return nil, fault.Invalid("InvalidSpec", "spec.aws is missing or cannot be read: describe the machines")
	}
	g := c.nodeGroup(spec)
	g.inventory = c.readings.usable(g, notBefore)
	if g.inventory == nil {
		g.inventory, err = c.read(ctx, g)
		if err != nil {
			return nil, err
		}
	}
	g.observed = g.inventory.groups[g.name]
	g.state = provider.State{CloudName: g.name, External: g.external, Conflict: g.conflict()}
	if g.state.Conflict != nil {
		return g, nil //nolint:nilerr // A conflict is something observed, and the plan decides what follows.
	}
	found := g.check(ctx, userData)
	g.state.Problems, g.state.Warnings = found.problems, found.warnings
	if userData != nil && len(found.problems) == 0 && !g.external {
		g.state.Revision, g.state.Zones = g.revision(userData), g.inventory.zonesOf(g.subnetIDs)
	}
	if g.observed != nil {
		g.capacity = aws.ToInt32(g.observed.DesiredCapacity)
		g.state.Exists, g.state.Record = true, recordFrom(tagsOfGroup(g.observed))
		g.state.Min, g.state.Max, g.state.Capacity = aws.ToInt32(g.observed.MinSize), aws.ToInt32(g.observed.MaxSize), g.capacity
	}
	if userData != nil && userData.Doubt != nil {
		g.state.UserDataInUse, err = g.launches(ctx, userData)
		if err != nil {
			return nil, err
		}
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
	for i, machine := range machines {
		machines[i].Outdated = revision != "" && wanted.outdated(machine, revision)
	}
	if g.state.Revision != "" && g.observed != nil {
		g.state.Share = &provider.Share{OnDemand: g.share.of, Moving: !mixOf(machines, g.capacity, shareOf(g.observed)).settled(g.share)}
	}
	for _, machine := range machines {
		machine.Notice = g.client.notices.of(machine.ID)
		if machine.instanceType != "" && !g.external {
			g.inventory.label(&machine)
		}
		g.state.Instances = append(g.state.Instances, machine.Instance)
		if machine.Surge != nil {
			g.detached = append(g.detached, machine.ID)
		}
	}
	if len(machines) > 0 {
		hasSpot := slices.ContainsFunc(machines, func(i instance) bool { return i.Spot })
		g.state.Warnings = append(g.state.Warnings, g.client.notices.warnings(hasSpot)...)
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
		return fault.Invalid("GroupWeighted", "Auto Scaling group %s does not count its capacity in instances, as the autoscaler does: "+
			"remove its weights", g.name)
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

// check also resolves the blueprint.
func (g *nodeGroup) check(ctx context.Context, userData *provider.UserData) findings {
	f := findings{problems: crd.Validate(g.spec)}
	if len(f.problems) > 0 {
		return f
	}
	if g.external {
		g.checkExternal(&f)
	} else {
		g.state.Resolved, f = g.inventory.resolve(g.blueprint)
		f.add(g.inventory.check(g.blueprint, userData))
		f.add(g.client.answers.check(ctx, g.inventory, g.owner, versionOf(g.spec), g.client.referencesOf(g.inventory, g.blueprint)))
		g.checkNodeTemplate(&f)
	}
	if g.observed != nil {
		checkProcesses(&f, g.observed)
	}
	needed, foreign := g.tagBudget()
	f.problems = append(f.problems, needed.check(foreign)...)
	return f
}

// tagBudget returns the most tags that the group needs at any time, and how many more others have put on it.
func (g *nodeGroup) tagBudget() (needed tags, foreign int) {
	needed = g.neededTags(provider.Settings{Autoscaled: true, UserData: &provider.UserData{}, Record: provider.Record{Asked: 1}}).withLedger()
	others := slices.DeleteFunc(g.foreignTags().keys(), func(key string) bool { return needed.has(key) || strings.HasPrefix(key, "aws:") })
	return needed, len(others)
}

func (g *nodeGroup) checkExternal(f *findings) {
	if len(g.observed.AvailabilityZones) > 1 && !suspended(g.observed, zoneRebalancing) {
		f.warn("ZoneRebalancing", "Auto Scaling group %s terminates instances without a drain to even out its zones: suspend %s",
			g.name, zoneRebalancing)
	}
	foreign := g.foreignTags()
	described, _ := g.autoscalerTags()
	for _, key := range described.keys() {
		if foreign.has(key) && foreign[key] != described[key] {
			f.warn("TagDiffers", "Auto Scaling group %s has its own value for the tag %s, which misleads the autoscaler: remove the tag",
				g.name, key)
		}
	}
}

// foreignTags are those on the group that we did not write.
func (g *nodeGroup) foreignTags() tags {
	if g.observed == nil {
		return nil
	}
	current := tagsOfGroup(g.observed)
	written := current.written()
	maps.DeleteFunc(current, func(key, _ string) bool { return written.has(key) || key == ledgerTag })
	return current
}

// wantedTags adds the derived tags to the needed ones as far as there is room, so that they never make a group invalid.
func (g *nodeGroup) wantedTags(settings provider.Settings) tags {
	wanted := g.neededTags(settings)
	if g.keepsTags(settings) || !settings.Autoscaled {
		return wanted
	}
	needed, others := g.tagBudget()
	_, derived := g.autoscalerTags()
	room, foreign := maxTags-len(needed)-others, g.foreignTags()
	for _, key := range derived.keys() {
		if room > 0 && !foreign.has(key) && len(key) <= maxTagKey {
			wanted[key] = derived[key]
			room--
		}
	}
	return wanted
}

func (g *nodeGroup) neededTags(settings provider.Settings) tags {
	described, _ := g.autoscalerTags()
	wanted := merged(g.tags, described, g.attachmentTags())
	if g.keepsTags(settings) {
		wanted = merged(tagsOfGroup(g.observed).written(), tags{ownerTag: g.owner})
		for _, key := range append(g.config.DiscoveryTags(), holdTag, recordTag) {
			delete(wanted, key)
		}
	}
	wanted = merged(wanted, recordTags(settings.Record))
	if settings.Autoscaled && settings.Record.Claim.Restored == "" {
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
