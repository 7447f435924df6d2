package nodegroup

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const (
	// republishAfter is how often a token is created again while a machine is joining, in case someone deleted it.
	republishAfter = time.Minute
	// These are for what a plan without Nodes has to leave undone.
	reasonOutdated, reasonNeedsDrain = "Outdated", "NeedsDrain"
)

// Plan is what to do now, in the order of its fields, and what is awaited and why.
type Plan struct {
	group.Outcome
	// RemoveFinalizer lets the NodeGroup go without a change in the cloud.
	AddFinalizer, RemoveFinalizer bool
	// Owned is true if the group exists in the cloud and is shown to be this cluster's.
	Owned bool

	CreateSeed, PublishToken bool
	Marks                    []NodeChange
	// Undrain are Nodes whose drain is no longer needed, or no longer safe.
	Undrain []*corev1.Node

	// Settings is nil if the cloud is to be left alone.
	Settings *provider.Settings
	Restore  []string
	// IfNotRestored is the capacity to set if the cloud will not take those machines back, as when their image is gone.
	IfNotRestored *int32
	Capacity      *int32
	Surges        []Surge
	Departures    []Departure
	// Delete removes the group from the cloud.
	Delete bool

	// NextWindow is zero unless outdated machines wait for a window, which opens then.
	NextWindow time.Time
}

// NodeChange is a Node as it is, and as it should be.
type NodeChange struct{ Before, After *corev1.Node }

// Surge is machines to get successors for.
type Surge struct {
	IDs   []string
	Cause provider.Cause
}

// Departure is a machine to drain, and then to terminate.
type Departure struct {
	Machine
	// Successor keeps the capacity as it is. It does not matter for a surged machine.
	Successor bool
	// DrainOnly leaves the termination to the cloud.
	DrainOnly bool
}

// NewPlan returns the step that takes a group towards its spec. It keeps nothing between calls.
//
// Every replacement takes one path, whatever its cause: the machine is surged, so that the cloud launches a successor
// with no change to the capacity, and it is drained once enough other Nodes are Ready. So the autoscaler keeps the group.
func NewPlan(o *Observation) Plan {
	plan := Plan{Outcome: group.Outcome{Warnings: slices.Concat(o.Cloud.Warnings, o.zoneWarnings(), o.kubeletWarnings())}}
	if o.Cloud.Conflict != nil {
		return o.planConflict(plan)
	}
	if !o.deleting() {
		plan.Problems = slices.Clone(o.SpecProblems)
		plan.CreateSeed, plan.PublishToken = o.NeedsSeed, o.tokenDue()
	}
	evidence := o.evidence()
	notOurs := o.CheckOwnership()
	// Deleting removes our tags from an existing group, the claim among them, so its last passes find none.
	handedBack := o.deleting() && o.Cloud.External && evidence.Stored == provider.Claim{}
	if notOurs != nil && !handedBack {
		return o.planNotOurs(plan, notOurs)
	}
	// A refused group that is not in the cloud gets no finalizer, so that it can be deleted while the cloud is unreachable.
	plan.Owned, plan.AddFinalizer = o.Cloud.Exists, !o.deleting() && (o.Cloud.Exists || len(o.SpecProblems) == 0)
	switch {
	case o.deleting() && (o.Cloud.External || o.Cloud.Capacity == 0 && len(o.Machines) == 0):
		return o.planDeletion(plan)
	case o.Nodes == nil:
		return o.planWithoutNodes(plan, evidence.Claim())
	}
	return o.planMachines(plan, evidence.Claim())
}

func (o *Observation) deleting() bool { return o.Group.DeletionTimestamp != nil }

func (o *Observation) all() machines { return o.Machines }

// overdue tells whether the machine's time to join is over and it is not a Ready Node.
func (o *Observation) overdue(m *Machine) bool {
	return !m.Ready && !m.LaunchedAt.IsZero() && o.Now.Sub(m.LaunchedAt) >= o.Group.JoinTimeout()
}

func (o *Observation) evidence() group.Evidence {
	known := o.all().any(func(m *Machine) bool { return m.Ready || m.Starting })
	return group.Evidence{Stored: o.Cloud.Record.Claim, Ours: o.Claim, Strangers: len(o.Machines) > 0, Known: known}
}

// CheckOwnership says why the group in the cloud is not this cluster's to change, or returns nil.
func (o *Observation) CheckOwnership() *fault.Fault {
	return group.CheckOwnership(o.Group, o.evidence())
}

// tokenDue does not depend on ownership: a machine that provision launched proves ours only by joining, which takes its token.
func (o *Observation) tokenDue() bool {
	if o.Seed == "" || o.Nodes == nil {
		return false
	}
	joining := o.all().any(func(m *Machine) bool { return len(m.Nodes) == 0 })
	return o.Memory.TokenID != o.Seed.Token(o.Group.Name, o.Now).ID || joining && o.Now.Sub(o.Memory.TokenPublished) >= republishAfter
}

