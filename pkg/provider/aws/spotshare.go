package aws

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// Auto Scaling replaces instances by itself, with no drain, while a group's mix of On-Demand and Spot is not the one in its
// policy. So a new share is not handed over at once. The policy follows the machines that the group has, the engine
// replaces those of the wrong kind, and each surge moves the policy on by its machines.

// share is the part of a group that is On-Demand: a number of machines, and a percentage of the rest.
type share struct{ base, percent int32 }

var allOnDemand = share{percent: 100}

func shareIn(spot *v1alpha1.AWSSpot) share {
	if spot == nil || spot.OnDemandPercent == 100 {
		return allOnDemand
	}
	return share{spot.OnDemandBase, spot.OnDemandPercent}
}

func shareOf(group *asgtypes.AutoScalingGroup) share {
	if group.MixedInstancesPolicy == nil || group.MixedInstancesPolicy.InstancesDistribution == nil {
		return allOnDemand
	}
	mix := group.MixedInstancesPolicy.InstancesDistribution
	return share{aws.ToInt32(mix.OnDemandBaseCapacity), aws.ToInt32(mix.OnDemandPercentageAboveBaseCapacity)}
}

// of returns how many of that many machines are On-Demand. AWS rounds up.
func (s share) of(capacity int32) int32 {
	base := min(s.base, capacity)
	return base + ((capacity-base)*s.percent+99)/100
}

func (s share) capacityTypes() []string {
	switch s {
	case allOnDemand:
		return []string{v1alpha1.CapacityOnDemand}
	case share{}:
		return []string{v1alpha1.CapacitySpot}
	}
	return []string{v1alpha1.CapacityOnDemand, v1alpha1.CapacitySpot}
}

// mix is the machines that count towards a group's capacity, beside its policy.
type mix struct {
	capacity, onDemand, spot int32
	policy                   share
	// surplus is true if there are more than the capacity. Those that are departing are then left out, or else the newest.
	surplus bool
}

// endOfTime stands for the launch of a machine that EC2 cannot describe yet.
var endOfTime = time.Unix(math.MaxInt32<<8, 0)

func mixOf(machines []instance, capacity int32, policy share, departing ...string) mix {
	attached := slices.DeleteFunc(slices.Clone(machines), func(i instance) bool { return i.Surge != nil })
	slices.SortStableFunc(attached, func(a, b instance) int {
		return cmp.Or(cmp.Compare(slices.Index(departing, a.ID), slices.Index(departing, b.ID)),
			cmp.Or(a.LaunchedAt, endOfTime).Compare(cmp.Or(b.LaunchedAt, endOfTime)))
	})
	m, unknown := mix{capacity: capacity, policy: policy, surplus: len(attached) > int(capacity)}, int32(0)
	for _, machine := range attached[:min(len(attached), int(capacity))] {
		switch {
		case machine.Revision == "":
			unknown++
		case machine.Spot:
			m.spot++
		default:
			m.onDemand++
		}
	}
	// Assume that instances whose purchase option is not known yet follow the policy.
	guess := min(max(policy.of(capacity)-m.onDemand, 0), unknown)
	m.onDemand, m.spot = m.onDemand+guess, m.spot+unknown-guess
	return m
}

// settled is false while the share is changing, and when AWS has begun to replace a machine: it launches first.
func (m mix) settled(wanted share) bool { return m.policy == wanted && !m.surplus }

// next returns the share nearest to the wanted one that gives AWS nothing to replace.
func (m mix) next(wanted share) share {
	quota := wanted.of(m.capacity)
	if nearest := min(max(quota, m.onDemand), m.capacity-m.spot); nearest != quota && !m.settled(wanted) {
		return share{base: nearest}
	}
	return wanted
}

// launchPolicy is what an Apply has made a group launch, and the share that it is on its way to.
type launchPolicy struct {
	blueprint *blueprint
	version   templateVersion
	wanted    share
}

// nextShare leaves out the machines that are about to be detached.
func (g *nodeGroup) nextShare(wanted share, capacity int32, leaving []string) share {
	if g.observed == nil {
		return wanted
	}
	staying := slices.DeleteFunc(g.inventory.machinesOf(g.name, g.owner), func(i instance) bool { return slices.Contains(leaving, i.ID) })
	return mixOf(staying, capacity, shareOf(g.observed), g.departing...).next(wanted)
}

// moveShare comes just before the machines are detached, so that their successors are of the wanted kind. Should AWS
// launch those in between, the detaching makes room for them.
func (g *nodeGroup) moveShare(ctx context.Context, gate provider.Gate, leaving []string) error {
	if g.applied == nil {
		return nil
	}
	b, next := g.applied.blueprint, g.nextShare(g.applied.wanted, g.capacity, slices.Concat(g.detached, leaving))
	if next == b.share {
		return nil
	}
	b.share = next
	return g.client.setPolicy(ctx, gate, b, g.applied.version)
}
