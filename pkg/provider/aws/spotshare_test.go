package aws

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
	"github.com/cluster-cloud/cluster-cloud-operator/test/must"
)

// The model surges some machines of the wrong kind at a time, and launches successors by the policy, as AWS does.
func TestAnyChangeOfShareEndsWithTheFewestReplacementsAndLeavesAWSNothingToDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() share {
		return shareIn(&v1alpha1.AWSSpot{OnDemandBase: random.Int32N(4), OnDemandPercent: 25 * random.Int32N(5)})
	}
	for range 2000 {
		capacity, from, wanted, wave := 1+random.Int32N(12), draw(), draw(), 1+random.IntN(3)
		policy, launched := from, int32(0)
		var machines []instance
		fill := func() {
			for m := mixOf(machines, capacity, policy); m.onDemand+m.spot < capacity; m = mixOf(machines, capacity, policy) {
				launched++
				machines = append(machines, instance{
					Instance: provider.Instance{ID: fmt.Sprint(launched), Revision: "r", Spot: m.onDemand >= policy.of(capacity)},
				})
			}
		}
		fail := func(what string) {
			t.Fatalf("%d machines from %v to %v: %s at %v with %+v", capacity, from, wanted, what, policy, machines)
		}
		fill()
		for step := int32(0); ; step++ {
			now := mixOf(machines, capacity, policy)
			over := now.onDemand - wanted.of(capacity)
			policy = now.next(wanted)
			if policy.of(capacity) != now.onDemand {
				fail("AWS would replace a machine")
			}
			machines = slices.DeleteFunc(machines, func(i instance) bool { return i.Surge != nil })
			room := wave
			for i := range machines {
				if machines[i].Spot == (over < 0) && room > 0 && int32(wave-room) < max(over, -over) {
					machines[i].Surge, room = &forRollout, room-1
				}
			}
			if room == wave {
				break
			} else if step > capacity {
				fail("it does not end")
			}
			policy = mixOf(machines, capacity, policy).next(wanted)
			fill()
		}
		if difference := from.of(capacity) - wanted.of(capacity); policy != wanted || launched-capacity != max(difference, -difference) {
			fail(fmt.Sprint(launched, " were launched"))
		}
	}
}

func TestThePolicyFollowsTheMachinesThatStayWhicheverOneGoes(t *testing.T) {
	f := newFixture(t, "upset", 1, 3)
	f.spec.Spec.AWS.Spot = &v1alpha1.AWSSpot{OnDemandBase: 1}
	f.apply(script)
	f.setCapacity(3)
	f.apply(script)
	machines := f.observe(script).State().Instances
	f.setCapacity(2)
	if len(machines) != 3 {
		t.Fatalf("the machines are %+v", machines)
	}
	for _, departing := range machines {
		settings := f.settings(script)
		settings.Departing = []string{departing.ID}
		must.Do(f.observe(script).Apply(t.Context(), f.gate, settings))
		onDemand := int32(0)
		if departing.Spot {
			onDemand = 1
		}
		if got := shareOf(f.described()).of(2); got != onDemand {
			t.Errorf("%d On-Demand machines stay, and AWS is told to have %d", onDemand, got)
		}
	}
	f.delete()
}

func TestTheOnDemandBaseFollowsTheMaximumAsAWSDemands(t *testing.T) {
	f := newFixture(t, "based", 0, 1)
	f.spec.Spec.AWS.Spot = &v1alpha1.AWSSpot{OnDemandBase: 3, OnDemandPercent: 20}
	for _, most := range []int32{1, 5, 0} {
		f.spec.Spec.MaxSize = &most
		f.apply(script)
		if group := f.described(); shareOf(group) != (share{min(3, most), 20}) || *group.MaxSize != most {
			t.Errorf("with a maximum of %d, got %v and %d", most, shareOf(group), *group.MaxSize)
		}
	}
	f.delete()
}
