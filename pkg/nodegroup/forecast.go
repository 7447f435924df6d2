package nodegroup

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	// playedWaves are played out one by one. The later waves of a longer rollout are like the last of these.
	playedWaves = 20
	// passesPerWave is far more than it takes to start a wave and to end the one before.
	passesPerWave = 50
)

// Forecast says what becomes of the machines if all goes well. It gives NewPlan a cloud in memory, in which every
// machine launches and joins and every drain ends, until nothing is left to do. The observation must have Nodes.
func Forecast(o *Observation) group.Forecast {
	if held := o.CheckOwnership(); held != nil && held.Reason == group.ReasonRestored {
		accepted := *o
		accepted.Cloud.Record.Claim.Restored = ""
		return Forecast(&accepted).Once(held)
	}
	first := NewPlan(o)
	if first.Settings == nil && !first.Delete {
		// Without a problem, the cloud or the Nodes have yet to show whose group it is.
		return group.Forecast{Refusals: slices.DeleteFunc(append(first.Problems, first.Wait), func(f *fault.Fault) bool { return f == nil })}
	}
	if len(o.SpecProblems) > 0 {
		return group.Forecast{Refusals: o.SpecProblems}
	}
	s := newSimulation(o)
	for played := 1; s.wave(); played++ {
		if played == playedWaves {
			s.extrapolate()
			break
		}
	}
	f := s.forecast
	// A machine whose successor is removed again has not been replaced.
	unreplaced := max(0, f.Replaced-int(s.Cloud.Capacity))
	f.Replaced, f.Removed = f.Replaced-unreplaced, f.Removed+unreplaced
	f.Waves = min(max(f.Waves, 1), f.Replaced)
	f.Machines, f.Added, f.LeftOutdated = len(o.Machines), int(max(0, s.Cloud.Capacity-o.Cloud.Capacity)), s.all().count(isOutdated)
	f.NotBefore, f.Warnings = first.NextWindow, slices.Concat(first.Problems, first.Warnings)
	return f
}

// simulation is an observation that follows the plans that are made from it.
type simulation struct {
	Observation
	forecast group.Forecast
	existed  func(*Machine) bool
	launched int
}

func newSimulation(o *Observation) *simulation {
	s := &simulation{Observation: *o, existed: o.all().has()}
	s.Machines, s.Group = nil, o.Group.DeepCopy()
	for _, m := range o.Machines {
		s.Machines = append(s.Machines, new(*m))
	}
	// A window and the wait after a failure only put things off.
	s.Group.Spec.Rollout.Windows = nil
	s.Cloud.Exists, s.Cloud.LaunchFailure, s.Cloud.Record.Failure = true, nil, provider.Failure{}
	return s
}

// wave makes passes until the plan waits for machines to join, lets them, and reports whether anything happened.
func (s *simulation) wave() (happened bool) {
	replacedInPlace := false
	for range passesPerWave {
		s.outdateByShare()
		plan := NewPlan(&s.Observation)
		replacedInPlace = replacedInPlace || slices.ContainsFunc(plan.Departures, func(d Departure) bool { return d.Surge == nil && d.Successor })
		if !s.follow(plan) {
			break
		}
		happened = true
	}
	joined := s.join()
	if replacedInPlace || joined && s.all().any(func(m *Machine) bool { return m.Surge != nil }) {
		s.forecast.Waves++
	}
	return happened || joined
}

// follow does what a provider would, and reports whether a machine or the capacity has changed.
func (s *simulation) follow(plan Plan) (changed bool) {
	if plan.Settings == nil {
		return false
	}
	s.Now = s.Now.Add(time.Millisecond) // So that later machines are newer.
	before := s.Cloud.Capacity
	s.Cloud.Record, s.Cloud.Capacity = plan.Settings.Record, max(before, plan.Settings.Min)+int32(len(plan.Restore))
	s.Cloud.Record.Failure = provider.Failure{}
	if plan.Capacity != nil {
		s.Cloud.Capacity = *plan.Capacity
	}
	s.setSurge(plan.Restore, nil)
	for _, surge := range plan.Surges {
		s.setSurge(surge.IDs, &provider.Surge{Cause: surge.Cause, Since: s.Now})
	}
	for _, d := range plan.Departures {
		s.terminate(d)
	}
	launched := s.launched
	for missing := int(s.Cloud.Capacity) - s.counted(); missing > 0; missing-- {
		s.launch(plan.Settings.Zones)
	}
	return s.Cloud.Capacity != before || s.launched > launched || len(plan.Restore)+len(plan.Surges)+len(plan.Departures) > 0
}

