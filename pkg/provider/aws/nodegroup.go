package aws

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	platform "github.com/cluster-cloud/cluster-cloud-operator/pkg/platform/aws"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// nodeGroup is a NodeGroup as AWS has it.
type nodeGroup struct {
	client *Client
	spec   *v1alpha1.NodeGroup
	*blueprint
	// borrowed marks a group that someone else made, whose blueprint has only a name and an owner.
	borrowed bool

	inventory *inventory
	// observed is nil while there is no such group.
	observed *asgtypes.AutoScalingGroup
	// capacity is the observed one, as changed by us since.
	capacity      int32
	launchFailure *fault.Fault
}

func (c *Client) nodeGroup(spec *v1alpha1.NodeGroup) *nodeGroup {
	g := &nodeGroup{client: c, spec: spec}
	owner, machines := c.config.owner("NodeGroup", spec.Name), spec.Spec.AWS
	if g.borrowed = machines.ExistingGroupName != ""; g.borrowed {
		g.blueprint = &blueprint{name: machines.ExistingGroupName, owner: owner, tags: tags{ownerTag: owner}}
		return g
	}
	g.blueprint = c.config.blueprint(c.config.ClusterID+"-"+spec.Name, owner, machines.AWSMachine, machines.SubnetIDs)
	g.spot = machines.Spot
	return g
}

// Observe implements provider.Provider.
func (c *Client) Observe(ctx context.Context, specs []v1alpha1.NodeGroup) ([]provider.Group, error) {
	var (
		groups     []*nodeGroup
		blueprints []*blueprint
		borrowed   []string
	)
	for i := range specs {
		g := c.nodeGroup(&specs[i])
		if groups = append(groups, g); g.borrowed {
			borrowed = append(borrowed, g.name)
		} else {
			blueprints = append(blueprints, g.blueprint)
		}
	}
	inv, err := c.readInventory(ctx, blueprints, borrowed...)
	if err != nil {
		return nil, err
	}
	observed := make([]provider.Group, len(groups))
	for i, g := range groups {
		g.inventory, g.observed = inv, inv.groups[g.name]
		if g.observed != nil {
			g.capacity, g.launchFailure = aws.ToInt32(g.observed.DesiredCapacity), c.launchFailure(ctx, inv, g.observed)
		}
		observed[i] = g
	}
	return observed, nil
}

// Instances implements provider.Provider.
func (c *Client) Instances(ctx context.Context, specs []v1alpha1.NodeGroup) (map[string][]provider.Instance, error) {
	groups := map[string]*nodeGroup{}
	var names []string
	for i := range specs {
		g := c.nodeGroup(&specs[i])
		groups[specs[i].Name], names = g, append(names, g.name)
	}
	inv, err := c.readGroups(ctx, names)
	if err != nil {
		return nil, err
	}
	instances := map[string][]provider.Instance{}
	for name, g := range groups {
		if group := inv.groups[g.name]; group != nil && tagsOfGroup(group)[ownerTag] == g.owner {
			for _, machine := range inv.instancesOf(group) {
				instances[name] = append(instances[name], machine.Instance)
			}
		}
	}
	return instances, nil
}

// JoinTemplate implements provider.Provider.
func (c *Client) JoinTemplate() string { return "userdata/aws-kubeadm.cloud-config" }

// Region implements provider.Provider.
func (c *Client) Region() string { return c.config.Region }

func (g *nodeGroup) Inspect(userData *provider.UserData) provider.State {
	state := provider.State{CloudName: g.name, Borrowed: g.borrowed, Conflict: g.conflict()}
	if state.Conflict != nil {
		return state
	}
	found := g.check(userData)
	state.Problems, state.Warnings = found.problems, found.warnings
	if g.observed == nil {
		return state
	}
	current := tagsOfGroup(g.observed)
	state.Exists, state.LaunchFailure = true, g.launchFailure
	state.Min, state.Max, state.Capacity = aws.ToInt32(g.observed.MinSize), aws.ToInt32(g.observed.MaxSize), g.capacity
	state.Autoscaled, state.Hold = current.has(platform.AutoscaledTag), holdFrom(current)
	revision := ""
	if userData != nil && !g.borrowed {
		revision = g.revision(userData)
	}
	for _, machine := range g.inventory.instancesOf(g.observed) {
		machine.Outdated = revision != "" && g.outdated(machine, revision)
		state.Instances = append(state.Instances, machine.Instance)
	}
	return state
}

