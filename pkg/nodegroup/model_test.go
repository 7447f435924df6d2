package nodegroup

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

var (
	seeds  = flag.Uint64("seeds", 400, "how many runs of the model")
	traced = flag.Int("trace", -1, "the seed of a run whose steps are logged")
)

// model puts a world through random troubles, and checks each plan against what the manual promises.
type model struct {
	*world
	t      *testing.T
	random *rand.Rand
	// past are the cloud's last states, for stale reads and for the autoscaler's cache.
	past      []provider.State
	seed      uint64
	mostSurge int
	seen      map[string]int
}

func TestThePlanKeepsItsPromisesThroughAnyTrouble(t *testing.T) {
	seen := map[string]int{}
	for seed := range *seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		capacity := 1 + random.Int32N(12)
		least, most := capacity, capacity
		if random.IntN(3) > 0 {
			least, most = random.Int32N(capacity+1), capacity+random.Int32N(6)
		}
		m := &model{t: t, random: random, seen: seen, seed: seed}
		m.world = newWorld(least, capacity, most, pick(random, []string{"1", "2", "10%", "50%", "100%"}))
		m.setRevision("r1")
		for range 90 {
			m.trouble()
			m.pass(true)
		}
		m.calmDown()
	}
	// Or the promises could hold because nothing happened.
	for _, what := range []string{
		"outdated", "not-ready", "requested", "notice", "restore", "fallback", "undrain", "zones", "misplaced", "RepairStopped",
	} {
		if seen[what] == 0 {
			t.Errorf("no run came to %s", what)
		}
	}
	t.Log(seen)
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (m *model) fail(format string, args ...any) {
	m.t.Helper()
	m.t.Fatalf("%s (see -trace=%d)\n%s", fmt.Sprintf(format, args...), m.seed, m.world)
}

func (m *model) trace(format string, args ...any) {
	if int(m.seed) == *traced {
		m.t.Logf(format, args...)
	}
}

func (m *model) trouble() {
	withNode := m.where(func(i *instance) bool { return i.node != nil })
	one := &instance{node: &corev1.Node{}}
	one.node.Annotations = map[string]string{}
	if len(withNode) > 0 {
		one = pick(m.random, withNode)
	}
	troubles := []struct {
		name  string
		apply func()
	}{
		{"new revision", func() { m.setRevision(pick(m.random, []string{"r0", "r1", "r2", badRevision})) }},
		{"typo", func() { m.broken = !m.broken }},
		{"pause", func() { m.edit(func(s *v1alpha1.NodeGroupSpec) { s.Rollout.Paused = !s.Rollout.Paused }) }},
		{"resize", func() {
			least := m.random.Int32N(8)
			m.edit(func(s *v1alpha1.NodeGroupSpec) { s.MinSize, s.MaxSize = least, new(least+m.random.Int32N(3)*3) })
		}},
		{"budget", func() { m.budgetBlocks = !m.budgetBlocks }},
		{"launches", func() { m.launchesFail = !m.launchesFail }},
		{"not Ready", func() { m.setReady(one, corev1.ConditionUnknown) }},
		{"Ready", func() { m.setReady(one, corev1.ConditionTrue) }},
		{"network fault", func() {
			for _, i := range withNode[:m.random.IntN(len(withNode)+1)] {
				m.setReady(i, corev1.ConditionUnknown)
			}
		}},
		{"machine vanishes", func() { m.remove(one) }},
		{"Node vanishes", func() { one.node, one.neverJoins = nil, true }},
		{"never joins", func() {
			for _, i := range m.where(func(i *instance) bool { return i.node == nil }) {
				i.neverJoins = i.neverJoins || m.random.IntN(2) == 0
			}
		}},
		{"cordon", func() { one.node.Spec.Unschedulable = true }},
		{"retire", func() {
			one.node.Annotations[v1alpha1.RetireAnnotation] = pick(m.random, []string{"replace", "remove", ""})
		}},
		{"notice", func() {
			one.Notice = &provider.Notice{At: m.now.Add(pick(m.random, []time.Duration{2 * time.Minute, 48 * time.Hour}))}
		}},
		{"autoscaler grows", m.scaleUp}, {"autoscaler grows", m.scaleUp},
		{"autoscaler shrinks", func() { m.markForRemoval(one) }}, {"autoscaler shrinks", func() { m.markForRemoval(one) }},
	}
	m.autoscale()
	if n := m.random.IntN(5 * len(troubles)); n < len(troubles) && (one.ID == "" || m.find(one.ID) != nil) {
		m.trace("%s %s", troubles[n].name, one.ID)
		troubles[n].apply()
	}
}

