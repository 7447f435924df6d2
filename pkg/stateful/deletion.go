package stateful

import (
	"cmp"
	"net/netip"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/etcd"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/fault"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/group"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/node"
)

const (
	reasonDeleting = "Deleting"

	destroyOrKeep = "To destroy the cluster, run `provision --delete`. To keep it, remove the finalizer " + group.Finalizer +
		" and create the group again"
)

func (o *Observation) planDeletion() (plan Plan) {
	if refusal := o.checkDeletion(); refusal != nil {
		plan.Problems = []*fault.Fault{refusal}
		return plan
	}
	step := o.NextToDelete()
	if step.Action != Dismantle {
		step.Replacing = o.Group.Status.Replacing
		return o.withStep(plan, step)
	}
	plan.Wait = fault.New(reasonDeleting, "%s", step.Message)
	// If the members' etcd does not answer, go on only once the status says Deleting. That write proves that this cluster's own
	// etcd works, so the cluster is not stored in the members.
	progress := meta.FindStatusCondition(o.Group.Status.Conditions, v1alpha1.ConditionProgressing)
	if o.EtcdFault == nil || progress != nil && progress.Reason == reasonDeleting {
		plan.Drain, plan.DeleteAll = o.nodesOf(o.Members...), true
	}
	return plan
}

// checkDeletion refuses what would end the cluster, and this operator halfway through.
func (o *Observation) checkDeletion() *fault.Fault {
	switch {
	case o.areWholeControlPlane(o.Members...):
		return fault.Invalid("LastControlPlane", "this cluster has no other control plane that stays, so the members are not deleted. "+
			destroyOrKeep)
	case !o.StoresThisCluster:
		return nil
	case !slices.ContainsFunc(o.outsiders(), o.stays):
		return fault.Invalid("StoresThisCluster", "this cluster is stored in the members' etcd, so they are not deleted. "+destroyOrKeep)
	case o.Group.Spec.Role == v1alpha1.RoleEtcd && o.Group.Annotations[v1alpha1.LeaveEtcdAnnotation] != "true":
		return fault.Invalid("StoresThisCluster", "this cluster is stored in the members' etcd, and its API servers may know no other member. "+
			"Once each has others in --etcd-servers, annotate the group %s=true", v1alpha1.LeaveEtcdAnnotation)
	}
	return nil
}

// stays tells whether an outsider can carry etcd on. Deleting the CRD deletes all groups at once.
func (v *View) stays(outsider etcd.Member) bool {
	return outsider.Trouble == "" && !slices.ContainsFunc(v.deletedNeighbours(), func(m v1alpha1.MemberStatus) bool {
		address, err := netip.ParseAddr(m.Address)
		return err == nil && slices.Contains(outsider.PeerURLs, etcd.PeerURL(address))
	})
}

// deletedNeighbours returns the members of the other groups that are being deleted.
func (v *View) deletedNeighbours() (members []v1alpha1.MemberStatus) {
	for _, other := range v.Others {
		if other.DeletionTimestamp != nil && other.Name != v.Group.Name {
			members = append(members, other.Status.Members...)
		}
	}
	return members
}

// areWholeControlPlane tells whether the members serve this cluster's API, and no master that stays does.
func (o *Observation) areWholeControlPlane(members ...Member) bool {
	own, going := o.nodesOf(members...), []string{}
	for _, m := range members {
		going = append(going, m.HeldBy)
	}
	for _, m := range o.deletedNeighbours() {
		going = append(going, m.InstanceID)
	}
	for _, n := range o.Nodes.All {
		// The Node of a machine that has gone stays Ready for a while, but was drained first.
		if cluster.InControlPlane(n) && node.Usable(n) && !n.Spec.Unschedulable && !slices.Contains(own, n) &&
			!slices.Contains(going, path.Base(n.Spec.ProviderID)) {
			return false
		}
	}
	// An API server answers the probe only with this cluster's CA.
	serves := func(m Member) bool { return m.HeldBy != "" || m.Attached && o.APITrouble[m.Name] == "" }
	return o.Group.Spec.Role == v1alpha1.RoleControlPlane && (len(own) > 0 || slices.ContainsFunc(members, serves))
}

// NextToDelete decides what must happen before a group's machines may all go. Where etcd has other members,
// ours leave it one by one, or those would lose their quorum. Otherwise they stay in it, so that the volumes
// still make a cluster.
func (v *View) NextToDelete() Step {
	step := Step{Action: Dismantle, Message: "deleting the members"}
	if !v.Group.RunsEtcd() || !slices.ContainsFunc(v.Members, func(m Member) bool { return m.VolumeID != "" }) {
		return step
	}
	if v.Etcd == nil {
		return step.unless(v.mayBeShared())
	}
	if !v.shared() {
		return step
	}
	var listed []Member
	for _, m := range v.Members {
		if entry := v.inEtcd(m); entry != nil && entry.Trouble != "" {
			return Step{Action: LeaveEtcd, Member: m, Message: "removing member " + m.Name}.unless(v.cannotSpare(m))
		} else if entry != nil {
			listed = append(listed, m)
		}
	}
	if len(listed) > 0 {
		step = Step{Action: LeaveEtcd, Member: listed[0], Message: "removing member " + listed[0].Name}
		return step.unless(cmp.Or(v.unhealthyVoter(), neighbourBusy(v.neighbourReplacing())))
	}
	return step
}

// mayBeShared says why members must stay while etcd cannot be asked who else is in it. Once most have gone,
// as halfway through a deletion, no answer will come.
func (v *View) mayBeShared() string {
	attached := slices.DeleteFunc(slices.Clone(v.Members), func(m Member) bool { return !m.Attached && m.HeldBy == "" })
	switch {
	case v.Group.Spec.ExistingCluster != nil:
		return v.EtcdFault.Message + ". If no member outside the group is left, remove spec.existingCluster"
	case len(attached) >= etcd.Quorum(len(v.Members)):
		return v.EtcdFault.Message + ". If etcd has no member outside the group, run `provision --delete`"
	}
	return ""
}

// ReclaimPolicy returns what becomes of the volume of a member that is dismantled.
func (v *View) ReclaimPolicy(m Member) ReclaimPolicy {
	switch {
	case v.Group.Spec.Volume.DeletionPolicy == v1alpha1.DeleteVolumes:
		return DeleteVolume
	case v.shared(), m.Departing && v.Group.DeletionTimestamp == nil:
		return RetireVolume
	}
	return KeepVolume
}

// shared tells whether etcd is to live on without the group. A dead outsider counts only if the spec expects one.
func (v *View) shared() bool {
	return slices.ContainsFunc(v.outsiders(), func(outsider etcd.Member) bool {
		return !outsider.Learner && (outsider.Trouble == "" || v.Group.Spec.ExistingCluster != nil)
	})
}