func (g *nodeGroup) conflict() *fault.Fault {
	switch {
	case g.observed != nil && deleting(g.observed):
		return fault.New(provider.ReasonCloudCatchingUp, "AWS is deleting Auto Scaling group %s", g.name)
	case !g.borrowed:
		return g.inventory.conflict(g.blueprint)
	case g.observed == nil:
		return fault.Invalid("GroupNotFound", "Auto Scaling group %s is not in this account's region %s", g.name, g.client.config.Region)
	}
	current, clusterTag := tagsOfGroup(g.observed), g.client.config.clusterTag()
	if weighted(g.observed) {
		return fault.Invalid("GroupWeighted", "Auto Scaling group %s does not count its capacity in instances, as the autoscaler does: remove its weights", g.name)
	}
	if current[ownerTag] == g.owner {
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
	f := findings{problems: Validate(g.spec)}
	if len(f.problems) > 0 {
		return f
	}
	if g.borrowed {
		g.checkBorrowed(&f)
	} else {
		f = g.inventory.check(g.blueprint, userData)
	}
	wanted, foreign := g.wantedTags(provider.Settings{Autoscaled: true}).withLedger(), 0
	if g.observed != nil {
		checkProcesses(&f, g.observed)
		foreign = len(slices.DeleteFunc(g.foreignTags().keys(), func(key string) bool { return wanted.has(key) || strings.HasPrefix(key, "aws:") }))
	}
	f.problems = append(f.problems, wanted.check(foreign)...)
	return f
}

func (g *nodeGroup) checkBorrowed(f *findings) {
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
	cfg := g.client.config
	wanted := merged(g.tags, nodeTemplateTags(g.spec, g.machine.RootVolume.SizeGiB))
	if settings.KeepMachines {
		wanted = merged(tagsOfGroup(g.observed).written(), tags{ownerTag: g.owner})
		for _, key := range append(cfg.DiscoveryTags(), holdTag) {
			delete(wanted, key)
		}
	}
	wanted = merged(wanted, cfg.scalingTags(settings))
	if g.borrowed {
		foreign := g.foreignTags()
		maps.DeleteFunc(wanted, func(key, _ string) bool { return foreign.has(key) && !strings.HasPrefix(key, "clustercloud.io/") })
	}
	return wanted
}

func (g *nodeGroup) Apply(ctx context.Context, gate provider.Gate, settings provider.Settings) error {
	size := bounds{settings.Min, settings.Max}
	switch {
	case !g.borrowed && !settings.KeepMachines:
		return g.client.ensureGroup(ctx, gate, g.inventory, g.blueprint, settings.UserData, size, g.wantedTags(settings))
	case g.observed == nil:
		return nil
	}
	if err := g.client.setTags(ctx, gate, g.observed, g.wantedTags(settings)); err != nil {
		return err
	}
	return g.client.setBounds(ctx, gate, g.observed, size)
}

func (g *nodeGroup) Resize(ctx context.Context, gate provider.Gate, capacity int32) error {
	return g.client.setCapacity(ctx, gate, g.name, g.capacity, capacity)
}

func (g *nodeGroup) Terminate(ctx context.Context, gate provider.Gate, retirement provider.Retirement) error {
	err := g.client.terminate(ctx, gate, g.name, g.capacity, retirement.InstanceID, retirement.Decrement)
	if err == nil && retirement.Decrement {
		g.capacity--
	}
	return err
}

func (g *nodeGroup) Delete(ctx context.Context, gate provider.Gate, force bool) (bool, error) {
	if !g.borrowed {
		return g.client.deleteGroup(ctx, gate, g.inventory, g.blueprint, force)
	}
	if g.observed == nil || tagsOfGroup(g.observed)[ownerTag] != g.owner {
		return true, nil
	}
	return false, g.client.setTags(ctx, gate, g.observed, nil)
}
