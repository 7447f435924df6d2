package nodegroup

import (
	"cmp"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// size is how many machines a group should have, and which are too many.
type size struct {
	// target is the capacity that is asked for: the cloud's, within the spec's bounds and less what is on its way out.
	target int
	// raise is the record's, while the capacity still includes it.
	raise provider.Raise
	// lowerTo gives up capacity that no machine fills.
	lowerTo *int32

	// Each machine is in one of these, unless the autoscaler is removing it.
	// removed are those that the admin has named, and excess those that the plan picks.
	staying, surged, removed, excess machines
}

// missing counts the machines that the cloud has yet to launch.
func (s size) missing() int { return max(0, s.target-len(s.staying)) }

func (o *Observation) bounds() (least, most int32) {
	if o.deleting() {
		return 0, 0
	}
	return o.Group.Bounds()
}

// capacityWith is the cloud's capacity once it has been raised to the minimum, and that many machines are restored.
func (o *Observation) capacityWith(restored int) int32 {
	least, _ := o.bounds()
	return max(o.Cloud.Capacity, least) + int32(restored)
}

func (o *Observation) size() size {
	least, most := o.bounds()
	s := size{surged: o.all().where(func(m *Machine) bool { return m.Surge != nil })}
	counted := o.all().without(s.surged)
	capacity, count := o.Cloud.Capacity, int32(len(counted))
	for _, m := range counted {
		byAutoscaler := o.Group.CanScale() && m.markedByAutoscaler()
		byAdmin := !byAutoscaler && m.retire() == v1alpha1.RetireRemove
		switch {
		case byAdmin && count > capacity:
		case (byAdmin || byAutoscaler) && capacity > least:
			capacity--
		default:
			s.staying = append(s.staying, m)
			continue
		}
		count--
		if byAdmin {
			s.removed = append(s.removed, m)
		}
	}

	target := capacity
	if raise := o.Cloud.Record.Raise; max(raise.From, least) < o.Cloud.Capacity && o.Cloud.Capacity <= raise.To {
		// The raise shrinks with the capacity. A later scale-up by the autoscaler then exceeds it, and is not given back.
		s.raise, target = provider.Raise{From: raise.From, To: o.Cloud.Capacity}, min(target, raise.From)
	}
	target = min(max(target, least), most)
	s.target = int(target)
	if capacity == o.Cloud.Capacity && capacity > max(count, target) {
		s.lowerTo = new(max(count, target))
	}
	if o.Cloud.External {
		// Its cloud ends the machines that are above the capacity by itself.
		count = min(count, capacity)
	}
	s.excess = o.excess(s, int(count-target))
	s.staying = s.staying.without(s.excess)
	return s
}

func (s size) inOrderOfRemoval() machines {
	if s.raise == (provider.Raise{}) {
		return s.staying.leastMissedFirst()
	}
	// Only what the operator added is given back: the successors of a replacement that was called off.
	inZone := map[string]int{}
	for _, m := range s.staying {
		inZone[m.Zone]++
	}
	return s.staying.sorted(func(a, b *Machine) int {
		return cmp.Or(trueFirst(a.Outdated, b.Outdated), trueFirst(!a.Ready, !b.Ready), trueFirst(inZone[a.Zone] > 1, inZone[b.Zone] > 1),
			trueFirst(a.Outdated && a.Phase == Draining, b.Outdated && b.Phase == Draining), newestFirst(a, b))
	})
}
