package nodegroup

import (
	"slices"
	"strings"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// A rollout must not leave a zone without a Node: pods with a volume there could run nowhere.

// steerEvery is the period of steering, as a multiple of the group's join timeout.
const steerEvery = 6

// forRollout tells whether a surged machine goes only because it is outdated, and so can wait.
func (o *Observation) forRollout(m *Machine) bool {
	return m.Ready && m.Surge != nil && m.Surge.Cause == provider.CauseOutdated && !m.requested() && !o.interrupted(m)
}

// zonesOf returns those of the spec's zones in which one of the machines is.
func (o *Observation) zonesOf(ms machines) []string {
	return slices.DeleteFunc(slices.Clone(o.Cloud.Zones), func(zone string) bool {
		return !ms.any(func(m *Machine) bool { return m.Zone == zone })
	})
}

func except(zones, others []string) []string {
	return slices.DeleteFunc(slices.Clone(zones), func(zone string) bool { return slices.Contains(others, zone) })
}

// zonesToKeep are those that had a machine before the successors came, unless the group has become too small for them.
func (o *Observation) zonesToKeep(s size) []string {
	old := s.surged.where(o.forRollout)
	before := o.zonesOf(slices.Concat(old, s.staying.sorted(oldestFirst).first(s.target-len(old))))
	if s.target < len(before) {
		return nil
	}
	return before
}

// steering tells whether launches are now limited to the machine's zone. If that zone has no capacity, nothing launches at
// all, so the limit holds only for one join timeout in every steerEvery.
func (o *Observation) steering(m *Machine) bool {
	return o.forRollout(m) && !o.Group.Spec.Rollout.Paused &&
		o.Now.Sub(m.Surge.Since)%(steerEvery*o.Group.JoinTimeout()) < o.Group.JoinTimeout()
}

// stranded returns the zones in which only machines that should go are left.
func (o *Observation) stranded(s size) []string {
	return except(o.zonesToKeep(s), o.zonesOf(s.staying))
}

// misplaced returns successors that came up in the wrong zone: one for each zone that still waits for its own.
func (o *Observation) misplaced(s size) (wrong machines) {
	// A group shrinks first: until then, the cloud would choose between Spot and On-Demand for the old size.
	if s.missing() > 0 || len(s.excess) > 0 || s.staying.any(func(m *Machine) bool { return m.Launching }) {
		return nil
	}
	kept := o.zonesToKeep(s)
	steered := o.zonesOf(s.surged.where(o.steering))
	stranded := slices.DeleteFunc(o.stranded(s), func(zone string) bool { return !slices.Contains(steered, zone) })
	for _, m := range s.staying.sorted(newestFirst) {
		if len(wrong) == len(stranded) {
			break
		}
		others := s.staying.without(wrong).count(func(other *Machine) bool { return other.Zone == m.Zone }) - 1
		if others > 0 || !slices.Contains(kept, m.Zone) {
			wrong = append(wrong, m)
		}
	}
	return wrong
}

// zonesToRefill steers the launches while a zone's last machines wait for successors. The cloud launches in the emptiest
// zone, which is enough unless another is empty too, or it has got it wrong before.
func (o *Observation) zonesToRefill(s size, next replacements) []string {
	remaining := s.staying.without(next.machines)
	awaiting := s.surged.where(func(m *Machine) bool { return o.steering(m) || o.forRollout(m) && o.Cloud.LaunchFailure == nil })
	old := slices.Concat(awaiting, next.surgedFor(provider.CauseOutdated).where(isReady))
	empty, emptied := except(o.Cloud.Zones, o.zonesOf(remaining)), except(o.zonesOf(old), o.zonesOf(remaining))
	launches := s.target - len(remaining)
	wentWrong := len(next.surgedFor(provider.CauseMisplaced)) > 0 ||
		s.surged.any(func(m *Machine) bool { return m.Surge.Cause == provider.CauseMisplaced })
	switch {
	case len(emptied) == 0, launches <= 0, len(empty) == len(emptied) && !wentWrong, launches >= len(empty) && !wentWrong:
		return nil
	case launches <= len(emptied):
		return emptied
	}
	return o.zonesOf(slices.Concat(old, remaining))
}

// zoneWarnings is for the autoscaler, which takes all new Nodes of a group to be in one zone, and cannot pick which.
func (o *Observation) zoneWarnings() []*fault.Fault {
	if !o.Group.CanScale() || len(o.Cloud.Zones) < 2 {
		return nil
	}
	return []*fault.Fault{fault.New("SeveralZones", "the group is in the zones %s, and the autoscaler cannot choose among them: "+
		"pods with persistent volumes, or tied to a zone, need a group for each zone", strings.Join(o.Cloud.Zones, ", "))}
}
