package provider

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const lag = 90 * time.Second

// cloud is a group that behaves as AWS documents, with a cluster around it.
type cloud struct {
	t *rapid.T
	Situation
	revision, launched int
	revisionOf         map[string]int
	// hiddenAt is when the autoscaler last lost sight of the group.
	hiddenAt time.Time
}

func (c *cloud) fill() {
	for int32(len(c.Instances)) < c.Capacity {
		c.launched++
		id := fmt.Sprint("i-", c.launched)
		c.Instances, c.revisionOf[id] = append(c.Instances, Instance{ID: id, LaunchedAt: c.Now}), c.revision
	}
}

func (c *cloud) join() {
	for _, instance := range c.Instances {
		c.Nodes[instance.ID] = Node{Name: instance.ID, Ready: true, Retiring: c.Nodes[instance.ID].Retiring}
	}
}

func (c *cloud) ready() (n int32) {
	for _, instance := range c.Instances {
		if c.Nodes[instance.ID].Ready {
			n++
		}
	}
	return n
}

func (c *cloud) autoscalerMayAct() bool { return c.Autoscaled || c.Now.Sub(c.hiddenAt) < lag }

// pass takes the next step, and stops short after that many changes, as a crash would.
func (c *cloud) pass(changes int) Step {
	for i, instance := range c.Instances {
		c.Instances[i].Outdated = c.revisionOf[instance.ID] != c.revision && !c.Deleting
	}
	step := Next(c.Situation)
	if (step.Capacity != nil || len(step.Retire) > 0 || step.Max < c.Max) && c.autoscalerMayAct() {
		c.t.Fatalf("%+v while the autoscaler may act", step)
	}
	if step.Max < c.Capacity || step.Min > step.Max {
		c.t.Fatalf("%+v would make the cloud pick machines of %d", step, c.Capacity)
	}
	writes := []func(){
		func() {
			if c.Autoscaled && !step.Autoscaled {
				c.Autoscaled, c.hiddenAt = false, c.Now
			}
			if step.Hold.From.IsZero() {
				c.Hold = Hold{}
			}
		},
		func() { c.Hold, c.Autoscaled = step.Hold, step.Autoscaled },
		func() { c.Min, c.Max, c.Capacity = step.Min, step.Max, max(c.Capacity, step.Min) },
	}
	if to := step.Capacity; to != nil {
		writes = append(writes, func() {
			if *to < int32(len(c.Instances)) || *to < c.Min || *to > c.Max || *to > c.Capacity && *to > c.MaxSize+1 {
				c.t.Fatalf("capacity %d for %+v", *to, c.Situation)
			}
			c.Capacity = *to
		})
	}
	for _, retirement := range step.Retire {
		writes = append(writes, func() { c.retire(step, retirement) })
	}
	for _, write := range writes[:min(changes, len(writes))] {
		write()
	}
	return step
}

func (c *cloud) retire(step Step, retirement Retirement) {
	id := retirement.InstanceID
	if node := c.Nodes[id]; node.Name != "" && !node.Retiring {
		c.Nodes[id] = Node{Name: id, Ready: node.Ready, Retiring: true}
		return
	}
	if step.Reason == "RollingOut" && c.Nodes[id].Ready && c.ready() <= step.Hold.Baseline {
		c.t.Fatalf("a rollout takes %s, which leaves fewer than %d Ready Nodes: %+v", id, step.Hold.Baseline, c.Situation)
	}
	c.Instances = slices.DeleteFunc(c.Instances, func(i Instance) bool { return i.ID == id })
	if retirement.Decrement {
		if c.Capacity--; c.Capacity < c.Min {
			c.t.Fatalf("%+v goes below the minimum", step)
		}
	}
}

