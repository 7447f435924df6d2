package provider

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Node is what the cluster says of a machine.
type Node struct {
	// Name is empty if the machine has no Node.
	Name  string
	Ready bool
	// Retiring marks a Node whose drain has begun.
	Retiring bool
}

// Situation is all that decides a group's next step.
type Situation struct {
	State
	// MinSize and MaxSize are the spec's.
	MinSize, MaxSize int32
	Deleting         bool
	// Broken marks a spec that cannot be applied. No machine is replaced until it is mended.
	Broken bool
	// Nodes are by instance ID.
	Nodes map[string]Node
	Now   time.Time
	// AutoscalerLag is how long the autoscaler may go on acting on a group after losing sight of it.
	AutoscalerLag time.Duration
}

// Step is what to do now: apply the settings, then set the capacity or retire machines.
type Step struct {
	Settings
	Capacity *int32
	Retire   []Retirement
	// Reason and Message say what is under way. They are empty for a group at rest.
	Reason, Message string
}

// Next returns the step that takes a group towards its spec. It keeps nothing between calls.
//
// The capacity is the autoscaler's. To change it, the operator first takes the group out of the autoscaler's
// sight and waits for that to sink in. It lowers the number only to give up machines that do not exist.
func Next(s Situation) Step {
	if s.Deleting && s.Borrowed {
		return Step{Settings: Settings{Min: s.Min, Max: s.Max, KeepMachines: true}}
	}
	if s.Deleting {
		s.MinSize, s.MaxSize = 0, 0
	}
	step := Step{Settings: Settings{Min: s.MinSize, Max: s.MaxSize, KeepMachines: s.Broken || s.Deleting}}
	if !s.needsHold() {
		step.Autoscaled = s.MinSize < s.MaxSize
		return step
	}

	step.Hold = s.Hold
	if s.Hold.From.IsZero() || s.Autoscaled {
		// Even a group that is out of sight now may have been in it a moment ago.
		step.Hold = Hold{From: s.Now.Add(s.AutoscalerLag)}
	}
	if s.Now.Before(step.Hold.From) {
		step.Max = max(s.Max, s.MaxSize)
		return step.because("PausingAutoscaler", "waiting for the autoscaler to let go of the group")
	}

	step.Max = max(s.MaxSize, s.Capacity)
	switch {
	case s.Capacity < s.MinSize:
		return step.because("ScalingUp", "raising the capacity to minSize, %d", s.MinSize)
	case s.surplus() > 0:
		step.Retire = s.retirements(s.Instances, s.surplus(), false)
		return step.because("ScalingDown", "removing %d machines above the capacity of %d", s.surplus(), s.Capacity)
	case s.Capacity > s.MaxSize && !s.surged():
		step.Hold.Baseline = 0
		return s.shrink(step, s.MaxSize).because("ScalingDown", "going from %d machines to %d", s.Capacity, s.MaxSize)
	case s.Broken && s.surged():
		return step.because("RollingOut", "the rollout waits until the spec can be applied")
	case s.surged() && slices.ContainsFunc(s.Instances, func(i Instance) bool { return i.LaunchedAt.IsZero() }):
		return step.because("RollingOut", "waiting for the cloud to describe a machine")
	case s.surged():
		return s.retireOne(step)
	case len(s.outdated()) > 0:
		return s.surge(step)
	}
	step.Hold.Baseline = 0
	return step.because("ResumingAutoscaler", "handing the group back to the autoscaler")
}

func (s Situation) needsHold() bool {
	return s.Exists && (s.Max > s.MaxSize || s.surplus() > 0 || s.surged() || len(s.outdated()) > 0)
}

// surged tells whether the capacity includes the extra machine of a rollout. If someone else has changed the
// capacity, or the sizes no longer admit the baseline, the rollout starts again from what it finds.
func (s Situation) surged() bool {
	baseline := s.Hold.Baseline
	return baseline > 0 && s.Capacity == baseline+1 && s.MinSize <= baseline && baseline <= s.MaxSize
}

// surplus counts the machines that scale-in protection kept when someone lowered the capacity.
func (s Situation) surplus() int32 {
	if s.Borrowed {
		return 0
	}
	return int32(len(s.Instances)) - s.Capacity
}

func (s Situation) outdated() []Instance {
	if s.Broken {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Instances), func(i Instance) bool { return !i.Outdated })
}

func (s Situation) shrink(step Step, capacity int32) Step {
	if machines := int32(len(s.Instances)); machines < s.Capacity {
		step.Capacity = new(max(machines, capacity))
	} else {
		step.Retire = s.retirements(s.Instances, s.Capacity-capacity, true)
	}
	return step
}

func (s Situation) surge(step Step) Step {
	step.Hold.Baseline = 0
	step.Max = max(s.MaxSize, s.Capacity+1)
	if wait := s.awaited(); wait != "" {
		return step.because("RollingOut", "%d machines to replace; waiting for %s", len(s.outdated()), wait)
	}
	step.Hold.Baseline, step.Capacity = s.Capacity, new(s.Capacity+1)
	return step.because("RollingOut", "%d machines to replace; launching one", len(s.outdated()))
}

func (s Situation) retireOne(step Step) Step {
	outdated := s.outdated()
	if len(outdated) == 0 {
		return s.shrink(step, s.Hold.Baseline).because("RollingOut", "removing the rollout's extra machine")
	}
	next := s.retirements(outdated, 1, true)
	// A machine without a Node runs nothing, so it need not wait. That is how a mended spec undoes a bad one.
	if wait := s.awaited(); wait != "" && s.Nodes[next[0].InstanceID].Name != "" {
		return step.because("RollingOut", "%d machines to replace; waiting for %s", len(outdated), wait)
	}
	step.Retire = next
	return step.because("RollingOut", "%d machines to replace; retiring %s", len(outdated), next[0].InstanceID)
}

// awaited names what must be a Ready Node before a rollout goes on.
func (s Situation) awaited() string {
	for _, instance := range s.Instances {
		if !instance.Outdated && !s.Nodes[instance.ID].Ready {
			return instance.ID + " to become a Ready Node"
		}
	}
	if int32(len(s.Instances)) < s.Capacity {
		return "the cloud to launch a machine"
	}
	return ""
}

// retirements picks the n machines that are missed the least.
func (s Situation) retirements(candidates []Instance, n int32, decrement bool) (picked []Retirement) {
	worth := func(instance Instance) int {
		switch node := s.Nodes[instance.ID]; {
		case node.Name == "":
			return 0
		case node.Retiring:
			return 1
		case !node.Ready:
			return 2
		case instance.Outdated:
			return 3
		}
		return 4
	}
	sorted := slices.SortedFunc(slices.Values(candidates), func(a, b Instance) int {
		return cmp.Or(cmp.Compare(worth(a), worth(b)), a.LaunchedAt.Compare(b.LaunchedAt), cmp.Compare(a.ID, b.ID))
	})
	for _, instance := range sorted[:n] {
		picked = append(picked, Retirement{InstanceID: instance.ID, Decrement: decrement})
	}
	return picked
}

func (step Step) because(reason, format string, args ...any) Step {
	step.Reason, step.Message = reason, fmt.Sprintf(format, args...)
	return step
}