// scaleUp writes an absolute number that it worked out from its cache.
func (m *model) scaleUp() {
	if m.group.CanScale() && len(m.past) > 0 {
		m.capacity = min(max(pick(m.random, m.past).Capacity+1+m.random.Int32N(3), m.min), m.max)
	}
}

func (m *model) markForRemoval(i *instance) {
	if m.group.CanScale() && i.attached() && i.node.Annotations[node.ScaleDownDisabled] == "" && m.capacity > m.min {
		i.node.Spec.Taints = append(i.node.Spec.Taints, corev1.Taint{Key: autoscalerTaint})
	}
}

func (m *model) autoscale() {
	m.giveUp()
	for _, i := range m.where(func(i *instance) bool { return i.node != nil && node.HasTaint(i.node, autoscalerTaint) }) {
		i.node.Spec.Taints = slices.DeleteFunc(i.node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == autoscalerTaint })
		if i.attached() && m.capacity > m.min {
			m.remove(i)
			m.capacity--
		}
	}
}

// pass may read an old state of the cloud, and may die after any change and forget all.
func (m *model) pass(troubled bool) Plan {
	m.past = append(m.past[max(0, len(m.past)-1):], m.state())
	state, changes := m.state(), 1<<30
	if troubled && m.random.IntN(4) == 0 {
		state = m.past[0]
	}
	o := m.observe(state)
	plan := NewPlan(o)
	m.memory = o.Memory
	if troubled && m.random.IntN(3) == 0 {
		changes, m.memory = m.random.IntN(len(plan.Marks)+8), Memory{}
	}
	m.trace("%s\nread capacity %d; surges %v, restore %v, departures %v, wait %v, problems %d",
		m.world, state.Capacity, plan.Surges, plan.Restore, leaving{departures: plan.Departures}.machines().ids(), plan.Wait, len(plan.Problems))
	m.check(o, plan)
	m.act(o, plan, changes)
	m.tick()
	return plan
}

func (m *model) check(o *Observation, plan Plan) {
	settings := plan.Settings
	if settings.Autoscaled != m.group.CanScale() || settings.Max < o.Cloud.Capacity || settings.Record.Claim != ourClaim {
		m.fail("the settings are %+v", settings)
	}
	for what, happened := range map[string]bool{"restore": len(plan.Restore) > 0, "fallback": settings.Fallback != nil,
		"undrain": len(plan.Undrain) > 0, "zones": settings.Zones != nil, "RepairStopped": has(plan.Problems, "RepairStopped")} {
		if happened {
			m.seen[what]++
		}
	}
	m.checkSurges(o, plan)
	m.checkFloor(o, plan)
	for _, change := range plan.Marks {
		if label := change.After.Labels[v1alpha1.OutdatedLabel]; !m.broken &&
			label != fmt.Sprint(m.find(change.After.Name[5:]).Revision != m.revision) {
			m.fail("%s is labelled outdated=%s", change.After.Name, label)
		}
	}
}