func (s *simulation) counted() int {
	return s.all().count(func(m *Machine) bool { return m.Surge == nil })
}

func (s *simulation) setSurge(ids []string, surge *provider.Surge) {
	for _, m := range s.Machines {
		if slices.Contains(ids, m.ID) {
			m.Surge = surge
			m.Phase = m.phase()
		}
	}
}

func (s *simulation) terminate(d Departure) {
	replaced := d.Surge != nil || d.Successor
	if !replaced && s.counted() <= int(s.Cloud.Capacity) {
		s.Cloud.Capacity--
	}
	if share := s.Cloud.Share; share != nil && !replaced {
		// If this upsets the mix, the cloud begins to restore it, and we take over.
		s.Cloud.Share = &provider.Share{OnDemand: share.OnDemand, Moving: true}
	}
	s.end(&d.Machine, replaced)
}

func (s *simulation) end(gone *Machine, replaced bool) {
	s.Machines = slices.DeleteFunc(s.Machines, func(m *Machine) bool { return m.ID == gone.ID })
	if !s.existed(gone) {
		return
	}
	if replaced {
		s.forecast.Replaced++
	} else {
		s.forecast.Removed++
	}
	unnamed := func(n *corev1.Node) bool { return n.Name == "" }
	s.forecast.Drained = slices.DeleteFunc(append(s.forecast.Drained, gone.Nodes...), unnamed)
}

// launch adds a machine in the emptiest of the zones, which by default are all of the spec's.
func (s *simulation) launch(zones []string) {
	if len(zones) == 0 {
		zones = s.Cloud.Zones
	}
	s.launched++
	instance := provider.Instance{ID: fmt.Sprint("new-", s.launched), LaunchedAt: s.Now, Running: true, Revision: s.Cloud.Revision}
	inZone := map[string]int{}
	for _, m := range s.all() {
		if m.Surge == nil {
			inZone[m.Zone]++
		}
	}
	if len(zones) > 0 {
		instance.Zone = slices.MinFunc(zones, func(a, b string) int { return cmp.Compare(inZone[a], inZone[b]) })
	}
	if s.Cloud.Share != nil {
		instance.Spot = s.all().count(func(m *Machine) bool { return m.Surge == nil && !m.Spot }) >= s.quota(false, int(s.Cloud.Capacity))
	}
	s.Machines = append(s.Machines, &Machine{Instance: instance, NotReadySince: s.Now})
}

// join makes a Ready Node of every machine that counts towards the capacity, and reports whether one was not.
func (s *simulation) join() (joined bool) {
	for _, m := range s.Machines {
		if m.Surge != nil || m.Ready && !m.Launching {
			continue
		}
		if len(m.Nodes) == 0 {
			m.Nodes = []*corev1.Node{{}} // With no name, since it has no pods to look at.
		}
		m.Ready, m.Starting, m.Launching, joined = true, false, false, true
		m.Phase = m.phase()
	}
	return joined
}

// extrapolate ends a rollout that has settled into equal waves.
func (s *simulation) extrapolate() {
	waiting := s.all().where(func(m *Machine) bool {
		return m.Surge == nil && !m.inControlPlane() && (m.requested() || m.Outdated && !s.Group.Spec.Rollout.Paused)
	})
	surged := s.all().where(func(m *Machine) bool { return m.Surge != nil })
	perWave := s.Group.Spec.Rollout.Surge(s.Cloud.Capacity)
	s.forecast.Waves += (len(waiting) + perWave - 1) / perWave
	for _, m := range slices.Concat(surged, waiting) {
		s.end(m, true)
	}
}
