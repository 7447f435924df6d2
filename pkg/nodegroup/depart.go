package nodegroup

import (
	"cmp"
	"slices"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

// leaving is which machines are drained now, and which of those that should go may not.
type leaving struct {
	departures []Departure
	// waiting are the surged machines that are still needed.
	waiting, controlPlane machines
}

func (l leaving) machines() (ms machines) {
	for _, d := range l.departures {
		ms = append(ms, &d.Machine)
	}
	return ms
}

func (l *leaving) add(d Departure) {
	if d.inControlPlane() {
		l.controlPlane = append(l.controlPlane, &d.Machine)
	} else {
		l.departures = append(l.departures, d)
	}
}

// headroom is the Ready Nodes that a group can spare.
type headroom struct {
	spare  int
	inZone map[string]int
}

func (h *headroom) take(m *Machine) {
	if m.Ready {
		h.spare--
		h.inZone[m.Zone]--
	}
}

// departures picks the machines to drain. It decides anew in each pass, so a drain that has begun stops if a successor fails meanwhile.
func (o *Observation) departures(s size, r rollout, restored machines, next replacements) (l leaving) {
	// Machines that the admin has removed or cordoned go at once.
	for _, m := range slices.Concat(s.removed, s.excess.where((*Machine).cordonedByAdmin)) {
		l.add(Departure{Machine: *m})
	}
	for _, m := range next.inPlace {
		l.add(Departure{Machine: *m, Successor: true})
	}
	excess, surged := s.excess.has(), s.surged.without(restored)
	for _, m := range slices.Concat(s.staying, s.excess, surged).without(l.machines()).where(o.interrupted) {
		l.add(Departure{Machine: *m, Successor: !excess(m), DrainOnly: o.Cloud.External})
	}

	gone := l.machines()
	room := headroom{spare: -s.target, inZone: map[string]int{}}
	for _, m := range slices.Concat(s.staying, s.excess, s.surged).without(gone).where(isReady) {
		room.spare++
		room.inZone[m.Zone]++
	}
	for _, m := range s.excess.without(gone) {
		if !m.Ready || room.spare > 0 {
			room.take(m)
			l.add(Departure{Machine: *m})
		}
	}
	if len(restored) > 0 {
		// The successors of restored machines are removed next, so they are no spare capacity.
		room.spare -= len(restored)
	}
	o.releaseSurged(&l, s, r, surged.without(gone), room)
	return l
}

// releaseSurged lets go of as many surged machines as the Ready Nodes can stand in for. The rest wait.
func (o *Observation) releaseSurged(l *leaving, s size, r rollout, surged machines, room headroom) {
	surged = surged.sorted(func(a, b *Machine) int {
		return cmp.Or(trueFirst(a.Phase == Draining, b.Phase == Draining),
			trueFirst(a.Surge.Cause != provider.CauseOutdated, b.Surge.Cause != provider.CauseOutdated),
			a.Surge.Since.Compare(b.Surge.Since), oldestFirst(a, b))
	})
	// A misplaced machine stays until its successor is launched, because zonesToRefill narrows the zones only while it exists.
	early := surged.where(func(m *Machine) bool { return m.Surge.Cause == provider.CauseMisplaced && s.missing() > 0 })
	surged = surged.without(early)
	kept := o.zonesToKeep(s)
	unproven := !r.proven && s.staying.count(isReady) < s.target
	for _, m := range surged.where(isReady) {
		lastInZone := room.inZone[m.Zone] == 1 && slices.Contains(kept, m.Zone)
		switch {
		case room.spare <= 0, o.forRollout(m) && (lastInZone || unproven && m.Phase != Draining):
			l.waiting = append(l.waiting, m)
		default:
			room.take(m)
			l.add(Departure{Machine: *m})
		}
	}

	// A machine that is not Ready also waits for a Ready successor. If the network is at fault, none comes, and so it is kept.
	// Failed successors are terminated before the original, which may hold pods and their data.
	dead := surged.where(func(m *Machine) bool { return !m.Ready }).sorted(func(a, b *Machine) int {
		return cmp.Or(trueFirst(len(a.Nodes) == 0, len(b.Nodes) == 0), trueFirst(a.Phase == Draining, b.Phase == Draining), newestFirst(a, b))
	})
	awaited := s.missing() + r.successors.count(func(m *Machine) bool { return !m.Ready })
	spare := dead.first(len(dead) - max(0, awaited-len(l.waiting)))
	for _, m := range spare {
		l.add(Departure{Machine: *m})
	}
	l.waiting = slices.Concat(l.waiting, dead.without(spare), early)
}