func TestAnyHistoryEndsAtTheSpecAndHarmsNoNodeOnTheWay(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "5", "rapid.checks": "2000", "rapid.steps": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		c := &cloud{t: t, revisionOf: map[string]int{}, Situation: Situation{
			State:   State{Exists: true, Min: 1, Max: 4, Capacity: 3, Autoscaled: true},
			MinSize: 1, MaxSize: 4, Nodes: map[string]Node{}, Now: time.Unix(1e9, 0), AutoscalerLag: lag,
		}}
		c.fill()
		c.join()
		pass := func(t *rapid.T) { c.pass(rapid.IntRange(1, 12).Draw(t, "changes")) }
		t.Repeat(map[string]func(*rapid.T){
			"pass": pass, "pass again": pass, "and again": pass,
			"wait":   func(*rapid.T) { c.Now = c.Now.Add(time.Minute) },
			"launch": func(*rapid.T) { c.fill() },
			"join":   func(*rapid.T) { c.join() },
			"edit": func(t *rapid.T) {
				switch rapid.IntRange(0, 3).Draw(t, "edit") {
				case 0:
					c.MinSize = rapid.Int32Range(0, 4).Draw(t, "min")
					c.MaxSize = rapid.Int32Range(c.MinSize, 5).Draw(t, "max")
				case 1:
					c.Broken = !c.Broken
				default:
					c.revision = rapid.IntRange(0, 2).Draw(t, "revision")
				}
			},
			"mishap": func(t *rapid.T) {
				if rapid.Bool().Draw(t, "resized by someone") {
					c.Capacity = rapid.Int32Range(c.Min, c.Max).Draw(t, "capacity")
				} else if len(c.Instances) > 0 {
					c.Instances = c.Instances[1:]
				}
			},
		})

		c.Broken, c.Deleting = false, rapid.IntRange(0, 4).Draw(t, "deleting") == 0
		launchedBefore, capacity := c.launched, max(c.Capacity, c.MinSize)
		for range 100 {
			c.fill()
			c.join()
			c.Now = c.Now.Add(time.Minute)
			c.pass(100)
		}
		if c.Deleting {
			c.MinSize, c.MaxSize = 0, 0
		}
		want := Step{Settings: Settings{Min: c.MinSize, Max: c.MaxSize, Autoscaled: c.MinSize < c.MaxSize, KeepMachines: c.Deleting}}
		if step := c.pass(100); step.Settings != want.Settings || step.Reason != "" || c.ready() != c.Capacity || c.Capacity > capacity || len(c.outdated()) > 0 {
			t.Fatalf("not at rest: %+v in %+v", step, c.Situation)
		}
		if c.launched-launchedBefore > int(capacity)+1 {
			t.Fatalf("launched %d machines for a group of %d", c.launched-launchedBefore, capacity)
		}
	})
}

func TestTheMachinesThatAreMissedLeastGoFirst(t *testing.T) {
	at := func(minute int64) time.Time { return time.Unix(60*minute, 0) }
	step := Next(Situation{
		State: State{Exists: true, Max: 6, Capacity: 6, Hold: Hold{From: at(1)}, Instances: []Instance{
			{ID: "new", LaunchedAt: at(2)}, {ID: "old", LaunchedAt: at(1)}, {ID: "outdated", LaunchedAt: at(3), Outdated: true},
			{ID: "not-ready"}, {ID: "draining"}, {ID: "no-node"},
		}},
		MaxSize: 1, Now: at(9),
		Nodes: map[string]Node{"new": {"n", true, false}, "old": {"n", true, false}, "outdated": {"n", true, false}, "not-ready": {"n", false, false}, "draining": {"n", true, true}},
	})
	if got := fmt.Sprint(step.Retire); got != "[{no-node true} {draining true} {not-ready true} {outdated true} {old true}]" {
		t.Errorf("retiring %s", got)
	}
}

func TestDeletingABorrowedGroupTakesNoMachine(t *testing.T) {
	step := Next(Situation{Deleting: true, Now: time.Now(), State: State{Exists: true, Borrowed: true, Min: 1, Max: 1, Capacity: 1, Instances: []Instance{{ID: "i"}}}})
	if len(step.Retire) > 0 || step.Capacity != nil || step.Min != 1 || step.Max != 1 {
		t.Errorf("step = %+v", step)
	}
}