func (o *Observation) planConflict(plan Plan) Plan {
	conflict := o.Cloud.Conflict
	if !o.deleting() {
		plan.Outcome = plan.With(conflict)
		return plan
	}
	if o.Cloud.External || provider.Retryable(conflict) {
		return o.planDeletion(plan)
	}
	plan.Problems = []*fault.Fault{mayOutlive(conflict)}
	return plan
}

// mayOutlive is the problem of a deleted NodeGroup whose machines may remain. It keeps its finalizer until the admin decides.
func mayOutlive(why *fault.Fault) *fault.Fault {
	return fault.Invalid(why.Reason, "%s. To delete only the NodeGroup, remove its finalizer %s", why.Message, group.Finalizer)
}

// planNotOurs changes nothing in the cloud.
func (o *Observation) planNotOurs(plan Plan, why *fault.Fault) Plan {
	unproven := why.Reason == group.ReasonUnproven
	plan.AddFinalizer = unproven && !o.deleting()
	switch {
	case o.deleting() && (unproven || why.Reason == group.ReasonRestored):
		plan.Problems = append(plan.Problems, mayOutlive(why))
	case o.deleting():
		plan.RemoveFinalizer = true
	case unproven && !o.all().any(o.overdue):
		plan.Wait = fault.New(reasonWaitingForNodes, "0 of %d machines are Ready Nodes, and the group is left alone until one is",
			len(o.Machines))
	default:
		plan.Problems = append(plan.Problems, why)
	}
	if unproven {
		plan.Problems = append(plan.Problems, o.notJoined(o.all())...)
		plan.Marks = o.marks(o.all(), nil, false)
	}
	return plan
}

func (o *Observation) planDeletion(plan Plan) Plan {
	plan.Wait = fault.New("Deleting", "removing what is ours of %s", o.Cloud.CloudName)
	plan.Undrain, plan.Delete = nodesBeingDrained(o.all()), true
	return plan
}

// planWithoutNodes leaves to the operator all that needs a drain.
func (o *Observation) planWithoutNodes(plan Plan, claim provider.Claim) Plan {
	record := o.Cloud.Record
	record.Claim = claim
	plan.Settings, plan.Wait = o.settings(record, 0), o.Cloud.Awaited
	if o.Cloud.LaunchFailure != nil {
		plan.Warnings = append(plan.Warnings, o.Cloud.LaunchFailure)
	}
	if o.all().any(isOutdated) {
		plan.Warnings = append(plan.Warnings, fault.New(reasonOutdated,
			"running machines keep their old settings until the operator replaces them: apply this file to the cluster too"))
	}
	if _, most := o.bounds(); o.Cloud.Capacity > most {
		plan.Warnings = append(plan.Warnings, fault.New(reasonNeedsDrain,
			"its %d machines are more than the spec allows, and only the operator can drain them", o.Cloud.Capacity))
	}
	return plan
}

// settings leaves room for the capacity, and for that many restored machines, so that the cloud never picks one to end.
func (o *Observation) settings(record provider.Record, restored int) *provider.Settings {
	least, most := o.bounds()
	return &provider.Settings{
		Min: least, Max: max(most, o.capacityWith(restored)), Autoscaled: o.Group.CanScale(), Record: record, UserData: o.UserData,
	}
}

func (o *Observation) planMachines(plan Plan, claim provider.Claim) Plan {
	s := o.size()
	r := o.rollout(s)
	undo := o.undo(s, r)
	failure := o.failure(r, undo)
	var next replacements
	if len(undo.restore) == 0 && o.Cloud.Exists {
		next = o.replacements(s, r, failure)
	}
	leaving := o.departures(s, r, undo.restore, next)

	failure.Retrying = failure.Count > 0 && (failure.Retrying || next.tryNewRevision)
	record := provider.Record{Claim: claim, Raise: undo.raise, Failure: failure}
	if o.Group.CanScale() && len(s.surged)+len(next.surges) > 0 {
		record.Asked = undo.asked
	}
	plan.Settings = o.settings(record, len(undo.restore))
	plan.Settings.Fallback = o.fallback(r, failure)
	plan.Restore, plan.Surges, plan.Departures = undo.restore.ids(), next.surges, leaving.departures
	if len(undo.restore) == 0 {
		// Change no zone while restoring: the cloud takes a machine back only into one of the group's zones.
		plan.Capacity, plan.Settings.Zones = s.lowerTo, o.zonesToRefill(s, next)
	} else if undo.abandoned {
		plan.IfNotRestored = new(o.capacityWith(len(undo.restore)))
	}

	rest := o.all().without(leaving.machines())
	plan.Undrain = nodesBeingDrained(rest)
	if !o.deleting() {
		idle := rest.where(func(m *Machine) bool { return m.Phase != Draining })
		plan.Marks = o.marks(idle, r.successors, r.proven && r.mayStart)
	}
	plan.Outcome, plan.NextWindow = o.explain(plan.Outcome, s, r, failure, leaving), r.nextWindow
	return plan
}
