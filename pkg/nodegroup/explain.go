package nodegroup

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/provider"
)

const reasonWaitingForNodes = "WaitingForNodes"

// explain adds what a plan for the machines waits for, and what stands in its way.
func (o *Observation) explain(outcome group.Outcome, s size, r rollout, f provider.Failure, l leaving) group.Outcome {
	outcome.Wait = o.wait(s, r, l)
	for _, m := range l.controlPlane {
		outcome.Problems = append(outcome.Problems, inControlPlane(m))
	}
	if o.deleting() {
		return outcome
	}
	if o.Cloud.LaunchFailure != nil {
		outcome.Problems = append(outcome.Problems, o.Cloud.LaunchFailure)
	}
	kept := slices.Concat(s.staying, l.waiting).without(l.machines())
	trouble := slices.Concat(o.notJoined(kept), o.failed(f), o.notReady(kept, f), blocked(s))
	if len(trouble) == 0 && o.Cloud.LaunchFailure == nil && l.waiting.any(o.waitedTooLong) {
		trouble = append(trouble, fault.New("RolloutStuck", "instance %s has waited over %.0f minutes for %s",
			l.waiting.where(o.waitedTooLong)[0].ID, o.Group.JoinTimeout().Minutes(), o.awaited(s)))
	}
	outcome.Problems = append(outcome.Problems, trouble...)
	outcome.Warnings = slices.Concat(outcome.Warnings, o.warnings())
	return outcome
}

func (o *Observation) wait(s size, r rollout, l leaving) *fault.Fault {
	least, _ := o.bounds()
	outdated, ready := o.all().count(isOutdated), s.staying.count(isReady)
	rolling := outdated > 0 && o.UserData != nil && r.mayStart
	switch {
	case o.NeedsSeed, !o.Cloud.Exists && len(o.SpecProblems) == 0:
		return fault.New("Creating", "creating %s", o.Cloud.CloudName)
	case !o.Cloud.Exists:
		return nil
	case o.Cloud.Capacity < least:
		return fault.New("ScalingUp", "raising the capacity to %d", least)
	case s.raise != provider.Raise{}:
		return fault.New("RollingOut", "removing %d machines that a replacement had added", int(o.Cloud.Capacity)-s.target)
	case len(s.excess)+len(s.removed) > 0, s.lowerTo != nil:
		return fault.New("ScalingDown", "going from %d machines to %d", len(o.Machines), s.target)
	case rolling, s.surged.any(isOutdated):
		return fault.New("RollingOut", "%d machines to replace, %d at a time%s", outdated, r.surge, o.progress(s, l))
	case len(s.surged)+len(l.departures) > 0, s.staying.any((*Machine).requested):
		return fault.New("Replacing", "replacing %s%s", firstReplaced(s, l), o.progress(s, l))
	case ready < s.target && !o.all().any(o.overdue) && o.Cloud.LaunchFailure == nil && len(o.SpecProblems) == 0:
		return fault.New(reasonWaitingForNodes, "%d of %d machines are Ready Nodes", ready, s.target)
	case outdated > 0 && o.Group.Spec.Rollout.Paused:
		return fault.New(group.ReasonPaused, "%d machines are outdated, and spec.rollout.paused is true", outdated)
	case !r.nextWindow.IsZero() && s.staying.any(func(m *Machine) bool { return m.Outdated && !m.Aged }):
		// Machines that are only past their maximum age do not count. Some always are, so the group would hardly ever be Ready.
		return fault.New(group.ReasonOutsideWindow, "%d machines are outdated, and the next of spec.rollout.windows opens at %s",
			outdated, timestamp(r.nextWindow))
	}
	return nil
}

func firstReplaced(s size, l leaving) string {
	m := slices.Concat(s.surged, l.machines(), s.staying.where((*Machine).requested))[0]
	switch {
	case m.Notice != nil:
		return fmt.Sprintf("instance %s, for which the cloud has announced %s", m.ID, m.Notice.Event)
	case m.requested():
		return fmt.Sprintf("instance %s, as its Node's annotation asks", m.ID)
	case !m.Ready:
		return fmt.Sprintf("instance %s, which is not a Ready Node", m.ID)
	}
	return "instance " + m.ID
}

func (o *Observation) progress(s size, l leaving) string {
	if len(l.departures) > 0 || s.staying.count(isReady) >= s.target && len(o.stranded(s)) == 0 {
		return ""
	}
	return "; waiting for " + o.awaited(s)
}

// awaited names what keeps the group from having the Ready Nodes that it is asked for.
func (o *Observation) awaited(s size) string {
	if zones := o.stranded(s); len(zones) > 0 {
		return fmt.Sprintf("a machine in zone %s. To give up that zone, take it, or its subnet, out of the spec", zones[0])
	}
	if notReady := s.staying.where(func(m *Machine) bool { return !m.Ready }); len(notReady) > 0 {
		if notReady[0].Starting {
			return fmt.Sprintf("the start-up taint %s to be lifted from Node %s", o.startupTaint(notReady[0]), notReady[0].Nodes[0].Name)
		}
		return notReady[0].ID + " to become a Ready Node"
	}
	return "the cloud to launch a machine"
}

