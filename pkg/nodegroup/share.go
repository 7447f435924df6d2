package nodegroup

import (
	"cmp"
	"slices"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// quota is how many Spot or On-Demand machines the share has a place for, among that many.
func (o *Observation) quota(spot bool, target int) int {
	onDemand := int(o.Cloud.Share.OnDemand(int32(target)))
	if spot {
		return target - onDemand
	}
	return onDemand
}

// ofKind leaves out the machines that go anyway, and those that the cloud cannot describe yet.
func (ms machines) ofKind(spot bool) machines {
	return ms.where(func(m *Machine) bool { return m.Spot == spot && !m.Outdated && !m.LaunchedAt.IsZero() })
}

// outdateByShare marks the machines that the share has no place for, at the size that the group is going to.
func (o *Observation) outdateByShare() {
	if o.Cloud.Share == nil {
		return
	}
	for _, m := range o.Machines {
		m.Outdated, m.OverShare = m.Outdated && !m.OverShare, false
	}
	s := o.size()
	var over machines
	for _, spot := range []bool{false, true} {
		kind, quota := s.staying.ofKind(spot), o.quota(spot, s.target)
		// A group shrinks first, since removing machines may already give it the right share.
		if o.Cloud.Share.Moving && len(s.excess) == 0 {
			over = append(over, kind.where(func(m *Machine) bool { return m.Revision != "" }).first(len(kind)-quota)...)
		}
		// A machine that was surged for its kind must stay outdated, or undo would restore it.
		if len(kind) >= quota && quota < s.target {
			over = append(over, s.surged.ofKind(spot).where(func(m *Machine) bool { return m.Surge.Cause == provider.CauseOutdated })...)
		}
	}
	for _, m := range over {
		m.Outdated, m.OverShare = true, true
	}
}

// excess picks that many machines to remove. Where the order of removal leaves a choice, it takes the kind that is over
// its share, so that none of the rest has to be replaced.
func (o *Observation) excess(s size, count int) (picked machines) {
	rest := s.inOrderOfRemoval()
	spot := rest.count(func(m *Machine) bool { return m.Spot })
	if o.Cloud.Share == nil || spot == 0 || spot == len(rest) {
		return rest.first(count)
	}
	over := map[bool]int{}
	for _, spot := range []bool{false, true} {
		over[spot] = len(rest.ofKind(spot)) - o.quota(spot, s.target)
	}
	inZone := map[string]int{}
	for _, m := range rest {
		inZone[m.Zone]++
	}
	keepsZones := s.target >= len(inZone)
	for range min(count, len(rest)) {
		next := slices.MinFunc(rest, func(a, b *Machine) int {
			outdated, byShare := trueFirst(a.Outdated, b.Outdated), trueFirst(over[a.Spot] > 0, over[b.Spot] > 0)
			if s.raise != (provider.Raise{}) {
				return cmp.Or(outdated, trueFirst(!a.Ready, !b.Ready), byShare)
			}
			return cmp.Or(byNeed(a, b), trueFirst(keepsZones && inZone[a.Zone] > 1, keepsZones && inZone[b.Zone] > 1), outdated, byShare)
		})
		if !next.Outdated {
			over[next.Spot]--
		}
		inZone[next.Zone]--
		picked, rest = append(picked, next), slices.DeleteFunc(rest, func(m *Machine) bool { return m.ID == next.ID })
	}
	return picked
}