func (m *model) checkSurges(o *Observation, plan Plan) {
	_, most := m.group.Bounds()
	m.mostSurge = max(m.mostSurge, m.group.Spec.Rollout.Surge(min(max(o.Cloud.Capacity, m.group.Spec.MinSize), most)))
	inFlight := o.all().count(func(x *Machine) bool { return x.Ready && x.Surge != nil && x.Surge.Cause == provider.CauseOutdated })
	down := o.all().count(func(x *Machine) bool { return len(x.Nodes) > 0 && !x.Ready })
	for _, surge := range plan.Surges {
		m.seen[string(surge.Cause)]++
		for _, x := range o.all().where(func(x *Machine) bool { return slices.Contains(surge.IDs, x.ID) }) {
			switch {
			case surge.Cause == provider.CauseOutdated && (m.broken || m.group.Spec.Rollout.Paused || !x.Outdated):
				m.fail("%s is replaced unasked", x.ID)
			case surge.Cause == provider.CauseOutdated && x.Ready:
				inFlight++
				if inFlight > m.mostSurge {
					m.fail("%d machines are surged", inFlight)
				}
			case surge.Cause == provider.CauseNotReady && (x.Ready || m.now.Sub(x.NotReadySince) < 30*time.Minute):
				m.fail("%s is repaired early", x.ID)
			case surge.Cause == provider.CauseNotReady && down > 3 && down*2 > len(o.Machines):
				m.fail("%s is repaired while %d are down", x.ID, down)
			}
		}
	}
}

// checkFloor holds what stays Ready and uncordoned against what was asked for, as far as the plan could know.
func (m *model) checkFloor(o *Observation, plan Plan) {
	asked := o.Cloud.Capacity
	for _, raise := range []provider.Raise{o.Cloud.Record.Raise, plan.Settings.Record.Raise} {
		if raise.To > 0 {
			asked = min(asked, raise.From)
		}
	}
	asked -= int32(o.all().count(func(x *Machine) bool { return x.Surge == nil && (x.retire() == "remove" || x.markedByAutoscaler()) }))
	least, most := m.group.Bounds()
	asked = min(max(asked, least), most)

	gone := leaving{departures: plan.Departures}.machines()
	left := o.all().without(gone).where(isReady)
	for _, x := range gone.where(isReady) {
		unavoidable := x.retire() == "remove" && x.Surge == nil || x.Notice != nil && x.Notice.At.Sub(m.now) < time.Hour
		if !unavoidable && !x.cordonedByAdmin() && len(left) < int(asked) {
			m.fail("%s is drained, which leaves %d of %d Ready Nodes", x.ID, len(left), asked)
		}
		if x.Surge != nil && x.Surge.Cause == provider.CauseOutdated && !unavoidable && !x.requested() && !m.broken && asked >= 3 &&
			!left.any(func(other *Machine) bool { return other.Zone == x.Zone }) {
			m.fail("%s is drained, which empties zone %s", x.ID, x.Zone)
		}
	}
	for _, x := range o.all().where(func(x *Machine) bool { return x.Notice != nil && x.Notice.At.Sub(m.now) < 10*time.Minute }) {
		if !gone.has()(x) && !x.markedByAutoscaler() {
			m.fail("%s is not drained before its interruption", x.ID)
		}
	}
}

// calmDown mends the spec and the cloud, and leaves the rest to the plan. An admin acts only where the status asks.
func (m *model) calmDown() {
	m.broken, m.launchesFail, m.budgetBlocks = false, false, false
	m.edit(func(s *v1alpha1.NodeGroupSpec) { s.Rollout.Paused = false })
	if m.revision == badRevision {
		m.setRevision("r0")
	}
	for range 600 {
		m.autoscale()
		plan := m.pass(false)
		if has(plan.Problems, "RepairStopped") {
			m.instances = m.where((*instance).ready)
		}
		if plan.Wait == nil && len(plan.Problems)+len(plan.Marks)+len(plan.Undrain)+len(plan.Surges) == 0 {
			m.checkAtRest()
			return
		}
	}
	m.fail("not at rest after ten hours")
}

func (m *model) checkAtRest() {
	m.step()
	least, most := m.group.Bounds()
	if m.min != least || m.max != most || len(m.instances) != int(m.capacity) || m.launches != m.revision || m.launchZones != nil ||
		provider.ParseRecord(m.record) != (provider.Record{Claim: ourClaim}) {
		m.fail("the group is not as specified")
	}
	for _, i := range m.instances {
		if !i.attached() || !i.ready() || i.Revision != m.revision || i.Notice != nil || drain.Begun(i.node) || len(i.node.Spec.Taints) > 0 ||
			i.node.Annotations[node.ScaleDownDisabled]+i.node.Annotations[v1alpha1.RetireAnnotation] != "" {
			m.fail("%s is left as %+v", i.ID, i.node)
		}
	}
}
