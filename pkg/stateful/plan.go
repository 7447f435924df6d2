package stateful

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/crd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node/drain"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stored"
)

// Plan is what to do now, in the order of its fields, and what is awaited and why.
type Plan struct {
	group.Outcome
	// RemoveFinalizer lets the group go without a change in the cloud.
	AddFinalizer, RemoveFinalizer bool
	// Renew are certificates to renew, and KubeadmConfig is that ConfigMap with an edit of spec.controlPlane.
	Renew         []Renewal
	KubeadmConfig *corev1.ConfigMap
	// Ensure creates or repairs the members' cloud objects. If that changes anything, the rest waits for a new plan,
	// so that no machine goes before its successor is seen to be as specified. If it fails, only a harmless step is taken.
	Ensure bool
	// Undrain are Nodes whose drain is no longer needed. Drain are those that must be empty before the step.
	Undrain, Drain []*corev1.Node
	// Step is nil if none was decided. DeleteAll takes its place at the end of a deletion.
	Step      *Step
	DeleteAll bool

	// ControlPlane is nil if that part of the status stays as it is.
	ControlPlane *ControlPlaneStatus
}

// ControlPlaneStatus is what the status must say of the version and the settings from now on.
type ControlPlaneStatus struct {
	Version string
	Upgrade *v1alpha1.UpgradeStatus
	Applied *v1alpha1.AppliedControlPlane
}

// NewPlan returns at most one disruptive step. It keeps nothing between calls.
func NewPlan(o *Observation) Plan {
	deleting := o.Group.DeletionTimestamp != nil
	switch stranger := o.CheckOwnership(); {
	case o.Restoring:
		return Plan{Outcome: group.Outcome{Problems: []*fault.Fault{errRestoring}}}
	case o.IsDrill():
		return Plan{Outcome: group.Outcome{Problems: []*fault.Fault{errDrill}}}
	case stranger != nil && stranger.Reason == group.ReasonRestored:
		problems, warnings := o.checkBackups()
		return Plan{Outcome: group.Outcome{Problems: append([]*fault.Fault{stranger}, problems...), Warnings: warnings}, Renew: o.renewals}
	case stranger != nil:
		return Plan{Outcome: group.Outcome{Problems: []*fault.Fault{stranger}}, RemoveFinalizer: deleting}
	case o.Nodes == nil:
		return o.planWithoutNodes()
	case deleting:
		return o.planDeletion()
	}
	return o.planMembers()
}

// refusals keep the whole spec from being applied.
func (o *Observation) refusals(upgrade upgradePlan, settings settingsPlan) []*fault.Fault {
	return slices.Concat(o.SpecProblems, withoutNil(CheckFounding(o.Group, o.Members), upgrade.refusal), settings.refusals)
}

func withoutNil(faults ...*fault.Fault) []*fault.Fault {
	return slices.DeleteFunc(faults, func(f *fault.Fault) bool { return f == nil })
}

func (o *Observation) planMembers() Plan {
	upgrade, settings, lagging := o.planUpgrade(), o.planSettings(), o.versionNotReached()
	refusals := withoutNil(append(o.refusals(upgrade, settings), o.kubeadmFault)...)
	backupProblems, backupWarnings := o.checkBackups()
	certificateProblems, certificateWarnings := o.checkCertificates()
	plan := Plan{Renew: o.renewals, Outcome: group.Outcome{
		Problems: slices.Concat(refusals, o.Problems(o.Now), withoutNil(lagging, upgrade.stalled), settings.ignored,
			certificateProblems, backupProblems),
		Warnings: slices.Concat(o.Warnings(), o.CloudWarnings, certificateWarnings, backupWarnings),
	}}
	if o.specIsValid() {
		plan.ControlPlane = &ControlPlaneStatus{Version: upgrade.version, Upgrade: upgrade.record, Applied: settings.applied}
	}
	step := o.Next()
	if len(refusals) > 0 || upgrade.early {
		// Remove a dead, departing voter even so, since it counts against the quorum. That needs a valid list of members.
		if step.Action == LeaveEtcd && step.Harmless && o.Group.Status.ClusterName == o.ClusterName && o.specIsValid() {
			return o.withStep(plan, step)
		}
		if len(refusals) == 0 {
			plan.Wait = upgrade.wait
		}
		return plan
	}
	// Add the finalizer only after the refusals, so that deleting a refused group deletes nothing.
	plan.AddFinalizer, plan.Ensure, plan.KubeadmConfig = true, true, settings.update
	if settings.edited {
		// Replace no machine until the status lists those that predate the edit.
		plan.Wait = fault.New("Applying", "bringing kubeadm's config in line with spec.controlPlane")
		return plan
	}
	if lagging != nil && step.Action == Announce && o.replacing() == nil {
		step = step.unless(lagging.Message)
	}
	plan = o.withStep(plan, step)
	plan.Wait = cmp.Or(plan.Wait, upgrade.wait)
	return plan
}

func (o *Observation) specIsValid() bool {
	return stored.Problem(o.Group) == nil && len(crd.Validate(o.Group)) == 0
}

func (o *Observation) withStep(plan Plan, step Step) Plan {
	plan.Step = &step
	switch step.Action {
	case Rest:
		// A member may have been listed again while it was being drained.
		plan.Undrain = slices.DeleteFunc(o.nodesOf(o.Members...), func(n *corev1.Node) bool { return !drain.Begun(n) })
	case Wait:
		plan.Wait = fault.New("WaitingForMembers", "%s", step.Message)
	default:
		plan.Wait = fault.New("ChangingMembers", "%s", step.Message)
		// Draining the only master would evict this operator, which could then run nowhere to finish the job.
		if step.Action != Announce && step.Action != EndLingering && !o.areWholeControlPlane(step.Member) {
			plan.Drain = o.nodesOf(step.Member)
		}
	}
	return plan
}

// planWithoutNodes leaves to the operator every step that needs an answer from etcd.
func (o *Observation) planWithoutNodes() Plan {
	plan := Plan{Outcome: group.Outcome{Problems: slices.Clone(o.SpecProblems), Warnings: slices.Clone(o.CloudWarnings)}}
	if warning := CheckZones(o.Members); warning != nil && o.Group.RunsEtcd() {
		plan.Warnings = append(plan.Warnings, warning)
	}
	leave := func(m Member, what string) {
		plan.Warnings = append(plan.Warnings, fault.New("NeedsOperator", "member %s %s, which only the operator does, since it asks etcd first: "+
			"apply this file to the cluster too", m.Name, what))
	}
	for _, m := range o.Members {
		switch {
		case m.Departing:
			leave(m, "is to be removed")
		case m.Discarding:
			leave(m, "is to get a blank volume")
		case m.VolumeLost:
			plan.Problems = append(plan.Problems, VolumeLost(m))
		case m.Instance != nil && m.Instance.Outdated:
			leave(m, "is to get a new machine")
		case m.LaunchFailure != nil:
			plan.Warnings = append(plan.Warnings, m.LaunchFailure)
		}
	}
	plan.Ensure = len(plan.Problems) == 0
	return plan
}