func (o *Observation) notJoined(ms machines) (problems []*fault.Fault) {
	for _, m := range ms.where(o.overdue) {
		if len(m.Nodes) == 0 {
			problems = append(problems, fault.New("InstanceNotJoined", "instance %s has not become a Node within %.0f minutes, or its Node was "+
				"deleted: see its console output, and the Events of pending certificate requests", m.ID, o.Group.JoinTimeout().Minutes()))
		}
	}
	return problems
}

func (o *Observation) notReady(ms machines, f provider.Failure) (problems []*fault.Fault) {
	stopped := o.repairStopped() && !o.Cloud.External
	if stopped && ms.any(o.needsRepair) {
		problems = append(problems, fault.New("RepairStopped", "%d of the group's %d machines and %d of the cluster's %d Nodes are not Ready. "+
			"With so many down the cause is hardly the machines, so none is replaced: check the network and the control plane, "+
			"or annotate single Nodes %s=%s", o.down(), len(o.Machines), o.Nodes.NotReady, len(o.Nodes.All),
			v1alpha1.RetireAnnotation, v1alpha1.RetireReplace))
	}
	for _, m := range ms.where(func(m *Machine) bool { return len(m.Nodes) > 0 && (o.overdue(m) || o.needsRepair(m)) }) {
		if m.Starting {
			problems = append(problems, fault.New("StartupTaintStays", "Node %s, instance %s, still has the start-up taint %s: "+
				"check the agent that should lift it", m.Nodes[0].Name, m.ID, o.startupTaint(m)))
			continue
		}
		next := "It is replaced if that lasts until " + timestamp(m.NotReadySince.Add(o.Group.Spec.Repair.After()))
		switch {
		case m.Surge != nil:
			next = "It goes once its successor is Ready"
		case o.launchesHeld(f):
			next = "No machine is replaced before " + timestamp(retryTime(f)) + ", since the last successors did not come"
		case stopped, o.Cloud.External, o.Group.Spec.Repair.After() == 0:
			next = fmt.Sprintf("To replace it, annotate it %s=%s", v1alpha1.RetireAnnotation, v1alpha1.RetireReplace)
		}
		problems = append(problems, fault.New("NodeNotReady", "Node %s, instance %s, is not Ready or not initialised. %s",
			m.Nodes[0].Name, m.ID, next))
	}
	return problems
}

func (o *Observation) failed(f provider.Failure) []*fault.Fault {
	if f.Count == 0 || o.Cloud.Revision == "" {
		return nil
	}
	what := "the autoscaler gave up on new machines that did not launch or join"
	if f.InstanceID != "" {
		what = fmt.Sprintf("instance %s of the new revision did not become a Ready Node", f.InstanceID)
	}
	next := "It is tried again from " + timestamp(retryTime(f)) + ", or at once with a changed machine in the spec"
	if f.Retrying {
		next = "It is being tried again"
	}
	return []*fault.Fault{fault.New("RolloutFailed", "%s, so the old machines stay. %s", what, next)}
}

// blocked names the machines that should go and never will by themselves.
func blocked(s size) (problems []*fault.Fault) {
	for _, m := range s.staying.where(func(m *Machine) bool { return m.inControlPlane() && (m.Outdated || m.requested()) }) {
		problems = append(problems, inControlPlane(m))
	}
	return problems
}

func inControlPlane(m *Machine) *fault.Fault {
	return fault.Invalid("ControlPlaneNode", "Node %s is in the control plane, so instance %s is not terminated", m.Nodes[0].Name, m.ID)
}

func (o *Observation) warnings() (warnings []*fault.Fault) {
	for _, m := range o.all().where(func(m *Machine) bool { return m.retire() != "" && !m.requested() }) {
		warnings = append(warnings, fault.Invalid("InvalidAnnotation", "Node %s has the annotation %s=%.40q: set it to %s or %s",
			m.Nodes[0].Name, v1alpha1.RetireAnnotation, m.retire(), v1alpha1.RetireReplace, v1alpha1.RetireRemove))
	}
	return warnings
}

func (o *Observation) kubeletWarnings() []*fault.Fault {
	if o.UserData == nil || o.UserData.SetsKubelet || equality.Semantic.DeepEqual(o.Group.Spec.Kubelet, v1alpha1.KubeletSettings{}) {
		return nil
	}
	return []*fault.Fault{fault.New("KubeletNotApplied", "the user data does not pass on spec.kubelet, so only the autoscaler hears of it: "+
		"use .Kubelet or .KubeletFlags in a userDataTemplate, or see that the machines get the same settings in another way")}
}

func timestamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }
