package stateful

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
)

// Action is the kind of a Step.
type Action int

const (
	// Rest means that nothing needs doing.
	Rest Action = iota
	// Wait means that something does, but is not safe now.
	Wait
	// Announce records a replacement in the status. Only once that is stored may the machine go.
	Announce
	// Terminate ends the machine that was announced, or one whose member has no vote.
	Terminate
	// LeaveEtcd takes the member out of etcd.
	LeaveEtcd
	// Dismantle deletes a member that etcd no longer lists.
	Dismantle
	// ReplaceVolume gives a blank volume to a member that etcd no longer lists.
	ReplaceVolume
	// EndLingering hastens the end of a machine that the cloud is terminating, and whose successor waits for it.
	EndLingering
)

// Step is the one disruptive thing to do next.
type Step struct {
	Action Action
	Member Member
	// Message says what is being done, or what it waits for.
	Message string
	// Harmless marks a step that gives up a member which does not serve, and so need not wait for the spec to be applied.
	Harmless bool
	// Replacing is the new value of status.replacing.
	Replacing *v1alpha1.Replacement
}

// Next decides the next step for a group whose spec has no problem.
func (v *View) Next() Step {
	replacing := v.replacing()
	step := v.next(replacing)
	if step.Replacing == nil {
		step.Replacing = replacing
	}
	return step
}

// replacing returns the status's record, unless that replacement is over or its member is being given up.
func (v *View) replacing() *v1alpha1.Replacement {
	record := v.Group.Status.Replacing
	for _, m := range v.Members {
		if record != nil && m.Name == record.Member && !m.Departing && !m.Discarding && (v.Trouble(m) != "" || m.Instance.ID == record.InstanceID) {
			return record
		}
	}
	return nil
}

func (v *View) next(replacing *v1alpha1.Replacement) Step {
	// Of the steps that are due, the first that is safe is taken: one that waits may be waiting for a later one.
	var due []Step
	for _, m := range v.Members {
		if m.Departing || m.Discarding {
			due = append(due, v.giveUp(m, replacing))
		}
	}
	for _, m := range v.Members {
		// By the time that the successor runs, the load balancer has had its time to turn away from the old machine.
		if m.Lingering && m.Instance.Running {
			step := Step{Action: EndLingering, Member: m, Message: "ending the last machine of member " + m.Name}
			due = append(due, step.unless(v.unhealthy(m.Name)))
		}
	}
	for _, m := range v.Members {
		if replacing != nil && m.Name == replacing.Member {
			due = append(due, v.resume(m, replacing))
		}
	}
	for _, m := range v.Members {
		if !m.Departing && !m.Discarding && m.Instance != nil && m.Instance.Outdated {
			due = append(due, v.replace(m, replacing))
		}
	}
	if safe := slices.IndexFunc(due, func(s Step) bool { return s.Action != Wait }); safe >= 0 {
		return due[safe]
	}
	if len(due) > 0 {
		return due[0]
	}
	return Step{}
}

// unless returns the step, or a wait if there is an obstacle.
func (s Step) unless(obstacle string) Step {
	if obstacle == "" {
		return s
	}
	return Step{Action: Wait, Member: s.Member, Message: s.Message + " waits: " + obstacle}
}

func announce(m Member) Step {
	return Step{Action: Announce, Member: m, Message: "replacing the machine of member " + m.Name,
		Replacing: &v1alpha1.Replacement{Member: m.Name, InstanceID: m.Instance.ID}}
}

// replace begins with an outdated machine.
func (v *View) replace(m Member, replacing *v1alpha1.Replacement) Step {
	step := announce(m)
	if replacing != nil {
		return step.unless("member " + replacing.Member + " is being replaced")
	}
	if entry := v.inEtcd(m); v.Etcd != nil && (entry == nil || entry.Learner) {
		// Replace a member that has no vote at once, since its outdated machine may be why it cannot join.
		return Step{Action: Terminate, Member: m, Message: step.Message}.unless(v.unhealthyVoter())
	}
	// Even with a voter to spare, wait: whatever took a member down may do the same to the new machines.
	return step.unless(cmp.Or(v.unhealthy(""), neighbourBusy(v.neighbourReplacing())))
}

func neighbourBusy(name string) string {
	if name == "" {
		return ""
	}
	return "StatefulNodeGroup " + name + ", which shares this etcd, is replacing a member"
}

// resume carries on with the replacement that was announced, even if the machine is no longer outdated:
// it may have been terminated already, and the cloud not say so yet.
func (v *View) resume(m Member, replacing *v1alpha1.Replacement) Step {
	step := Step{Action: Terminate, Member: m, Message: "replacing the machine of member " + m.Name}
	switch neighbour := v.neighbourReplacing(); {
	case neighbour != "" && neighbour < v.Group.Name && v.Trouble(m) == "":
		// If both groups have announced a replacement, the first by name goes ahead.
		return step.unless(neighbourBusy(neighbour))
	case m.Instance != nil && m.Instance.ID == replacing.InstanceID:
		return step.unless(v.unhealthy(m.Name))
	case m.Instance != nil && m.Instance.Outdated:
		// The new machine never served, and the spec has been corrected since.
		return announce(m).unless(v.unhealthy(m.Name))
	}
	return step.unless(v.Trouble(m))
}

// giveUp is for a member that departs, or that discards its volume. Either leaves etcd first.
func (v *View) giveUp(m Member, replacing *v1alpha1.Replacement) Step {
	step := Step{Action: Dismantle, Member: m, Message: "removing member " + m.Name}
	if !m.Departing {
		step = Step{Action: ReplaceVolume, Member: m, Message: "giving member " + m.Name + " a blank volume"}
	}
	entry, serving := v.inEtcd(m), v.APITrouble[m.Name] == "" && m.Attached
	if v.Group.RunsEtcd() {
		serving = entry != nil && entry.Trouble == ""
	}
	step.Harmless = !serving
	switch {
	case m.VolumeID == "", m.HasSuccessor && !m.Departing:
		// The member has never run or has left etcd already, so there is nothing to remove from etcd.
		return step
	case v.Group.RunsEtcd() && v.Etcd == nil:
		return step.unless(v.EtcdFault.Message)
	case v.Group.RunsEtcd() && entry == nil:
		return step
	case v.Group.RunsEtcd():
		step.Action = LeaveEtcd
	}
	switch {
	case !serving:
		return step.unless(v.cannotSpare(m))
	case replacing != nil:
		return step.unless("member " + replacing.Member + " is being replaced")
	case entry != nil && len(v.Etcd.Voters()) == 1:
		return step.unless("it has the only copy of the data")
	}
	return step.unless(cmp.Or(v.unhealthy(m.Name), neighbourBusy(v.neighbourReplacing())))
}

// cannotSpare says why a member that does not serve must stay. Removing one lowers the quorum, but it may be healthy and only
// unreachable from here.
func (v *View) cannotSpare(m Member) string {
	entry := v.inEtcd(m)
	if entry == nil {
		if !m.Departing || slices.ContainsFunc(v.Members, func(other Member) bool { return !other.Departing && v.Trouble(other) == "" }) {
			return ""
		}
		return "no member that stays is healthy"
	}
	rest := slices.DeleteFunc(v.Etcd.Voters(), func(voter etcd.Member) bool { return voter.ID == entry.ID })
	needed := etcd.Quorum(len(rest))
	if healthy := len(slices.DeleteFunc(rest, func(voter etcd.Member) bool { return voter.Trouble != "" })); healthy < needed {
		return fmt.Sprintf("the other etcd members would need %d healthy voters, and have %d", needed, healthy)
	}
	return ""
}

// unhealthy names a member, other than the given one, that cannot be counted on. Those of other groups count too.
func (v *View) unhealthy(except string) string {
	if v.Group.RunsEtcd() && v.Etcd == nil {
		return v.EtcdFault.Message
	}
	if v.etcdFull() {
		return errEtcdFull.Message
	}
	for _, m := range v.Members {
		if trouble := v.Trouble(m); trouble != "" && m.Name != except && (!m.Departing || v.inEtcd(m) != nil) {
			return fmt.Sprintf("member %s is not healthy: %s", m.Name, trouble)
		}
	}
	return troubled(v.outsiders())
}

func (v *View) unhealthyVoter() string { return troubled(v.Etcd.Voters()) }

func troubled(members []etcd.Member) string {
	for _, member := range members {
		if member.Trouble != "" {
			return fmt.Sprintf("etcd member %s is not healthy: %s", member, member.Trouble)
		}
	}
	return ""
}
